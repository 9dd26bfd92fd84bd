"""Runs under mpirun. A failure on any rank aborts all."""

import itertools
import signal

import numpy as np
import pytest
import support
from mpi4py import MPI
from support import COUNTING, NABLA2, PROGRAMS, assert_close, geometry, random

import fencil

comm = MPI.COMM_WORLD
is_last = comm.rank == comm.size - 1


def owned_fields():
    mesh = fencil.Mesh("icosahedral:R2B3", comm=comm)
    module = fencil.load(NABLA2, mesh, comm=comm)
    values = random(mesh.count("Edge"), 6)
    types = ["Edge", "Edge", "Cell", "Vertex", "Cell, C2E", "Vertex, V2E", "Edge"]
    fields = {}
    for axes, (name, array) in zip(types, geometry(mesh).items(), strict=True):
        fields[name] = module.field(f"float64[{axes}]")
        fields[name].copy_from(array)
    vn, out = (mesh.field("float64[Edge, K]", K=6) for _ in range(2))
    vn.copy_from(values)
    bound = module.nabla2.bind(vn, out, **fields)
    assert "after the ghosts have arrived" in bound.ir("plan")
    bound.run(steps=2)
    assert_close(out.to_numpy(), support.nabla2(mesh, values))
    assert bound.statistic("messages") > 0


def a_decomposed_mesh():
    neighbors = fencil.Mesh("icosahedral:R2B1").table("C2E2C")
    owner = np.arange(len(neighbors)) * comm.size // len(neighbors)
    mine = np.flatnonzero(owner == comm.rank)
    numbers = np.concatenate([mine, np.setdiff1d(neighbors[mine], mine)])
    local = np.full(len(neighbors), -1)
    local[numbers] = np.arange(len(numbers))
    mesh = fencil.Mesh(
        tables={"C2E2C": local[neighbors[numbers]]},
        owners={"Cell": (numbers, owner[numbers])},
        comm=comm,
    )
    assert mesh.count("Cell") == len(numbers)
    source = """fencil spread(u: float64[Cell, K], total: float64) {
      u <- sum(u[C2E2C]);
      total <- fold(plus, 0) { u; };
    }"""
    expected = random(len(neighbors), 4) + 1
    u = np.where((owner[numbers] == comm.rank)[:, None], expected[numbers], np.nan)
    spread = fencil.load(source, mesh).spread
    assert "ghosts are exchanged" in spread.bind(u).ir("plan")
    for _ in range(2):
        expected = expected[neighbors].sum(axis=1)
        assert_close(spread(u), expected.sum())
    assert_close(u[: len(mine)], expected[mine])

    source = """fencil f(u: float64[Cell], cost: float64) {
      for n in 0 .. 2 { u <- u[C2E2C[0]] + u * u[C2E2C[1]]; }
      cost <- sum(u * u, Cell);
    }"""
    first, alone = random(len(neighbors)), fencil.Mesh(tables={"C2E2C": neighbors})
    wanted = fencil.load(source, alone).f.gradient("cost", "u")(first.copy())[1]["u"]
    found = fencil.load(source, mesh).f.gradient("cost", "u")(first[numbers])[1]["u"]
    assert_close(found[: len(mine)], wanted[mine])


def a_decomposed_grid():
    whole, rows = random(4 * comm.size, 5), slice(4 * comm.rank, 4 * comm.rank + 4)
    expected = np.zeros_like(whole)
    expected[1:-1] = whole[:-2] + whole[2:]
    u, out = np.full((6, 5), np.nan), np.zeros((4, 5))
    u[1:-1] = whole[rows]
    fencil.load(PROGRAMS, comm=comm).smooth(
        fencil.View(u, origin=(rows.start - 1, 0), halo=((1, 1), 0)),
        fencil.View(out, origin=(rows.start, 0), halo=(0, 0)),
    )
    assert (out == expected[rows]).all()

    source = """fencil f(u: float64[I, J], cost: float64) {
      for n in 0 .. 2 { u @ (I: 1 .. hi(u, I) - 1) <- u[I - 1] + u * u; }
      cost <- sum(u * u, I, J);
    }"""
    wanted = fencil.load(source).f.gradient("cost", "u")(whole.copy())[1]["u"]
    view = fencil.View(u, origin=(rows.start - 1, 0), halo=((1, 1), 0))
    found = fencil.load(source, comm=comm).f.gradient("cost", "u")(view)[1]["u"]
    assert_close(found[1:-1], wanted[rows])


