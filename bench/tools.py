"""What the REPL and the profiler cost, and whether a profile is true."""

import os
import re
import statistics
import subprocess
import time
from dataclasses import asdict, dataclass, field, replace

from bench.catalog import HDIFF, WORKLOADS, Workload
from bench.launch import Launcher, scratch_folder
from bench.race import Runner, finalists
from bench.ranks import job_of
from bench.worker import THREADS, BenchError

PROFILED = ("hdiff", "tridiagonal", "nabla2_sphere")
VARIANTS = ("bound", "again", "profiled")
STENCIL = "lap(u) = u[I - 1] + u[I + 1] + u[J - 1] + u[J + 1] - {} * u"
TURNS_IN_A_ROUND = 20
STEPS_TO_CHECK = 40


@dataclass
class Profiled:
    name: str
    step_ms: float
    # In percent: how much longer a profiled call takes, and a second one that is not.
    overhead: float
    noise: float
    # What the profile says, over what is measured from outside the process.
    time: float
    bytes: float


@dataclass
class Limit:
    profiler_gb_per_s: float
    copy_gb_per_s: float


@dataclass
class ToolResults:
    # From sending a new definition and a statement to having the summary, and to callable code.
    redefine_ms: float = 0
    compile_ms: float = 0
    profiles: list[Profiled] = field(default_factory=list)
    limits: list[Limit] = field(default_factory=list)


def redefinitions(launcher: Launcher, rounds: int) -> tuple[float, float]:
    command = [str(launcher.build / "bin" / "fencil"), "repl", "--threads", str(THREADS)]
    with (
        scratch_folder() as cache,
        subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"FENCIL_CACHE_DIR": str(cache)},
            text=True,
        ) as repl,
    ):

        def answer(lines: str) -> str:
            assert repl.stdin and repl.stdout
            print(lines, file=repl.stdin, flush=True)
            return repl.stdout.readline()

        answer(":size I=64 J=64\nu <- sin(0.1 * index(I) * index(J))")
        pairs = []
        for n in range(1, 3 * rounds + 1):
            start = time.perf_counter()
            summary = answer(STENCIL.format(f"4.{n}1") + "\nv <- lap(u)")
            elapsed = time.perf_counter() - start
            ready = re.search(
                r"ready in (\S+) ms", answer(STENCIL.format(f"4.{n}2") + "\n:time v <- lap(u)")
            )
            if not ready or "mean" not in summary:
                raise BenchError(f"the REPL answers `{summary}`")
            pairs.append((elapsed * 1e3, float(ready[1])))
    whole, compiling = map(statistics.median, zip(*pairs, strict=True))
    return whole, compiling


def profiled(workload: Workload, launcher: Launcher, rounds: int) -> Profiled:
    with (
        job_of(workload, launcher) as job,
        scratch_folder() as cache,
        launcher.cpp_host(cache) as host,
    ):
        host.ask("prepare", job=asdict(job), mesh=workload.mesh or "", variants=VARIANTS)
        turns = []
        for n in range(TURNS_IN_A_ROUND * rounds):
            order = VARIANTS[n % 3 :] + VARIANTS[: n % 3]
            turns.append({name: host.ask("time", variant=name, steps=2)[1] for name in order})
        host.ask("profile", variant="profiled")
        start = time.perf_counter()
        host.ask("time", variant="profiled", steps=STEPS_TO_CHECK)
        elapsed_ms = (time.perf_counter() - start) * 1e3
        profile = host.ask("profile", variant="profiled")
        touched = host.bytes_touched_by("time", variant="profiled", steps=1)

    def excess(name: str) -> float:
        return float(100 * statistics.median(turn[name] / turn["bound"] - 1 for turn in turns))

    kernels = (kernel for statement in profile["statements"] for kernel in statement["kernels"])
    return Profiled(
        workload.name,
        statistics.median(turn["bound"] for turn in turns),
        excess("profiled"),
        excess("again"),
        sum(kernel["time"]["total_ms"] for kernel in kernels) / elapsed_ms,
        profile["bytes"] / STEPS_TO_CHECK / touched,
    )


def limit(launcher: Launcher, rounds: int, small: bool) -> Limit:
    """Each new process measures the profiler's limit again, in turns with the copy."""
    half = 1 << (20 if small else 29)
    ours, theirs = [], []
    with job_of(HDIFF.small(), launcher) as job, launcher.peer("limit") as peer:
        copy = replace(job, read_bytes=half, written_bytes=half, in_place=False)
        variants = peer.ask("prepare", job=asdict(copy), variants=None)
        runners = finalists([Runner(peer, variant) for variant in variants])
        for _ in range(rounds):
            with scratch_folder() as cache, launcher.cpp_host(cache) as host:
                host.ask("prepare", job=asdict(job), mesh="", variants=["profiled"])
                host.ask("time", variant="profiled", steps=1)
                ours.append(host.ask("profile", variant="profiled")["limits"]["gb_per_s"])
            theirs.append(2 * half / min(runner.heat(2) for runner in runners) / 1e6)
    return Limit(statistics.median(ours), statistics.median(theirs))


def measure(launcher: Launcher, rounds: int, small: bool) -> ToolResults:
    chosen = [each for each in WORKLOADS if each.name in PROFILED]
    profiles = [profiled(each.small() if small else each, launcher, rounds) for each in chosen]
    return ToolResults(*redefinitions(launcher, rounds), profiles, [limit(launcher, rounds, small)])
