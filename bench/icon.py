"""icon4py's programs through GT4Py, on fencil and on GT4Py's own CPU backends."""

import statistics
import subprocess
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bench.launch import Launcher, scratch_folder
from bench.peers.icon_cases import CASES
from bench.race import Runner, compare
from bench.worker import BenchError

FENCIL, TABLES = "fencil", "fencil tables"
PEERS = ("gtfn", "dace")


@dataclass
class IconOutcome:
    name: str
    # By backend. A peer that failed is absent.
    first_ms: dict[str, float] = field(default_factory=dict)
    step_ms: dict[str, float] = field(default_factory=dict)
    difference: float = 0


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


def race(
    name: str, backends: Sequence[str], launcher: Launcher, rounds: int, **domain: Any
) -> IconOutcome:
    outcome = IconOutcome(name)
    with ExitStack() as stack:
        runners = []
        for backend in backends:
            worker = stack.enter_context(launcher.gt4py(backend))
            try:
                outcome.first_ms[backend] = worker.ask(
                    "prepare", backend=backend, program=name, **domain
                )
                runners.append(Runner(worker, backend))
            except BenchError as error:
                if backend not in PEERS:
                    raise
                print(f"{name} goes on without {backend}: {error}", file=sys.stderr)
        outcome.difference = compare(name, "float64", runners)
        for _ in range(rounds):
            for runner in runners:
                runner.take_turn()
    outcome.step_ms = {each.variant: statistics.median(each.samples) for each in runners}
    return outcome


def measure(launcher: Launcher, peers: Sequence[str], rounds: int, small: bool) -> IconResults:
    spec, levels = ("R2B2", 16) if small else ("R2B5", 80)
    results = IconResults(f"{spec}, {levels} levels")
    with scratch_folder() as folder:
        grid = write_grid(launcher, spec, folder)
        backends = [FENCIL, TABLES, *(peer for peer in PEERS if peer in peers)]
        for name in CASES:
            results.programs.append(
                race(name, backends, launcher, rounds, grid=grid, levels=levels)
            )
        with launcher.gt4py(FENCIL) as worker:
            grid = write_grid(launcher, "R2B2", folder)
            results.dycore_ms = worker.ask("dycore", backend=FENCIL, grid=grid, levels=levels)
    return results
