"""An output that goes to a netCDF file keeps whatever else the file holds, or is refused."""

import fcntl
import os
from pathlib import Path

import netCDF4
import numpy as np
import pytest
import xarray
from command import fencil, on_ranks
from datasets import contents, read, run, values, write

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


def refused(*words, path="state.nc"):
    """The message of a run that has to stop before its first step, and leave the file as it is."""
    before = Path(path).read_bytes()
    said = fencil("run", "f.fen", "--steps=2000000000", *words, status=1)
    assert Path(path).read_bytes() == before
    return said


@pytest.mark.parametrize(
    ("made", "words", "cause"),
    [
        ({"steps": 2}, SIZES, "lose its dimension time = 2"),
        ({"dtype": "f4"}, SIZES, "lose its groups"),
        ({"scale_factor": 2.0}, SIZES, "lose its groups"),
        ({"kind": "NETCDF3_CLASSIC"}, ["--size=I=5", "--size=K=3"], "also that of other"),
        ({"kind": "NETCDF3_CLASSIC"}, ["--size=I=4", "--size=K=2"], "also that of level"),
    ],
)
def test_a_field_that_does_not_fit_is_refused_before_the_run(made, words, cause):
    state(**made)
    assert cause in refused("u=1", "--out=u=state.nc", *words)


@pytest.mark.parametrize("kind", ["NETCDF3_CLASSIC", "NETCDF4_CLASSIC", "NETCDF4"])
def test_a_new_variable_joins_the_others_on_their_dimensions(kind):
    state(kind)
    before = contents("state.nc")
    fencil("run", "f.fen", "u=state.nc:u", "--out=v=state.nc")
    after = contents("state.nc")
    assert after.pop("v")[0] == "level I" and after == before
    np.testing.assert_array_equal(values("state.nc", "v")[0], [1, 2, 3, 4])
    with netCDF4.Dataset("state.nc", "a") as file:
        assert (file.data_model, file.ncattrs()) == (kind, ["title"])


STORAGE = {
    "big-endian": {"datatype": ">f8", "endian": "big"},
    "quantized": {"datatype": "f8", "significant_digits": 3},
    "narrower": {"datatype": "f4", "zlib": True},
    "packed": {"datatype": "i2"},
    "bounded": {"datatype": "f8"},
    "a fill value among the values": {"datatype": "f8", "fill_value": 290.01},
}


@pytest.mark.parametrize("storage", STORAGE)
def test_what_is_written_reads_back_the_same_and_the_rest_stays(storage):
    with netCDF4.Dataset("state.nc", "w") as file:
        file.createDimension("time", None)
        file.createDimension("I", 2)
        file.createDimension("unused", 7)
        u = file.createVariable("u", dimensions=["time", "I"], **STORAGE[storage])
        u.units = "K"
        u.setncatts(
            {"packed": {"scale_factor": 0.5}, "bounded": {"valid_max": 290.0}}.get(storage, {})
        )
        u[:] = [[280, 290]]
        file.createVariable("big", ">i4", ["I"], endian="big")[:] = [1, 2]
        file.createVariable("rough", "f8", ["I"], significant_digits=2)[:] = [1 / 3, 2 / 3]
        file.createVariable("small", "f4", ["I"], zlib=True, fletcher32=True, chunksizes=[1])[:] = 3
        file.createVariable("names", str, ["I"])[:] = np.array(["a", "größe"], object)
        file.createVariable("letters", "S1", ["I"])[:] = [b"x", b"y"]
    before = contents("state.nc")
    np.save("u.npy", [280.01, 290.01])
    run("fencil f(u: float64[I]) {}", "u=u.npy", "--out=u=state.nc")
    assert read("float64[I]", "state.nc:u").tolist() == [280.01, 290.01]
    after = contents("state.nc")
    assert after.pop("u")[:2] == ("time I", [[280.01, 290.01]]) and before.pop("u")
    assert after == before
    with netCDF4.Dataset("state.nc", "a") as file:
        assert file["u"].units == "K" and len(file.dimensions["unused"]) == 7
        assert file["u"].filters()["zlib"] == (storage == "narrower")
        assert file.dimensions["time"].isunlimited()
        small = file["small"]
        assert (small.filters()["zlib"], small.filters()["fletcher32"]) == (True, True)
        assert (small.chunking(), file["big"].endian()) == ([1], "big")


def test_our_own_file_keeps_its_other_fields():
    fencil("run", "f.fen", "u=1", *SIZES, "--out=u=state.nc")
    fencil("run", "f.fen", "u=state.nc", "--out=v=state.nc")
    fencil("run", "f.fen", "u=state.nc:v", "--out=u=state.nc:w")
    assert {name: values("state.nc", name)[0, 0] for name in "uvw"} == {"u": 2, "v": 3, "w": 4}
    other = ["u=1", "--size=I=4", "--size=K=5"]
    assert "also that of v, w" in refused(*other, "--out=u=state.nc")
    fencil("run", "f.fen", *other, "--out=u=state.nc", "--out=v=state.nc", "--out=u=state.nc:w")
    assert {name: v[0] for name, v in contents("state.nc").items()} == {
        "K": "K", "I": "I", "u": "K I", "v": "K I", "w": "K I",
    }  # fmt: skip
    assert values("state.nc", "K").tolist() == [0, 1, 2, 3, 4]


