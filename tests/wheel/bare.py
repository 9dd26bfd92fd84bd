"""Runs in a root that has only Python, with the wheel and those of its peers installed."""

import itertools
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir
from pathlib import Path

import numpy as np

import fencil

sys.path.append(str(Path(__file__).parent.parent))
from manual import ROOT, block_with, blocks, commands

COMMAND = Path(sys.executable).with_name("fencil")
# Each uses its own HDF5, LLVM or threads.
USES = {
    "fencil": """
module = fencil.load("fencil f(u: float64[I]) { u <- sin(u) + exp(u); }")
call = module.f.initialize({"I": 9}, u=1)
call()
call.save(u=name + ".nc")
assert abs(module.f.initialize(u=name + ".nc").field("u")[3] - 3.559752813266942) < 1e-14
assert module.f.initialize(u="four.nc").field("u")[1] == 4
""",
    "netCDF4": 'assert netCDF4.Dataset("four.nc")["u"][1] == 4',
    "h5py": 'assert h5py.File("four.nc")["u"][1] == 4',
    "numba": "assert numba.njit(lambda x: x + 1)(2) == 3",
    "jax": "assert jax.jit(lambda x: x + 1)(2) == 3",
}


def run(*words, text=None):
    return subprocess.check_output([COMMAND, *words], text=True, input=text)


def check_the_readme():
    Path("examples").symlink_to(ROOT / "examples")
    for words in commands("README", "^build/bin/fencil "):
        run(*words[1:])
    assert Path("waves.png").stat().st_size > 10000

    run("mesh", "icosahedral:R2B2", "--out=grid.nc")
    mesh = fencil.Mesh("grid.nc")
    Path("laplacian.fen").write_text(block_with("README", "fencil laplacian"))
    p, weight, out = (np.random.default_rng(n).random((1280, 3)) for n in range(3))
    exec(blocks("README", "python")[0], {"p": p, "weight": weight, "out": out})
    slope = p[mesh.table("E2C")[:, 1]] - p[mesh.table("E2C")[:, 0]]
    assert np.allclose(out, (slope[mesh.table("C2E")] * weight[..., None]).sum(axis=1), atol=1e-14)


def check_cpp_and_the_repl():
    sizes = ["--size=I=8", "--size=J=8", "--size=K=2"]
    run("run", "examples/stencils/hdiff.cpp", *sizes, "u=3", "coeff=1", "--out=out=out.npy")
    assert (np.load("out.npy")[2:-2, 2:-2] == 3).all()
    assert run("repl", text=":size I=5\nu <- 1.0 * index(I)\nsum(u, I)\n").endswith("\n10.0\n")


def check_the_peers():
    import netCDF4

    with netCDF4.Dataset("four.nc", "w", format="NETCDF4") as file:
        file.createDimension("I", 2)
        file.createVariable("u", "f8", ["I"], zlib=True)[:] = [3, 4]

    def try_order(order):
        lines = [f"import {', '.join(order)}", f"name = {'-'.join(order)!r}"]
        lines += [USES[each] for each in (*order, *order)]
        subprocess.run([sys.executable, "-c", "\n".join(lines)], check=True)

    # With --all-orders there are 120. Otherwise each package comes first, and last.
    names = list(USES)
    turns = [names[n:] + names[:n] for n in range(len(names))]
    orders = itertools.permutations(names) if "--all-orders" in sys.argv else turns
    with ThreadPoolExecutor(2) as pool:
        print(len(list(pool.map(try_order, orders))), "orders of imports work")


if __name__ == "__main__":
    assert not any(map(shutil.which, ["cc", "gcc", "clang", "mpirun"]))
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        check_the_readme()
        check_cpp_and_the_repl()
        check_the_peers()
    print("The wheel works on Python", sys.version.split()[0])
