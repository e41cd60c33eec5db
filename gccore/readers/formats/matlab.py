"""MAT-files, from version 5 to 7.3."""

import math
from pathlib import Path

import h5py
import pymatreader

from gccore.base.limits import Limits
from gccore.data.series import Series
from gccore.readers.formats import toolboxes
from gccore.readers.formats.hdf5 import check_hdf5
from gccore.readers.formats.variables import from_variables
from gccore.readers.options import ReadOptions


def read_matlab(path: Path, options: ReadOptions, limits: Limits) -> Series:
    if h5py.is_hdf5(path):
        check_hdf5(path, limits)
    else:
        limits.check_size(sum(math.prod(shape) for _, shape, _ in pymatreader.whosmat(path)), 1)
    saved = dict(pymatreader.read_mat(path))
    if toolboxes.is_eeglab(saved):  # newer .set files have its fields at the top
        return toolboxes.from_eeglab(saved, path, limits)
    return from_variables(saved, options, limits, path)
