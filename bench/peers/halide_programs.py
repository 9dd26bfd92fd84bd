"""The Cartesian workloads in Halide, each with schedules of its own."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import halide as hl

i, j, k = hl.Var("i"), hl.Var("j"), hl.Var("k")
strip, block, task = hl.Var("strip"), hl.Var("block"), hl.Var("task")


@dataclass
class Space:
    """Functions list their coordinates from the innermost, as the autoschedulers assume."""

    vertical: bool
    sizes: Mapping[str, int]
    lanes: int

    def at(self, x: Any = i, y: Any = j, z: Any = k) -> tuple[Any, ...]:
        return (z, y, x) if self.vertical else (y, x, z)

    def define(self, name: str, value: Any) -> Any:
        function = hl.Func(name)
        function[self.at()] = value
        return function

    @property
    def inner(self) -> Any:
        return self.at()[0]


@dataclass
class Algorithm:
    outputs: list[Any]
    schedules: dict[str, Callable[[], object]]


def hdiff(space: Space, inputs: Mapping[str, Any]) -> Algorithm:
    def read(function: Any, di: int = 0, dj: int = 0) -> Any:
        return function[space.at(i + di, j + dj)]

    def flux(name: str, di: int, dj: int) -> Any:
        raw = read(lap, di, dj) - read(lap)
        return space.define(name, hl.select(raw * (read(u, di, dj) - read(u)) > 0, 0, raw))

    u = inputs["u"]
    around = read(u, -1) + read(u, 1) + read(u, 0, -1) + read(u, 0, 1)
    lap = space.define("lap", 4 * read(u) - around)
    east, north = flux("east", 1, 0), flux("north", 0, 1)
    net = read(east) - read(east, -1) + read(north) - read(north, 0, -1)
    out = space.define("out", read(u) - read(inputs["coeff"]) * net)

    def schedule(stored: list[Any], width: int) -> None:
        """The stored stages slide along I, through a level or through a block of columns."""
        out.vectorize(space.inner, space.lanes)
        if space.vertical:
            out.split(j, block, j, width, hl.TailStrategy.GuardWithIf)
            out.split(i, strip, i, 64, hl.TailStrategy.GuardWithIf)
            out.reorder(k, j, i, block, strip).fuse(block, strip, task).parallel(task)
        else:
            out.parallel(k)
        for stage in stored:
            stage.store_at(out, task if space.vertical else k).compute_at(out, i)
            stage.vectorize(space.inner, space.lanes)

    choices = {"inlined": [], "sliding Laplacian": [lap], "all sliding": [lap, east, north]}
    widths = {", blocks of 64": 64, ", whole rows": space.sizes["J"]} if space.vertical else {"": 0}
    return Algorithm(
        [out],
        {
            name + blocking: partial(schedule, stored, width)
            for name, stored in choices.items()
            for blocking, width in widths.items()
        },
    )


def tridiagonal(space: Space, inputs: Mapping[str, Any]) -> Algorithm:
    levels = space.sizes["K"]
    lower, diagonal, upper, rhs = (inputs[name] for name in ("lower", "diagonal", "upper", "rhs"))
    zero = hl.f64(0)
    # Levels -1 and `levels` keep these zeros.
    rows = space.define("rows", (zero, zero))

    down = hl.RDom([(0, levels)], "down")
    here, above = space.at(z=down.x), rows[space.at(z=down.x - 1)]
    scale = 1 / (diagonal[here] - lower[here] * above[0])
    rows[here] = (upper[here] * scale, (rhs[here] - lower[here] * above[1]) * scale)

    up = hl.RDom([(0, levels)], "up")
    here, below = space.at(z=levels - 1 - up.x), rows[space.at(z=levels - up.x)]
    rows[here] = (rows[here][0], rows[here][1] - rows[here][0] * below[1])
    out = space.define("out", rows[space.at()][1])

    def schedule(columns: int) -> None:
        columns = min(columns, space.sizes["J"])
        out.split(j, block, j, columns).reorder(*((k, j) if space.vertical else (j, k)), block, i)
        out.vectorize(space.inner, space.lanes).parallel(i)
        rows.compute_at(out, block).store_in(hl.MemoryType.Stack).reorder_storage(j, k, i)
        rows.reorder(j, k, i).vectorize(j, space.lanes)
        for stage, sweep in enumerate((down, up)):
            rows.update(stage).reorder(j, sweep.x, i).vectorize(j, space.lanes)

    widths = (space.lanes, 2 * space.lanes) if space.vertical else (64, 256)
    return Algorithm([out], {f"{n} columns together": partial(schedule, n) for n in widths})


def moisture(space: Space, inputs: Mapping[str, Any]) -> Algorithm:
    t, p, q = (inputs[name][space.at()] for name in "tpq")
    c = hl.f64
    over_water = hl.exp(c(17.27) * (t - c(273.15)) / (t - c(35.86)))
    over_ice = hl.exp(c(21.875) * (t - c(273.15)) / (t - c(7.66)))
    powers = hl.pow(q, c(0.65)) / hl.pow(p * c(0.00001), c(0.2857))
    out = space.define("out", (over_water - over_ice) * powers)
    return Algorithm(
        [out],
        {
            "vectorized": lambda: out.vectorize(space.inner, space.lanes).parallel(space.at()[2]),
            "scalar": lambda: out.parallel(space.at()[2]),
        },
    )


def red_black(space: Space, inputs: Mapping[str, Any]) -> Algorithm:
    """Both colors in one pass, into a second array. A margin on the inputs spares clamps."""
    ni, nj = space.sizes["I"], space.sizes["J"]
    f = inputs["f"]

    def cross(u: Any, x: Any, y: Any) -> Any:
        return u[y, x - 1] + u[y, x + 1] + u[y - 1, x] + u[y + 1, x]

    def sweep(name: str, u: Any, color: int) -> Any:
        chosen = ((i + j) % 2 == color) & (i > 0) & (i < ni - 1) & (j > 0) & (j < nj - 1)
        function = hl.Func(name)
        function[j, i] = hl.select(chosen, (cross(u, i, j) - f[j, i]) / 4, u[j, i])
        return function

    red = sweep("red", inputs["u"], 0)
    black = sweep("black", red, 1)

    along, across = hl.RDom([(1, nj - 2)], "along"), hl.RDom([(1, ni - 2)], "across")
    defect = cross(black, i, along.x) - 4 * black[along.x, i] - f[along.x, i]
    row_sum, residual = hl.Func("row_sum"), hl.Func("residual")
    row_sum[i] = hl.f64(0)
    row_sum[i] += defect * defect
    residual[()] = hl.f64(0)
    residual[()] += row_sum[across.x]

    def schedule() -> None:
        black.split(i, strip, i, 128, hl.TailStrategy.GuardWithIf).parallel(strip)
        black.vectorize(j, space.lanes)
        red.store_at(black, strip).compute_at(black, i).vectorize(j, space.lanes)
        outer, inner, lane = hl.RVar("outer"), hl.RVar("inner"), hl.Var("lane")
        sums = row_sum.update().split(along.x, outer, inner, 2 * space.lanes).rfactor(inner, lane)
        row_sum.compute_root()
        row_sum.update().split(i, strip, i, 128, hl.TailStrategy.GuardWithIf).parallel(strip)
        sums.compute_at(row_sum, i).vectorize(lane)
        sums.update().reorder(lane, outer).vectorize(lane)

    return Algorithm([black, residual], {"sliding red rows": schedule})


ALGORITHMS = {
    "hdiff": hdiff,
    "hdiff_float32": hdiff,
    "tridiagonal": tridiagonal,
    "moisture": moisture,
    "red_black": red_black,
}
