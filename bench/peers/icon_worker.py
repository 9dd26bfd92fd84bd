"""One GT4Py backend on icon4py's programs. Its requests are like those of bench/worker.py:

prepare          backend, program, grid, levels   Answers with the milliseconds to the first result.
prepare_model    backend, grid, levels            The same, for the whole model.
programs                                          Answers with the model's time in each program.
prepare_graupel  backend, cells, levels           Like `prepare`, for muphys' graupel.
wet              share                            Gives graupel other columns.
time             variant, steps                   The variant is ignored.
result           variant, folder
dycore           backend, grid, levels            Answers with the milliseconds for each program.
"""

import dataclasses
import functools
import importlib
import json
import os
import pkgutil
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import gt4py.next as gtx
import numpy as np
from gt4py.next.type_system import type_specifications as ts
from icon4py.model.common import model_backends, model_options
from icon4py.model.common.grid import grid_manager, gridfile, vertical

from bench.peers.graupel import Graupel
from bench.peers.icon_cases import ATMOSPHERE, CASES, HALF_LEVELS, initial, program_of
from bench.peers.program_calls import TimedSteps
from bench.peers.serve import elapsed_ms
from bench.worker import THREADS
from examples.icon.baroclinic_wave import Model

# In seconds. R2B5 is stable with it.
MODEL_DT = 150


def backend_for(name: str, program: Any) -> Any:
    if name.startswith("fencil"):
        from fencil.gt4py import make_backend

        return make_backend(threads=THREADS, colorize=name == "fencil")
    # With the settings that icon4py has for that program.
    return model_options.customize_backend(program, dict(model_backends.BACKENDS[f"{name}_cpu"]))


def read_grid(path: str, levels: int, backend: Any) -> Any:
    manager = grid_manager.GridManager(
        grid_file=Path(path),
        config=vertical.VerticalGridConfig(num_levels=levels),
        offset_transformation=gridfile.ToZeroBasedIndexTransformation(),
    )
    manager(allocator=backend, keep_skip_values=False)
    return manager.grid


def arguments_for(
    program: Any, grid: Any, backend: Any, given: Mapping[str, float]
) -> dict[str, Any]:
    arguments = {}
    for name, kind in program.__gt_type__().definition.pos_or_kw_args.items():
        if isinstance(kind, ts.ScalarType):
            dtype = np.dtype(kind.kind.name.lower())
            arguments[name] = dtype.type(
                given.get(name, initial(name, ()) if dtype.kind == "f" else 0)
            )
            continue
        shape = tuple(
            grid.size[d] + (d.value == "K" and any(part in name for part in HALF_LEVELS))
            for d in kind.dims
        )
        values = initial(name, shape).astype(kind.dtype.kind.name.lower())
        arguments[name] = gtx.as_field(kind.dims, values, allocator=backend)
    return arguments


def dycore_programs() -> dict[str, Any]:
    package = importlib.import_module(f"{ATMOSPHERE}.dycore")
    modules = pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
    return {
        each.__name__: each
        for module in modules
        for each in vars(importlib.import_module(module.name)).values()
        if hasattr(each, "past_stage") and each.definition.__module__ == module.name
    }


class Server:
    step: Callable[[], object]
    # Returns the outputs that are compared.
    outcome: Callable[[], dict[str, Any]]
    graupel: Graupel
    steps: TimedSteps

    def prepare(self, backend: str, program: str, grid: str, levels: int) -> float:
        case, definition = CASES[program], program_of(program)
        chosen = backend_for(backend, definition)
        mesh = read_grid(grid, levels, chosen)
        scalars = case.scalars(mesh.num_cells, mesh.num_edges, levels)
        arguments = arguments_for(definition, mesh, chosen, {**scalars, **case.floats})
        outputs = {name: arguments[name].ndarray for name in case.outputs}

        @functools.cache
        def configured() -> Any:
            # As in icon4py's model, the sizes and the switches are static.
            return definition.with_backend(chosen).with_static_params(*scalars)

        def afresh() -> dict[str, Any]:
            for name, array in outputs.items():
                array[...] = initial(name, array.shape)
            self.step()
            return outputs

        self.step = lambda: configured()(**arguments, offset_provider=mesh.connectivities)
        self.outcome = afresh
        return elapsed_ms(self.step)

    def prepare_model(self, backend: str, grid: str, levels: int) -> float:
        def start() -> None:
            own = backend_for("fencil", None)
            peer = None if backend == "fencil" else backend_for(backend, None)
            # fencil computes a peer's set-up too, in the peer's own arrays.
            set_up = dataclasses.replace(own, allocator=(peer or own).allocator)
            model = Model(set_up, Path(grid), levels, MODEL_DT)
            self.step = self.steps = TimedSteps(model.step, peer)
            self.step()
            self.outcome = lambda: {x: model.prognostic(x) for x in ("rho", "exner", "theta_v")}

        return elapsed_ms(start)

    def programs(self) -> dict[str, float]:
        return self.steps.medians()

    def prepare_graupel(self, backend: str, cells: int, levels: int) -> float:
        def start() -> None:
            self.graupel = Graupel(backend_for(backend, None), cells, levels)
            self.wet(1)

        return elapsed_ms(start)

    def wet(self, share: float) -> None:
        self.step, outputs = self.graupel.bind(share)
        self.step()
        # Dry columns leave the others at zero, which is no measure for a difference.
        self.outcome = lambda: {x: a for x, a in outputs.items() if share or x in ("t_out", "v")}

    def time(self, variant: str, steps: int) -> list[float]:
        return [elapsed_ms(self.step) for _ in range(steps)]

    def result(self, variant: str, folder: str) -> list[str]:
        outputs = self.outcome()
        for name, array in outputs.items():
            np.save(Path(folder, f"{name}.npy"), array.copy(order="C"))
        return list(outputs)

    def dycore(self, backend: str, grid: str, levels: int) -> dict[str, float]:
        """Every domain that is given by arguments is empty, and every switch is on."""
        chosen = backend_for(backend, None)
        mesh = read_grid(grid, levels, chosen)
        times = {}
        for name, program in dycore_programs().items():
            kinds = program.__gt_type__().definition.pos_or_kw_args
            switches = {each: 1 for each, kind in kinds.items() if str(kind) == "bool"}
            arguments = arguments_for(program, mesh, chosen, switches)
            call = functools.partial(program.with_backend(chosen), **arguments)
            times[name] = elapsed_ms(functools.partial(call, offset_provider=mesh.connectivities))
        return times


def main() -> None:
    # Whatever a library or a compiler prints must not be taken for an answer.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    server = Server()
    for line in sys.stdin:
        request = json.loads(line)
        print(json.dumps(getattr(server, request.pop("do"))(**request)), file=answers, flush=True)


if __name__ == "__main__":
    main()
