"""Errors, GT4Py's default settings, and programs that are saved to run without Python."""

import inspect
import os
import platform
import subprocess
import sys
import warnings
from pathlib import Path

import gt4py.next as gtx
import numpy as np
import pytest
from gt4py.next import float64, int32, neighbor_sum, where
from world import C2E, SPHERE, TABLES, XK, C2EDim, Cell, CellK, Edge, EdgeK, K, X, field

import fencil
from fencil.gt4py import backend, make_backend, save, source

HERE = Path(__file__).parent


@gtx.scan_operator(axis=K, forward=True, init=0.0)
def running(total: float64, x: float64) -> float64:
    return total + x


@gtx.field_operator
def flux(e: EdgeK, w: gtx.Field[[Cell, C2EDim], float64]) -> CellK:
    return running(neighbor_sum(w * e(C2E), axis=C2EDim))


@gtx.program
def column_flux(e: EdgeK, w: gtx.Field[[Cell, C2EDim], float64], top: int32, out: CellK):
    flux(e, w, out=out, domain={Cell: (0, 5120), K: (top, 9)})


@gtx.field_operator
def below(u: XK) -> XK:
    doubled = 2.0 * u
    return doubled + u(K + 1)


def test_an_error_points_at_the_python_line():
    lines, first = inspect.getsourcelines(below.definition)
    out = field(X, K)
    before = out.asnumpy().copy()
    with pytest.raises(fencil.Error) as caught:
        below.with_backend(backend)(field(X, K), out=out)
    assert str(caught.value).splitlines()[:3] == [
        f"{__file__}:{first + 3}:22: error: `u` has K: 0 .. 9, but this needs K: 1 .. 10",
        lines[3].rstrip(),
        " " * 21 + "^~~~~~~~",
    ]
    assert (out.asnumpy() == before).all()


@gtx.field_operator
def reserved(step: XK, width: XK) -> XK:
    return step(K + 1) + width


def test_an_error_has_the_name_that_python_has():
    with pytest.raises(fencil.Error, match="error: `step` has K: 0"):
        reserved.with_backend(backend)(field(X, K), field(X, K), out=field(X, K))


@pytest.mark.parametrize("static", ["", ".with_static_params('n')"])
def test_a_profile_shows_the_lines_and_the_names_of_python(tmp_path, static):
    script = tmp_path / "model.py"
    script.write_text(
        "import gt4py.next as gtx\n"
        "from fencil.gt4py import backend\n"
        "X = gtx.Dimension('X')\n"
        "Row = gtx.Field[gtx.Dims[X], float]\n"
        "@gtx.field_operator\n"
        "def twice(u: Row) -> Row:\n"
        "    return 2.0 * u\n"
        "@gtx.program(backend=backend)\n"
        "def advance(width: Row, step: Row, n: gtx.int32):\n"
        "    twice(width, out=step)\n"
        f"advance{static}(gtx.ones({{X: 9}}), gtx.zeros({{X: 9}}), 3, offset_provider={{}})\n",
        encoding="utf-8",
    )
    report = tmp_path / "profile.json"
    environment = os.environ | {"FENCIL_PROFILE": str(report)}
    subprocess.run([sys.executable, script], env=environment, check=True, timeout=120)
    (measured,) = fencil.Profile.load(report).data["fencils"]
    assert [each.split(":")[0] for each in measured["arguments"]][:2] == ["width", "step"]
    assert measured["place"] == f"{script}:9"
    (statement,) = measured["statements"]
    assert (statement["place"], statement["name"]) == (f"{script}:10", "twice(width, out=step)")
    assert "make_backend(autotune=True)" in measured["tuning_advice"]


@pytest.mark.parametrize(("layout", "contiguous"), [("vertical", 1), ("horizontal", 0)])
def test_a_backend_allocates_in_its_layout_and_autotunes(layout, contiguous):
    tuned = make_backend(layout=layout, autotune=True)
    values = np.arange(600.0).reshape(30, 20)
    u = gtx.as_field([X, K], values, allocator=tuned)
    out = gtx.zeros({X: 30, K: 19}, allocator=tuned)
    assert u.ndarray.strides[contiguous] == 8
    below.with_backend(tuned)(u, out=out)
    assert np.array_equal(out.asnumpy(), 2 * values[:, :-1] + values[:, 1:])


def test_a_field_of_few_levels_is_packed_and_a_longer_one_is_aligned():
    chosen = make_backend()
    strides = [gtx.zeros({X: 30, K: n}, allocator=chosen).ndarray.strides for n in (1, 3, 4, 5)]
    assert [row for row, _ in strides] == [8, 24, 32, 64]


@gtx.field_operator
def doubled(u: CellK) -> CellK:
    return 2.0 * u


@gtx.program
def double_all(u: CellK, out: CellK):
    doubled(u, out=out)


