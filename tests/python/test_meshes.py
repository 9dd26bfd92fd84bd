import gc

import numpy as np
import pytest
import support
from support import NABLA2, assert_close, geometry, random

import fencil


@pytest.fixture(scope="module", params=["icosahedral:R2B3", "torus:12x10"])
def mesh(request):
    return fencil.Mesh(request.param)


@pytest.mark.parametrize("order", "CF")
def test_nabla2_on_host_arrays(mesh, order):
    vn = np.asarray(random(mesh.count("Edge"), 9), order=order)
    out = np.empty_like(vn)
    assert fencil.load(NABLA2, mesh).nabla2(vn=vn, out=out, **geometry(mesh)) is None
    assert_close(out, support.nabla2(mesh, vn))


@pytest.mark.parametrize("layout", ["vertical", "horizontal"])
def test_nabla2_on_owned_fields(mesh, layout):
    module = fencil.load(str(NABLA2), mesh=mesh)
    values = random(mesh.count("Edge"), 9)
    vn = module.field("float64[Edge, K]", K=9, layout=layout)
    out = mesh.field("float64[Edge, K]", K=9, layout=layout)
    assert (out.axes, out.shape, out.dtype) == (("Edge", "K"), values.shape, np.float64)
    assert not out.to_numpy().any()
    vn.copy_from(values)
    bound = module.nabla2.bind(vn, out, **geometry(mesh))
    bound()
    assert_close(np.asarray(out), support.nabla2(mesh, values))
    assert bound.statistic("colorized") > 0
    transposed = np.empty(values.shape[::-1]).T
    vn.copy_to(transposed)
    assert (transposed == values).all()


def test_icon_blocks(mesh):
    edges, levels, nproma = mesh.count("Edge"), 5, 32
    blocks = edges // nproma + 1
    flat = random(blocks * nproma, levels)
    vn = np.asfortranarray(flat.reshape(blocks, nproma, levels).transpose(1, 2, 0))
    out = np.full_like(vn, 7)
    views = (fencil.View(array, blocked=edges) for array in (vn, out))
    fencil.load(NABLA2, mesh).nabla2(*views, **geometry(mesh))
    result = out.transpose(2, 0, 1).reshape(-1, levels)
    assert_close(result[:edges], support.nabla2(mesh, flat[:edges]))
    assert (result[edges:] == 7).all()

    field = mesh.field("float64[K, Edge]", K=levels)
    field.copy_from(fencil.View(vn.transpose(1, 0, 2), blocked=edges))
    assert (field.to_numpy() == flat[:edges].T).all()
    with pytest.raises(fencil.Error, match="cannot hold"):
        field.copy_from(fencil.View(vn.transpose(1, 0, 2)[..., :2], blocked=edges))
    with pytest.raises(fencil.Error, match="too few axes"):
        field.copy_from(fencil.View(flat, blocked=edges))


@pytest.mark.parametrize("base", [0, 1])
def test_tables_of_the_host(mesh, base):
    tables = {name: mesh.table(name) + base for name in ("C2E", "V2E", "E2C", "E2V")}
    vn = random(mesh.count("Edge"), 4)
    out = np.empty_like(vn)
    fencil.load(NABLA2, fencil.Mesh(tables=tables, base=base)).nabla2(vn, out, **geometry(mesh))
    assert_close(out, support.nabla2(mesh, vn))


def test_a_connectivity_of_the_program():
    source = """connectivity N2N: Node -> Node;
    fencil gather(x: int32[Node], out: int64[Node]) { out <- sum(x[N2N]); }"""
    x, out = np.array([1, 10, 100], np.int32), np.zeros(3, np.int64)
    fencil.load(source, fencil.Mesh(tables={"N2N": [[1, 2], [0, -1], [-1, -1]]})).gather(x, out)
    assert out.tolist() == [110, 1, 0]
    with pytest.raises(fencil.Error, match="N2N"):
        fencil.load(source, fencil.Mesh(tables={"N2N": [[1, 3], [0, 0], [0, 0]]})).gather(x, out)
    assert out.tolist() == [110, 1, 0]


def test_a_grid_file(mesh, tmp_path):
    mesh.save(tmp_path / "grid.nc")
    read = fencil.Mesh(tmp_path / "grid.nc")
    assert str(mesh.count("Cell")) in read.describe().replace(",", "")
    table, area = read.table("C2E"), read.variable("cell_area")
    del read
    gc.collect()
    assert (table == mesh.table("C2E")).all()
    assert (area == mesh.variable("cell_area")).all()
    assert not table.flags.writeable


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "a source or tables"),
        ({"source": "absent.nc"}, "absent.nc"),
        ({"source": 3}, "not a path"),
        ({"tables": {"C2E": np.zeros((4, 3))}}, "C2E"),
        ({"source": "torus:4x4", "comm": 0}, "mpi4py"),
    ],
)
def test_bad_meshes(arguments, message):
    with pytest.raises(fencil.Error, match=message):
        fencil.Mesh(**arguments)


def test_bad_fields(mesh):
    with pytest.raises(fencil.Error, match="K"):
        mesh.field("float64[Edge, K]")
    field = mesh.field("float64[Edge]")
    for array in (np.ones(3), None, np.ones(field.shape, np.complex64)):
        with pytest.raises(fencil.Error):
            field.copy_from(array)
    with pytest.raises(fencil.Error, match="read-only"):
        field.copy_to(np.broadcast_to(1.0, field.shape))
    assert not field.to_numpy().any()
    with pytest.raises(fencil.UsageError, match="another runtime"):
        fencil.load(NABLA2, mesh, runtime=fencil.Runtime())
