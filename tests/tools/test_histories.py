"""--every, --checkpoint and --restart, and how a record is read back."""

import os
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
import xarray
from command import FENCIL, fencil, on_ranks

COUNT = "fencil f(u: float64[I], rate: float64) { u <- u + rate; }"
LEAPFROG = """
fencil f(u: float64[Cell, K], old: float64[Cell, K], floor: float64[Cell, K], time: float64,
         peak: float64[Cell], dt: float64) {
  {u, old} <- {maximum(old + dt * (sum(u[C2E2C]) - 3 * u), floor), u};
  peak <- max_over(u, K);
  time <- time + dt;
}"""
PLAIN = ["run", "count.fen", "--size", "I=3", "rate=1"]
MODEL = ["run", "model.fen", "--mesh", "icosahedral:R2B1", "--size", "K=5", "dt=0.01"]
MODEL += ["u=sin(clat * index(K))", "old=u", "floor=u - 0.01"]


@pytest.fixture(autouse=True)
def programs(own_folder):
    Path("count.fen").write_text(COUNT)
    Path("model.fen").write_text(LEAPFROG)


def load(path):
    return xarray.load_dataset(path)


def test_records_follow_each_other_and_the_last_step_gets_one():
    fencil(*PLAIN, "u=index(I)", "--steps=7", "--every=3", "--out=u=h.nc", "--out=u=last.npy")
    history = load("h.nc")
    assert history.u.dims == ("time", "I")
    assert history.encoding["unlimited_dims"] == {"time"}
    assert history.time.values.tolist() == [3, 6, 7]
    assert history.u.values.tolist() == [[3, 4, 5], [6, 7, 8], [7, 8, 9]]
    assert np.load("last.npy").tolist() == [7, 8, 9]


@pytest.mark.parametrize("start", ["u=h.nc:u:time=-1", "u=h.nc:time=-1", "--restart=h.nc"])
def test_a_second_run_goes_on_in_the_same_file(start):
    fencil(*PLAIN, "u=0", "--steps=4", "--every=2", "--out=u=h.nc")
    before, inode = Path("h.nc").read_bytes(), Path("h.nc").stat().st_ino
    fencil(*PLAIN, start, "--steps=2", "--every=1", "--out=u=h.nc")
    assert load("h.nc").time.values.tolist() == [2, 4, 5, 6]
    assert load("h.nc").u[:, 0].values.tolist() == [2, 4, 5, 6]
    # Of the old bytes only the count of records has changed, and the file is the same one.
    assert Path("h.nc").read_bytes()[8 : len(before)] == before[8:]
    assert Path("h.nc").stat().st_ino == inode


def test_a_negative_pick_counts_from_the_end():
    fencil(*PLAIN, "u=0", "--steps=3", "--every=1", "--out=u=h.nc")
    fencil(*PLAIN, "u=h.nc:u:time=-3", "--steps=0", "--out=u=u.npy")
    assert np.load("u.npy").tolist() == [1, 1, 1]
    for pick in ("-4", "3", ""):
        assert f"has no `time={pick}`" in fencil(*PLAIN, f"u=h.nc:u:time={pick}", status=1)


@pytest.mark.parametrize("kind", ["bool", "int8", "int16", "uint32", "int64", "float32"])
@pytest.mark.parametrize("clock", [[], ["--time=n"]])
def test_every_type_is_appended_at_its_place(kind, clock):
    Path("f.fen").write_text(
        f"fencil f(u: {kind}[I, K], n: int16) {{ n <- n + 1;"
        f" u <- {kind}((n + index(I) * 2 + index(K)) % 3); }}"
    )
    fencil("run", "f.fen", "--size=I=3", "--size=K=5", "--steps=3", "--every=1", *clock,
           "--out=u=h.nc")  # fmt: skip
    n, k, i = np.ogrid[1:4, :5, :3]
    assert load("h.nc").u.dtype == kind
    assert (load("h.nc").u == ((n + 2 * i + k) % 3).astype(kind)).all()
    assert load("h.nc").time.values.tolist() == [1, 2, 3]


@pytest.mark.parametrize("ranks", [[], on_ranks(3)], ids=["alone", "ranks"])
def test_a_restart_has_the_same_bits(ranks):
    words = [*MODEL, "--every=2", "--distribute=always"]
    fencil(*words, "--steps=8", "--out=u=whole.nc", "--out=peak=whole.nc")
    words += ["--steps=4", "--out=u=parts.nc", "--out=peak=parts.nc", "--checkpoint=state.nc"]
    fencil(*words, before=ranks)
    fencil(*words, "--restart=state.nc", before=ranks)
    assert load("parts.nc").identical(load("whole.nc"))
    assert load("parts.nc").time.values == pytest.approx([0.02, 0.04, 0.06, 0.08])


def test_a_restart_needs_all_of_the_state():
    fencil(*MODEL, "--every=1", "--out=u=h.nc")
    assert "it has no `old`" in fencil(*MODEL, "--restart=h.nc", status=1)


