"""Fields that meet in a call lie on the same points, or are staggered, or are refused."""

import numpy as np
import pytest
import xarray
from command import repl
from datasets import EAST, NORTH, along, contents, plane, projected, quads, run, values, write

ADD = "fencil f(a: float64[J], b: float64[J], o: float64[J]) { o <- a + b; }"
ADD_PLANES = ADD.replace("[J]", "[x, y]")
MEET = "fencil f(a: float64[n], b: float64[n]) {}"
HPA, METRES = {"units": "hPa"}, {"units": "m"}


@pytest.mark.parametrize(
    ("first", "second", "u"),
    [
        (("lat", [0, 1, 2], NORTH), ("latitude", [2, 1, 0], NORTH), [2, 1, 0]),
        (("lon", [0, 120, 240], EAST), ("lon", [-120, 0, 120], EAST), [2, 0, 1]),
        (("p", [9, 5, 2], {"units": "hPa"}), ("p", [200, 500, 900], {"units": "Pa"}), [2, 1, 0]),
        (
            ("z", [1, 2, 3], {"positive": "down"}),
            ("z", [-3, -2, -1], {"positive": "up"}),
            [2, 1, 0],
        ),
        (("xh", [0, 1, 2], EAST), ("xq", [0.5, 1.5, 2.5], EAST), [0, 1, 2]),
    ],
)
def test_inputs_are_put_in_the_order_of_the_first_parameter(first, second, u):
    along("a.nc", *first, u=np.zeros(3))
    along("b.nc", *second, u=np.array(u, float))
    run(ADD, "b=b.nc", "a=a.nc", "--out=o=o.npy")
    assert np.load("o.npy").tolist() == [0, 1, 2]
    shown = repl(":field a: float64[J] = a.nc", ":field b: float64[J] = b.nc", "a + b")
    assert "[0, 1, 2]" in shown[-1]


@pytest.mark.parametrize(
    "second",
    [
        ("lat", [0.5, 1.5, 2.5], NORTH),
        ("y", [10, 11, 12], NORTH),
        ("y", [2.5, 1.5, 0.5], NORTH),
        ("lat", [1, 2], NORTH),
        ("lat", [0, 1, 2], {"units": "km"}),
    ],
)
def test_inputs_at_different_points_are_refused(second):
    along("a.nc", "lat", [0, 1, 2], NORTH)
    along("b.nc", *second)
    assert "lie at different points along J" in run(ADD, "a=a.nc", "b=b.nc", "--size=J=2", status=1)
    fields = [":field a: float64[J] = a.nc", ":field b: float64[J] = b.nc"]
    assert "different points" in " ".join(repl(*fields, "a + b", status=1))


def test_an_array_with_no_coordinates_leaves_opposite_orders_unclear():
    along("a.nc", "lat", [0, 1, 2], NORTH)
    along("b.nc", "lat", [2, 1, 0], NORTH)
    np.save("o.npy", np.zeros(3))
    assert "different orders" in run(ADD, "a=a.nc", "b=b.nc", "o=o.npy", status=1)


def since(units, calendar=None):
    return {"units": units} | ({"calendar": calendar} if calendar else {})


def meet(first, second, status):
    along("a.nc", *first)
    along("b.nc", *second)
    return run(MEET.replace("[n]", "[t]"), "a=a.nc", "b=b.nc", status=status)


DAYS = since("days since 2000-01-01")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (
            ("time", [1.6e9], since("s since 1970-1-1")),
            ("time", [1.6e9 + 1], since("s since 1970-1-1")),
        ),
        (("time", [1.6e9], {}), ("time", [1.6e9 + 60], {})),
        (("time", [0, 1, 2], DAYS), ("time", [5], DAYS)),
        (("time", [0, 1, 2], DAYS), ("time", [24, 48], since("hours since 2000-01-01"))),
        (("time", [0, 1, 2], DAYS), ("time", [0, 1], since("months since 2000-01-01"))),
        (("time", [0, 1], DAYS), ("time", [0, 1], since("days since 2000-01-01 00:00 +01:00"))),
        (("time", [0, 70], DAYS), ("time", [0, 70], since("days since 2000-01-01", "360_day"))),
        (("plev", [1000, 850, 700, 500, 200], HPA), ("level", [300, 500, 925], HPA)),
        (("plev", [1000, 850, 700, 500, 200], HPA), ("plev", [925, 800], HPA)),
        (("plev", [1000, 850, 700, 500], HPA), ("level", [500, 850], {})),
        (("lat", [0, 1, 2], NORTH), ("lon", [0, 1, 2], EAST)),
        (("lat", [0, 1, 2], NORTH), ("y", [5, 6], METRES)),
    ],
)
def test_other_times_levels_and_angles_are_refused(first, second):
    assert "lie at different points" in meet(first, second, 1)


