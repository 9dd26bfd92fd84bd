"""DataArrays as arguments, fields as DataArrays, meshes from Datasets, and histories."""

import inspect
import pydoc

import numpy as np
import pytest
import xarray
from manual import block_with, blocks
from support import random

import fencil

TEXT = """
fencil add(a: float64[I, J], b: float64[I, J], total: float64) {
  a <- a + b + index(I);
  total <- sum(a, I, J);
}
fencil pair(p: {float64, float64}[I, J], lambda: int32) { p[0] <- p[1] + lambda; }
"""
LAT = xarray.Variable("lat", [10.0, 20, 30], {"units": "degrees_north"})
LON = xarray.Variable("lon", [1.0, 2, 3], {"units": "degrees_east"})


@pytest.fixture(autouse=True)
def module(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return fencil.load(TEXT)


@pytest.fixture
def mesh():
    return fencil.Mesh("icosahedral:R2B1")


def plane(*dims):
    coordinates = {x.dims[0]: x for x in (LAT, LON) if x.dims[0] in dims}
    return xarray.DataArray(np.arange(9.0).reshape(3, 3), coordinates, dims)


@pytest.mark.parametrize("dims", [("I", "J"), ("j", "i"), ("lat", "lon"), ("lon", "lat")])
def test_dimensions_go_by_name_and_the_array_changes_in_place(module, dims):
    a, b = plane(*dims), plane(*dims).T.copy().expand_dims("time")
    i = xarray.DataArray(np.arange(3), dims=next(d for d in dims if d in ("I", "i", "lon")))
    expected = 2 * a + i
    assert module.add(a, b=b) == expected.sum()
    assert a.equals(expected)


def test_bound_calls_and_tuples_take_them_too(module):
    a, b = plane("J", "I"), plane("I", "J")
    bound = module.pair.bind((a, b), 1)
    bound()
    assert (a == b + 1).all()
    bound.update(p=(b, a))
    bound()
    assert (b == a + 1).all()


@pytest.mark.parametrize(
    ("b", "cause"),
    [
        (plane("lat", "lon").sortby("lat", ascending=False), "different coordinates along J"),
        (plane("lat", "lon")[::-1].rename(lat="y"), "different coordinates along J"),
        (plane("lat", "lon").expand_dims(time=2), "time: 2"),
        (plane("p", "q"), "`rename` each dimension"),
    ],
)
def test_what_does_not_fit_is_refused(module, b, cause):
    a = plane("lat", "lon")
    with pytest.raises(fencil.Error, match=cause):
        module.add(a, b)
    assert a.equals(plane("lat", "lon"))


def test_an_output_must_be_in_memory(module):
    plane("I", "J").to_dataset(name="u").to_netcdf("u.nc")
    with xarray.open_dataset("u.nc") as file:
        with pytest.raises(fencil.Error, match="not in memory"):
            module.add(file.u, file.u)
        assert module.add(np.zeros((3, 3)), file.u) == 45


def test_a_field_goes_to_xarray_and_back(mesh):
    function = fencil.load("fencil f(u: float64[Cell, K]) { u <- u + index(Cell); }", mesh).f
    field = function.initialize({"K": 4}, u="clat * index(K)").field("u")
    array = field.to_xarray()
    assert (array.name, array.dims) == ("u", ("K", "cell"))
    assert (array[2] == 2 * array.clat).all()
    function(array)
    assert (array[0] == np.arange(320)).all()
    with pytest.raises(fencil.Error, match="not in the order of the mesh"):
        function(array.sortby("clat"))


def test_a_field_is_indexed_and_drawn(mesh):
    field, values = mesh.field("float64[Edge, K]", K=3), random(480, 3)
    field.copy_from(values)
    field[7, 1:] = values[7, 1:] = [5, 6]
    assert (field[5:9, -1] == values[5:9, -1]).all()
    pictures = [field.plot(), field.plot(K=0), field.plot(K=1), field.plot(vmax=9)]
    assert [each.png == pictures[0].png for each in pictures] == [True, True, False, False]
    assert pictures[0].png.startswith(b"\x89PNG")


def test_the_manual(mesh):
    mesh.save("grid.nc")
    xarray.Dataset({"t": (("time", "lev", "cell"), np.zeros((2, 3, 320)))}).to_netcdf("state.nc")
    names = {}
    exec(block_with("notebooks", "import xarray", "python"), names)
    exec(block_with("notebooks", "t = state", "python"), names)
    assert (xarray.load_dataset("warm.nc").t[0] == names["t"]).all()
    assert names["state"].t[:, :, 9].values.tolist() == [[0, 0, 0], [0, 1, 2]]
    assert (names["mesh"].table("V2E") == mesh.table("V2E")).all()
    assert (names["mesh"].variable("clat") == mesh.variable("clat")).all()


def test_a_host_appends_and_restarts(mesh):
    text = next(block for block in blocks("histories") if block.startswith("fencil step"))
    names = {"step": fencil.load(text, mesh).step}
    exec(blocks("histories", "python")[0], names)
    history = xarray.load_dataset("history.nc")
    assert history.time.values == pytest.approx([1, 2, 3])
    assert (history.heat[-1] == names["run"].field("heat").to_numpy()).all()
    assert names["later"].run(5) == names["run"].run(5)
    assert (names["later"].field("heat")[:] == names["run"].field("heat")[:]).all()


def test_without_a_time_records_count_steps(module):
    bound = module.add.bind(np.zeros((2, 2)), np.ones((2, 2)))
    for steps in (3, 2):
        bound.run(steps)
        bound.append("h.nc", "a")
    assert xarray.load_dataset("h.nc").time.values.tolist() == [3, 5]


def test_a_fencil_has_a_signature_and_help(module):
    shown = "(a: float64[I, J], b: float64[I, J], total: float64 = None)"
    assert str(inspect.signature(module.add)) == shown
    assert str(inspect.signature(module.pair)).endswith("lambda_: int32, /)")
    assert "a: float64[I, J], written in place" in pydoc.render_doc(module.add)
    assert "Threads may call it" in fencil.Function.__doc__


def test_a_field_copies_a_data_array_by_the_names_of_its_dimensions():
    mesh = fencil.Mesh("icosahedral:R2B0")
    field = mesh.field("float64[Cell, K]", K=80)
    values = np.arange(6400.0).reshape(80, 80)
    field.copy_from(xarray.DataArray(values, dims=("height", "ncells")))
    assert np.array_equal(field.to_numpy(), values.T)


def test_a_history_keeps_the_labels_of_a_data_array(mesh):
    lev = xarray.Variable("lev", [0.1, 250, 1e5], {"units": "m", "positive": "down"})
    attributes = {"units": "kg m-3", "long_name": "dye = 100%"}
    q = xarray.DataArray(np.ones((320, 3)), {"lev": lev}, ("cell", "lev"), attrs=attributes)
    text = "fencil f(q: float64[Cell, K], r: float64[Cell, K], t: float64) { r <- q; t <- t + 1; }"
    model = fencil.load(text, mesh).f.initialize(q=q)
    model.label("r", units="g")
    for _ in range(2):
        model.run()
        with pytest.raises(fencil.Error):
            model.update(q=np.ones(3))
        model.append("h.nc", "q", "r", time="t")
    history = xarray.load_dataset("h.nc")
    assert attributes.items() <= history.q.attrs.items()
    assert history.r.units == "g"
    assert history.q.dims == history.r.dims == ("time", "lev", "cell")
    assert history.lev.variable.equals(lev)
    assert lev.attrs.items() <= history.lev.attrs.items()
    assert model.field("r").to_xarray().lev.variable.equals(lev)
    assert model.plot("q", K=1).png.startswith(b"\x89PNG")

    model.update(q=q.values)
    model.save(q="plain.nc")
    assert "units" not in xarray.load_dataset("plain.nc").q.attrs


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda call: call.label("a", unit="K"), "no label `unit`\nnote: it has units"),
        (lambda call: call.label("a", **{"Z:name": "z"}), "`a` has no axis Z"),
        (lambda call: call.label("a", **{"I:values": "1 x"}), "must be 2 numbers"),
        (lambda call: call.label("a", **{"I:units": "m"}), "attributes, but no values"),
        (lambda call: call.field("a"), "bound to your own array"),
        (lambda call: call.plot("a", cmap="viridis"), "`cmap='viridis'` is neither an index"),
        (lambda call: call.plot("a", I=0.5), "`I=0.5` is neither an index"),
        (lambda call: call.plot("a", lev=1), "its axes are I, J"),
    ],
)
def test_a_bound_call_says_what_is_wrong(module, use, message):
    with pytest.raises(fencil.Error, match=message):
        use(module.add.bind(np.zeros((2, 2)), np.ones((2, 2))))
