"""The NAS MG example, against the same algorithm in C++ with OpenMP."""

import math
import os
import statistics
import subprocess
from dataclasses import dataclass
from pathlib import Path

from bench.launch import OPENMP, Launcher, scratch_folder
from bench.peers import native
from bench.worker import THREADS, BenchError

POINTS = {"S": 32, "A": 256}
# That of the benchmark's own verification.
TOLERANCE = 1e-8


@dataclass
class Multigrid:
    size: str
    # Medians of the part that the benchmark times. C++ has that of its best variant.
    fencil_ms: float
    cpp_ms: float


def report_of(command: list[str], environment: dict[str, str]) -> dict[str, str]:
    done = subprocess.run(command, env=os.environ | environment, stdout=subprocess.PIPE, text=True)
    if done.returncode != 0:
        raise BenchError(f"{command[0]} ended with status {done.returncode}")
    return dict(line.split(": ") for line in done.stdout.splitlines())


def compile_peer(program: Path, size: str, flags: list[str]) -> list[str]:
    options = ["-std=c++20", "-fopenmp", *native.TUNING, *flags, f"-DPOINTS={POINTS[size]}"]
    subprocess.run(["g++", *options, native.HERE / "mg.cpp", "-o", program], check=True)
    return [str(program)]


def measure(launcher: Launcher, rounds: int, small: bool) -> list[Multigrid]:
    size = "S" if small else "A"
    with scratch_folder(within=launcher.cache) as folder:
        ours = [str(launcher.build / "bin" / "nas_mg"), size, f"threads={THREADS}"]
        runners = [(ours, {"FENCIL_CACHE_DIR": str(folder)})]
        for n, flags in enumerate(native.WIDTHS.values()):
            runners.append((compile_peer(folder / f"mg{n}", size, flags), OPENMP))
        turns = [[report_of(*runner) for runner in runners] for _ in range(rounds)]
    norms = [float(report["L2 norm"]) for turn in turns for report in turn]
    if not all(math.isclose(norm, norms[0], rel_tol=TOLERANCE) for norm in norms):
        raise BenchError(f"nas_mg: the norms differ, from {min(norms)} to {max(norms)}")
    own, *peers = (
        statistics.median(1000 * float(report["Seconds to solve"]) for report in reports)
        for reports in zip(*turns, strict=True)
    )
    return [Multigrid(size, own, min(peers))]
