"""Fields as NumPy and netCDF4 save them."""

import itertools
from pathlib import Path

import netCDF4
import numpy as np
import pytest
from command import fencil, repl

VALUES = np.arange(18 * 3).reshape(18, 3)
FORMATS = ["NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA", "NETCDF4"]


def read(declared, *values, status=0):
    """What parameters of that type hold when they are given these values, or else the message."""
    names = [f"u{n}" for n in range(len(values))]
    Path("f.fen").write_text(f"fencil f({', '.join(f'{u}: {declared}' for u in names)}) {{}}")
    words = [f"{u}={value}" for u, value in zip(names, values, strict=True)]
    words += [f"--out={u}={u}.npy" for u in names]
    said = fencil("run", "f.fen", "--mesh", "torus:3x3", "--interpret", *words, status=status)
    return said if status else np.array([np.load(f"{u}.npy") for u in names])


def save(path, values, dimensions, kind="NETCDF4", **attributes):
    with netCDF4.Dataset(path, "w", format=kind) as file:
        for name, extent in zip(dimensions, values.shape, strict=True):
            is_record = name == "time" and name == dimensions[0]
            file.createDimension(name, None if is_record else extent)
        fill = attributes.pop("_FillValue", None)
        variable = file.createVariable("u", values.dtype, dimensions, fill_value=fill)
        variable[:] = values
        variable.setncatts(attributes)
    return path


def test_npy_reads_alike_in_every_order_version_and_type():
    types = ["<f8", ">f8", ">f4", "<f2", "i1", ">u2", "<i4", ">i8", "<u8"]
    names = []
    for dtype, order, version in itertools.product(types, "CF", [1, 2, 3]):
        names.append(f"größe {len(names)}.npy")
        with open(names[-1], "wb") as file:
            np.lib.format.write_array(file, VALUES.astype(dtype, order=order), (version, 0))
    assert (read("float64[Cell, K]", *names) == VALUES).all()


@pytest.mark.parametrize(
    "stored, value, declared",
    [
        ("int32", -1, "uint32"),
        ("int8", -1, "uint64"),
        ("uint8", 200, "int8"),
        ("uint64", 2**63, "int64"),
        ("int64", 2**63 - 1, "float64"),
        ("int32", 2**31 - 1, "float32"),
    ],
)
def test_an_integer_that_would_change_is_refused(stored, value, declared):
    np.save("a.npy", np.array([1, value], stored))
    for name in ["a.npy", save("a.nc", np.load("a.npy"), ["I"])]:
        assert f"holds the {stored} {value}" in read(f"{declared}[I]", name, status=1)


def test_an_npy_header_names_its_type_as_numpy_allows_and_fits_the_data():
    np.save("a.npy", np.array([1.5, 2]))
    whole = Path("a.npy").read_bytes()
    Path("b.npy").write_bytes(whole.replace(b"'<f8'", b" '<d'"))
    Path("c.npy").write_bytes(whole.replace(b"'<f8'", b"'float64'").replace(b"    \n", b"\n"))
    assert (read("float64[I]", "b.npy", "c.npy") == [1.5, 2]).all()
    for wrong, cause in [
        (whole.replace(b"<f8", b"<f4"), "needs 8 bytes of data, but there are 16"),
        (whole + whole, "several arrays"),
        (whole.replace(b"}" + b" " * 14, b"'shape': (1,),}"), "each key once"),
        (whole.replace(b"} ", b"}}"), "nothing after"),
    ]:
        Path("a.npy").write_bytes(wrong)
        assert cause in read("float64[I]", "a.npy", status=1)


def test_netcdf_reads_alike_in_every_format_and_order():
    names = []
    for kind, order in itertools.product(FORMATS, itertools.permutations(range(3))):
        dimensions = [["time", "ncells", "height_2"][d] for d in order]
        values = VALUES[None].astype("f4").transpose(order)
        names.append(save(f"größe #{len(names)}.nc", values, dimensions, kind))
    assert (read("float64[Cell, K]", *names) == VALUES).all()


def test_a_backslash_is_part_of_a_name():
    Path("a").mkdir()
    save("a/b.nc", np.array([1.0]), ["I"])
    Path(save("b.nc", np.array([2.0]), ["I"])).rename("a\\b.nc")
    assert read("float64[I]", "a\\b.nc") == [[2]]


def test_a_stream_and_a_group_are_named_as_the_cause():
    whole = Path(save("a.nc", np.ones(2), ["time"], "NETCDF3_CLASSIC")).read_bytes()
    Path("a.nc").write_bytes(whole[:4] + b"\xff" * 4 + whole[8:])
    assert "how many records" in read("float64", "a.nc:time=5", status=1)
    with netCDF4.Dataset("b.nc", "w") as file:
        file.createGroup("data").createVariable("u", "f8")
    assert "other groups are not read" in read("float64", "b.nc:u", status=1)


