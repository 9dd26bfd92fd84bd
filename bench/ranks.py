"""Ranks against threads, the memory of a rank, and the counts that the scaling model rests on."""

import statistics
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from bench.catalog import HDIFF, NABLA2, Workload, make_job
from bench.job import Job
from bench.launch import Launcher, scratch_folder
from bench.race import Runner, compare, interleave
from bench.worker import THREADS, BenchError, Worker

SPHERE = replace(NABLA2, name="nabla2_sphere", bisections=6)
MEMORY_RANKS = 8
# (k of R2Bk, ranks). R2B10 has blocks of 205 points a side on 1,000 ranks, and of 65 on 10,000.
SWEEP = [(7, 16), (8, 63), (5, 10), (6, 39), (7, 156)]


@dataclass
class Speed:
    name: str
    threads_ms: float
    ranks_ms: float
    messages: int
    megabytes: float
    other_load: float


@dataclass
class Memory:
    name: str
    layout: str
    # Of the rank with the most, over an even share of what one process has. The first counts the
    # pages of fields, and the second all that the process has grown by since before they were made.
    fields: float
    growth: float


@dataclass
class Traffic:
    """Of one step of nabla2, by rank."""

    mesh: str
    ranks: int
    # The side of a square with as many points as a rank has.
    side: float
    mean_messages: float
    most_messages: int
    # Columns sent, in units of that side.
    mean_columns: float
    most_columns: float
    # What the mesh and its tables take on the rank with the most.
    mesh_mb: float
    colorized: float


@dataclass
class RankResults:
    speeds: list[Speed] = field(default_factory=list)
    memories: list[Memory] = field(default_factory=list)
    traffic: list[Traffic] = field(default_factory=list)


@contextmanager
def job_of(workload: Workload, launcher: Launcher) -> Iterator[Job]:
    with scratch_folder() as folder:
        with launcher.fencil() as fencil:
            job = make_job(workload, fencil, folder, launcher.cache)
        yield job


@contextmanager
def prepared(
    workload: Workload, job: Job, launcher: Launcher, ranks: int, layout: str = "vertical"
) -> Iterator[Worker]:
    with launcher.fencil(ranks) as worker:
        if workload.mesh:
            worker.ask("tables", mesh=workload.mesh, names=[], folder=job.folder)
        threads = THREADS if ranks == 1 else 1
        worker.ask("prepare", job=asdict(replace(job, threads=threads)), variants=[layout])
        yield worker


def by_rank(
    workload: Workload, job: Job, launcher: Launcher, ranks: int, layout: str = "vertical"
) -> list[dict[str, Any]]:
    with prepared(workload, job, launcher, ranks, layout) as worker:
        return list(worker.ask("traffic", variant=layout))


def speed(workload: Workload, job: Job, launcher: Launcher, rounds: int) -> Speed:
    with ExitStack() as stack:
        workers = [stack.enter_context(prepared(workload, job, launcher, n)) for n in (1, THREADS)]
        runners = [Runner(worker, "vertical") for worker in workers]
        other_load = interleave(runners, rounds)
        if compare(workload.name, job.dtype, runners) != 0:
            raise BenchError(f"{workload.name} has other bits on ranks than on threads")
        sent = workers[1].ask("traffic", variant="vertical")
    threads_ms, ranks_ms = (statistics.median(runner.samples) for runner in runners)
    messages, size = (sum(rank[key] for rank in sent) for key in ("messages", "bytes"))
    return Speed(workload.name, threads_ms, ranks_ms, messages, size / 1e6, other_load)


def memory(workload: Workload, job: Job, launcher: Launcher, layout: str) -> Memory:
    share = by_rank(workload, job, launcher, 1, layout)[0]["field_bytes"] / MEMORY_RANKS
    ranks = by_rank(workload, job, launcher, MEMORY_RANKS, layout)
    most = (max(rank[key] for rank in ranks) / share for key in ("field_bytes", "growth_bytes"))
    return Memory(workload.name, layout, *most)


def traffic(bisections: int, count: int, launcher: Launcher) -> Traffic:
    workload = replace(SPHERE, bisections=bisections, levels=1)
    with job_of(workload, launcher) as job:
        ranks = by_rank(workload, job, launcher, count)
    side = (2 << bisections) * (10 / count) ** 0.5
    messages = [rank["messages"] for rank in ranks]
    columns = [rank["bytes"] / (8 * workload.levels) / side for rank in ranks]
    return Traffic(
        f"R2B{bisections}",
        count,
        side,
        statistics.mean(messages),
        max(messages),
        statistics.mean(columns),
        max(columns),
        max(rank["mesh_bytes"] for rank in ranks) / 1e6,
        statistics.mean(rank["colorized"] for rank in ranks),
    )


def measure(launcher: Launcher, rounds: int, small: bool) -> RankResults:
    results = RankResults()
    for workload in (each.small() if small else each for each in (HDIFF, SPHERE)):
        with job_of(workload, launcher) as job:
            # The two differ by less than the noise of a few rounds.
            results.speeds.append(speed(workload, job, launcher, 5 * rounds))
            for layout in ["vertical"] if small else ["vertical", "horizontal"]:
                results.memories.append(memory(workload, job, launcher, layout))
    results.traffic = [traffic(k, n, launcher) for k, n in ([(2, 4)] if small else SWEEP)]
    return results