def test_names_units_and_dates_reach_xarray_and_cdo():
    said = {"units": "K", "long_name": "température"}
    heights = xarray.Variable("lev", [5.0, 15.0], {"units": "m", "positive": "up"})
    values = {"u": (("lev", "cell"), np.ones((2, 320)), said), "other": 1.0}
    xarray.Dataset(values, {"lev": heights}).to_netcdf("in.nc")
    words = ["run", "model.fen", "--mesh=icosahedral:R2B1", "u=in.nc", "old=u", "floor=0", "dt=60"]
    words += ["--steps=2", "--every=1", "--time-units=seconds since 2000-01-01", "--out=u=h.nc:t"]
    fencil(*words, "--checkpoint=state.nc")
    fencil(*words, "--restart=state.nc")
    t = load("h.nc").t
    assert t.dims == ("time", "lev", "cell")
    assert said.items() <= t.attrs.items()
    assert t.lev.values.tolist() == [5, 15]
    assert t.time[-1] == np.datetime64("2000-01-01T00:04")
    table = ["cdo", "-s", "outputtab,time,lev,value,nohead", "-fldmean", "-seltimestep,4", "h.nc"]
    assert subprocess.check_output(table, text=True).split()[:3] == ["00:04:00", "5", "1"]


def test_a_history_joins_a_file_of_constant_fields():
    fencil(*PLAIN, "u=7", "--steps=0", "--out=u=h.nc:first")
    fencil(*PLAIN, "u=7", "--steps=2", "--every=1", "--out=u=h.nc")
    fencil(*PLAIN, "u=5", "--steps=0", "--out=u=h.nc:second")
    fencil(*PLAIN, "--restart=h.nc", "--every=1", "--out=u=h.nc")
    assert {name: x[..., 0].values.tolist() for name, x in load("h.nc").items()} == {
        "first": 7,
        "second": 5,
        "u": [8, 9, 10],
    }


def test_the_components_of_a_tuple_take_their_namesakes():
    Path("f.fen").write_text("fencil f(p: {float64[I], int32}) { p <- {p[0] + p[1], p[1] + 1}; }")
    fencil("run", "f.fen", "--size=I=2", "p={0, 1}", "--steps=2", "--every=1", "--out=p=h.nc")
    for start in ("p=h.nc:time=-1", "--restart=h.nc"):
        fencil("run", "f.fen", start, "--out=p.0=p.npy")
        assert np.load("p.npy").tolist() == [6, 6]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([*MODEL, "--out=u=h.nc"], "its last record is at the time 0.02, and the time is now 0.0"),
        ([*MODEL, "time=1", "--out=peak=h.nc"], "the new record would lack its `u`"),
        ([*MODEL, "time=1", "--out=u=h.nc", "--out=old=h.nc"], "earlier records have no `old`"),
        ([*MODEL, "time=1", "--out=u=h.nc", "--time-units=h"], "its `time` is in s, and not in h"),
        ([*MODEL[:5], "K=4", *MODEL[6:], "time=1", "--out=u=h.nc"], "it has 4 entries along K"),
        ([*MODEL[:3], "torus:16x10", *MODEL[4:], "time=1", "--out=u=h.nc"], "not known to be that"),
        ([*PLAIN, "u=0", "--out=u=h.nc"], "its time is no count of steps"),
        ([*PLAIN, "u=0", "--out=u=h.nc", "--time=u"], "`u` is no single number"),
    ],
)
def test_what_does_not_fit_is_refused_before_the_first_step(words, cause):
    fencil(*MODEL, "--steps=2", "--every=1", "--time-units=s", "--out=u=h.nc")
    before = Path("h.nc").read_bytes()
    assert cause in fencil(*words, "--steps=2000000000", "--every=2000000000", status=1)
    assert Path("h.nc").read_bytes() == before


def test_other_files_are_left_alone():
    words = [*PLAIN, "u=0", "--out=u=h.nc"]
    fencil(*words)
    assert "its `u` has no records" in fencil(*words, "--every=1", status=1)
    Path("h.nc").unlink()
    fencil(*words, "--every=1")
    load("h.nc").to_netcdf("h.nc", format="NETCDF4")
    assert "nccopy -k cdf5" in fencil(*words, "--every=1", status=1)
    assert "a file of its own" in fencil(*words, "--every=1", "--checkpoint=./h.nc", status=2)


def test_a_full_disk_loses_no_record_and_the_run_can_go_on():
    words = ["run", "count.fen", "--size=I=1000", "rate=1", "--every=1", "--out=u=h.nc"]
    limit = ["prlimit", "--fsize=33000"]
    assert "File too large" in fencil(
        *words, "u=0", "--steps=9", "--no-cache", before=limit, status=1
    )
    assert load("h.nc").u[:, -1].values.tolist() == [1, 2, 3]
    fencil(*words, "--restart=h.nc")
    assert (load("h.nc").u.T == [1, 2, 3, 4]).all()


@pytest.mark.parametrize("size", [1_000_000, 3_000_000, 7_000_000])
def test_a_kill_leaves_only_whole_records(size):
    words = ["run", "count.fen", "--size=I=50000", "rate=1", "--every=1", "--out=u=h.nc"]
    with subprocess.Popen([FENCIL, *words, "u=0", "--steps=2000"]) as run:
        while run.poll() is None and not (
            os.path.exists("h.nc") and os.path.getsize("h.nc") > size
        ):
            time.sleep(0)
        run.kill()
    fencil(*words, "--restart=h.nc")
    history = load("h.nc")
    assert history.time.values.tolist() == list(range(1, len(history.time) + 1))
    assert len(history.time) > 1
    assert (history.u == history.time).all()
