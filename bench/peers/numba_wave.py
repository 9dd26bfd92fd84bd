"""The acoustic wave in Numba. Its fields have a halo, so the inner loop never wraps."""

from collections.abc import Callable
from functools import partial

import numba
import numpy as np

from bench.job import Array, Job
from bench.peers.serve import Variant, Variants, serve

HALO = 4


def wave_for(rows: int, columns: int) -> Callable[..., None]:
    """The fields are flat and their shape is constant. Otherwise Numba makes no vector code."""
    pitch = columns + 2 * HALO

    def wave(
        u: Array,
        before: Array,
        c2: Array,
        wavelet: Array,
        sources: Array,
        trace: Array,
        receivers: Array,
    ) -> None:
        for t in range(wavelet.shape[0]):
            for i in range(HALO, rows + HALO):
                for n in range(HALO):
                    u[i * pitch + n] = u[i * pitch + columns + n]
                    u[i * pitch + columns + HALO + n] = u[i * pitch + HALO + n]
            for n in range(HALO * pitch):
                u[n] = u[rows * pitch + n]
                u[(rows + HALO) * pitch + n] = u[HALO * pitch + n]
            for i in numba.prange(rows):
                # No index into these can be negative, so Numba drops its test for that.
                near = u[i * pitch :]
                out = before[(i + HALO) * pitch + HALO :]
                speed = c2[i]
                for j in range(columns):
                    x = j + HALO * pitch + HALO
                    laplacian = -205 / 36 * near[x]
                    across = near[x - pitch] + near[x + pitch]
                    laplacian += 8 / 5 * (across + near[x - 1] + near[x + 1])
                    across = near[x - 2 * pitch] + near[x + 2 * pitch]
                    laplacian -= 1 / 5 * (across + near[x - 2] + near[x + 2])
                    across = near[x - 3 * pitch] + near[x + 3 * pitch]
                    laplacian += 8 / 315 * (across + near[x - 3] + near[x + 3])
                    across = near[x - 4 * pitch] + near[x + 4 * pitch]
                    laplacian -= 1 / 560 * (across + near[x - 4] + near[x + 4])
                    out[j] = 2 * near[x] - out[j] + speed[j] * laplacian
            u, before = before, u
            for n in range(len(sources)):
                u[sources[n]] += wavelet[t, n]
            for n in range(len(receivers)):
                trace[t, n] = u[receivers[n]]

    return wave


def variants_of(job: Job) -> Variants:
    """The number of steps must be even, so that both fields end in their own memory."""
    u, before = (np.pad(job.initial(name), HALO) for name in ("u", "before"))
    c2, wavelet, trace = (job.initial(name).copy() for name in ("c2", "wavelet", "trace"))
    sources, receivers = (
        np.ravel_multi_index([HALO + job.initial(kind + axis) for axis in "ij"], u.shape)
        for kind in "sr"
    )
    inner = (slice(HALO, -HALO),) * 2
    outputs = {"u": u[inner], "before": before[inner], "trace": trace}

    def make(parallel: bool, fastmath: bool) -> Variant:
        wave = wave_for(*c2.shape)
        kernel = numba.njit(wave, parallel=parallel, fastmath=fastmath, error_model="numpy")
        step = partial(kernel, u.ravel(), before.ravel(), c2, wavelet, sources, trace, receivers)
        step()
        return Variant(step, outputs)

    return {
        f"{'parallel' if parallel else 'serial'}{', fastmath' if fastmath else ''}": partial(
            make, parallel, fastmath
        )
        for parallel in (False, True)
        for fastmath in (False, True)
    }


if __name__ == "__main__":
    serve(variants_of)
