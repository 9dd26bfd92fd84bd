"""What whole models need: cheap rounds of loops, sums along axes, periodic axes and a solver."""

import statistics
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field, replace

from bench.catalog import SOURCES, UNIT, Workload, make_job
from bench.launch import Launcher, scratch_folder
from bench.race import Runner, interleave, race

# As in rounds.fen.
ROUNDS = 10_000
LOOPS = [
    Workload(entry, SOURCES / "rounds.fen", entry, {"u": UNIT}, side=4, levels=1)
    for entry in ("for_round", "while_round")
]
SUMS = [
    Workload(entry, SOURCES / "sums.fen", entry, {"u": UNIT}, side=768)
    for entry in ("along_i", "along_j", "along_k", "along_i_j", "along_all")
] + [
    Workload(entry, SOURCES / "sums.fen", entry, {"u": UNIT}, bisections=6, tables=("C2E",))
    for entry in ("along_cells", "along_columns")
]
PERIODIC = [
    Workload(entry, SOURCES / "periodic.fen", entry, {"u": UNIT}, side=side, levels=1)
    for entry in ("eighth_order", "chain")
    for side in (250, 2000)
]
# As in padded.fen.
RIM = 6
POISSON = Workload(
    "poisson",
    SOURCES / "poisson.fen",
    "poisson",
    {"b": UNIT, "w": (0.0, 1.0)},
    outputs=("x",),
    levels=1,
    bisections=7,
    tables=("C2E2C", "C2E"),
)


@dataclass
class Round:
    name: str
    us: float


@dataclass
class Sum:
    name: str
    domain: str
    ms: float
    # The limit's time over fencil's, with the vertical contiguous and with the horizontal.
    of_limit: float
    horizontal_of_limit: float


@dataclass
class Wrapped:
    name: str
    domain: str
    periodic_ms: float
    # The same number of points, inside a larger field.
    padded_ms: float


@dataclass
class Solver:
    mesh: str
    fencil_ms: float
    cpp_ms: float


@dataclass
class ModelResults:
    rounds: list[Round] = field(default_factory=list)
    sums: list[Sum] = field(default_factory=list)
    wrapped: list[Wrapped] = field(default_factory=list)
    solvers: list[Solver] = field(default_factory=list)


def measure_wrapped(periodic: Workload, launcher: Launcher, rounds: int) -> Wrapped:
    padded = replace(periodic, source=SOURCES / "padded.fen", side=periodic.side + 2 * RIM)
    with ExitStack() as stack:
        runners = []
        for workload in (periodic, padded):
            fencil = stack.enter_context(launcher.fencil())
            job = make_job(workload, fencil, stack.enter_context(scratch_folder()), launcher.cache)
            fencil.ask("prepare", job=asdict(job), variants=["vertical"])
            runners.append(Runner(fencil, "vertical"))
        interleave(runners, 4 * rounds)
    times = (statistics.median(runner.samples) for runner in runners)
    return Wrapped(periodic.name, periodic.domain, *times)


def measure(launcher: Launcher, rounds: int, small: bool) -> ModelResults:
    def sized(workload: Workload) -> Workload:
        return workload.small() if small else workload

    results = ModelResults()
    for loop in LOOPS:
        outcome = race(replace(loop, default_only=True), [], launcher, rounds)
        results.rounds.append(Round(loop.name, outcome.fencil_ms("vertical") * 1e3 / ROUNDS))
    for workload in SUMS:
        outcome = race(sized(workload), ["limit"], launcher, rounds)
        shares = (outcome.speedup("limit", layout) for layout in ("vertical", "horizontal"))
        results.sums.append(
            Sum(workload.name, outcome.domain, outcome.fencil_ms("vertical"), *shares)
        )
    for workload in map(sized, PERIODIC):
        results.wrapped.append(measure_wrapped(workload, launcher, rounds))
    outcome = race(sized(POISSON), ["cpp"], launcher, rounds)
    results.solvers.append(
        Solver(outcome.domain, outcome.fencil_ms("vertical"), outcome.best("cpp")[1])
    )
    return results
