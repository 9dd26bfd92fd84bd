"""Imports and uses two LLVMs, each with its threads, in the order of the command line."""

import sys

import numpy as np


def with_numba(u, factor):
    import numba

    @numba.njit(parallel=True)
    def scale(u, out):
        for i in numba.prange(u.size):
            out[i] = factor * np.exp(u[i])

    out = np.empty_like(u)
    scale(u, out)
    return out


def with_fencil(u, factor):
    import fencil

    source = f"fencil scale(u: float64[I], out: float64[I]) {{ out <- {factor} * exp(u); }}"
    out = np.empty_like(u)
    fencil.load(source, runtime=fencil.Runtime(cache=False)).scale(u, out)
    return out


u = np.linspace(0, 1, 500_000)
for factor in (2, 3):
    for name in sys.argv[1:]:
        scale = {"numba": with_numba, "fencil": with_fencil}[name]
        np.testing.assert_allclose(scale(u, factor), factor * np.exp(u), rtol=1e-14)
print("agreed")
