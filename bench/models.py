"""What whole models need: cheap rounds of loops, sums along axes, periodic axes and a solver."""

from dataclasses import dataclass, field, replace

from bench.catalog import SOURCES, UNIT, Workload
from bench.launch import Launcher
from bench.race import race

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
        padded = replace(workload, source=SOURCES / "padded.fen", side=workload.side + 2 * RIM)
        times = (race(w, [], launcher, rounds).fencil_ms("vertical") for w in (workload, padded))
        results.wrapped.append(Wrapped(workload.name, workload.domain, *times))
    outcome = race(sized(POISSON), ["cpp"], launcher, rounds)
    results.solvers.append(
        Solver(outcome.domain, outcome.fencil_ms("vertical"), outcome.best("cpp")[1])
    )
    return results