@pytest.mark.parametrize(
    ("units", "calendar", "times"),
    [
        ("hours since 2000-1-1T00:00:00Z", "gregorian", [0, 24, 1440]),
        ("d since 1999-12-31 18:00:0.0 -0600", None, [0, 1, 60]),
        ("seconds since 1970-01-01 00:00:00 UTC", None, [946684800, 946771200, 951868800]),
        ("days since 2000-03-01", None, [-60, -59, 0]),
        ("days since 1-1-1", "standard", [730121, 730122, 730181]),
        ("days since 1-1-1", "proleptic_gregorian", [730119, 730120, 730179]),
    ],
)
def test_the_same_times_may_be_stated_in_any_way(units, calendar, times):
    along("a.nc", "time", [0, 1, 60], DAYS, u=np.zeros(3))
    along("b.nc", "time", times[::-1], since(units, calendar), u=[2.0, 1, 0])
    run(ADD.replace("[J]", "[T]"), "a=a.nc", "b=b.nc", "--out=o=o.npy")
    assert np.load("o.npy").tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (
            ("time", [59, 60], since("days since 2000-1-1", "noleap")),
            ("time", [0, 1], since("days since 2000-3-1", "365_day")),
        ),
        (("plev", [1000, 850, 700, 500], HPA), ("soil", [0.1, 1], METRES)),
        (("height", [10, 50, 200, 900], METRES), ("soil", [0.1, 1], METRES)),
        (("height", [10, 50, 200, 900], METRES), ("height", [2], METRES)),
        (("lev", [10, 30], METRES), ("lev", [0, 20, 40], METRES)),
    ],
)
def test_levels_of_other_kinds_and_equal_calendars_meet(first, second):
    meet(first, second, 0)


def test_a_cut_of_our_own_output_does_not_pass_for_its_start():
    source = "fencil f(a: float64[K], b: float64[K]) {}"
    run(source, "a=index(K)", "b=0", "--size=K=5", "--out=a=a.nc")
    xarray.load_dataset("a.nc").isel(K=slice(2, None)).to_netcdf("b.nc")
    assert "lie at different points" in run(source, "a=a.nc", "b=b.nc", status=1)
    xarray.load_dataset("a.nc").isel(K=slice(0, 3)).to_netcdf("b.nc")
    run(source, "a=a.nc", "b=b.nc")


@pytest.mark.parametrize("names", [("lat", "lon"), ("XLAT", "XLONG")])
@pytest.mark.parametrize("shape", [(3, 4), (4, 4)])
def test_planes_of_coordinates_agree_or_are_staggered(names, shape):
    words = [ADD_PLANES, "a=a.nc", "b=b.nc", "--size=y=3", "--out=o=o.nc"]
    plane("a.nc")
    plane("b.nc", 1, names, shape=shape)
    assert "lie at different points along y and x" in run(*words, status=1)
    plane("b.nc", 0.5, names, shape=shape)
    run(*words)
    assert ("lat" in contents("o.nc")) == (shape != (3, 4))
    plane("b.nc", 0, names, shape=shape)
    run(*words)
    assert contents("o.nc")["o"][2]["coordinates"] == "lat lon"


def test_a_plane_of_coordinates_is_compared_with_a_line():
    lat = np.arange(3.0)
    u = ("y x", np.ones((3, 2)), {"coordinates": "nav_lat"})
    write("a.nc", {"y": ("y", lat, NORTH), "u": u[:2]})
    for offset, status in [(0, 0), (5, 1)]:
        write("b.nc", {"nav_lat": ("y x", np.c_[lat, lat] + offset, NORTH), "u": u})
        for words in [("a=a.nc", "b=b.nc"), ("a=b.nc", "b=a.nc")]:
            assert ("different points" in run(ADD_PLANES, *words, status=status)) == bool(status)


