"""Times fencil and its peers in turn on one workload, and compares their results."""

import os
import platform
import statistics
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from bench.assembly import LoopCensus, lattice_loops
from bench.catalog import NABLA2, Workload, make_job
from bench.job import Array
from bench.launch import Launcher, scratch_folder
from bench.worker import BenchError, Worker

# Relative to the largest value of an output. The peers reorder sums, and fuse other products.
TOLERANCE = {"float64": 1e-11, "float32": 1e-5}
# A turn is a step to warm up, and then as many timed steps as fit, within these bounds.
TURN_MS = 40
MOST_STEPS = 5
FINALISTS = 3
# A variant that is this much slower than its peer's best in the heats cannot win.
HOPELESS = 1.3


@dataclass
class Runner:
    worker: Worker
    variant: str
    samples: list[float] = field(default_factory=list)

    def heat(self, steps: int) -> float:
        return float(min(self.worker.ask("time", variant=self.variant, steps=steps)))

    def take_turn(self) -> None:
        steps = max(1, min(MOST_STEPS, int(TURN_MS / self.samples[-1]))) if self.samples else 1
        self.samples += self.worker.ask("time", variant=self.variant, steps=1 + steps)[1:]


@dataclass
class Timing:
    ms: float
    samples: list[float]


@dataclass
class Outcome:
    name: str
    domain: str
    levels: int
    bandwidth_bound: bool
    compulsory_bytes: int
    field_bytes: int
    # By implementation, and then by variant.
    timings: dict[str, dict[str, Timing]]
    # In cores.
    other_load: float
    # By variant of fencil: what its worker says about the preparation.
    facts: dict[str, dict[str, Any]]
    # The largest relative difference from fencil's default variant.
    difference: float
    loops: dict[str, LoopCensus]

    def best(self, peer: str, layout: str = "") -> tuple[str, float]:
        times = {name: x.ms for name, x in self.timings[peer].items() if name.startswith(layout)}
        return min(times.items(), key=lambda item: item[1])

    def fencil_ms(self, variant: str) -> float:
        return self.timings["fencil"][variant].ms

    def speedup(self, peer: str, variant: str = "vertical") -> float:
        return self.best(peer)[1] / self.fencil_ms(variant)


def finalists(runners: list[Runner]) -> list[Runner]:
    """Two heats among the variants of one peer, so that the rounds go to those that may win."""
    for steps, places in ((2, 3 * FINALISTS), (4, FINALISTS)):
        if len(runners) <= 1:
            break
        ranked = sorted(((runner.heat(steps), runner) for runner in runners), key=lambda x: x[0])
        runners = [runner for ms, runner in ranked[:places] if ms <= ranked[0][0] * HOPELESS]
    return runners


def foreign_cpu_seconds(runners: Sequence[Runner]) -> float:
    """A counter of the time that the machine spent on anything but these workers."""
    user, nice, system, _, _, _, _, stolen = map(int, Path("/proc/stat").read_text().split()[1:9])
    own = sum(worker.cpu_ticks() for worker in {runner.worker for runner in runners})
    return (user + nice + system + stolen - own) / os.sysconf("SC_CLK_TCK")


def interleave(runners: Sequence[Runner], rounds: int) -> float:
    """Returns how many cores were busy with something else meanwhile."""
    start, foreign = time.monotonic(), foreign_cpu_seconds(runners)
    for turn in range(rounds):
        for runner in runners if turn % 2 == 0 else reversed(runners):
            runner.take_turn()
    return max(0, foreign_cpu_seconds(runners) - foreign) / (time.monotonic() - start)


def relative_difference(expected: Array, actual: Array) -> float:
    """NaN if either has one, or if `expected` is all zeros."""
    if expected.shape != actual.shape:
        return float("inf")
    pieces = max(1, expected.size >> 16)
    pairs = zip(*(np.array_split(x.reshape(-1), pieces) for x in (expected, actual)), strict=True)
    largest, error = np.max([(np.abs(a).max(), np.abs(a - b).max()) for a, b in pairs], axis=0)
    return float(error / largest) if largest > 0 else float("nan")


def compare(name: str, dtype: str, runners: Sequence[Runner]) -> float:
    """Raises BenchError unless all agree with the first."""
    worst = 0.0
    with scratch_folder() as expected, scratch_folder() as actual:
        runners[0].worker.ask("result", variant=runners[0].variant, folder=str(expected))
        for runner in runners[1:]:
            for output in runner.worker.ask("result", variant=runner.variant, folder=str(actual)):
                files = [Path(folder, f"{output}.npy") for folder in (expected, actual)]
                difference = relative_difference(*(np.asarray(np.load(f, "r")) for f in files))
                files[1].unlink()
                if not difference <= TOLERANCE[dtype]:
                    raise BenchError(
                        f"{name}: `{output}` of {runner.worker.name} ({runner.variant}) differs "
                        f"from fencil's by {difference:.2g} of its largest value"
                    )
                worst = max(worst, difference)
    return worst


def race(workload: Workload, peers: Sequence[str], launcher: Launcher, rounds: int) -> Outcome:
    with ExitStack() as stack:
        fencil = stack.enter_context(launcher.fencil())
        job = make_job(workload, fencil, stack.enter_context(scratch_folder()), launcher.cache)
        facts = fencil.ask("prepare", job=asdict(job), variants=workload.variants)
        runners = [Runner(fencil, variant) for variant in workload.variants]
        for peer in peers:
            if peer == "halide" and workload.mesh:
                continue
            worker = stack.enter_context(launcher.peer(peer))
            variants = worker.ask("prepare", job=asdict(job), variants=None)
            entrants = [Runner(worker, variant) for variant in variants]
            # Each layout of plain C++ is reported, so each has heats of its own.
            for layout in ("vertical", "horizontal") if peer == "cpp" else ("",):
                runners += finalists([x for x in entrants if x.variant.startswith(layout)])

        other_load = interleave(runners, rounds)
        timings: dict[str, dict[str, Timing]] = {}
        for runner in runners:
            timing = Timing(statistics.median(runner.samples), runner.samples)
            timings.setdefault(runner.worker.name, {})[runner.variant] = timing

        readable = workload.name == NABLA2.name and platform.machine() == "x86_64"
        inspected = [v for v in workload.variants if readable and "tables" not in v]
        return Outcome(
            name=workload.name,
            domain=workload.domain,
            levels=workload.levels,
            bandwidth_bound=workload.bandwidth_bound,
            compulsory_bytes=job.compulsory_bytes,
            field_bytes=job.field_bytes,
            timings=timings,
            other_load=other_load,
            facts=facts,
            difference=compare(workload.name, job.dtype, runners),
            loops={v: lattice_loops(fencil.ask("assembly", variant=v)) for v in inspected},
        )
