"""nabla2 on a Fortran host's blocks, against the loops that the host would have itself."""

import itertools
import math
import statistics
import subprocess
from dataclasses import dataclass
from pathlib import Path

from bench.catalog import NABLA2
from bench.launch import OPENMP, Launcher, scratch_folder
from bench.nas_mg import report_of
from bench.peers import native
from bench.race import TOLERANCE
from bench.worker import THREADS, BenchError

NPROMAS = (8, 32, 128, 1024)


@dataclass
class Blocked:
    domain: str
    numbering: str
    nproma: int
    fencil_ms: float
    # Of its best variant.
    fortran_ms: float


def compile_host(program: Path, build: Path, flags: list[str]) -> str:
    fortran, library = build / "runtime" / "hosts" / "fortran", build / "lib"
    command = ["gfortran", "-fopenmp", *native.TUNING, *flags, f"-I{fortran / 'modules'}"]
    command += [str(native.HERE / "blocks.f90"), "-o", str(program), f"-L{fortran}", f"-L{library}"]
    subprocess.run([*command, "-lfencil_fortran", "-lfencil", f"-Wl,-rpath,{library}"], check=True)
    return str(program)


def measure(launcher: Launcher, rounds: int, small: bool) -> list[Blocked]:
    mesh, levels = ("icosahedral:R2B2", 16) if small else ("icosahedral:R2B6", 80)
    results = []
    with scratch_folder(within=launcher.cache) as folder:
        hosts = [
            compile_host(folder / f"blocks{n}", launcher.build, flags)
            for n, flags in enumerate(native.WIDTHS.values())
        ]
        runners = [([hosts[0], "fencil"], {"FENCIL_CACHE_DIR": str(folder)})]
        runners += [([host, "fortran"], OPENMP) for host in hosts]
        renumbered = folder / "renumbered.nc"
        command = [str(launcher.build / "bin" / "fencil"), "mesh", mesh, "--renumber"]
        subprocess.run([*command, "--out", str(renumbered)], check=True, capture_output=True)
        grids = {"as generated": mesh, "renumbered": str(renumbered)}
        for (numbering, grid), nproma in itertools.product(grids.items(), NPROMAS):
            words = [str(x) for x in (NABLA2.source, grid, nproma, levels, THREADS)]
            turns = [[report_of(x + words, env) for x, env in runners] for _ in range(rounds)]
            sums = [float(report["sum"]) for turn in turns for report in turn]
            if not all(math.isclose(x, sums[0], rel_tol=TOLERANCE["float64"]) for x in sums):
                raise BenchError(
                    f"blocks of {nproma}: the sums differ, from {min(sums)} to {max(sums)}"
                )
            own, *peers = (
                statistics.median(float(report["ms"]) for report in reports)
                for reports in zip(*turns, strict=True)
            )
            results.append(Blocked(f"{mesh} x {levels}", numbering, nproma, own, min(peers)))
    return results
