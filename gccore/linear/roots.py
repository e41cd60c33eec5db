"""Roots of the inverses of Gram matrices, from which a regression follows by products alone."""

import numpy as np
from scipy.linalg import lapack

from gccore.base.arrays import Array
from gccore.base.placement import Placed, beside, identity, library, to_host


def inverse_roots(grams: Placed, ridges: Array) -> Placed:
    """R for each of (graph, row, column), such that R'R is its inverse with that graph's ridge."""
    xp = library(grams)
    regular = grams + beside(grams, ridges[:, None, None]) * identity(grams)
    if xp is np:
        roots, failed = _by_lapack(regular)
    else:
        factors, codes = xp.linalg.cholesky_ex(regular)
        roots = xp.linalg.solve_triangular(factors, identity(grams), upper=False)
        failed = to_host(codes)
    for at in np.flatnonzero(failed).tolist():  # it is all rounding where a channel hardly varies
        energies, axes = xp.linalg.eigh(regular[at])
        roots[at] = (axes / xp.sqrt(abs(energies))).T
    return roots


def _by_lapack(grams: Array) -> tuple[Array, Array]:
    """The inverses of their Cholesky factors, and where there is none. NumPy cannot use a
    triangle's zeros, and takes several times as long."""
    roots, failed = grams.copy().mT, np.zeros(len(grams), int)  # in Fortran's order, to overwrite
    for at, root in enumerate(roots):
        root[:], failed[at] = lapack.dpotrf(root, lower=True, overwrite_a=True)
        root[:] = lapack.dtrtri(root, lower=True, overwrite_c=True)[0]
    return roots, failed