def a_decomposed_periodic_grid():
    source = """periodic I, J;
    fencil f(u: float64[I, J], total: float64) {
      old = u;
      u <- u[I - 1, J + 2] - u[I + 1] + u[J - 1];
      u <- u + old[I + 1 + hi(u, I) - lo(u, I)];
      total <- fold(plus, 0) { u[I - 1] * u; };
    }
    fencil far(u: float64[I, J]) { u <- u[I + 2]; }"""
    module = fencil.load(source, comm=comm)
    rows = slice(11 * comm.rank, 11 * comm.rank + 11)
    for order, halo, interpret in itertools.product("CF", (1, 12 * comm.size), (False, True)):
        whole = np.round(100 * random(11 * comm.size, 13))
        # The array is the middle of a larger one, whose rest must stay as it is.
        fenced = np.full((11 + 2 * halo + 2, 13), np.nan, order=order)
        u = fenced[1:-1]
        u[halo:-halo] = whole[rows]
        view = fencil.View(u, origin=(rows.start - halo + 5, -3), halo=(halo, 0))
        for _ in range(2):
            whole = np.roll(whole, (1, -2), (0, 1)) + np.roll(whole, 1, 1)
            total = module.f.with_options(interpret=interpret)(view)
            assert total == (np.roll(whole, 1, 0) * whole).sum()
            assert (u[halo:-halo] == whole[rows]).all()
        assert np.isnan(fenced[[0, -1]]).all()
        if halo == 1:
            with pytest.raises(fencil.Error, match="wider halo"):
                module.far(view)


def overlapping_parts():
    source = """fencil f(u: float64[I, K], top: float64[I, K], change: float64) {
      change <- fold(plus, 0) { top[I + 1]; };
      u <- u + 100;
      change <- fold(plus, -change) { top[I + 1]; };
    }"""
    u = np.zeros((6, 3))
    whole, top = (
        fencil.View(each, origin=(4 * comm.rank - 1, 0), halo=(1, 0)) for each in (u, u[:, :1])
    )
    assert fencil.load(source, comm=comm).f(whole, top) == 100 * (4 * comm.size - 1)


def fields_that_are_cut_in_another_way():
    source = "fencil f(u: float64[Z, X], out: float64[Z, X]) { out <- u + 1; }"
    runtime = fencil.Runtime(comm=comm, distribute="always", threads=1)
    modules = [fencil.load(head + source, runtime=runtime) for head in ["", "vertical Z;"]]
    function, values = modules[0].f, random(12, 12)
    for module in modules:
        u, out = (
            each.field("float64[Z, X]", Z=12, X=12, layout="horizontal")
            for each in (module, modules[0])
        )
        u.copy_from(values)
        function(u, out)
        assert (out.to_numpy() == values + 1).all()
    runtime.finalize()


def a_location_that_only_the_mesh_knows():
    numbers = np.array([comm.rank, (comm.rank + 1) % comm.size])
    mesh = fencil.Mesh(tables={"Next": [[1], [-1]]}, owners={"Node": (numbers, numbers)}, comm=comm)
    u, out = mesh.field("float64[Node]"), np.zeros(2)
    u.copy_from(np.array([comm.rank + 1, np.nan]))
    source = "fencil f(u: float64[Node], s: float64) { s <- fold(plus, 0) { u; }; }"
    assert fencil.load(source, mesh).f(u) == comm.size * (comm.size + 1) / 2
    source = """connectivity Next: Node -> Node;
      fencil f(u: float64[Node], out: float64[Node]) { out <- u[Next[0]]; }"""
    fencil.load(source, mesh).f(u, out)
    assert out[0] == numbers[1] + 1


def failures_on_one_rank():
    module = fencil.load(PROGRAMS, comm=comm)
    u, field = np.zeros((4, 4)), module.field("float64[I, J]", I=4, J=4)
    bound = module.advance.bind(u)
    mistakes = {
        "not an array": lambda: module.advance("u" if is_last else u),
        "float32": lambda: module.advance.bind(u.astype("f4") if is_last else u),
        "no parameter": lambda: bound.update(**{"v" if is_last else "u": u.copy()}),
        "not a number of steps": lambda: bound.run(-1 if is_last else 1),
        "number of steps": lambda: bound.run(2 if is_last else 1),
        "absent.npy": lambda: module.advance.initialize(u="absent.npy" if is_last else u),
        "the format": lambda: module.advance.initialize(u=u.astype("f2") if is_last else u),
        "byte order": lambda: field.copy_from(u.astype(">f8") if is_last else u),
        "^error: [^(]* not a path": lambda: fencil.load(5 if is_last else PROGRAMS, comm=comm),
        "same text": lambda: module.reload(PROGRAMS.replace("u + 1", "v" if is_last else "u + 2")),
        "C2V": lambda: fencil.Mesh(tables={"C2V": "x" if is_last else [[0, 1, 2]]}, comm=comm),
    }
    for message, mistake in mistakes.items():
        with pytest.raises(fencil.Error, match=message):
            mistake()
    assert not u.any()
    assert (module.advance(u), bound()) == (1, 1)
    assert (u == 2).all()


