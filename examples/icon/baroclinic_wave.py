"""Runs the baroclinic wave of Jablonowski and Williamson with icon4py's whole model on fencil, and
draws its surface pressure.

A step runs the dynamical core, the diffusion, and the advection of water vapor.
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
from icon4py.model.atmosphere.diffusion import diffusion
from icon4py.model.atmosphere.dycore import solve_nonhydro
from icon4py.model.atmosphere.tracer_advection import tracer_advection as advection
from icon4py.model.common import constants, model_backends, model_options
from icon4py.model.common.config import config_io
from icon4py.model.common.decomposition import definitions
from icon4py.model.common.metrics import metrics_attributes
from icon4py.model.common.states import tracer_states
from icon4py.model.driver import config, driver, driver_utils

import fencil
from fencil.gt4py import make_backend

Array = npt.NDArray[np.float64]
HOUR = 3600
IN_HPA = "fencil draw(pa: float64[Cell], hPa: float64[Cell]) { hPa <- pa / 100; }"


def experiment(levels: int, dt: float, folder: Path) -> Any:
    """The driver's settings for one step at a time. It makes `folder`, and writes nothing there."""
    wave = {"config": {"type": "jablonowski_williamson"}}
    start = "2000-01-01T00:00:00"
    settings: dict[str, object] = {
        name: {} for name in ("geometry", "metrics", "interpolation", "prescribed_tendencies")
    }
    settings |= {
        "topography": wave,
        "initial_condition": wave,
        "vertical_grid": {
            "num_levels": levels,
            "model_top_height": 35e3,
            "lowest_layer_thickness": 100.0,
        },
        "driver": {
            "experiment_name": "wave",
            "output_path": str(folder),
            "profiling_options": None,
            "dtime": dt,
            "do_prep_adv": True,
            "start_of_simulation": start,
            "start_of_timestepping": start,
            "end_of_simulation": {"type": "numsteps", "value": 1},
        },
    }
    return config_io.read_yaml_str(json.dumps(settings), config.ExperimentConfig).with_overrides(
        nonhydrostatic=solve_nonhydro.NonHydrostaticConfig(),
        diffusion=diffusion.DiffusionConfig(),
        tracer_config=tracer_states.TracerConfig(qv=True),
        tracer_advection=advection.AdvectionConfig(
            advection.HorizontalAdvectionType.LINEAR_2ND_ORDER,
            advection.HorizontalAdvectionLimiter.POSITIVE_DEFINITE,
            advection.VerticalAdvectionType.PPM_3RD_ORDER,
            advection.VerticalAdvectionLimiter.SEMI_MONOTONIC,
        ),
    )


class Model:
    """Making one computes the grid's metrics and the initial state, and runs the first step."""

    def __init__(self, backend: Any, grid: Path, levels: int, dt: float):
        backend = model_options.customize_backend(None, backend)
        ranks = definitions.get_process_properties(definitions.get_runtype(with_mpi=False))
        with tempfile.TemporaryDirectory() as folder:
            settings = experiment(levels, dt, Path(folder, "output"))
            manager = driver_utils.create_grid_manager(
                grid, settings.vertical_grid, model_backends.get_allocator(backend), ranks
            )
            self.states, self.driver = driver.run_driver(
                config=settings, grid_manager=manager, process_props=ranks, backend=backend
            )

    def step(self) -> None:
        self.driver.time_integration(self.states)

    def prognostic(self, name: str) -> Array:
        """One of `rho`, `exner`, `theta_v`, `vn` and `w`."""
        return np.asarray(getattr(self.states.prognostics.current, name).asnumpy())

    def surface_pressure(self) -> Array:
        """In Pa, from the lowest level and the hydrostatic balance of the half layer below it."""
        metrics = self.driver.static_field_factories.metrics
        below = metrics.get(metrics_attributes.DDQZ_Z_FULL).asnumpy()[:, -1] / 2
        slope = constants.GRAV / (constants.CPD * self.prognostic("theta_v")[:, -1])
        exner = self.prognostic("exner")[:, -1] + slope * below
        return np.asarray(constants.P0REF * exner ** (constants.CPD / constants.RD))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("grid", type=Path, help="a global ICON grid, as from `fencil mesh ... --out`")
    add("--hours", type=float, default=216, help="the time to end at (default: %(default)s)")
    add("--every", type=float, default=24, help="hours between reports (default: %(default)s)")
    add("--levels", type=int, default=35, help="default: %(default)s")
    add("--dt", type=float, default=300, help="the step in seconds (default: %(default)s)")
    add("--picture", default="pressure.png", help="default: %(default)s")
    add("--threads", type=int, help="at most so many")
    arguments = parser.parse_args()
    for name in ("hours", "every", "levels", "dt"):
        if not 0 < getattr(arguments, name) < np.inf:
            parser.error(f"--{name} must be a positive number")
    return arguments


def simulate(arguments: argparse.Namespace) -> None:
    draw = fencil.load(IN_HPA, fencil.Mesh(arguments.grid)).draw
    backend = make_backend(threads=arguments.threads)
    model = Model(backend, arguments.grid, arguments.levels, arguments.dt)
    steps = max(1, round(arguments.hours * HOUR / arguments.dt))
    between = max(1, round(arguments.every * HOUR / arguments.dt))
    print(f"{'hours':>8} {'ms/step':>8} {'lowest hPa':>11} {'highest hPa':>11}")
    done = 1
    for stop in [*range(between, steps, between), steps]:
        began = time.perf_counter()
        for _ in range(done, stop):
            model.step()
        ms = 1e3 * (time.perf_counter() - began) / max(stop - done, 1)
        done = stop
        pressure = model.surface_pressure()
        if not np.isfinite(pressure).all():
            sys.exit("error: the flow has blown up; try a smaller --dt")
        picture = draw.initialize(pa=pressure)
        picture()
        picture.save(hPa=arguments.picture)
        extremes = f"{pressure.min() / 100:11.2f} {pressure.max() / 100:11.2f}"
        print(f"{done * arguments.dt / HOUR:8.1f} {ms:8.0f} {extremes}", flush=True)


if __name__ == "__main__":
    try:
        simulate(parse_arguments())
    except fencil.Error as error:
        sys.exit(str(error))
