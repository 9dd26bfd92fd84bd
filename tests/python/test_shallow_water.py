"""examples/shallow_water, on coarse meshes."""

import itertools
import runpy
import sys

import numpy as np
import pytest
from support import PYTHON, ROOT, run

import fencil

DRIVER = ROOT / "examples" / "shallow_water" / "run.py"
ICON_GRID = ROOT.parent / "shared" / "meshes" / "generated_icon_R3B2.nc"
RADIUS, ROTATION, GRAVITY = 6.37122e6, 7.292e-5, 9.80616
# The coarsest that is divided among ranks.
MESH = "icosahedral:R2B3"
MOUNTAIN = ("--case", 5, "--days", 1)
STATE = "fencil state(h: float64[Vertex], u: float64[Edge], ground: float64[Vertex]) {}"


@pytest.fixture
def driver(monkeypatch, capsys):
    """Runs it in this process. Gives the columns of its report, or its error."""

    def drive(*words, status=0):
        monkeypatch.setattr(sys, "argv", list(map(str, (DRIVER, *words))))
        with pytest.raises(SystemExit) as end:
            runpy.run_path(str(DRIVER), run_name="__main__")
        output, errors = capsys.readouterr()
        assert end.value.code == status, errors
        if status != 0:
            return errors
        _, header, *rows = map(str.split, output.splitlines())
        return dict(zip(header, np.array(rows, float).T, strict=False))

    return drive


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    """A day of case 5, on one thread."""
    file = tmp_path_factory.mktemp("shallow_water") / "reference.nc"
    run(*PYTHON, DRIVER, *MOUNTAIN, "--mesh", MESH, "--threads", 1, "--out", file)
    return file


def read(file):
    names = ("h", "u", "ground")
    state = fencil.load(STATE).state.initialize(**{name: f"{file}:{name}" for name in names})
    return [state.field(name).to_numpy() for name in names]


def steady_depth(mesh):
    speed = 2 * np.pi * RADIUS / (12 * 86400)
    drop = RADIUS * ROTATION * speed + speed**2 / 2
    return (2.94e4 - drop * np.sin(mesh.variable("vlat")) ** 2) / GRAVITY


def steady_error(driver, source, file):
    """After five days. The mesh's own areas check those of the program."""
    report = driver("--case", 2, "--mesh", source, "--out", file)
    mesh = fencil.Mesh(source)
    h, exact, area = read(file)[0], steady_depth(mesh), mesh.variable("dual_area")
    error = np.sqrt(area @ (h - exact) ** 2 / (area @ exact**2))
    assert report["day"].tolist() == [1, 2, 3, 4, 5]
    assert report["l2"][-1] == pytest.approx(error, rel=1e-3)
    assert report["linf"][-1] == pytest.approx(np.abs(h - exact).max() / exact.max(), rel=1e-3)
    assert np.abs(report["mass"]).max() < 1e-15
    # The other generator's `dual_area` is only close to the area of a hexagon.
    if source != ICON_GRID:
        assert area @ h == pytest.approx(area @ exact, rel=1e-13)
    return error


def test_the_error_of_case_2_falls_with_resolution(driver, tmp_path):
    errors = [steady_error(driver, f"icosahedral:R2B{n}", tmp_path / "out.nc") for n in (1, 2, 3)]
    assert all(coarse > 2 * fine for coarse, fine in itertools.pairwise(errors)), errors
    assert errors[-1] < 2e-3


@pytest.mark.skipif(not ICON_GRID.exists(), reason="it needs the shared meshes")
def test_case_2_on_another_generator_s_grid(driver, tmp_path):
    assert steady_error(driver, ICON_GRID, tmp_path / "out.nc") < 2e-3


def test_only_the_time_step_changes_the_energy(driver):
    coarse, fine = (driver(*MOUNTAIN, "--mesh", MESH, "--dt", dt) for dt in (600, 300))
    # The scheme is of fourth order.
    assert 0 < 16 * abs(fine["energy"][0]) < abs(coarse["energy"][0]) < 1e-8
    assert abs(fine["mass"][0]) < 1e-15


def test_a_step_takes_only_the_state_and_the_geometry():
    module = fencil.load(DRIVER.with_name("shallow_water.fen"), fencil.Mesh(MESH))
    others = set(module.step.parameters) - set(module.measure.parameters)
    assert others == {"h", "u", "ground", "time"}


