"""The measurements that are not races: first result, growth with size, and compile time."""

import math
import statistics
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from typing import Any

from bench import generated
from bench.catalog import HDIFF, NABLA2, Workload, make_job
from bench.launch import Launcher, scratch_folder
from bench.race import Runner, compare, interleave

COLD_STARTS = 5
COMPILE_LIMIT_S = 60


@dataclass
class FirstResult:
    name: str
    domain: str
    fencil_ms: float
    gtfn_ms: float | None


@dataclass
class Scaling:
    name: str
    # At the usual size, and at ten times as many points.
    domains: list[str]
    ns_per_point: list[float]

    @property
    def growth(self) -> float:
        return self.ns_per_point[1] / self.ns_per_point[0]


@dataclass
class Compile:
    shape: str
    nodes: int
    # None if it took longer than COMPILE_LIMIT_S. `nodes` is then the number aimed at.
    ms: float | None


def cold_start(workload: Workload, launcher: Launcher, **options: Any) -> dict[str, Any]:
    with launcher.fencil() as fencil, scratch_folder() as folder:
        job = asdict(make_job(workload, fencil, folder, launcher.cache))
        return dict(fencil.ask("prepare", job=job, variants=["vertical"], **options)["vertical"])


def gtfn_cold_start(workload: Workload, launcher: Launcher) -> float:
    with ExitStack() as stack:
        fencil = stack.enter_context(launcher.fencil())
        gtfn = stack.enter_context(launcher.peer("gtfn"))
        # Not in memory, which may be mounted so that no library loads from it.
        cache = stack.enter_context(scratch_folder(within=launcher.cache))
        job = make_job(workload, fencil, stack.enter_context(scratch_folder()), cache)
        runners = [Runner(fencil, "vertical"), Runner(gtfn, "fused")]
        for runner in runners:
            runner.worker.ask("prepare", job=asdict(job), variants=[runner.variant])
        ms = runners[1].heat(1)
        compare(workload.name, job.dtype, runners)
        return ms


def first_results(launcher: Launcher, with_gtfn: bool) -> list[FirstResult]:
    """Each time in a process that has just started, with an empty cache."""
    results = []
    for workload in (HDIFF.small(), NABLA2.small()):
        times = [cold_start(workload, launcher)["first_result_ms"] for _ in range(COLD_STARTS)]
        gtfn_ms = gtfn_cold_start(workload, launcher) if with_gtfn else None
        results.append(
            FirstResult(workload.name, workload.domain, statistics.median(times), gtfn_ms)
        )
    return results


def scaling(workload: Workload, launcher: Launcher, rounds: int) -> Scaling:
    sizes = [workload, replace(workload, side=round(workload.side * math.sqrt(10)))]
    with ExitStack() as stack:
        runners = []
        for size in sizes:
            fencil = stack.enter_context(launcher.fencil())
            with scratch_folder() as folder:
                job = make_job(size, fencil, folder, launcher.cache)
                fencil.ask("prepare", job=asdict(job), variants=["vertical"])
            runners.append(Runner(fencil, "vertical"))
        interleave(runners, rounds)
    points = [(size.side - 2 * size.halo) ** 2 * size.levels for size in sizes]
    return Scaling(
        workload.name,
        [size.domain for size in sizes],
        [statistics.median(r.samples) * 1e6 / n for r, n in zip(runners, points, strict=True)],
    )


def compile_time(shape: str, nodes: int, launcher: Launcher) -> Compile:
    with scratch_folder() as folder:
        source = folder / f"{shape}.fen"
        source.write_text(generated.SHAPES[shape](nodes))
        workload = Workload(shape, source, shape, inputs={}, side=32)
        samples: list[float] = []
        while len(samples) < COLD_STARTS and sum(samples) < 2000:
            try:
                facts = cold_start(workload, launcher, compile_only=True, timeout_s=COMPILE_LIMIT_S)
            except TimeoutError:
                return Compile(shape, nodes, None)
            samples.append(facts["compile_ms"])
    return Compile(shape, facts["nodes"], statistics.median(samples))


def compile_times(launcher: Launcher, small: bool) -> list[Compile]:
    sizes = (200, 2000) if small else (200, 2000, 20000)
    return [compile_time(shape, nodes, launcher) for shape in generated.SHAPES for nodes in sizes]
