"""An output that goes to a netCDF file keeps whatever else the file holds, or is refused."""

from pathlib import Path

import netCDF4
import numpy as np
import pytest
from command import fencil, on_ranks

STEP = "fencil f(u: float64[I, K], v: float64[I, K]) { u <- u + 1; v <- u; }"
VALUES = np.arange(12.0).reshape(1, 3, 4)
SIZES = ["--size=I=4", "--size=K=3"]


@pytest.fixture(autouse=True)
def program(own_folder):
    Path("f.fen").write_text(STEP)


def state(kind="NETCDF4", steps=1, dtype="f8", **attributes):
    with netCDF4.Dataset("state.nc", "w", format=kind) as file:
        file.title = "a state"
        for name, extent in [("time", None), ("level", 3), ("I", 4)]:
            file.createDimension(name, extent)
        file.createVariable("level", "f4", ["level"])[:] = [850, 500, 200]
        file.createVariable("other", "i4", ["I"])[:] = 7
        u = file.createVariable("u", dtype, ["time", "level", "I"], fill_value=-999, zlib=True)
        u[:] = np.ma.masked_equal(VALUES.repeat(steps, 0), 5)
        u.setncatts({"units": "K", **attributes})
        if kind == "NETCDF4":
            file.createGroup("more").createVariable("text", str)[0] = "kept"
    return Path("state.nc").read_bytes()


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("kind", ["NETCDF3_CLASSIC", "NETCDF4_CLASSIC", "NETCDF4"])
def test_a_variable_is_updated_where_it_is(kind, ranks):
    state(kind)
    words = ["run", "f.fen", "u=state.nc:u", "--out=u=state.nc", "--distribute=always"]
    for _ in range(2):
        fencil(*words, before=on_ranks(ranks) if ranks > 1 else [])
    with netCDF4.Dataset("state.nc", "a") as file:
        assert (file.data_model, file.title, file["u"].units) == (kind, "a state", "K")
        assert file["u"][:].tolist() == np.ma.masked_equal(VALUES + 2, 7).tolist()
        assert list(file["level"][:]) == [850, 500, 200] and list(file["other"][:]) == [7] * 4
        assert kind != "NETCDF4" or file["more/text"][0] == "kept"


@pytest.mark.parametrize("kind", ["NETCDF3_CLASSIC", "NETCDF4"])
def test_a_full_disk_leaves_the_old_values(kind):
    before = state(kind)
    words = ["run", "f.fen", "u=state.nc:u", "--out=u=state.nc"]
    assert "File too large" in fencil(*words, status=1, before=["prlimit", "--fsize=100"])
    assert Path("state.nc").read_bytes() == before


@pytest.mark.parametrize(
    ("made", "words", "lost"),
    [
        ({}, ["--out=v=state.nc"], "level, other, u, its groups"),
        ({"steps": 2}, ["--out=u=state.nc"], "the dimension time of u"),
        ({"dtype": "f4"}, ["--out=u=state.nc"], "level, other"),
        ({"scale_factor": 2.0}, ["--out=u=state.nc"], "level, other"),
    ],
)
def test_a_field_that_does_not_fit_is_refused_before_the_run(made, words, lost):
    before = state(**made)
    assert lost in fencil("run", "f.fen", "u=1", *SIZES, "--steps=2000000000", *words, status=1)
    assert Path("state.nc").read_bytes() == before


def test_a_file_of_our_own_is_replaced_unless_it_has_more():
    def variables():
        with netCDF4.Dataset("s.nc") as file:
            return {name: file[name][0, 0] for name in file.variables if name not in "IK"}

    fencil("run", "f.fen", "u=1", *SIZES, "--out=u=s.nc")
    fencil("run", "f.fen", "u=s.nc", "--out=v=s.nc")
    assert variables() == {"v": 3}
    fencil("run", "f.fen", "u=s.nc", "--out=u=s.nc", "--out=v=s.nc")
    fencil("run", "f.fen", "u=s.nc:u", "--out=u=s.nc")
    assert variables() == {"u": 5, "v": 4}
    assert "lose u, v" in fencil("run", "f.fen", "u=s.nc:u", "--out=u=s.nc:w", status=1)
