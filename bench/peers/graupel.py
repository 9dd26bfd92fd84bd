"""muphys' graupel scheme on made-up columns, of which a given share is wet."""

from collections.abc import Callable
from functools import partial
from typing import Any

import gt4py.next as gtx
import numpy as np
from icon4py.model.atmosphere.subgrid_scale_physics.muphys.core.definitions import Q
from icon4py.model.atmosphere.subgrid_scale_physics.muphys.driver import run_graupel_only
from icon4py.model.common import dimension as dims

from bench.job import Array

FLUXES = ("pflx", "pr", "ps", "pi", "pg", "pre")
TOP = 15e3


def atmosphere(cells: int, levels: int, wet_share: float) -> dict[str, Array]:
    """The wet columns are scattered at random. They are saturated, and hold all kinds of water."""
    generator = np.random.default_rng(0)
    shape = (cells, levels)
    height = TOP * (1 - (np.arange(levels) + 0.5) / levels)
    # Some columns freeze down to the ground, or the frozen precipitation would be rounding noise.
    te = np.maximum(generator.uniform(260, 300, (cells, 1)) - 6.5e-3 * height, 215)
    p = np.broadcast_to(1e5 * np.exp(-height / 8e3), shape)
    saturated = 380 / p * np.exp(17.27 * (te - 273.15) / (te - 35.86))
    is_wet = generator.random((cells, 1)) < wet_share
    water = {name: is_wet * generator.uniform(0, 0.02, shape) * saturated for name in "crsig"}
    state = {"dz": np.full(shape, TOP / levels), "te": te, "p": p, "rho": p / (287 * te)}
    return state | water | {"v": np.where(is_wet, 1.01, 0.3) * saturated}


class Graupel:
    """One compiled program, and its fields."""

    def __init__(self, backend: Any, cells: int, levels: int):
        self._shape = (cells, levels)
        self._field = partial(gtx.as_field, [dims.CellDim, dims.KDim], allocator=backend)
        self._program = run_graupel_only.setup_graupel(
            dt=30.0,
            qnc=100.0,
            backend=backend,
            horizontal_start=0,
            horizontal_end=cells,
            vertical_start=0,
            vertical_end=levels,
        )

    def bind(self, wet_share: float) -> tuple[Callable[[], object], dict[str, Array]]:
        """Returns a step, and its outputs by name."""
        given = {name: self._field(x) for name, x in atmosphere(*self._shape, wet_share).items()}
        out = {name: self._field(np.zeros(self._shape)) for name in (*Q._fields, *FLUXES, "t_out")}
        arrays = {name: field.ndarray for name, field in out.items()}
        q_in, q_out = (Q(*(each.pop(name) for name in Q._fields)) for each in (given, out))
        return partial(self._program, q_in=q_in, q_out=q_out, **given, **out), arrays
