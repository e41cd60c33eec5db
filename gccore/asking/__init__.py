"""Questions to a result: a forecast, a what-if, the paths of an effect, and root causes."""

from gccore.asking.asking import as_frame, ask, offer
from gccore.asking.new_data import read_like
from gccore.results.replies import Reply
from gccore.settings.questions import QUESTIONS, Forecast, Paths, Question, RootCauses, WhatIf
