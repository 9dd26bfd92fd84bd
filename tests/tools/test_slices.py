"""A rank holds only its slice of a mesh, and the ranks read and write files together."""

import json
import os
import shutil
import sys
from pathlib import Path

import netCDF4
import numpy as np
import pytest
from command import IS_SANITIZED, ROOT, fencil, on_ranks
from mesh_writing import ugrid_variables, write

MEASURED = [sys.executable, Path(__file__).with_name("measured.py")]
ALWAYS = "--distribute=always"
SMOOTH = """fencil f(c: float64[Cell, K], e: float64[Edge, K], v: float32[Vertex]) {
  e <- e / 2 + sum(c[E2C]) / 3 + float64(sum(v[E2V])) + sum(e[E2C2E]) / 9;
  c <- sum(e[C2E]) / 7 + sum(c[C2E2C]) / 11;
  v <- float32(sum(e[V2E, K = 1]) / 13);
}"""
START = ["--size=K=3", "c=sin(index(Cell) + 0.5 * index(K))", "e=1", "v=cos(1.0 * index(Vertex))"]
unsanitized = pytest.mark.skipif(IS_SANITIZED, reason="a sanitizer takes memory of its own")


def mesh_file(source):
    if source == "irregular":
        # The diagonals of the squares are chosen at random, and so are the numbers of the cells.
        random = np.random.default_rng(1)
        a = (61 * np.arange(40)[:, None] + np.arange(60)).ravel()
        corners = np.stack([a, a + 1, a + 62, a + 61], axis=1)
        corners = np.where(random.random((len(a), 1)) < 0.5, corners, np.roll(corners, 1, axis=1))
        cells = random.permutation(np.concatenate([corners[:, :3], corners[:, [0, 2, 3]]]))
        points = np.stack(np.divmod(np.arange(41.0 * 61), 61), axis=1)
        write(ugrid_variables({"C2V": cells.astype("i4")}, points), "grid.nc")
    elif source.endswith(".nc"):
        path = ROOT.parent / "shared" / "meshes" / source
        if not path.exists():
            pytest.skip("there is no folder of real meshes")
        shutil.copyfile(path, "grid.nc")
    else:
        fencil("mesh", source, "--out=grid.nc")
    return "grid.nc"


def outputs(folder, mesh, *more, ranks=1, text=SMOOTH, values=START):
    """The bytes of a history, a checkpoint and a .npy file, after a run and after its restart."""
    Path("f.fen").write_text(text)
    Path(folder).mkdir()
    words = ["run", "f.fen", f"--mesh={mesh}", *values, "--steps=2", "--every=1", ALWAYS, *more]
    words += [f"--out=c={folder}/history.nc", f"--out=c={folder}/c.npy"]
    words += [f"--checkpoint={folder}/state.nc"]
    before = on_ranks(ranks) if ranks > 1 else []
    fencil(*words, before=before)
    fencil(*words, f"--restart={folder}/state.nc", before=before)
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def usage(*words, ranks=1, before=()):
    fencil(*words, before=[*(on_ranks(ranks) if ranks > 1 else []), *MEASURED, *before])
    found = [json.loads(path.read_text()) for path in Path().glob("usage-*.json")]
    for path in Path().glob("usage-*.json"):
        path.unlink()
    assert len(found) == ranks
    return {key: [each[key] for each in found] for key in found[0]}


@pytest.mark.parametrize(
    ("source", "ranks"),
    [
        ("irregular", 5),
        ("generated_icon_R3B2.nc", 3),
        ("icon_lam_ch_4444.nc", 7),
        ("mpas_QU_162.nc", 2),
        ("ugrid_cubed_C12.nc", 4),
        ("ugrid_elevation_nl.nc", 3),
    ],
)
def test_a_prepared_file_gives_the_files_of_one_process(source, ranks):
    mesh = mesh_file(source)
    expected = outputs("alone", mesh)
    assert sorted(expected) == ["c.npy", "history.nc", "state.nc"]
    assert outputs("whole", mesh, ranks=2) == expected
    fencil("mesh", mesh, "--prepare")
    assert outputs("sliced", mesh, ranks=ranks) == expected


