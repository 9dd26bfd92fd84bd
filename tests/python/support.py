"""Programs, their NumPy equivalents, and ways to run a process."""

import subprocess
import sys
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
NABLA2 = ROOT / "examples" / "nabla2.fen"
# In this mode nanobind reports leaks.
PYTHON = (sys.executable, "-X", "dev")

COUNTING = """
fencil count(u: float64[I], v: float64[I], last: float64) {
  while (max_over(u, I) != last) { {u, v} <- {u + 1, u}; }
}
"""
PROGRAMS = """
fencil scale(u: float64[I, J], factor: float64, out: float64[I, J]) { out <- factor * u; }
fencil smooth(u: float64[I, J], out: float64[I, J]) {
  out @ (I: lo(u, I) + 1 .. hi(u, I) - 1) <- u[I - 1] + u[I + 1];
}
fencil advance(u: float64[I, J], steps: int64) { u <- u + 1; steps <- steps + 1; }
fencil total(u: float64[I, J], result: float64) { result <- fold(plus, 0) { u; }; }
"""


def random(*shape):
    return np.random.default_rng(shape).uniform(-1, 1, shape)


def geometry(mesh):
    names = (
        "edge_length dual_edge_length cell_area dual_area orientation_of_normal edge_orientation "
        "edge_system_orientation"
    )
    return {name: mesh.variable(name).T.astype(float) for name in names.split()}


def nabla2(mesh, vn):
    g = {name: value[..., None] for name, value in geometry(mesh).items()}

    def around(connectivity, values, signs):
        table = mesh.table(connectivity)
        return (values[table] * signs * (table >= 0)[..., None]).sum(axis=1)

    def across(connectivity, values):
        table = mesh.table(connectivity)
        return values[table[:, 1]] - values[table[:, 0]]

    div = around("C2E", vn * g["edge_length"], g["orientation_of_normal"]) / g["cell_area"]
    curl = around("V2E", vn * g["dual_edge_length"], g["edge_orientation"]) / g["dual_area"]
    return (
        across("E2C", div) / g["dual_edge_length"]
        + g["edge_system_orientation"] * across("E2V", curl) / g["edge_length"]
    )


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-12 * np.abs(expected).max())


def run(*command):
    """Its output, if it succeeds and nanobind reports no leak."""
    with subprocess.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            output, errors = process.communicate(timeout=120)
        except subprocess.TimeoutExpired:
            # Not killed, so that mpirun ends its ranks.
            process.terminate()
            raise
    assert process.returncode == 0, output + errors
    assert "leaked" not in errors
    return output


def python(*arguments):
    return run(*PYTHON, *arguments)
