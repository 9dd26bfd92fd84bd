"""The manual's commands, programs and hosts, as they are written."""

import itertools
import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
import xarray
from command import FENCIL, IS_SANITIZED, ROOT, fencil, on_ranks
from manual import PAGES, block_with, blocks, commands, pages_with
from PIL import Image

BUILD = Path(FENCIL).parent.parent
# Neither a synopsis nor the head of a fencil.
COMMAND = r"^(mpirun -n \d )?(build/bin/)?(fencil|nas_mg) (?!\w+\(|.* [\[{])"
CELLS, LEVELS = 320, 4
HOSTS = {
    "cpp": """#include <cstdio>
        int main() {{
          std::vector<double> p({cells} * {levels}), weight({cells} * 3, 1), out(p.size());
          for (size_t n = 0; n < p.size(); ++n) p[n] = n / {levels} * (n / {levels});
          advance(p.data(), weight.data(), out.data(), {cells}, {levels}, 2);
          for (int cell = 0; cell < {cells}; ++cell) std::printf("%f\\n", out[cell * {levels}]);
        }}""",
    "fortran": """program host
          real(8), target :: p(16, {levels}, {cells} / 16), out(16, {levels}, {cells} / 16)
          real(8), target :: weight(16, 3, {cells} / 16) = 1
          forall (n = 0:{cells} - 1) p(mod(n, 16) + 1, :, n / 16 + 1) = n**2
          call advance(p, weight, out, {cells}, 2)
          print "(f0.1)", out(:, 1, :)
        contains
          include "example"
        end program""",
}


@pytest.fixture(autouse=True)
def files():
    """Those that the manual expects its reader to have."""
    Path("examples").symlink_to(ROOT / "examples")
    Path("laplacian.fen").write_text(block_with("README", "fencil laplacian"))
    for name in ("waves", "dye"):
        Path(f"{name}.fen").write_text(block_with("first-model", f"# {name}.fen"))
    Path("cool.fen").write_text(block_with("derivatives", "fencil cool"))
    Path("smooth.cpp").write_text(blocks("cpp", "cpp")[0])
    fencil("mesh", "icosahedral:R2B1", "--out", "grid.nc")
    random = np.random.default_rng(1)
    np.save("u.npy", random.random((6, 5)))
    np.save("weight.npy", random.random((CELLS, 3)))
    state = {"p": (("lev", "cell"), random.random((LEVELS, CELLS)))}
    state["vn"] = (("lev", "edge"), random.random((LEVELS, CELLS * 3 // 2)))
    xarray.Dataset(state).to_netcdf("state.nc")


# test_recipes.py runs that page.
@pytest.mark.parametrize("page", [page for page in pages_with(COMMAND) if page != "recipes"])
def test_its_commands_succeed_and_write_their_files(page):
    for words in commands(page, COMMAND):
        launcher = on_ranks(words[2]) if words[0] == "mpirun" else []
        program, *arguments = words[len(launcher) :]
        subprocess.run([*launcher, BUILD / "bin" / Path(program).name, *arguments], check=True)
        for flag, value in itertools.pairwise(arguments):
            if flag in ("--out", "--lattice-out", "--html"):
                assert Path(value.split(":")[0].rpartition("=")[2]).stat().st_size > 0
    if page == "README":
        assert len(set(Image.open("waves.png").getdata())) > 100


def test_the_waves_are_the_same_everywhere():
    assert block_with("README", "fencil waves") in Path("examples/waves.fen").read_text()
    assert block_with("README", "fencil waves") in Path("waves.fen").read_text()


def test_the_dye_prints_what_the_guide_shows():
    (words,) = commands("first-model", "^fencil run dye.fen")
    shown = re.escape(blocks("first-model", "text")[0]).replace(r"\.\.\.", r"\d*")
    assert re.match(shown, fencil(*words[1:]))
    assert xarray.load_dataset("dye.nc").sizes["time"] == 4


@pytest.mark.parametrize("page", PAGES)
def test_its_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", PAGES[page].read_text(), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = PAGES[page].parent / path if path else PAGES[page]
        assert target.exists(), path
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else []
        anchors = [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
        assert not anchor or anchor in anchors, f"{path}#{anchor}"


def test_smooth_is_the_same_in_both_languages():
    Path("smooth.fen").write_text(blocks("language")[0])
    u = np.load("u.npy")
    lap = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * u[1:-1, 1:-1]
    u[1:-1, 1:-1] += 0.1 * lap
    for file in ("smooth.fen", "smooth.cpp"):
        results = json.loads(fencil("run", file, "u=u.npy", "alpha=0.1", "--json"))["results"]
        assert results["energy"] == pytest.approx((u * u).sum(), rel=1e-14)


def test_the_running_sum():
    (line,) = (block for block in blocks("language") if block.startswith("running"))
    Path("sum.fen").write_text(f"fencil f(u: float64[I, K]) {{ {line} u <- running; }}")
    fencil("run", "sum.fen", "u=u.npy", "--out", "u=sum.npy")
    assert (np.load("sum.npy") == np.load("u.npy").cumsum(axis=1)).all()


def test_the_lookup_table_colorizes_a_grid_of_squares():
    Path("quads.json").write_text(blocks("lattices", "json")[0])
    first = np.arange(12 * 12).reshape(12, 12)[:-1, :-1].reshape(-1, 1)
    topology = {"cf_role": "mesh_topology", "topology_dimension": 2}
    corners = (("face", "corner"), (first + np.array([0, 1, 13, 12])).astype("i4"))
    grid = {"mesh": ((), 0, topology | {"face_node_connectivity": "corners"}), "corners": corners}
    xarray.Dataset(grid).to_netcdf("squares.nc")
    words = ["laplacian.fen", "--mesh", "squares.nc", "--size", "K=4", "p=1", "weight=1"]
    assert json.loads(fencil("run", *words, "--lattice", "quads.json", "--json"))["colorized"] > 0.5


@pytest.mark.skipif(IS_SANITIZED, reason="GCC cannot link with Clang's sanitizer")
@pytest.mark.parametrize(("page", "language"), [("embedding", "cpp"), ("fortran", "fortran")])
def test_a_host_gives_what_the_command_does(page, language):
    Path("example").write_text(blocks(page, language)[0])
    host = HOSTS[language].format(cells=CELLS, levels=LEVELS)
    if language == "cpp":
        Path("host.cpp").write_text('#include "example"\n' + host)
        build = ["g++", "-std=c++17", "host.cpp", f"-I{ROOT}/runtime/include"]
    else:
        Path("host.f90").write_text(host)
        module = BUILD / "runtime" / "hosts" / "fortran"
        build = ["gfortran", "host.f90", f"-I{module}/modules", f"-L{module}", "-lfencil_fortran"]
    subprocess.run([*build, f"-L{BUILD}/lib", "-lfencil"], check=True)
    shown = subprocess.check_output("./a.out", env=os.environ | {"LD_LIBRARY_PATH": BUILD / "lib"})
    values = ["p=index(Cell) * index(Cell)", "weight=1", "--size", "K=1", "--out", "out=out.npy"]
    fencil("run", "laplacian.fen", "--mesh", "grid.nc", *values)
    assert list(map(float, shown.split())) == np.load("out.npy")[:, 0].tolist()