def test_a_run_may_overwrite_the_allocators_padding_but_not_the_rest_of_a_sliced_column():
    def column_ends(out, whole):
        lines = np.lib.stride_tricks.as_strided(whole.ndarray, (len(whole.ndarray), 40))
        lines[:] = 7
        u = field(Cell, K, Cell=len(lines), K=35)
        double_all.with_backend(backend)(u, out, offset_provider={})
        assert np.array_equal(lines[:, :35], 2 * u.ndarray)
        return set(np.unique(lines[:, 35:]))

    # Only outputs that are large for the caches are streamed.
    exact, wider = (field(Cell, K, Cell=100_000, K=levels) for levels in (35, 40))
    assert column_ends(exact, exact) == ({0} if platform.machine() == "x86_64" else {7})
    assert column_ends(wider[:, :35], wider) == {7}


def test_an_unknown_layout_is_refused():
    with pytest.raises(ValueError, match="cannot be 'blocked'"):
        make_backend(layout="blocked")


def test_a_missing_table_is_named():
    with pytest.raises(fencil.Error, match=r"test_service.py:\d+:\d+: error: .* has no `C2E`"):
        source(flux)


def test_check_finds_a_missing_value():
    @gtx.field_operator
    def guarded(u: XK) -> XK:
        return where(u > 0.0, u(K + 1), u)

    with pytest.raises(fencil.Error, match=r"test_service.py:\d+:\d+: error: a read outside"):
        guarded.with_backend(make_backend(check=True))(field(X, K), out=field(X, K))


def test_other_tables_are_noticed():
    e, w, outs = field(Edge, K), field(Cell, C2EDim), (field(Cell, K), field(Cell, K))
    compiled = flux.with_backend(backend)
    turned = gtx.as_connectivity([Cell, C2EDim], Edge, TABLES["C2E"].asnumpy()[::-1])
    for table, out in zip((TABLES["C2E"], turned), outs, strict=True):
        compiled(e, w, out=out, offset_provider={"C2E": table})
        terms = e.asnumpy()[table.asnumpy()] * w.asnumpy()[..., None]
        np.testing.assert_allclose(out.asnumpy(), terms.sum(axis=1).cumsum(axis=1))


def test_a_script_with_no_main_guard_runs_once_and_starts_no_worker(tmp_path):
    script = tmp_path / "plain.py"
    script.write_text(
        "import multiprocessing, warnings\n"
        "from test_service import *\n"
        "from world import agrees\n"
        "warnings.filterwarnings('error', 'Compiling')\n"
        "agrees(flux, field(Edge, K), field(Cell, C2EDim), out=field(Cell, K))\n"
        "print(multiprocessing.active_children())\n"
    )
    environment = {name: x for name, x in os.environ.items() if not name.startswith("GT4PY_")}
    environment["PYTHONPATH"] = os.pathsep.join([str(HERE), *sys.path])
    printed = subprocess.check_output([sys.executable, script], env=environment, timeout=120)
    assert printed == b"[]\n"


@pytest.mark.filterwarnings("error:Compiling")
def test_only_the_warning_about_this_backend_is_silenced():
    column_flux.with_backend(backend).compile(offset_provider=TABLES)
    with pytest.raises(UserWarning):
        warnings.warn("Compiling 'fencil_2' in the calling thread instead", stacklevel=1)


@pytest.fixture
def saved(tmp_path):
    """A folder with the program and its inputs, and what embedded execution makes of those."""
    e, w, out = field(Edge, K), field(Cell, C2EDim), gtx.zeros({Cell: 5120, K: 9})
    column_flux(e, w, 2, out, offset_provider=TABLES)
    save(column_flux, tmp_path / "flux.fen", offset_provider=TABLES)
    for name, each in {"e": e, "w": w}.items():
        np.save(tmp_path / f"{name}.npy", each.asnumpy())
        np.ascontiguousarray(each.asnumpy().T).tofile(tmp_path / f"{name}.bin")
    return tmp_path, out.asnumpy()


def test_the_command_runs_a_saved_program(saved):
    folder, wanted = saved
    words = f"run flux.fen --mesh {SPHERE} e=e.npy w=w.npy top=2 --out out=out.npy".split()
    subprocess.run([Path(fencil.__file__).parent / "fencil", *words], cwd=folder, check=True)
    np.testing.assert_allclose(np.load(folder / "out.npy"), wanted, rtol=1e-13)


def test_a_fortran_host_runs_a_saved_program(saved):
    folder, wanted = saved
    subprocess.run([os.environ["FENCIL_SAVED_HOST"], SPHERE], cwd=folder, check=True)
    np.testing.assert_allclose(np.fromfile(folder / "out.bin").reshape(9, -1).T, wanted, rtol=1e-13)


def test_every_kind_of_program_has_a_source(tmp_path):
    assert "out: float64[Cell, K]" in source(flux, offset_provider=TABLES)
    assert "x: float64[X, K]" in source(running, field(X, K), out=field(X, K))
    with pytest.raises(fencil.UsageError, match="pass arguments"):
        source(running)
    with pytest.raises(fencil.UsageError, match="not a GT4Py program"):
        source(print)
    saving = column_flux.with_backend(make_backend(save_in=tmp_path / "all"))
    saving.compile(top=[1, 2], offset_provider=TABLES)
    for path in (paths := list((tmp_path / "all").iterdir())):
        assert fencil.load(path, fencil.Mesh(SPHERE)).column_flux.parameters == ("e", "w", "out")
    assert len(paths) == 2
