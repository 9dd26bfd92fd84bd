"""A loop at each point that ends by its data: a saturation adjustment, against Numba."""

import statistics
from dataclasses import asdict, dataclass, replace

import numpy as np

from bench.catalog import SOURCES, Workload, make_job
from bench.job import Job
from bench.launch import Launcher, scratch_folder
from bench.race import Runner, compare, interleave

SATURATION = Workload(
    "saturation",
    SOURCES / "saturation.fen",
    "saturation",
    {"t": (250.0, 300.0), "p": (5e4, 1e5)},
    side=65536,
)
SHARES = (0.05, 1.0)


@dataclass
class Saturation:
    saturated: str
    fencil_ms: float
    # The faster of its variants.
    numba_ms: float


def write_vapor(job: Job, share: float) -> None:
    """The saturated points are scattered, which leaves the fewest vectors without one."""
    t, p = job.initial("t"), job.initial("p")
    capacity = 0.622 * 611.2 * np.exp(17.67 * (t - 273.15) / (t - 29.65)) / p
    generator = np.random.default_rng(1)
    excess = generator.uniform(0.01, 0.3, t.shape)
    is_saturated = generator.random(t.shape) < share
    np.save(job.file("q"), capacity * np.where(is_saturated, 1 + excess, 1 - excess))


def measure_share(workload: Workload, share: float, launcher: Launcher, rounds: int) -> Saturation:
    with launcher.fencil() as fencil, launcher.peer("numba") as peer, scratch_folder() as folder:
        job = make_job(workload, fencil, folder, launcher.cache)
        write_vapor(job, share)
        fencil.ask("prepare", job=asdict(job), variants=["vertical"])
        variants = peer.ask("prepare", job=asdict(job), variants=None)
        runners = [Runner(fencil, "vertical"), *(Runner(peer, name) for name in variants)]
        compare(workload.name, job.dtype, runners)
        interleave(runners, rounds)
        ours, *theirs = (statistics.median(runner.samples) for runner in runners)
        return Saturation(f"{share:.0%}", ours, min(theirs))


def measure(launcher: Launcher, rounds: int, small: bool) -> list[Saturation]:
    workload = replace(SATURATION, side=256) if small else SATURATION
    return [measure_share(workload, share, launcher, rounds) for share in SHARES]
