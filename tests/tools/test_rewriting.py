"""After a write to a file that exists, what the file says of the variable is true of its values."""

from pathlib import Path

import netCDF4
import numpy as np
import pytest
import xarray
from command import repl
from datasets import NORTH, along, contents, plane, projected, quads, read, run, values, write

LEVELS = "fencil f(u: float64[K]) {}"
PLANE = "fencil f(u: float64[x, y]) {}"
HPA = {"units": "hPa"}


def refused(source, *words):
    before = Path("o.nc").read_bytes()
    said = run(source, *words, "--steps=2000000000", status=1)
    assert Path("o.nc").read_bytes() == before
    return said


def test_what_a_user_derives_from_a_coordinate_is_the_users():
    source = "fencil f(u: float64[Cell]) { u <- 1; }"
    run(source, "--mesh=icosahedral:R2B0", "--out=u=o.nc")
    data = xarray.load_dataset("o.nc")
    data["clat_degrees"] = ("cell", np.degrees(data.clat.values), data.clat.attrs)
    data.to_netcdf("o.nc")
    before = contents("o.nc")["clat_degrees"]
    run(source, "--mesh=icosahedral:R2B0", "--out=u=o.nc")
    assert contents("o.nc")["clat_degrees"] == before
    refused(source, "--mesh=icosahedral:R2B1", "--out=u=o.nc")


def test_a_field_that_replaces_a_coordinate_is_data():
    plane("a.nc")
    run(PLANE, "u=a.nc", "--out=u=o.nc")
    run(PLANE, "u=7", "--size=x=4", "--size=y=3", "--out=u=o.nc:lat")
    assert "that of lat" in refused(PLANE, "u=1", "--size=x=5", "--size=y=3", "--out=u=o.nc")


@pytest.mark.parametrize("names", [("lat", "lon"), ("nav_lat", "nav_lon")])
@pytest.mark.parametrize("shift", [0.5, 10])
def test_an_output_never_lands_under_other_coordinates(names, shift):
    plane("a.nc")
    plane("b.nc", shift, names)
    plane("o.nc")
    assert "its coordinate `" in refused(PLANE, "u=b.nc", "--out=u=o.nc")
    run(PLANE, "u=b.nc", "--out=u=o.nc:v")
    run(PLANE, "u=a.nc", "--out=u=o.nc:w")
    after = contents("o.nc")
    assert (after["w"][0], after["w"][2]["coordinates"]) == ("y x", "lat lon")
    own = after["v"][2]["coordinates"].split()
    assert [after[name][1] for name in own] == [contents("b.nc")[name][1] for name in names]
    for name in ["a.nc", "b.nc"]:
        run(PLANE, f"u={name}", "--out=u=own.nc")
    after = contents("own.nc")
    assert after.keys() == {"x", "y", "u", *names}
    assert all(after[name][1] == contents("b.nc")[name][1] for name in names)


def test_a_plane_of_coordinates_survives_a_change_of_one_extent():
    for name, shape in [("a.nc", (3, 4)), ("b.nc", (3, 5))]:
        run(PLANE, f"u={plane(name, shape=shape)}", "--out=u=o.nc")
        assert values("o.nc", "lat").tolist() == values(name, "lat").tolist()


def test_an_output_has_the_projection_of_its_input():
    def meridian(name):
        found = contents("o.nc")
        return found[found[name][2]["grid_mapping"]][2]["longitude_of_central_meridian"]

    for name, angle in [("a.nc", 9.0), ("b.nc", 15.0)]:
        run(PLANE, f"u={projected(name, angle)}", "--out=u=o.nc")
        assert meridian("u") == str(angle) and set(contents("o.nc")) == {"x", "y", "crs", "u"}
    run(PLANE, "u=a.nc", "--out=u=o.nc:v")
    assert (meridian("u"), meridian("v")) == ("15.0", "9.0")
    run(PLANE, "u=b.nc", "--out=u=own.nc")
    run(PLANE, f"u={plane('c.nc')}", "--out=u=own.nc")
    assert "crs" not in contents("own.nc") and "grid_mapping" not in contents("own.nc")["u"][2]
    projected("o.nc", 15.0)
    assert "its projection is not" in refused(PLANE, "u=a.nc", "--out=u=o.nc")


def test_a_record_replaces_only_that_of_its_own_time():
    def history(path, hours):
        time = ("time", 1.1e6 + np.array(hours), {"units": "hours since 1900-01-01"})
        write(path, {"time": time, "u": ("time K", np.outer(hours, [1.0, 1]))})

    history("h.nc", [0, 1])
    history("one.nc", [1])
    history("o.nc", [0])
    assert "would lose its record" in refused(LEVELS, "u=h.nc:u:time=1", "--out=u=o.nc")
    series = "fencil f(u: float64[T, K]) {}"
    assert "would lose records" in refused(series, "u=one.nc", "--out=u=o.nc")
    run("fencil f(u: float64[K]) { u <- u + 5; }", "u=h.nc:u:time=0", "--out=u=o.nc")
    assert values("o.nc", "u").tolist() == [[5, 5]]


@pytest.mark.parametrize("time", ["Time", "record"])
def test_dimensions_without_coordinates_keep_their_names_and_their_records(time):
    for name, steps in [("a.nc", 3), ("b.nc", 2)]:
        write(name, {"u": (f"{time} bottom_top", np.ones((steps, 4)))}, unlimited=[time])
    source = "fencil f(u: float64[T, K], o: float64[T, K]) { o <- u; }"
    source = source if time == "Time" else source.replace("T,", "record,")
    run(source, "u=a.nc", "--out=o=o.nc")
    assert {name: v[0] for name, v in contents("o.nc").items()} == {"o": f"{time} bottom_top"}
    assert f"lose records along {time}" in refused(source, "u=b.nc", "--out=o=o.nc")


