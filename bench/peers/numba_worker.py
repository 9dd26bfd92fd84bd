"""The saturation adjustment in parallel Numba, where each point leaves its loop when it is done."""

import math
from functools import partial

import numba

from bench.job import Array, Job
from bench.peers import arrays
from bench.peers.serve import Variant, Variants, serve

LATENT = 2.5e6 / 1004


def adjust(t: Array, q: Array, p: Array, out: Array) -> None:
    for i in numba.prange(t.shape[0]):
        for k in range(t.shape[1]):
            x = t[i, k]
            for n in range(50):
                capacity = 0.622 * 611.2 * math.exp(17.67 * (x - 273.15) / (x - 29.65)) / p[i, k]
                if n == 0 and q[i, k] <= capacity:
                    break
                growth = capacity * 17.67 * 243.5 / (x - 29.65) ** 2
                step = (x - t[i, k] - LATENT * (q[i, k] - capacity)) / (1 + LATENT * growth)
                x -= step
                if abs(step) < 1e-10:
                    break
            out[i, k] = x


def variants_of(job: Job) -> Variants:
    fields = arrays.parameters(job, "vertical")

    def make(fastmath: bool) -> Variant:
        kernel = numba.njit(adjust, parallel=True, fastmath=fastmath, error_model="numpy")
        return Variant(partial(kernel, *fields.values()), {"out": fields["out"]})

    return {"plain": partial(make, False), "fastmath": partial(make, True)}


if __name__ == "__main__":
    serve(variants_of)
