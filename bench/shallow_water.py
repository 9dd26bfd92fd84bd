"""The shallow-water example, as a user runs it: colorized, and with --no-colorize."""

import os
import statistics
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench import install
from bench.launch import ROOT, Launcher, scratch_folder
from bench.race import TOLERANCE, relative_difference
from bench.worker import THREADS, BenchError

DRIVER = ROOT / "examples" / "shallow_water" / "run.py"
VARIANTS = {"colorized": [], "tables": ["--no-colorize"]}
STEP_S = 90
STEP_DAYS = STEP_S / 86400
# The first of them is a warm-up.
STEPS_IN_A_TURN = 4


@dataclass
class ShallowWater:
    mesh: str
    # The median step, of four Runge-Kutta stages.
    colorized_ms: float
    tables_ms: float


def output_of(folder: Path, *command: object) -> str:
    environment = {**os.environ, "FENCIL_CACHE_DIR": str(folder / "cache")}
    done = subprocess.run(
        list(map(str, command)), cwd=folder, env=environment, stdout=subprocess.PIPE, text=True
    )
    if done.returncode != 0:
        raise BenchError(f"{command[0]} ended with status {done.returncode}")
    return done.stdout


def check_agreement(launcher: Launcher, folder: Path) -> None:
    """Of the netCDF file that each variant has left."""
    (folder / "state.fen").write_text("fencil state(h: float64[Vertex], u: float64[Edge]) {}")
    for name in VARIANTS:
        words = [w for x in "hu" for w in (f"{x}={name}.nc:{x}", "--out", f"{x}={name}_{x}.npy")]
        output_of(folder, launcher.build / "bin" / "fencil", "run", "state.fen", *words)
    for x in "hu":
        difference = relative_difference(*(np.load(folder / f"{v}_{x}.npy") for v in VARIANTS))
        if not difference <= TOLERANCE["float64"]:
            raise BenchError(
                f"shallow_water: `{x}` differs with --no-colorize by {difference:.2g} of its "
                "largest value"
            )


def measure(launcher: Launcher, rounds: int, small: bool) -> list[ShallowWater]:
    mesh = "icosahedral:R2B3" if small else "icosahedral:R2B7"
    python = launcher.pythons.get("fencil") or install.python_with_fencil(launcher.build / "bench")
    driver = [python, "-B", DRIVER, "--case", 5, "--mesh", mesh, "--threads", THREADS]
    driver += ["--dt", STEP_S, "--days", STEPS_IN_A_TURN * STEP_DAYS]
    samples: dict[str, list[float]] = {name: [] for name in VARIANTS}
    with scratch_folder() as folder:
        for name, flags in VARIANTS.items():
            output_of(folder, *driver, *flags, "--out", f"{name}.nc")
        check_agreement(launcher, folder)
        for turn in range(rounds):
            for name in sorted(VARIANTS, reverse=turn % 2 == 1):
                report = output_of(folder, *driver, *VARIANTS[name], "--every", STEP_DAYS)
                _, header, _, *rows = map(str.split, report.splitlines())
                samples[name] += [float(row[header.index("ms/step")]) for row in rows]
    return [ShallowWater(mesh, *map(statistics.median, samples.values()))]
