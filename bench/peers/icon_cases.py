"""Four of icon4py's programs, with arguments like those of a global run."""

import importlib
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

ATMOSPHERE = "icon4py.model.atmosphere"
# A field is on half levels if its name has one of these, and so has one level more.
HALF_LEVELS = ("half_levels", "next_w", "current_w", "vertical_wind_advective", "wgtfac_c")


@dataclass(frozen=True)
class Case:
    module: str
    outputs: tuple[str, ...]
    # The integers and the switches, from the numbers of cells, edges and levels.
    scalars: Callable[[int, int, int], Mapping[str, int]]
    # Any other float is drawn, like the fields, from 0.5 to 1.5.
    floats: Mapping[str, float] = field(default_factory=dict)


def on_edges(edges: int, levels: int) -> dict[str, int]:
    return {
        "horizontal_start": 0,
        "horizontal_end": edges,
        "vertical_start": 0,
        "vertical_end": levels,
    }


CASES = {
    "calculate_nabla4": Case(
        "diffusion.stencils.calculate_nabla4",
        ("z_nabla4_e2",),
        lambda _, edges, levels: on_edges(edges, levels),
    ),
    "apply_diffusion_to_vn": Case(
        "diffusion.stencils.apply_diffusion_to_vn",
        ("vn",),
        lambda _, edges, levels: (
            on_edges(edges, levels) | {"start_2nd_nudge_line_idx_e": 0, "limited_area": False}
        ),
    ),
    "compute_advection_in_horizontal_momentum": Case(
        "dycore.stencils.compute_advection_in_horizontal_momentum_equation",
        ("normal_wind_advective_tendency",),
        lambda _, edges, levels: (
            on_edges(edges, levels)
            | {"apply_extra_diffusion_on_vn": True, "end_index_of_damping_layer": levels // 8}
        ),
        # The extra diffusion is for points near the limit of stability, which are rare.
        {"cfl_w_limit": 5.0},
    ),
    "vertically_implicit_solver_at_predictor_step": Case(
        "dycore.stencils.vertically_implicit_dycore_solver",
        (
            "contravariant_correction_at_cells_on_half_levels",
            "next_w",
            "next_rho",
            "next_exner",
            "next_theta_v",
            "dwdz_at_cells_on_model_levels",
            "exner_dynamical_increment",
        ),
        lambda cells, _, levels: {
            "is_iau_active": False,
            "rayleigh_type": 2,
            "divdamp_type": 3,
            "at_first_substep": False,
            "end_index_of_damping_layer": levels // 8,
            "kstart_moist": 1,
            "flat_level_index_plus1": levels // 4,
            "start_cell_index_nudging": 0,
            "end_cell_index_local": cells,
            "start_cell_index_lateral_lvl3": 0,
            "end_cell_index_halo_lvl1": cells,
            "vertical_start_index_model_top": 0,
            "vertical_end_index_model_surface": levels + 1,
        },
        # So that the tridiagonal system is diagonally dominant.
        {"dtime": 0.01},
    ),
}


def program_of(name: str) -> Any:
    return getattr(importlib.import_module(f"{ATMOSPHERE}.{CASES[name].module}"), name)


def initial(name: str, shape: tuple[int, ...]) -> Any:
    return np.random.default_rng(zlib.crc32(name.encode())).uniform(0.5, 1.5, shape)
