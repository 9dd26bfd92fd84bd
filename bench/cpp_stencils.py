"""Stencils that are written in C++, against the same in text."""

import statistics
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace

from bench.catalog import WORKLOADS, Workload
from bench.job import Job
from bench.launch import ROOT, Launcher, scratch_folder
from bench.probes import COLD_STARTS
from bench.race import Runner, compare
from bench.ranks import job_of

EXAMPLES = ROOT / "examples" / "stencils"
# The workloads that have the formulas and the parameters of an example.
SAME_PROGRAMS = ("hdiff", "nabla2", "red_black")


@dataclass
class CppOutcome:
    name: str
    text_step_ms: float
    cpp_step_ms: float
    # On a tiny domain, in a new process with an empty cache.
    text_first_ms: float
    cpp_first_ms: float


def both(job: Job, workload: Workload) -> list[Job]:
    return [job, replace(job, source=str(EXAMPLES / f"{workload.name}.cpp"))]


def first_ms(job: Job, workload: Workload, launcher: Launcher) -> float:
    with scratch_folder() as cache, launcher.cpp_host(cache) as host:
        facts = host.ask("prepare", job=asdict(job), mesh=workload.mesh or "")["bound"]
        return float(facts["ready_ms"] + host.ask("time", variant="bound", steps=1)[0])


def race(workload: Workload, launcher: Launcher, rounds: int) -> CppOutcome:
    with ExitStack() as stack:
        cache = stack.enter_context(scratch_folder())
        jobs = both(stack.enter_context(job_of(workload, launcher)), workload)
        runners = [Runner(stack.enter_context(launcher.cpp_host(cache)), "bound") for _ in jobs]
        for runner, job in zip(runners, jobs, strict=True):
            runner.worker.ask("prepare", job=asdict(job), mesh=workload.mesh or "")
        compare(workload.name, jobs[0].dtype, runners)
        for _ in range(3 * rounds):
            for runner in runners:
                runner.take_turn()
    tiny = workload.small()
    with job_of(tiny, launcher) as job:
        starts = [
            [first_ms(each, tiny, launcher) for each in both(job, tiny)] for _ in range(COLD_STARTS)
        ]
    steps = [runner.samples for runner in runners]
    return CppOutcome(workload.name, *map(statistics.median, [*steps, *zip(*starts, strict=True)]))


def measure(launcher: Launcher, rounds: int, small: bool) -> list[CppOutcome]:
    chosen = [each for each in WORKLOADS if each.name in SAME_PROGRAMS]
    return [race(each.small() if small else each, launcher, rounds) for each in chosen]