def test_terrain_following_half_levels_are_staggered():
    source = "fencil f(a: float64[x, K], b: float64[x, K]) {}"
    for offset, status in [(5, 0), (20, 1)]:
        for path, name, lift in [("a.nc", "full", 0), ("b.nc", "half", offset)]:
            z = ("lev x", 10.0 * np.arange(3)[:, None] + [0, 1] + lift)
            said = {"standard_name": "altitude"}
            write(path, {name: (*z, said), "u": (*z, {"coordinates": name})})
        run(source, "a=a.nc", "b=b.nc", status=status)


def test_an_auxiliary_coordinate_gives_the_order():
    along("a.nc", "lat", [0, 1, 2], NORTH, u=np.zeros(3))
    u = ("J", [2.0, 0, 1], {"coordinates": "phi"})
    write("b.nc", {"phi": ("J", u[1], NORTH), "u": u})
    run(ADD, "a=a.nc", "b=b.nc", "--out=o=o.npy")
    assert np.load("o.npy").tolist() == [0, 1, 2]


@pytest.mark.parametrize("pick", ["", ":Time=1"])
def test_coordinates_with_a_time_are_taken_at_the_record(pick):
    lat = np.arange(6.0).reshape(1, 3, 2)
    for name, offset in [("a.nc", 0), ("b.nc", 9)]:
        records = np.concatenate([lat] * bool(pick) + [lat + offset])
        u = ("Time y x", records, {"coordinates": "XLAT"})
        write(name, {"XLAT": ("Time y x", records, NORTH), "u": u})
    assert "different points" in run(ADD_PLANES, f"a=a.nc:u{pick}", f"b=b.nc:u{pick}", status=1)
    run(ADD_PLANES, f"a=b.nc:u{pick}", "b=0", "--out=o=o.nc")
    assert values("o.nc", "XLAT").tolist() == (lat[0] + 9).tolist()


def test_inputs_in_other_projections_are_refused():
    projected("a.nc", 9.0, crs_wkt="one spelling")
    projected("b.nc", np.float32(9), "utm", crs_wkt="another")
    run(ADD_PLANES, "a=a.nc", "b=b.nc")
    projected("b.nc", 15.0)
    assert "different projections" in run(ADD_PLANES, "a=a.nc", "b=b.nc", status=1)


def test_a_variable_of_the_prompt_has_the_points_of_what_it_was_assigned():
    along("a.nc", "lat", [0, 1, 2], NORTH)
    along("b.nc", "lat", [5, 6, 7], NORTH)
    start = [f":field {name}: float64[J] = {name}.nc" for name in "ab"]
    start += [":field o: float64[J] = 0", "o <- a"]
    repl(*start, ":save o first.nc", "o <- b", ":save o second.nc")
    assert values("first.nc", "lat").tolist() == [0, 1, 2]
    assert values("second.nc", "lat").tolist() == [5, 6, 7]
    for typed in ["o + b", "o <- o + b", "o @ (J: 0 .. 1) <- b"]:
        assert "different points" in " ".join(repl(*start, typed, status=1))


@pytest.mark.parametrize("dimensions", ["lev quads", "Time lev quads"])
def test_an_expression_reads_the_levels_of_a_mesh_variable(dimensions):
    h = np.arange(8.0).reshape(4, 2)
    levels = ("lev", [1.0, 2, 3, 4], METRES)
    mesh = quads(lev=levels, h=(dimensions, h[None] if "Time" in dimensions else h))
    source = "fencil f(u: float64[K], a: float64[Cell, K]) {}"
    for step in [1, -1]:
        along("u.nc", "lev", levels[1][::step], METRES)
        run(source, mesh, "u=u.nc", "a=2*h", "--out=a=a.npy")
        assert np.load("a.npy").tolist() == (2 * h[::step].T).tolist()
    repl(":mesh mesh.nc", "a <- 2 * h[K = 1]", ":save a a.npy")
    assert np.load("a.npy").tolist() == [4, 6]
