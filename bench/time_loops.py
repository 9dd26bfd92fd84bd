"""Time loops: against streaming copies, against single steps, and against Devito and Numba."""

import statistics
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import numpy as np

from bench.catalog import SOURCES, UNIT, Workload, make_job
from bench.job import Job
from bench.launch import Launcher, scratch_folder
from bench.race import Runner, compare, finalists, interleave
from bench.ranks import job_of
from bench.worker import THREADS, BenchError, Worker

# As in time_loops.fen.
STEPS = 32
SWEEPS = [
    Workload(entry, SOURCES / "time_loops.fen", entry, {"u": UNIT}, outputs, side, levels)
    for entry, outputs, side, levels in (
        ("jacobi", ("u", "v"), 4096, 1),
        ("jacobi_handed_on", ("u", "v"), 4096, 1),
        ("jacobi_in_place", ("u",), 4096, 1),
        ("seven_points", ("u", "v"), 384, 384),
        ("seven_points_in_place", ("u",), 384, 384),
    )
]
MIDPOINT = Workload(
    "midpoint",
    SOURCES / "time_loops.fen",
    "midpoint",
    {"q": UNIT, "w": (0.0, 1.0)},
    outputs=("q",),
    levels=20,
    bisections=7,
    tables=("C2E2C", "C2E"),
)
# Each with its number of ranks.
AGAINST_STEPS = [(MIDPOINT, 1), (MIDPOINT, 2), (SWEEPS[0], 2), (replace(SWEEPS[0], side=64), 2)]
VARIANTS = ["vertical", "vertical, step by step"]
SOURCE_COUNT = 4
# The points that the wave's stencil reaches in one step.
REACH = 4


@dataclass
class Sweep:
    name: str
    domain: str
    ms: float
    step_by_step_ms: float
    # As many streaming copies of the field as there are steps.
    copies_ms: float


@dataclass
class Blocked:
    name: str
    domain: str
    ranks: int
    ms: float
    step_by_step_ms: float


@dataclass
class Wave:
    domain: str
    peer: str
    fencil_us: float
    step_by_step_us: float
    # A step of its fastest variant.
    peer_us: float


@dataclass
class TimeLoopResults:
    sweeps: list[Sweep] = field(default_factory=list)
    blocked: list[Blocked] = field(default_factory=list)
    waves: list[Wave] = field(default_factory=list)


def race_job(
    job: Job, peer_job: Job, fencil: Worker, peer: Worker, rounds: int
) -> tuple[float, float, float]:
    """The times of fencil, of fencil step by step, and of the peer's fastest variant."""
    fencil.ask("prepare", job=asdict(job), variants=VARIANTS)
    variants = peer.ask("prepare", job=asdict(peer_job), variants=None)
    runners = [Runner(fencil, name) for name in VARIANTS]
    runners += finalists([Runner(peer, name) for name in variants])
    compare(job.entry, job.dtype, runners)
    interleave(runners, rounds)
    blocked, stepwise, *theirs = (statistics.median(runner.samples) for runner in runners)
    return blocked, stepwise, min(theirs)


def measure_sweep(workload: Workload, launcher: Launcher, rounds: int) -> Sweep:
    with launcher.fencil() as fencil, launcher.peer("limit") as limit, scratch_folder() as folder:
        job = make_job(workload, fencil, folder, launcher.cache)
        size = job.initial("u").nbytes
        copy = replace(job, read_bytes=size, written_bytes=size, in_place=False)
        blocked, stepwise, copy_ms = race_job(job, copy, fencil, limit, rounds)
    return Sweep(workload.name, workload.domain, blocked, stepwise, STEPS * copy_ms)