@pytest.mark.parametrize("source", ["irregular", "icosahedral:R2B3"])
def test_ranks_never_open_the_whole_of_a_prepared_mesh(source):
    mesh = mesh_file(source)
    expected = outputs("alone", mesh)
    fencil("mesh", mesh, "--prepare")
    # This spoils the tables where nothing looks unless it reads the whole mesh.
    before = os.stat(mesh)
    with netCDF4.Dataset(mesh, "a") as file:
        for name in file.variables:
            if name in ("C2V", "edge_vertices") or ("_of_" in name and "normal" not in name):
                file[name][:] = 10**9
    os.utime(mesh, ns=(before.st_atime_ns, before.st_mtime_ns))
    fencil("mesh", mesh, status=1)
    assert outputs("sliced", mesh, ranks=3) == expected


@pytest.mark.parametrize(
    ("mesh", "flags"),
    [
        ("icosahedral:R2B4", []),
        ("torus:128x40", ["--layout=horizontal"]),
        ("torus:128x40", ["--no-colorize"]),
    ],
)
def test_blocks_of_a_generated_mesh_give_the_files_of_one_process(mesh, flags):
    assert outputs("sliced", mesh, *flags, ranks=7) == outputs("alone", mesh, *flags)


@pytest.mark.parametrize(
    ("value", "start"),
    [
        ("c + sum(c[C2E2C])[Cell = 77]", "c=clat"),
        ("c + c[Cell = 20479 - index(Cell)]", "c=clat"),
        ("c + c[Far[0]]", "c=clat"),
        ("c + c[Near[0]]", "c=clat"),
        ("c" + "[C2E2C[0]][C2E2C[1]]" * 20, "c=clat"),
        ("sum(c[C2E2C])", "c=clat" + "[C2E2C[2]][C2E2C[1]]" * 20),
        ("sum(c[C2E2C])", "c=clat + clon[Cell = 5]"),
    ],
)
def test_reads_beyond_the_usual_halo(value, start):
    np.save("far.npy", np.arange(20480, dtype="i4")[::-1, None])
    np.save("near.npy", np.arange(20480, dtype="i4")[:, None] ^ 1)
    text = "connectivity Far: Cell -> Cell; connectivity Near: Cell -> Cell;"
    text += f"fencil f(c: float64[Cell]) {{ c <- {value}; }}"
    run = {"text": text, "values": [start, "Far=far.npy", "Near=near.npy"]}
    mesh = "icosahedral:R2B4"
    assert outputs("sliced", mesh, ranks=3, **run) == outputs("alone", mesh, **run)


PICKS = """fencil f(c: float64[Cell, K], cells: int32[Station], record: float64[T, Station, K]) {
  temporary found: float64[Station, K];
  for t in 0 .. hi(record, T) {
    c <- sum(c[C2E2C]) / 3 - c[Cell = 77 * t] / 5
       + sum(0.5 * index(Station), Station, Cell = cells);
    record @ (T: t .. t + 1) <- (c * c[K = 0] + index(Cell))[Cell = cells - 1];
  }
  while (c[Cell = 9, K = 1] < 3) { c <- c + 1; }
  found <- if cells > 0 then record[T = 1] + c[Cell = cells] else 0;
  c <- c + sum(found, Station) + max_over(c[Cell = 3 * cells], Station);
}"""
STATIONS = ["--size=K=3", "--size=T=3", "--size=Station=9", "c=sin(index(Cell) + 0.5 * index(K))"]
STATIONS += ["cells=int32(1700 * (index(Station) % 5))", "record=0"]


@pytest.mark.parametrize("flags", [[], ["--interpret"], ["--layout=horizontal"]])
def test_elements_that_are_picked_by_number(flags):
    run = {"text": PICKS, "values": STATIONS}
    mesh = "icosahedral:R2B4"
    assert outputs("sliced", mesh, *flags, ranks=3, **run) == outputs("alone", mesh, *flags, **run)