def test_a_run_with_other_extents_replaces_only_what_is_its_own():
    source = "fencil f(u: float64[Cell, K], p: float64[Cell]) { u <- 1; p <- 2; }"
    mesh = "--mesh=icosahedral:R2B0"
    run(source, mesh, "--size=K=3", "--out=u=o.nc", "--out=p=o.nc")
    write("o.nc", {}, mode="a", history="mine")
    before = contents("o.nc")
    run(source, mesh, "--size=K=5", "--out=u=o.nc")
    after = contents("o.nc")
    assert values("o.nc", "u").shape == (5, 80)
    assert all(after[name] == before[name] for name in before if name not in "uK")
    finer = ["--mesh=icosahedral:R2B1", "--size=K=5", "--out=u=o.nc"]
    assert "belongs to the grid with the uuid" in run(source, *finer, status=1)
    run(source, *finer, "--out=p=o.nc")
    assert contents("o.nc").keys() == before.keys()
    assert read("float64[Cell]", "o.nc:p", finer[0]).tolist() == [2] * 320
    with netCDF4.Dataset("o.nc") as file:
        assert file.history == "mine"
        assert set(file.dimensions) == {"K", "cell", "cell_corner"}


def test_what_users_have_made_of_an_output_stays():
    fencil("run", "f.fen", "u=1", *SIZES, "--out=u=one.nc")
    one = xarray.load_dataset("one.nc")
    xarray.concat([one] * 3, "member").to_netcdf("state.nc")
    assert "lose its dimension member" in refused("u=state.nc:u:member=0", "--out=u=state.nc")
    one.assign_coords(K=[850, 500, 200]).to_netcdf("state.nc")
    assert "also that of K" in refused("u=1", "--size=I=4", "--size=K=2", "--out=u=state.nc")


def test_no_record_along_time_is_lost():
    Path("f.fen").write_text("fencil f(u: float64[time]) { u <- 7; }")
    write("state.nc", {"u": ("time", np.ones(3))}, unlimited=["time"])
    assert "lose records along time" in refused("--size=time=2", "--out=u=state.nc")
    fencil("run", "f.fen", "--size=time=4", "--out=u=state.nc")
    with netCDF4.Dataset("state.nc") as file:
        assert file["u"][:].tolist() == [7] * 4 and file.dimensions["time"].isunlimited()


@pytest.mark.parametrize("name", ["u:time=1", "time=0", "a/b", "-u", "I"])
def test_a_name_that_is_no_variable_is_refused(name):
    state()
    assert "cannot write" in refused("u=1", *SIZES, f"--out=u=state.nc:{name}")


@pytest.mark.parametrize("kind", ["NETCDF3_CLASSIC", "NETCDF4"])
def test_a_locked_or_damaged_file_is_left_alone(kind):
    whole = state(kind)
    words = ["u=1", *SIZES, "--out=u=state.nc"]
    with open("state.nc", "r+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        assert "is locked" in refused(*words)
    for damaged in [whole[: len(whole) // 2], whole[:-8], bytes(8) + whole[8:], b"some notes"]:
        Path("state.nc").write_bytes(damaged)
        assert "would lose what it holds" in refused(*words)


def test_a_netcdf_file_is_one_whatever_its_suffix():
    state()
    for name in ["state.npy", "wrfout_2020-01-01_00:00:00", "state.png"]:
        os.link("state.nc", name)
    for name in ["state.npy", "wrfout_2020-01-01_00:00:00"]:
        fencil("run", "f.fen", f"u={name}:u", f"--out=v={name}:w")
        assert set(contents(name)) == {"level", "other", "u", "w"}
    assert "would destroy" in refused("u=1", *SIZES, "--out=u=state.png", path="state.png")


def test_a_write_follows_the_order_of_the_file():
    north = {"units": "degrees_north"}
    write("in.nc", {"lat": ("lat", [0.0, 1, 2], north), "u": ("lat", [10.0, 11, 12])})
    write("state.nc", {"lat": ("lat", [2.0, 1, 0], north), "u": ("lat", np.zeros(3))})
    run("fencil f(u: float64[J]) {}", "u=in.nc", "--out=u=state.nc", "--out=u=state.nc:v")
    assert [values("state.nc", name).tolist() for name in "uv"] == [[12, 11, 10]] * 2
    write("state.nc", {"lat": ("lat", [5.0, 6, 7], north), "u": ("lat", np.zeros(3))})
    said = run("fencil f(u: float64[J]) {}", "u=in.nc", "--out=u=state.nc", status=1)
    assert "coordinates along J are not" in said


def test_a_grid_keeps_what_users_have_added():
    fencil("mesh", "torus:4x4", "--out=grid.nc")
    write("grid.nc", {}, mode="a", history="mine")
    fencil("mesh", "icosahedral:R2B0", "--out=grid.nc")
    with netCDF4.Dataset("grid.nc") as file:
        assert file.history == "mine" and "domain_length" not in file.ncattrs()
    before = contents("grid.nc")
    run(
        "fencil f(height: float64[Cell]) { height <- 5; }", "--mesh=grid.nc", "--out=height=grid.nc"
    )
    after = contents("grid.nc")
    assert after.pop("height")[:2] == ("cell", [5] * 80) and after == before
    assert "would lose height" in fencil("mesh", "icosahedral:R2B0", "--out=grid.nc", status=1)