def test_a_time_step_is_picked_and_never_taken_for_a_level_or_a_slot():
    save("a.nc", VALUES.T.astype("f8"), ["time", "cell"], "NETCDF3_CLASSIC")
    assert (read("float64[Cell]", "a.nc:u:time=2", "a.nc:time=2") == VALUES[:, 2]).all()
    assert read("float64", "a.nc:u:time=1:cell=4") == [VALUES[4, 1]]
    assert (read("float64[Cell, T]", "a.nc") == VALUES).all()
    for axes in ["Cell", "Cell, K", "Cell, C2E"]:
        assert "(time = 3, cell = 18)" in read(f"float64[{axes}]", "a.nc", status=1)
    for pick in ["time=3", "time=-4", "time=1x", "time="]:
        assert "has 3 entries" in read("float64[Cell]", f"a.nc:u:{pick}", status=1)
    assert "no dimension `t`" in read("float64[Cell]", "a.nc:u:t=0", status=1)


def test_whatever_marks_a_missing_value_gives_nan():
    short = np.int16
    packing = {"scale_factor": 0.5, "add_offset": 1.0}
    cases = [
        ("i2", [1, -999, 3], {"_FillValue": -999}),
        ("i4", [1, netCDF4.default_fillvals["i4"], 3], {}),
        ("i8", [1, 1 - 2**63, 3], {"_FillValue": 1 - 2**63}),
        ("f4", [1, 1e20, 3], {"missing_value": 1e20}),
        ("f4", [1, -999, 3], {"missing_value": "-999."}),
        ("f8", [1, 7, 3], {"valid_range": [1.0, 3.0]}),
        ("f8", [1, 0, 3], {"valid_min": 1.0}),
        ("i1", [1, -1, 3], {"_Unsigned": "TRUE", "valid_max": np.int8(-2)}),
        ("i2", [0, 9, 4], {"valid_range": short([0, 4]), **packing}),
        ("i2", [0, 9, 4], {"_FillValue": 9, "valid_range": [1.0, 3.0], **packing}),
        ("i2", [10, 9, 30], {"_FillValue": 9, "scale_factor": "0.1"}),
    ]
    names = [
        save(f"{n}.nc", np.array(values, dtype), ["I"], **attributes)
        for n, (dtype, values, attributes) in enumerate(cases)
    ]
    np.testing.assert_array_equal(read("float64[I]", *names), [[1, np.nan, 3]] * len(cases))
    np.testing.assert_array_equal(read("float32[I]", "1.nc"), [[1, np.nan, 3]])
    assert read("int32[I]", "0.nc").tolist() == [[1, -999, 3]]


@pytest.mark.parametrize("scale", ["0,5", [0.5, 2.0], np.nan])
def test_packing_that_is_not_one_number_is_refused(scale):
    save("a.nc", np.int16([1]), ["I"], scale_factor=scale)
    assert "scale_factor is not one finite number" in read("float64[I]", "a.nc", status=1)


def test_a_field_keeps_its_first_index_in_netcdf():
    made = [":size I=3 K=4", "u <- 10 * index(I) + index(K)", "v <- u[K - 1]"]
    repl(*made, ":save u v f.nc")
    with netCDF4.Dataset("f.nc") as file:
        assert [list(file[d][:]) for d in file["v"].dimensions] == [[1, 2, 3], [0, 1, 2]]
    shown = repl(":field v: int64[K, I] = f.nc:v", "v[I = 1][K = 1]")
    assert "[K: 1 .. 4, I: 3]" in shown[0] and shown[-1] == "10"
    Path("f.fen").write_text("fencil f(v: int64[I, K], w: int64[I, K]) { w <- v - index(K); }")
    assert "[0, 10, 20]" in repl(":field v: int64[I] = f.nc:v:K=1", "v")[-1]
    fencil("run", "f.fen", "v=f.nc:v", "--size=K=3", "--out=w=w.npy")
    assert np.load("w.npy").tolist() == [[-1] * 3, [9] * 3, [19] * 3]
    with netCDF4.Dataset("f.nc", "a") as file:
        file["I"].fencil_indices = 1
        file["I"][:] = [-7, -6, -5]
    assert "starts at the index -7" in read("int64[Cell, K]", "f.nc:u", status=1)
    with netCDF4.Dataset("f.nc", "a") as file:
        file["I"][:] = [3, 2, 1]
    assert "do not count up by 1" in read("int64[I, K]", "f.nc:u", status=1)