@pytest.mark.parametrize(
    ("value", "flags"),
    [("c[Cell = 20480]", []), ("c[Cell = 5, K + 1]", []), ("c[Cell = n]", ["--check"])],
)
def test_a_pick_outside_the_mesh_is_the_error_of_one_process(value, flags):
    fields = "c: float64[Cell, K], n: int32[Station], o: float64[Station, K]"
    Path("f.fen").write_text(f"fencil f({fields}) {{ o <- {value}; }}")
    words = ["run", "f.fen", "--mesh=icosahedral:R2B4", "--size=K=3", "--size=Station=2", "c=1"]
    words += ["n=int32(-index(Station))", *flags]
    alone = fencil(*words, status=1).splitlines()[0]
    assert alone.split("error: ")[1] in fencil(*words, before=on_ranks(2), status=1)


@unsanitized
def test_a_pick_needs_no_more_of_the_mesh():
    def peak(value):
        Path("f.fen").write_text(f"fencil f(c: float64[Cell]) {{ c <- sum(c[C2E2C]) + {value}; }}")
        return max(usage("run", "f.fen", "--mesh=icosahedral:R2B7", "c=1", ranks=4)["peak"])

    assert peak("c[Cell = 5]") < 1.1 * peak("1")


OWN_TABLE = """connectivity Own: Cell -> Cell;
fencil f(c: float64[Cell]) { c <- sum(c[Own]) + index(Cell); }"""


def own_table(cells, slots):
    table = np.repeat(np.arange(cells, dtype="i4")[:, None], slots, axis=1)
    table[::3, 1:] = -1
    return table


@pytest.mark.parametrize("transposed", [False, True])
def test_a_table_of_ones_own_gives_the_files_of_one_process(transposed):
    table = own_table(5120, 3)
    table[:, 0] ^= 1
    np.save("own.npy", table.T if transposed else table)
    run = {"text": OWN_TABLE, "values": ["c=clat", "Own=own.npy"]}
    mesh = "icosahedral:R2B3"
    assert outputs("sliced", mesh, ranks=7, **run) == outputs("alone", mesh, **run)


def test_no_rank_reads_all_of_a_table_of_ones_own():
    Path("f.fen").write_text(OWN_TABLE)
    np.save("own.npy", own_table(81920, 100))
    ranks = usage("run", "f.fen", "--mesh=icosahedral:R2B5", "c=1", "Own=own.npy", ranks=4)
    assert max(ranks["read"]) < 0.4 * Path("own.npy").stat().st_size


def test_a_wrong_entry_in_the_rows_of_one_rank():
    Path("f.fen").write_text(OWN_TABLE)
    table = own_table(5120, 3)
    table[5000, 2] = 5120
    np.save("own.npy", table)
    words = ["run", "f.fen", "--mesh=icosahedral:R2B3", "c=1", "Own=own.npy"]
    said = fencil(*words, before=on_ranks(3), status=1)
    assert said.count("own.npy has 5120 in slot 2 of element 5000") == 1


@unsanitized
@pytest.mark.parametrize("is_file", [False, True])
def test_memory_and_files_are_divided(is_file):
    mesh = mesh_file("icosahedral:R2B7") if is_file else "icosahedral:R2B7"
    if is_file:
        fencil("mesh", mesh, "--prepare")
    words = ["run", ROOT / "examples" / "nabla2.fen", f"--mesh={mesh}", "--size=K=1"]
    alone = usage(*words, "vn=elat", "--out=out=in.nc")
    # Reading that file compares its coordinates with the mesh's.
    ranks = usage(*words, "vn=in.nc:out", "--out=out=out.nc", ranks=8)
    assert max(ranks["peak"]) < 0.4 * alone["peak"][0]
    assert min(ranks["written"]) > 0.1 * Path("out.nc").stat().st_size
    if is_file:
        assert max(ranks["read"]) < 0.25 * (Path(mesh).stat().st_size + alone["read"][0])
    for path in Path().glob("*.nc*"):
        path.unlink()


