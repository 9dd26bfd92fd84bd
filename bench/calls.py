"""What a host pays besides the work: for each call, and for code that is in the disk cache."""

import statistics
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from bench.catalog import HDIFF, NABLA2, Workload
from bench.job import Job
from bench.launch import Launcher, scratch_folder
from bench.probes import COLD_STARTS
from bench.race import Runner, compare
from bench.ranks import job_of
from bench.worker import BenchError

TINY = replace(HDIFF, side=6, levels=2)
CALLS_IN_A_TURN = 2000
CPP, PYTHON, ONE_SHOT, GTFN = "C++, bound", "Python, bound", "Python, by keywords", "gtfn"


@dataclass
class Start:
    """From source to callable code in a new process, without the mesh and the fields."""

    name: str
    cold_ms: float
    warm_ms: float


@dataclass
class CallResults:
    # The median call of TINY, by caller.
    us: dict[str, float] = field(default_factory=dict)
    starts: list[Start] = field(default_factory=list)


def call_costs(launcher: Launcher, rounds: int) -> dict[str, float]:
    with ExitStack() as stack:
        job = stack.enter_context(job_of(TINY, launcher))
        cache = stack.enter_context(scratch_folder())
        runners = {CPP: Runner(stack.enter_context(launcher.cpp_host(cache)), "bound")}
        if "fencil" in launcher.pythons:
            python = stack.enter_context(launcher.python_host(cache))
            runners |= {PYTHON: Runner(python, "bound"), ONE_SHOT: Runner(python, "one-shot")}
        if "gtfn" in launcher.pythons:
            runners[GTFN] = Runner(stack.enter_context(launcher.peer("gtfn")), "fused")
        for worker in dict.fromkeys(runner.worker for runner in runners.values()):
            variants = [runner.variant for runner in runners.values() if runner.worker is worker]
            worker.ask("prepare", job=asdict(job), variants=variants)
        compare("calls", job.dtype, list(runners.values()))
        for _ in range(rounds):
            for each in runners.values():
                each.samples += each.worker.ask("time", variant=each.variant, steps=CALLS_IN_A_TURN)
    return {name: statistics.median(runner.samples) * 1e3 for name, runner in runners.items()}


def ready_ms(workload: Workload, job: Job, launcher: Launcher, cache: Path, warm: bool) -> float:
    with launcher.cpp_host(cache) as host:
        facts = host.ask("prepare", job=asdict(job), mesh=workload.mesh or "")["bound"]
    if warm == bool(facts["compilations"]):
        raise BenchError(f"{workload.name} {'missed a warm' if warm else 'hit an empty'} cache")
    return float(facts["ready_ms"])


def start(workload: Workload, launcher: Launcher) -> Start:
    pairs = []
    with job_of(workload, launcher) as job:
        for _ in range(COLD_STARTS):
            with scratch_folder(within=launcher.cache) as cache:
                pairs.append([ready_ms(workload, job, launcher, cache, w) for w in (False, True)])
    return Start(workload.name, *map(statistics.median, zip(*pairs, strict=True)))


def measure(launcher: Launcher, rounds: int) -> CallResults:
    starts = [start(workload.small(), launcher) for workload in (HDIFF, NABLA2)]
    return CallResults(call_costs(launcher, rounds), starts)
