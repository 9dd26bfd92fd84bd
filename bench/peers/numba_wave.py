"""The acoustic wave in Numba. Its fields have a halo, so the inner loop has no test for the wrap."""

from functools import partial

import numba
import numpy as np

from bench.job import Array, Job
from bench.peers.serve import Variant, Variants

HALO = 4


def wave(
    u: Array,
    before: Array,
    c2: Array,
    wavelet: Array,
    sources: Array,
    trace: Array,
    receivers: Array,
) -> None:
    rows, columns = c2.shape
    for t in range(wavelet.shape[0]):
        for i in range(HALO, rows + HALO):
            for n in range(HALO):
                u[i, n] = u[i, columns + n]
                u[i, columns + HALO + n] = u[i, HALO + n]
        for n in range(HALO):
            for j in range(columns + 2 * HALO):
                u[n, j] = u[rows + n, j]
                u[rows + HALO + n, j] = u[HALO + n, j]
        for i in numba.prange(rows):
            # All offsets are positive, so that Numba drops its test for a negative index.
            row = u[i + 4]
            for j in range(columns):
                x = j + 4
                laplacian = (
                    -205 / 36 * row[x]
                    + 8 / 5 * (u[i + 3, x] + u[i + 5, x] + row[j + 3] + row[j + 5])
                    - 1 / 5 * (u[i + 2, x] + u[i + 6, x] + row[j + 2] + row[j + 6])
                    + 8 / 315 * (u[i + 1, x] + u[i + 7, x] + row[j + 1] + row[j + 7])
                    - 1 / 560 * (u[i, x] + u[i + 8, x] + row[j] + row[j + 8])
                )
                before[i + 4, x] = 2 * row[x] - before[i + 4, x] + c2[i, j] * laplacian
        u, before = before, u
        for n in range(len(sources)):
            u[sources[n, 0], sources[n, 1]] += wavelet[t, n]
        for n in range(len(receivers)):
            trace[t, n] = u[receivers[n, 0], receivers[n, 1]]


def variants_of(job: Job) -> Variants:
    """The number of steps must be even, so that both fields end in their own memory."""
    u, before = (np.pad(job.initial(name), HALO) for name in ("u", "before"))
    c2, wavelet, trace = (job.initial(name).copy() for name in ("c2", "wavelet", "trace"))
    sources, receivers = (
        HALO + np.stack([job.initial(kind + axis) for axis in "ij"], axis=1) for kind in "sr"
    )
    inner = (slice(HALO, -HALO),) * 2
    outputs = {"u": u[inner], "before": before[inner], "trace": trace}

    def make(parallel: bool, fastmath: bool) -> Variant:
        kernel = numba.njit(wave, parallel=parallel, fastmath=fastmath, error_model="numpy")
        step = partial(kernel, u, before, c2, wavelet, sources, trace, receivers)
        step()
        return Variant(step, outputs)

    return {
        f"{'parallel' if parallel else 'serial'}{', fastmath' if fastmath else ''}": partial(
            make, parallel, fastmath
        )
        for parallel in (False, True)
        for fastmath in (False, True)
    }
