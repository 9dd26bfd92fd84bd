"""What a moving bound, few levels and a long history cost, each over a friendlier input."""

import json
import os
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench.launch import MPIRUN, Launcher, scratch_folder
from bench.worker import THREADS, BenchError

STEPS = 12
LEVELS = 40
NABLA2 = """
fencil f(x: float64[Edge, K], a: float64[Cell, C2E], b: float64[Vertex, V2E],
         out: float64[Edge, K], n: int64) {{
  n <- n + {advance};
  div = sum(x[C2E] * a);
  curl = sum(x[V2E] * b);
  out @ (K: n .. hi(x, K)) <- div[E2C[1]] - div[E2C[0]] - (curl[E2V[1]] - curl[E2V[0]]);
}}"""
LOWEST = """
fencil f(u: float64[I, J, K], out: float64[I, J, K], n: int64) {
  out @ (K: n .. hi(u, K)) <- exp(u) / sqrt(u + 1);
}"""


@dataclass
class Shape:
    work: str
    against: str
    ms: float
    other_ms: float
    ratio: float


class Command:
    def __init__(self, launcher: Launcher, folder: Path) -> None:
        self.fencil = launcher.build / "bin" / "fencil"
        self.folder = folder

    def output_of(self, text: str, verb: str, *words: object, ranks: int = 1) -> str:
        (self.folder / "input.fen").write_text(text)
        command = [MPIRUN, "-n", ranks] if ranks > 1 else []
        command += [self.fencil, verb, "input.fen", "--threads", THREADS // ranks, *words]
        environment = {**os.environ, "FENCIL_CACHE_DIR": str(self.folder / "cache")}
        done = subprocess.run(
            list(map(str, command)), cwd=self.folder, env=environment, stdout=subprocess.PIPE
        )
        if done.returncode != 0:
            raise BenchError(f"shapes: fencil ended with status {done.returncode}")
        return done.stdout.decode()

    def step_ms(self, text: str, *words: object, ranks: int = 1) -> float:
        report = self.output_of(text, "run", "--json", "--steps", STEPS, *words, ranks=ranks)
        return float(statistics.median(json.loads(report)["step_ms"][1:]))

    def input_ms(self, count: int) -> float:
        """The mean time of a definition, in a script of so many that each use the one before."""
        script = "g0 = 1\n" + "".join(f"g{n + 1} = g{n} + 1\n" for n in range(count))
        start = time.perf_counter()
        self.output_of(script, "repl")
        return 1e3 * (time.perf_counter() - start) / count


def compare(work: str, against: str, sides: list[Callable[[], float]], rounds: int) -> Shape:
    turns = [[side() for side in sides] for _ in range(rounds)]
    ms, other_ms = (statistics.median(turn[n] for turn in turns) for n in (0, 1))
    return Shape(work, against, ms, other_ms, ms / other_ms)


def measure(launcher: Launcher, rounds: int, small: bool) -> list[Shape]:
    mesh = "icosahedral:R2B2" if small else "icosahedral:R2B5"
    on_mesh = ["--mesh", mesh, "--size", f"K={LEVELS}", "x=1", "a=0.1", "b=0.2"]
    sizes = ["--size", "I=40" if small else "I=200", "--size", "J=200", "--size", "K=16", "u=1"]
    shapes = []
    with scratch_folder() as folder:
        command = Command(launcher, folder)
        for ranks, flags in ((1, []), (1, ["--no-colorize"]), (2, []), (2, ["--no-colorize"])):
            run = partial(command.step_ms, ranks=ranks)
            # The bound that is held lies in the middle of those that the other goes through.
            sides: list[Callable[[], float]] = [
                partial(run, NABLA2.format(advance=advance), *on_mesh, *flags, f"n={first}")
                for advance, first in ((1, 0), (0, STEPS // 2))
            ]
            work = " ".join([f"a new bound in every step, {ranks} rank(s)", *flags])
            shapes.append(compare(work, "a bound that is held", sides, rounds))
        sides = [partial(command.step_ms, LOWEST, *sizes, f"n={first}") for first in (15, 8)]
        shapes.append(compare("one level", "eight levels", sides, rounds))
        count = 100 if small else 2000
        sides = [partial(command.input_ms, n) for n in (10 * count, count)]
        shapes.append(compare(f"a REPL input of {10 * count}", f"one of {count}", sides, rounds))
    return shapes
