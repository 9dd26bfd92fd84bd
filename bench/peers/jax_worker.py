"""Usage: jax_worker ROUNDS [small] Times values and gradients in fencil and in JAX.

It prints a line of JSON for each program, with the members of `bench.gradients.GradientCost`.
"""

import json
import runpy
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax
import numpy as np

import fencil
from bench.peers import jax_programs

ROOT = Path(__file__).parent.parent.parent
INVERSION = ROOT.parent / "shared" / "models" / "inversion.fen"
WATER = ROOT / "examples" / "shallow_water"
TABLES = ("C2E", "V2E", "E2C", "E2V", "C2V", "C2E2C")


@dataclass
class Case:
    name: str
    domain: str
    mesh: fencil.Mesh
    function: fencil.Function
    peer: Callable[..., Any]
    arguments: dict[str, Any]
    output: str
    inputs: tuple[str, ...]
    sizes: dict[str, int]


def cases(small: bool) -> Iterator[Case]:
    draw = np.random.default_rng(0).uniform
    bisections = 3 if small else 6
    mesh = fencil.Mesh(f"icosahedral:R2B{bisections}")
    cells, edges, vertices = map(mesh.count, ("Cell", "Edge", "Vertex"))
    levels = 8 if small else 40
    sizes = {"K": levels}

    shapes = {"vn": (edges, levels), "div_w": (cells, 3), "curl_w": (vertices, 6)}
    shapes |= {"out": (edges, levels)}
    x: dict[str, Any] = {name: draw(-1, 1, shape) for name, shape in shapes.items()}
    x |= {name: draw(1, 2, edges) for name in ("inv_dual", "inv_primal")}
    function = fencil.load(ROOT / "bench" / "workloads" / "misfits.fen", mesh).roughness
    domain = f"R2B{bisections} x {levels}"
    yield Case("nabla2", domain, mesh, function, jax_programs.roughness, x, "cost", ("vn",), sizes)

    # On the finer mesh, JAX would spend its time on getting memory for all that it records.
    bisections = min(bisections, 5)
    mesh = fencil.Mesh(f"icosahedral:R2B{bisections}")
    cells, edges, vertices = map(mesh.count, ("Cell", "Edge", "Vertex"))
    domain = f"R2B{bisections} x {levels}"
    if INVERSION.exists():
        x = {name: draw(0, 1, (cells, levels)) for name in ("q", "observed")}
        x |= {"w": draw(0, 0.2, edges), "mixing": draw(0, 1, levels), "rate": 0.05, "steps": 10}
        function = fencil.load(INVERSION, mesh).inversion
        inputs = ("q", "w", "mixing", "rate")
        peer = jax_programs.inversion
        yield Case(
            "inversion", f"{domain}, 10 steps", mesh, function, peer, x, "misfit", inputs, sizes
        )

    module = fencil.load(WATER / "assimilate.fen", mesh)
    x = runpy.run_path(str(WATER / "assimilate.py"))["steady_flow"](module)
    x |= {"observed": x["h"] + draw(-1, 1, (2, vertices)), "steps": 8}
    domain = f"R2B{bisections}, 16 steps"
    yield Case(
        "shallow water",
        domain,
        mesh,
        module.misfit,
        jax_programs.misfit,
        x,
        "cost",
        ("h",),
        {"Span": 2},
    )


def bound(function: fencil.Function, case: Case) -> fencil.BoundCall:
    """To fields that fencil owns."""
    arrays = {name: x for name, x in case.arguments.items() if np.ndim(x)}
    scalars = {name: x for name, x in case.arguments.items() if name not in arrays}
    call = function.initialize(case.sizes, **scalars, **dict.fromkeys(arrays, 0))
    for name, array in arrays.items():
        call.field(name).copy_from(array)
    return call


def timer(call: fencil.BoundCall, case: Case) -> Callable[[], float]:
    """Each run starts from the same state."""

    def run() -> float:
        for name in {"q", "h", "u"} & case.arguments.keys():
            call.field(name).copy_from(case.arguments[name])
        began = time.perf_counter()
        call()
        return time.perf_counter() - began

    return run


def peer_timer(case: Case) -> tuple[Callable[[], float], Any]:
    """Also returns the value and the gradients."""
    tables = {name: jax.numpy.asarray(case.mesh.table(name)) for name in TABLES}
    arrays = {k: jax.numpy.asarray(x) for k, x in case.arguments.items() if k != "steps"}
    varied = {name: arrays.pop(name) for name in case.inputs}
    steps = {"steps": case.arguments.get("steps")}
    both = jax.jit(jax.value_and_grad(lambda varied, t, x: case.peer(t, x | varied | steps)))

    def run() -> float:
        began = time.perf_counter()
        jax.block_until_ready(both(varied, tables, arrays))
        seconds = time.perf_counter() - began
        # Its threads go on freeing memory, which would slow the next turn.
        time.sleep(0.5)
        return seconds

    return run, both(varied, tables, arrays)


def measure(case: Case, rounds: int) -> dict[str, Any]:
    alone = bound(case.function, case)
    both = bound(case.function.gradient(case.output, case.inputs).function, case)
    peer, (value, gradients) = peer_timer(case)
    timers = {"value_ms": timer(alone, case), "gradient_ms": timer(both, case), "jax_ms": peer}
    samples = [{name: run() for name, run in timers.items()} for _ in range(rounds + 1)][1:]

    np.testing.assert_allclose([x.scalar(case.output) for x in (alone, both)], value, rtol=1e-9)
    for name, expected in gradients.items():
        twin = f"{name}.gradient"
        found = both.field(twin).to_numpy() if expected.ndim else both.scalar(twin)
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-9 * np.abs(expected).max())
    medians = {name: 1e3 * statistics.median(x[name] for x in samples) for name in timers}
    return {"name": case.name, "domain": case.domain} | medians


if __name__ == "__main__":
    jax.config.update("jax_enable_x64", True)
    for case in cases("small" in sys.argv):
        print(json.dumps(measure(case, int(sys.argv[1]))), flush=True)
