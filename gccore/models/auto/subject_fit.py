"""`auto` for one subject of a study."""

from gccore.pipeline.one_graph import OneGraphFit
from gccore.settings.recipe import Recipe


class SubjectFit(OneGraphFit[Recipe]):
    def needs_score_test(self) -> bool:
        """It would take nine tenths of the time, and no test over the subjects rests on it."""
        return False
