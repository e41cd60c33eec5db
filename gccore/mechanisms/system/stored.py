"""The types of the arrays that a result keeps. JSON gives them back as lists, with null for NaN."""

from functools import partial
from typing import Annotated

import numpy as np
from pydantic import BeforeValidator

from gccore.base.arrays import Array

Floats = Annotated[Array, BeforeValidator(partial(np.asarray, dtype=float))]
Places = Annotated[Array, BeforeValidator(partial(np.asarray, dtype=int))]