def test_a_dimension_that_is_named_like_another_axis_reads_back_as_its_own():
    write("a.nc", {"u": ("J", [0.0, 1])})
    made = [":field a: float64[I] = a.nc", ":size J=2", ":field b: float64[I, J] = a"]
    repl(*made, ":save b o.nc")
    assert read("float64[I, J]", "o.nc:b").tolist() == [[0, 0], [1, 1]]


def test_an_auxiliary_time_protects_its_records():
    for name, times in [("a.nc", [0.0, 1]), ("b.nc", [5.0, 6]), ("c.nc", [5.0, 6, 7])]:
        clock = ("Time", times, {"units": "minutes since 2020-01-01"})
        write(name, {"XTIME": clock, "u": ("Time", times, {"coordinates": "XTIME"})})
    source = "fencil f(u: float64[T]) {}"
    run(source, "u=a.nc", "--out=u=o.nc")
    for name in ["b.nc", "c.nc"]:
        assert "would lose records" in refused(source, f"u={name}", "--out=u=o.nc")


@pytest.mark.parametrize(("stored", "dtype"), [("i2", "int32"), ("i4", "int16"), ("i8", "int32")])
def test_integers_of_another_type_keep_their_fill_value(stored, dtype):
    write("o.nc", {"u": ("K", np.array([1, -999], stored), {"_FillValue": -999})})
    run(f"fencil f(u: {dtype}[K]) {{}}", "u=o.nc", "--out=u=o.nc")
    with netCDF4.Dataset("o.nc") as file:
        assert (file["u"].dtype, file["u"][:].tolist()) == (dtype, [1, None])


def test_a_restart_leaves_the_coordinates_alone():
    write("a.nc", {"plev": ("plev", [850.0, 500], HPA), "u": ("plev cell", np.ones((2, 80)))})
    source, mesh = "fencil f(u: float64[Cell, K]) { u <- u + 1; }", "--mesh=icosahedral:R2B0"
    run(source, mesh, "u=a.nc", "--out=u=o.nc")
    with netCDF4.Dataset("o.nc", "a") as file:
        file["plev"].comment = file["clat"].comment = "mine"
    before = contents("o.nc")
    run(source, mesh, "u=o.nc", "--out=u=o.nc")
    after = contents("o.nc")
    assert after.pop("u")[1] == [[3] * 80] * 2 and before.pop("u") and after == before


def test_a_rerun_with_another_input_leaves_nothing_stale():
    said = {"units": "K", "standard_name": "air_temperature"}
    write("a.nc", {"plev": ("plev", [850.0, 500], HPA), "u": ("plev", [1.0, 2], said)})
    write("b.nc", {"u": ("lev", [3.0, 4], {"units": "m/s"})})
    run(LEVELS, "u=a.nc", "--out=u=o.nc")
    run(LEVELS, "u=0", "--size=K=2", "--out=u=o.nc")
    assert "plev" in contents("o.nc") and said.items() <= contents("o.nc")["u"][2].items()
    run(LEVELS, "u=b.nc", "--out=u=o.nc", "--out=u=a.nc")
    assert contents("o.nc") == {"u": ("lev", [3, 4], {"_FillValue": "nan", "units": "m/s"})}
    assert contents("a.nc")["u"] == ("plev", [3, 4], {"units": "m/s"})


def test_a_new_variable_follows_the_index_set_of_its_dimension():
    order = np.array([3, 5, 0, 1, 4, 2])
    on_nodes = {"cf_role": "location_index_set", "mesh": "mesh", "location": "node"}
    u = ("node", 10.0 * order, {"location_index_set": "set"})
    write("o.nc", {"set": ("node", order, on_nodes), "u": u})
    run("fencil f(u: float64[Vertex]) {}", quads(), "u=o.nc:u", "--out=u=o.nc:v")
    assert contents("o.nc")["v"][:2] == contents("o.nc")["u"][:2]
    assert read("float64[Vertex]", "o.nc:v", quads()).tolist() == [0, 10, 20, 30, 40, 50]


def test_a_value_that_equals_the_fill_value_does_not_lose_the_run():
    write("o.nc", {"u": ("K", np.zeros(3), {"_FillValue": -1.0})})
    with netCDF4.Dataset("o.nc", "a") as file:
        file.createGroup("more").title = "kept"
    np.save("u.npy", [-1, np.nan, 1])
    run(LEVELS, "u=u.npy", "--out=u=o.nc")
    np.testing.assert_array_equal(read("float64[K]", "o.nc:u"), [-1, np.nan, 1])
    with netCDF4.Dataset("o.nc") as file:
        assert file["more"].title == "kept" and file["u"][0] == -1


@pytest.mark.parametrize("size", [512, 2048])
def test_a_file_with_a_user_block_is_netcdf_and_keeps_the_block(size):
    block = b"my notes".ljust(size)
    whole = block + Path(along("a.nc", "lat", [0, 1], NORTH)).read_bytes()
    for name in ["data", "o.nc", "o.png"]:
        Path(name).write_bytes(whole)
    assert read("float64[J]", "data:u").tolist() == [0, 1]
    assert "its user block" in refused(
        "fencil f(u: float32[J]) {}", "u=1", "--size=J=2", "--out=u=o.nc"
    )
    source = "fencil f(u: float64[J]) { u <- u + 1; }"
    assert "would destroy" in run(source, "u=data:u", "--out=u=o.png", status=1)
    run(source, "u=data:u", "--out=u=data")
    assert Path("data").read_bytes()[:size] == block
    assert read("float64[J]", "data:u").tolist() == [1, 2]
