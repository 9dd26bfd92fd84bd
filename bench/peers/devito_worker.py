"""The acoustic wave in Devito, with two or three time levels, and blocks of several shapes."""

import os
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from devito import (
    Buffer,
    Eq,
    Function,
    Grid,
    Operator,
    SparseTimeFunction,
    TimeFunction,
    configuration,
)

from bench.job import Array, Job
from bench.peers.serve import Variant, Variants, serve

WEIGHTS = (-205 / 72, 8 / 5, -1 / 5, 8 / 315, -1 / 560)
# Rows and columns. None leaves the loops whole.
BLOCKS = (None, (8, 2048), (64, 2048), (32, 512), (256, 256), (1024, 1024))


def build(job: Job, levels: int, is_blocked: bool) -> tuple[Any, dict[str, Array]]:
    """The operator, and its outputs."""
    shape = (job.sizes["I"], job.sizes["J"])
    grid = Grid(shape, extent=tuple(n - 1 for n in shape), dtype=np.float64)
    u = TimeFunction(name="u", grid=grid, time_order=2, space_order=8, save=Buffer(levels))
    c2 = Function(name="c2", grid=grid, space_order=0)
    c2.data[:] = job.initial("c2")

    def points(name: str, rows: str, columns: str) -> Any:
        where = np.stack([job.initial(rows), job.initial(columns)], axis=1)
        return SparseTimeFunction(
            name=name, grid=grid, npoint=len(where), nt=job.sizes["T"], coordinates=where
        )

    sources, receivers = points("wavelet", "si", "sj"), points("trace", "ri", "rj")
    sources.data[:] = job.initial("wavelet")
    # Devito's own weights have only nine digits.
    laplacian = 2 * WEIGHTS[0] * u + sum(
        weight * sum(u.shift(x, side * n * x.spacing) for x in grid.dimensions for side in (-1, 1))
        for n, weight in enumerate(WEIGHTS[1:], 1)
    )
    equations = [Eq(u.forward, 2 * u - u.backward + c2 * laplacian)]
    equations += sources.inject(field=u.forward, expr=sources)
    equations += receivers.interpolate(expr=u.forward)
    options = {"openmp": True, "blockinner": is_blocked, "blockrelax": is_blocked}
    operator = Operator(equations, subs=grid.spacing_map, opt=("advanced", options))
    outputs = {"u": u.data[0], "before": u.data[-1], "trace": receivers.data}
    return operator, {name: np.asarray(array) for name, array in outputs.items()}


def variants_of(job: Job) -> Variants:
    configuration["log-level"] = "WARNING"
    configuration["autopadding"] = True
    Path(job.cache).mkdir(parents=True, exist_ok=True)
    os.environ["TMPDIR"] = job.cache
    built = cache(partial(build, job))

    def make(levels: int, block: tuple[int, int] | None) -> Variant:
        operator, outputs = built(levels, block is not None)
        for name, array in outputs.items():
            array[...] = job.initial(name)
        sizes = {
            f"{name}0_blk0_size": min(size, job.sizes[axis])
            for name, axis, size in zip("xy", "IJ", block or (), strict=False)
        }
        # Calling the compiled function leaves out the Python that apply() runs first.
        arguments = operator.arguments(time_m=0, time_M=job.sizes["T"] - 1, **sizes)
        values = [arguments[parameter.name] for parameter in operator.parameters]
        return Variant(partial(operator.cfunction, *values), outputs)

    return {
        f"{levels} levels, blocks {block}": partial(make, levels, block)
        for levels in (2, 3)
        for block in BLOCKS
    }


if __name__ == "__main__":
    serve(variants_of)