def a_mask_that_appears_on_one_rank():
    u = np.ma.zeros((4, 4)) if is_last else np.zeros((4, 4))
    bound = fencil.load(PROGRAMS, comm=comm).advance.bind(u)
    bound()
    if is_last:
        u[0, 0] = np.ma.masked
    with pytest.raises(fencil.Error, match="`u` has masked elements"):
        bound()
    assert (np.asarray(u) == 1).all()


def different_words():
    module = fencil.load(PROGRAMS, comm=comm)
    bound = module.advance.initialize({"I": 2, "J": 2}, u="1", steps=0)
    mistakes = {
        "value for `u`": lambda: module.advance.initialize({"I": 2, "J": 2}, u=f"{is_last:d}"),
        "size of I": lambda: module.field("float64[I]", I=2 + is_last),
        "output file for `u`": lambda: bound.save(u=f"never{is_last:d}.npy"),
        "table: rank 0 has `C2E2C`": lambda: fencil.load(
            PROGRAMS, fencil.Mesh(tables={"C2E2C": np.array([[0], [int(is_last)]])}, comm=comm)
        ),
    }
    for message, mistake in mistakes.items():
        with pytest.raises(fencil.Error, match="do not have the same " + message):
            mistake()


def ctrl_c_on_one_rank():
    u = np.zeros((4, 4))
    bound = fencil.load(PROGRAMS, comm=comm).advance.bind(u)

    def interrupt_once_running(*_):
        if u.any():
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise KeyboardInterrupt

    if is_last:
        signal.signal(signal.SIGALRM, interrupt_once_running)
        signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
    with pytest.raises(KeyboardInterrupt if is_last else fencil.Error):
        bound.run(steps=10**12)
    assert len(set(comm.allgather(bound()))) == 1


def ctrl_c_in_an_endless_loop():
    runtime = fencil.Runtime(comm=comm, distribute="always", threads=1)
    module = fencil.load(COUNTING, runtime=runtime)
    u, v = (module.field("float64[I]", I=40) for _ in range(2))
    bound = module.count.bind(u, v, -1)
    bound.compile()
    for is_signaled in [is_last, True]:
        bound.update(last=-1)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.5 if is_signaled else 0)
        with pytest.raises(KeyboardInterrupt):
            try:
                bound()
            finally:
                # A rank that the others have stopped may not have had its own signal yet.
                signal.signal(signal.SIGALRM, signal.SIG_IGN)
        rounds = u.to_numpy()[0]
        bound.update(last=rounds + 2)
        bound()
        assert (u.to_numpy() == rounds + 2).all() and (v.to_numpy() == rounds + 1).all()
    runtime.finalize()


def corresponding_lists_on_a_decomposed_mesh():
    whole = fencil.Mesh("icosahedral:R2B1")
    neighbors, edges = whole.table("C2E2C"), whole.table("C2E")
    owner = np.arange(len(neighbors)) * comm.size // len(neighbors)
    mine = np.flatnonzero(owner == comm.rank)
    cells = np.concatenate([mine, np.setdiff1d(neighbors[mine], mine)])
    local = np.full(len(neighbors), -1)
    local[cells] = np.arange(len(cells))
    edge_owner = owner[whole.table("E2C")[:, 0]]
    owners = {"Cell": (cells, owner[cells]), "Edge": (np.arange(len(edge_owner)), edge_owner)}
    text = "fencil f(x: float64[Cell], w: float64[Edge]) { x <- sum(x[C2E2C] * w[C2E]); }"

    def load(slots):
        tables = {"C2E2C": local[neighbors[cells]], "C2E": edges[cells][:, slots]}
        return fencil.load(text, fencil.Mesh(tables=tables, owners=owners, comm=comm))

    x, w = cells.astype(float), np.arange(len(edge_owner), dtype=float)
    load([0, 1, 2]).f(x, w)
    assert (x[: len(mine)] == (neighbors * edges).sum(1)[mine]).all()
    with pytest.raises(fencil.Error, match="do not correspond"):
        load([1, 0, 2] if is_last else [0, 1, 2])


def a_part_of_the_ranks():
    part = comm.Split(int(is_last))
    runtime = fencil.Runtime(comm=part, distribute="always", threads=1)
    assert (runtime.rank, runtime.ranks) == (part.rank, part.size)
    module = fencil.load(PROGRAMS, runtime=runtime)
    u = module.field("float64[I, J]", I=6, J=part.size)
    module.advance(u)
    assert module.total(u) == 6 * part.size
    runtime.finalize()
    part.Free()


owned_fields()
a_decomposed_mesh()
a_decomposed_grid()
a_decomposed_periodic_grid()
overlapping_parts()
fields_that_are_cut_in_another_way()
a_location_that_only_the_mesh_knows()
failures_on_one_rank()
a_mask_that_appears_on_one_rank()
different_words()
ctrl_c_on_one_rank()
ctrl_c_in_an_endless_loop()
corresponding_lists_on_a_decomposed_mesh()
a_part_of_the_ranks()
if comm.rank == 0:
    print(f"agreed on {comm.size} ranks")