@unsanitized
@pytest.mark.parametrize(
    ("layout", "partition", "levels"),
    [
        ("vertical", "slabs", 8),
        ("vertical", "blocks", 8),
        ("horizontal", "blocks", 8),
        # Each level is a separate piece of memory, so these fields have many thousands.
        ("horizontal", "slabs", 4100),
    ],
)
@pytest.mark.parametrize("axis", ["", "periodic I;"])
def test_a_cartesian_field_has_memory_only_where_a_rank_needs_it(layout, partition, levels, axis):
    Path("f.fen").write_text(
        f"""{axis} fencil f(u: float64[I, J, K], v: float64[I, J, K], s: float64) {{
          for t in 0 .. 6 {{
            v @ (I: {"0 .. 2400" if axis else "1 .. 2399"}) <- (u[I - 1] + u[I + 1]) / 3;
            u <- v;
          }}
          s <- sum(u, I, J, K);
        }}"""
    )
    words = ["run", "f.fen", "--size=I=2400", f"--size=J={16400 // levels}"]
    words += [f"--size=K={levels}", "--threads=1", "u=1.0 * index(I)", "v=0"]
    words += [f"--layout={layout}", f"--partition={partition}"]
    # That is less than the two fields. The limit counts private pages that may be written, as a
    # system that never overcommits does, and the peak counts the pages of files in memory.
    capped = ["sh", "-c", 'ulimit -d 400000; exec "$0" "$@"']
    assert max(usage(*words, "--out=s=ranks.npy", ranks=8, before=capped)["peak"]) < 400e6
    fencil(*words, "--out=s=alone.npy")
    assert np.load("ranks.npy") == np.load("alone.npy")


def test_a_limit_on_files_that_keeps_a_field_from_its_addresses_is_named():
    Path("f.fen").write_text("fencil f(u: float64[I, K]) { u <- u + 1; }")
    words = ["run", "f.fen", "--size=I=1000000", "--size=K=64", "u=0", "--layout=horizontal"]
    capped = [*on_ranks(2), "sh", "-c", 'ulimit -f 500000; exec "$0" "$@"']
    assert "ulimit -f unlimited" in fencil(*words, before=capped, status=1)


def run_on(mesh, status=0):
    Path("f.fen").write_text(SMOOTH)
    return fencil(
        "run", "f.fen", f"--mesh={mesh}", *START, ALWAYS, before=on_ranks(2), status=status
    )


def test_the_slices_follow_the_contents_of_the_mesh_and_not_its_time():
    mesh = mesh_file("torus:20x12")
    fencil("mesh", mesh, "--prepare")
    os.utime(mesh, (0, 0))
    run_on(mesh)
    with netCDF4.Dataset(mesh, "a") as file:
        file["vertex_of_cell"][:, 0] = np.roll(file["vertex_of_cell"][:, 0], 1)
    said = run_on(mesh, status=1)
    assert (
        "grid.nc.slices was made from other contents" in said and "prepare the mesh again" in said
    )
    fencil("mesh", mesh, "--prepare")
    run_on(mesh)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda file: file.setncattr("fencil_slices", 2), "has the version 2"),
        (lambda file: file.setncattr("pitch", 21), "is damaged"),
        (lambda file: file.setncattr("C2E_slots", "4 3"), "is damaged"),
        (lambda file: file.renameVariable("edge_number", "other"), "is damaged"),
        (lambda file: file["E2C"].__setitem__(700, 480), "is damaged"),
        (lambda file: file["cell_number"].__setitem__(5, 0), "is damaged"),
    ],
)
def test_a_damaged_file_of_slices(damage, message):
    fencil("mesh", mesh_file("torus:20x12"), "--prepare")
    with netCDF4.Dataset("grid.nc.slices", "a") as file:
        damage(file)
    assert message in run_on("grid.nc", status=1)


def test_a_truncated_file_of_slices_can_be_made_again():
    fencil("mesh", mesh_file("torus:20x12"), "--prepare")
    os.truncate("grid.nc.slices", 9000)
    said = run_on("grid.nc", status=1)
    assert "truncated" in said and "prepare the mesh again" in said
    fencil("mesh", "grid.nc", "--prepare")
    run_on("grid.nc")


def test_what_cannot_be_prepared():
    assert "only a mesh file" in fencil("mesh", "torus:9x9", "--prepare", status=1)
    shutil.copy(mesh_file("torus:9x9"), "grid.nc.slices")
    assert "would destroy a netCDF file" in fencil("mesh", "grid.nc", "--prepare", status=1)


def test_a_named_ugrid_mesh_on_ranks():
    mesh = mesh_file("irregular") + ":mesh"
    run_on(mesh)
    fencil("mesh", mesh, "--prepare")
    assert Path("grid.nc.mesh.slices").exists()
    assert outputs("sliced", mesh, ranks=2) == outputs("alone", mesh)
