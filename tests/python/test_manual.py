"""The manual's Python, as it is written."""

import sys
from pathlib import Path

import numpy as np
import pytest
from manual import block_with, blocks, commands
from support import ROOT, assert_close, geometry, nabla2, random, run

import fencil


@pytest.fixture(autouse=True)
def mesh(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("examples").symlink_to(ROOT / "examples")
    Path("nabla2.fen").symlink_to(ROOT / "examples" / "nabla2.fen")
    fencil.Mesh("icosahedral:R2B1").save("grid.nc")
    return fencil.Mesh("grid.nc")


def test_the_readme(mesh):
    Path("laplacian.fen").write_text(block_with("README", "fencil laplacian"))
    p, weight, out = random(320, 4), random(320, 3), np.zeros((320, 4))
    exec(blocks("README", "python")[0], {"p": p, "weight": weight, "out": out})
    slope = p[mesh.table("E2C")[:, 1]] - p[mesh.table("E2C")[:, 0]]
    assert_close(out, (slope[mesh.table("C2E")] * weight[..., None]).sum(axis=1))


def test_the_page_on_python(mesh):
    Path("hdiff.fen").write_text(run("fencil", "ir", "examples/stencils/hdiff.cpp"))
    u, out, wind = random(8, 8, 2), np.zeros((8, 8, 2)), random(480, 80)
    names = {"u": u, "c": np.zeros_like(u), "out": out, "wind": wind, "geometry": geometry(mesh)}
    for block in blocks("python", "python"):
        exec(block, names)
    assert (out[2:-2, 2:-2] == u[2:-2, 2:-2]).all()
    assert_close(names["result"], nabla2(mesh, wind))
    zonal = np.cos(mesh.variable("elat")) * mesh.variable("zonal_normal_primal_edge")
    twice = nabla2(mesh, nabla2(mesh, zonal[:, None]))
    np.testing.assert_allclose(
        names["later"].field("vn").to_numpy()[:, :1], twice, atol=1e-9 * np.abs(twice).max()
    )


def test_shallow_water():
    """On the smallest mesh, which a later flag chooses."""
    for words in commands("shallow-water", r"python examples/shallow_water"):
        start = words.index("python")
        launcher = [ROOT / "scripts" / "mpirun-local", *words[1:start]] if start else []
        run(*launcher, sys.executable, *words[start + 1 :], "--mesh", "icosahedral:R2B1")
    assert Path("surface.png").read_bytes().startswith(b"\x89PNG")