def test_the_mountain_stands_in_the_flow(reference):
    h, _, ground = read(reference)
    mesh = fencil.Mesh(MESH)
    lon, lat = (np.degrees(mesh.variable(name)) for name in ("vlon", "vlat"))
    cone = 2000 * np.maximum(0, 1 - np.hypot(lon % 360 - 270, lat - 30) / 20)
    np.testing.assert_allclose(ground, cone, atol=1e-9)
    initial = 5960 - (RADIUS * ROTATION * 20 + 200) * np.sin(np.radians(lat)) ** 2 / GRAVITY
    rise = h + ground - initial
    # A high forms upstream of it, and a low in its lee.
    assert -130 < lon[rise.argmax()] < -90 < lon[rise.argmin()] < -50


def test_threads_give_the_same_bits(driver, reference, tmp_path):
    driver(*MOUNTAIN, "--mesh", MESH, "--threads", 3, "--out", tmp_path / "out.nc")
    assert (tmp_path / "out.nc").read_bytes() == reference.read_bytes()


def test_ranks_give_the_same_bits_from_a_restart(driver, reference, tmp_path):
    file = tmp_path / "out.nc"
    driver("--case", 5, "--days", 0.5, "--mesh", MESH, "--out", file)
    assert file.read_bytes() != reference.read_bytes()
    mpirun = (ROOT / "scripts" / "mpirun-local", "-n", 3)
    words = ("--restart", file, "--days", 1, "--mesh", MESH, "--out", file)
    output = run(*mpirun, *PYTHON, DRIVER, *words)
    assert output.count("ranks: 3") == 1
    assert file.read_bytes() == reference.read_bytes()


def test_a_restart_gives_the_same_bits(driver, reference, tmp_path):
    half, whole = tmp_path / "half.nc", tmp_path / "whole.nc"
    driver("--case", 5, "--days", 0.25, "--mesh", MESH, "--out", half)
    report = driver("--restart", half, "--days", 1, "--every", 0.5, "--mesh", MESH, "--out", whole)
    assert report["day"].tolist() == [0.75, 1]
    assert whole.read_bytes() == reference.read_bytes()


def test_a_mesh_file_gives_the_same_bits(driver, reference, tmp_path):
    fencil.Mesh(MESH).save(tmp_path / "grid.nc")
    driver(*MOUNTAIN, "--mesh", tmp_path / "grid.nc", "--out", tmp_path / "out.nc")
    for actual, expected in zip(read(tmp_path / "out.nc"), read(reference), strict=True):
        assert actual.tobytes() == expected.tobytes()


def test_tables_agree_with_the_lattice(driver, reference, tmp_path):
    driver(*MOUNTAIN, "--mesh", MESH, "--no-colorize", "--out", tmp_path / "out.nc")
    for actual, expected in zip(read(tmp_path / "out.nc"), read(reference), strict=True):
        np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-11 * np.abs(expected).max())


def test_the_picture(driver, reference, tmp_path):
    driver("--restart", reference, "--days", 1, "--mesh", MESH, "--picture", tmp_path / "day.png")
    assert (tmp_path / "day.png").read_bytes().startswith(b"\x89PNG")


def test_a_blow_up_leaves_the_last_good_file(driver, tmp_path):
    words = ("--case", 5, "--mesh", MESH, "--dt", 5000, "--out", tmp_path / "out.nc")
    assert "blown up" in driver(*words, status=1)
    assert all(np.isfinite(field).all() for field in read(tmp_path / "out.nc"))


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("", 2, "--case --restart"),
        ("--case 3", 2, "invalid choice"),
        ("--case 2 --days nan", 2, "not a positive number"),
        ("--case 2 --threads 0", 2, "not a positive number"),
        ("--case 2 --mesh absent.nc", 1, "absent.nc"),
        ("--case 2 --mesh torus:4x4", 1, "does not cover a sphere"),
        ("--case 2 --mesh {mesh} --out absent/out.nc", 1, "absent"),
        ("--restart absent.nc --mesh {mesh}", 1, "absent.nc"),
        ("--restart {reference} --mesh icosahedral:R2B2", 1, "has the shape"),
        ("--restart {reference} --mesh {mesh} --days 0.5", 1, "past --days"),
    ],
)
def test_bad_input(driver, reference, words, status, message):
    given = [word.format(mesh=MESH, reference=reference) for word in words.split()]
    assert message in driver(*given, status=status)