def measure_blocked(workload: Workload, ranks: int, launcher: Launcher, rounds: int) -> Blocked:
    with job_of(workload, launcher) as job, launcher.fencil(ranks) as fencil:
        if workload.mesh:
            fencil.ask("tables", mesh=workload.mesh, names=[], folder=job.folder)
        fencil.ask("prepare", job=asdict(replace(job, threads=THREADS // ranks)), variants=VARIANTS)
        runners = [Runner(fencil, name) for name in VARIANTS]
        if compare(workload.name, job.dtype, runners) != 0:
            raise BenchError(f"{workload.name} has other bits step by step")
        interleave(runners, rounds)
    times = (statistics.median(runner.samples) for runner in runners)
    return Blocked(workload.name, workload.domain, ranks, *times)


def wave_job(side: int, steps: int, margin: int, folder: Path, cache: Path) -> Job:
    """The wave starts `margin` points away from all edges, and a line of receivers crosses it."""
    sizes = {"I": side, "J": side, "T": steps, "Source": SOURCE_COUNT, "Receiver": side // 4}
    axes = {name: ["I", "J"] for name in ("u", "before", "c2")}
    axes |= {"wavelet": ["T", "Source"], "si": ["Source"], "sj": ["Source"]}
    axes |= {"trace": ["T", "Receiver"], "ri": ["Receiver"], "rj": ["Receiver"]}
    generator = np.random.default_rng(0)
    inner = side - 2 * margin
    start = np.pad(generator.uniform(-1, 1, (inner, inner)), margin)
    inputs = {
        "u": start,
        "before": start,
        "c2": generator.uniform(0.1, 0.2, (side, side)),
        "wavelet": generator.uniform(-1, 1, (steps, SOURCE_COUNT)),
        "si": margin + generator.integers(inner, size=SOURCE_COUNT),
        "sj": margin + generator.integers(inner, size=SOURCE_COUNT),
        "ri": np.full(sizes["Receiver"], side // 2),
        "rj": np.arange(0, side, 4),
    }
    for name, values in inputs.items():
        np.save(folder / f"{name}.npy", values)
    return Job(
        source=str(SOURCES / "wave.fen"),
        entry="wave",
        dtype="float64",
        threads=THREADS,
        axes=axes,
        shapes={name: [sizes[axis] for axis in own] for name, own in axes.items()},
        sizes=sizes,
        outputs=["u", "before", "trace"],
        tables=[],
        folder=str(folder),
        cache=str(cache),
        read_bytes=2 * start.nbytes,
        written_bytes=start.nbytes,
        in_place=True,
    )


def measure_wave(peer: str, side: int, steps: int, launcher: Launcher, rounds: int) -> Wave:
    # Devito has no periodic axes, so its wave must not reach an edge. That spares it some work.
    margin = REACH * (steps + 1) if peer == "devito" else 0
    with launcher.fencil() as fencil, launcher.peer(peer) as other, scratch_folder() as folder:
        job = wave_job(side, steps, margin, folder, launcher.cache)
        times = race_job(job, job, fencil, other, rounds)
    return Wave(f"{side}x{side}", peer.removesuffix("_wave"), *(1e3 * ms / steps for ms in times))


def measure(launcher: Launcher, peers: list[str], rounds: int, small: bool) -> TimeLoopResults:
    results = TimeLoopResults()
    for workload in SWEEPS:
        sized = workload.small() if small else workload
        results.sweeps.append(measure_sweep(sized, launcher, rounds))
    for workload, ranks in AGAINST_STEPS:
        sized = workload.small() if small else workload
        results.blocked.append(measure_blocked(sized, ranks, launcher, rounds))
    # After a multiple of 6 steps, two or three time levels are back in their places.
    if "devito" in peers:
        side, steps = (64, 6) if small else (2048, 48)
        results.waves.append(measure_wave("devito", side, steps, launcher, rounds))
    if "numba_wave" in peers:
        # A turn is so short that it takes more of them to see past the noise.
        steps = 6 if small else 600
        results.waves.append(measure_wave("numba_wave", 64, steps, launcher, 8 * rounds))
    return results
