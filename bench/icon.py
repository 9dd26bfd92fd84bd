"""icon4py's programs through GT4Py, on fencil and on GT4Py's own CPU backends."""

import statistics
import subprocess
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bench.launch import BASELINE, Launcher, scratch_folder
from bench.peers.icon_cases import CASES
from bench.race import Runner, compare, interleave
from bench.worker import BenchError

FENCIL, TABLES = "fencil", "fencil tables"
PEERS = ("gtfn", "dace")
# Of the whole model.
LEVELS = 35
WET_SHARES = (0, 0.3, 1)


@dataclass
class IconOutcome:
    name: str
    # By backend. A peer that failed is absent.
    first_ms: dict[str, float] = field(default_factory=dict)
    step_ms: dict[str, float] = field(default_factory=dict)
    difference: float = 0
    # Of a whole model, by program and then by backend.
    program_ms: dict[str, dict[str, float]] = field(default_factory=dict)


@dataclass
class IconResults:
    domain: str = ""
    programs: list[IconOutcome] = field(default_factory=list)
    # From a cold cache to machine code, by program.
    dycore_ms: dict[str, float] = field(default_factory=dict)


def write_grid(launcher: Launcher, spec: str, folder: Path) -> str:
    path = str(folder / f"{spec}.nc")
    command = [str(launcher.build / "bin" / "fencil"), "mesh", f"icosahedral:{spec}", "--out", path]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return path


def enter(
    stack: ExitStack, launcher: Launcher, backends: Sequence[str], request: str, **given: Any
) -> tuple[list[Runner], dict[str, float]]:
    """Returns a runner for each backend that can prepare, and the ms to a first result."""
    runners, first_ms = [], dict[str, float]()
    for backend in backends:
        # The peers take many minutes to compile more than a single program.
        cold = request == "prepare" or backend not in PEERS
        worker = stack.enter_context(launcher.gt4py(backend, cold))
        try:
            ms = worker.ask(request, backend=FENCIL if backend == BASELINE else backend, **given)
            first_ms |= {backend: ms} if cold else {}
            runners.append(Runner(worker, backend))
        except BenchError as error:
            if backend not in PEERS:
                raise
            print(f"The race goes on without {backend}: {error}", file=sys.stderr)
    return runners, first_ms


def race(
    name: str, runners: Sequence[Runner], first_ms: dict[str, float], rounds: int
) -> IconOutcome:
    difference = compare(name, "float64", runners)
    for runner in runners:
        runner.samples = []
    interleave(runners, rounds)
    step_ms = {each.variant: statistics.median(each.samples) for each in runners}
    return IconOutcome(name, first_ms, step_ms, difference)


def by_program(runners: Sequence[Runner]) -> dict[str, dict[str, float]]:
    """With the program that takes fencil longest first."""
    ms = {each.variant: each.worker.ask("programs") for each in runners}
    names = sorted(ms[FENCIL], key=ms[FENCIL].get, reverse=True)
    return {name: {backend: ms[backend][name] for backend in ms} for name in names}


def measure_model(
    launcher: Launcher, peers: Sequence[str], rounds: int, small: bool
) -> list[IconOutcome]:
    outcomes: list[IconOutcome] = []
    for spec in ("R2B2",) if small else ("R2B4", "R2B5"):
        # Sizes are static, so gtfn would compile for another half hour on the second grid.
        backends = [FENCIL, *(["gtfn"] if "gtfn" in peers and not outcomes else [])]
        backends += [BASELINE] if launcher.baseline else []
        with scratch_folder() as folder, ExitStack() as stack:
            grid = write_grid(launcher, spec, folder)
            entered = enter(stack, launcher, backends, "prepare_model", grid=grid, levels=LEVELS)
            outcomes.append(race(f"{spec}, {LEVELS} levels", *entered, rounds))
            outcomes[-1].program_ms = by_program(entered[0])
    return outcomes


def measure_graupel(
    launcher: Launcher, peers: Sequence[str], rounds: int, small: bool
) -> list[IconOutcome]:
    cells, levels = (320, 16) if small else (20480, 70)
    backends = [FENCIL, *(["gtfn"] if "gtfn" in peers else [])]
    outcomes = []
    with ExitStack() as stack:
        entered = enter(stack, launcher, backends, "prepare_graupel", cells=cells, levels=levels)
        for share in WET_SHARES:
            for runner in entered[0]:
                runner.worker.ask("wet", share=share)
            outcomes.append(race(f"{cells} x {levels}, {share:.0%} wet", *entered, rounds))
    return outcomes


def measure(launcher: Launcher, peers: Sequence[str], rounds: int, small: bool) -> IconResults:
    spec, levels = ("R2B2", 16) if small else ("R2B5", 80)
    results = IconResults(f"{spec}, {levels} levels")
    with scratch_folder() as folder:
        grid = write_grid(launcher, spec, folder)
        backends = [FENCIL, TABLES, *(peer for peer in PEERS if peer in peers)]
        for name in CASES:
            with ExitStack() as stack:
                given = {"program": name, "grid": grid, "levels": levels}
                entered = enter(stack, launcher, backends, "prepare", **given)
                results.programs.append(race(name, *entered, rounds))
        with launcher.gt4py(FENCIL) as worker:
            grid = write_grid(launcher, "R2B2", folder)
            results.dycore_ms = worker.ask("dycore", backend=FENCIL, grid=grid, levels=levels)
    return results
