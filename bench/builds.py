"""Compares two builds of fencil in one run, to show what a change has done to its speed."""

import argparse
import statistics
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path

from bench.calls import CALLS_IN_A_TURN, TINY, ready_ms
from bench.catalog import WORKLOADS, Workload
from bench.launch import Launcher, scratch_folder
from bench.race import Runner, compare, interleave
from bench.ranks import job_of, prepared


def step_ms(workload: Workload, builds: Sequence[Launcher], rounds: int) -> list[float]:
    with ExitStack() as stack:
        job = stack.enter_context(job_of(workload, builds[0]))
        workers = [stack.enter_context(prepared(workload, job, build, 1)) for build in builds]
        runners = [Runner(worker, "vertical") for worker in workers]
        interleave(runners, rounds)
        compare(workload.name, job.dtype, runners)
    return [statistics.median(runner.samples) for runner in runners]


def compile_ms(workload: Workload, builds: Sequence[Launcher], rounds: int) -> list[float]:
    """Each sample is a new process with an empty cache."""
    samples: list[list[float]] = [[] for _ in builds]
    with job_of(workload, builds[0]) as job:
        for _ in range(rounds):
            for build, own in zip(builds, samples, strict=True):
                with scratch_folder() as cache:
                    own.append(ready_ms(workload, job, build, cache, warm=False))
    return [statistics.median(own) for own in samples]


def call_us(builds: Sequence[Launcher], rounds: int) -> list[float]:
    with ExitStack() as stack:
        job = stack.enter_context(job_of(TINY, builds[0]))
        cache = stack.enter_context(scratch_folder())
        runners = [Runner(stack.enter_context(build.cpp_host(cache)), "bound") for build in builds]
        for runner in runners:
            runner.worker.ask("prepare", job=asdict(job), variants=[runner.variant])
        for _ in range(rounds):
            for each in runners:
                each.samples += each.worker.ask("time", variant=each.variant, steps=CALLS_IN_A_TURN)
    return [statistics.median(runner.samples) * 1e3 for runner in runners]


def show(what: str, times: Sequence[float]) -> None:
    old, new, old_again = times
    print(f"{what:28} {old:9.3f} {new / old:9.2f} {old_again / old:9.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m bench.builds", description=__doc__)
    parser.add_argument("old", type=Path, help="a build folder with bench_worker and bench_calls")
    parser.add_argument("new", type=Path, help="another")
    parser.add_argument("--rounds", type=int, default=11)
    arguments = parser.parse_args()
    # The old build runs twice, and its two times show how large the noise is.
    builds = [
        Launcher(folder.resolve()) for folder in (arguments.old, arguments.new, arguments.old)
    ]
    print(f"{'':28} {'old':>9} {'new/old':>9} {'old/old':>9}")
    for workload in WORKLOADS:
        show(f"{workload.name}, step, ms", step_ms(workload, builds, arguments.rounds))
        show(
            f"{workload.name}, compile, ms", compile_ms(workload.small(), builds, arguments.rounds)
        )
    show("a bound call, us", call_us(builds, arguments.rounds))


if __name__ == "__main__":
    main()
