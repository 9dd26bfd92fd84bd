"""What a profile counts and says. No time is compared with anything but its own parts."""

import json
from html.parser import HTMLParser
from pathlib import Path

import netCDF4
import numpy as np
import pytest
from command import NABLA2, fencil, on_ranks, repl

STEPS = """fencil steps(a: float64[I, J], b: float64[I, J], c: float32[I, J], \
  d: float64[I, J], s: float64) {
  b <- a * a + 1;
  d <- a + b;
  c @ (I: 1 .. 99) <- float32(b[I - 1] - b[I + 1]);
  a @ (I: 1 .. 100) <- a[I - 1];
  s <- fold(plus, 0) { d; };
}"""
SIZES = ["a=1", "--size", "I=100", "--size", "J=50"]


def profile(*words, **named):
    return json.loads(fencil("profile", *words, "--json", **named))


@pytest.fixture
def steps():
    Path("steps.fen").write_text(STEPS)
    return ["steps.fen", *SIZES]


def test_statements_have_their_lines_bytes_and_operations(steps):
    (whole,) = profile(*steps, "--steps", 3)["fencils"]
    counted = [
        (s["place"], s["time"]["calls"], s["bytes"] / 3 / 50, s["flops"] / 3 / 50)
        for s in whole["statements"]
    ]
    assert counted == [
        ("steps.fen:2", 3, 3 * 800, 300),
        ("steps.fen:4", 3, 800 + 98 * 4, 98),
        ("steps.fen:5", 3, 2 * 99 * 8, 0),
        ("steps.fen:6", 3, 800, 100),
    ]
    assert sum(s["time"]["total_ms"] for s in whole["statements"]) <= whole["time"]["total_ms"]
    for s in whole["statements"]:
        assert sum(k["time"]["total_ms"] for k in s["kernels"]) <= s["time"]["total_ms"] * 1.0001
        assert sum(k["bytes"] for k in s["kernels"]) == pytest.approx(s["bytes"])
    assert whole["statements"][2]["copy_ms"] > 0
    assert min(whole["limits"].values()) > 0


def test_compile_time_is_by_pass_and_hits_are_counted(steps):
    cold, warm = (profile(*steps)["fencils"][0] for _ in range(2))
    passes = [[each["name"] for each in run["passes"]] for run in (cold, warm)]
    assert {"parse", "elaborate", "fuse-statements", "plan", "generate", "link"} <= set(passes[0])
    assert "generate" not in passes[1]
    assert [(run["compilations"], run["disk_hits"]) for run in (cold, warm)] == [(1, 0), (0, 1)]


def test_the_lattice_and_the_seams_share_a_statement():
    (statement,) = profile(*NABLA2, "--steps", 1)["fencils"][0]["statements"]
    cells, edges, vertices = 20480, 30720, 10242
    assert statement["bytes"] == pytest.approx(8 * (43 * edges + 4 * cells + 7 * vertices))
    assert statement["elements"] == edges > statement["colorized"] > 0.8 * edges
    assert statement["lattice_ms"] > 0 and statement["seam_ms"] > 0
    assert {k["name"].split(".")[2] for k in statement["kernels"]} == {"lattice", "seams"}


@pytest.mark.parametrize(
    ("statement", "ranks", "values"),
    [
        ("v @ (Cell: 0 .. 640) <- 2 * u;", 1, 2 * 6400),
        ("v @ (Cell: 0 .. 640) <- 2 * u;", 3, 2 * 6400),
        ("v <- 2 * u[Cell = 3];", 1, 12800 + 10),
        ("v <- u * w[0];", 1, 2 * 12800 + 1280),
    ],
)
def test_only_the_elements_and_slots_that_are_read_count(statement, ranks, values):
    fields = "u: float64[Cell, K], v: float64[Cell, K], w: float64[Cell, C2E]"
    Path("f.fen").write_text(f"fencil f({fields}) {{ {statement} }}")
    words = ["f.fen", "u=1", "w=1", "--mesh", "icosahedral:R2B2", "--size", "K=10", "--steps", 1]
    shared = profile(*words, "--distribute", "always", before=on_ranks(ranks) if ranks > 1 else [])
    assert shared["fencils"][0]["bytes"] == pytest.approx(8 * values)


@pytest.mark.parametrize(
    ("statement", "values"),
    [
        ("r <- u[I = i, J = i];", 3 * 16),
        ("r <- (u * u + u)[I = index(R), J = index(R)];", 2 * 16),
        ("r <- (u[I - 1] + u[I + 1])[I = i, J = 3];", 4 * 16),
        ("rows <- u[I = i];", 16 + 2 * 16 * 50),
        ("rows <- u[I = index(R) % 4];", 4 * 50 + 16 * 50),
        ("rows <- u[I = 6 * index(R)] + u[I = 6 * index(R) + 1];", 3 * 16 * 50),
        ("v @ (J: 0 .. 50 step 10) <- u;", 2 * 100 * 5),
        ("v <- u[I = 0] + u[I = 99];", 2 * 50 + 5000),
        ("v <- u[I = 0] + u[J = 0];", 50 + 100 + 5000),
        ("v <- concat_where(I < 2, u, 0);", 2 * 50 + 5000),
    ],
)
def test_a_gather_counts_only_what_it_reads(statement, values):
    Path("f.fen").write_text(
        "fencil f(u: float64[I, J], v: float64[I, J], i: int64[R], r: float64[R], "
        f"rows: float64[R, J]) {{ {statement} }}"
    )
    words = ["u=1", "v=0", "r=0", "rows=0", "i=1 + 3 * index(R)", "--size=R=16", *SIZES[1:]]
    assert profile("f.fen", *words, "--steps", 1)["fencils"][0]["bytes"] == 8 * values


def test_a_table_counts_only_the_elements_that_it_names():
    np.save("near.npy", np.array([[5, 700], [5, -1], [9, 700]]))
    Path("f.fen").write_text(
        "connectivity Near: Station -> Cell;"
        "fencil f(u: float64[Cell, K], at: float64[Station, K]) { at <- sum(u[Near]); }"
    )
    words = ["f.fen", "--mesh=icosahedral:R2B2", "Near=near.npy", "u=1", "--size=K=10", "--steps=1"]
    assert profile(*words)["fencils"][0]["bytes"] == 8 * (30 + 30)


@pytest.mark.parametrize(
    ("statement", "words", "reason"),
    [
        ("v <- sum(u[C2E2C]);", ["--mesh=nonagon.nc"], "the mesh has no lattice"),
        ("v <- sum(u[C2E2C]);", ["--mesh=torus:9x9", "--no-colorize"], "turned off"),
        ("v <- sum(u[C2E2C]);", ["--mesh=torus:9x9", "--interpret"], "the interpreter"),
        ("v <- sum(u[C2E2C]);", ["C2E2C=ring.npy"], "the tables make no whole mesh"),
        ("v <- u[Cell = 3];", ["--mesh=torus:9x9"], "picks an element by its number"),
        ("v @ (Cell: 40 .. 41) <- sum(u[C2E2C]);", ["--mesh=torus:9x9"], "its index set"),
    ],
)
def test_the_command_gives_the_true_reason_for_not_colorizing(statement, words, reason):
    np.save("ring.npy", np.random.default_rng(0).integers(0, 50, (50, 3)))
    with netCDF4.Dataset("nonagon.nc", "w") as file:
        # No lattice has a cell with nine corners.
        for name, size in {"node": 9, "face": 1, "corner": 9}.items():
            file.createDimension(name, size)
        names = {"node_coordinates": "x y", "face_node_connectivity": "corners"}
        mesh = file.createVariable("mesh", "i4")
        mesh.setncatts({"cf_role": "mesh_topology", "topology_dimension": 2, **names})
        points = np.exp(2j * np.pi * np.arange(9) / 9)
        file.createVariable("x", "f8", ("node",))[:] = points.real
        file.createVariable("y", "f8", ("node",))[:] = points.imag
        file.createVariable("corners", "i4", ("face", "corner"))[:] = np.arange(9)
    Path("f.fen").write_text(f"fencil f(u: float64[Cell], v: float64[Cell]) {{ {statement} }}")
    report = " ".join(fencil("profile", "f.fen", "u=1", "--steps=1", *words).split())
    because = report[report.index("It is not colorized, because") :]
    assert reason in because
    assert "host" not in because and "wned" not in because


ON_MESH = [":mesh icosahedral:R2B3", ":size K=8", "p <- clat * index(K)"]
ON_PLANE = [":size I=40 J=40 K=8", "u <- 1.0 * index(I) * index(J) * index(K)"]


@pytest.mark.parametrize(
    ("before", "typed", "words"),
    [
        (ON_PLANE, "a <- u; b <- a + 1", "`b <- a + 1` (<input>:3) is fused into its loop"),
        (
            ON_PLANE,
            "a <- u; b <- a[I + 1]",
            "not fused with the statement before, because it reads `a` at other positions",
        ),
        (ON_PLANE, "u @ (I: 1 .. 5) <- u[I - 1]", "1280 values of `u` are copied first"),
        (ON_PLANE, "u @ (I: 1 .. 40) <- u[I - 1]", "It writes `u` into a spare field"),
        (
            ON_PLANE,
            "let e = exp(sin(u)) in e + e[I + 1] + e[J + 1]",
            "`e` (<input>:3) is buffered tile by tile, because it is read at 3 positions",
        ),
        (ON_PLANE, "scan(fn(s, x) -> s + x, true, 0.0)(u)", "because it is a scan"),
        (ON_MESH, "p[E2C[0]]", "% of its elements are colorized"),
        (ON_MESH, "p[E2C[0]] - p[Cell = 3]", "picks an element by its number"),
        ([*ON_MESH, ":set colorize off"], "p[E2C[0]]", "because colorization is turned off"),
        (
            [*ON_MESH, "connectivity Far: Cell -> Cell", ":table Far=far.npy"],
            "p[Far[0]]",
            "It is not colorized",
        ),
    ],
)
def test_the_plan_says_what_and_why(before, typed, words):
    np.save("far.npy", np.random.default_rng(0).permutation(5120)[:, None])
    assert words in " ".join(" ".join(repl(*before, f":plan {typed}")).split())


def test_ranks_add_their_work_and_have_tracks_of_their_own():
    Path("f.fen").write_text(
        "fencil f(a: float64[I, J], b: float64[I, J]) {"
        "b @ (I: 1 .. 99) <- a[I - 1] + a[I + 1]; a <- b; }"
    )
    words = ["f.fen", *SIZES, "--steps", 4, "--distribute", "always", "--trace", "t.json"]
    shared = profile(*words, before=on_ranks(3))
    statement = shared["fencils"][0]["statements"][0]
    assert shared["ranks"] == [0, 1, 2] and len(statement["rank_ms"]) == 3
    assert (statement["bytes"], statement["flops"]) == (4 * 198 * 400, 4 * 98 * 50)
    assert statement["exchange_ms"] > 0 and statement["wait_ms"] > 0
    events = json.loads(Path("t.json").read_text())["traceEvents"]
    tracks = {(e["pid"], e["args"]["name"]) for e in events if e["name"] == "thread_name"}
    assert tracks >= {(rank, name) for rank in range(3) for name in ("calls", "thread 0")}


def test_the_bars_of_a_track_nest(steps):
    fencil("profile", *steps[:2], "--size", "I=1000", "--size", "J=1000", "--trace", "t.json")
    bars = [e for e in json.loads(Path("t.json").read_text())["traceEvents"] if e["ph"] == "X"]
    assert [bar["cat"] for bar in bars].count("call") == 20
    open_until = {}
    for bar in sorted(bars, key=lambda bar: (bar["ts"], -bar["dur"])):
        ends = open_until.setdefault(bar["tid"], [])
        ends[:] = [end for end in ends if end > bar["ts"] + 0.01]
        assert not ends or bar["ts"] + bar["dur"] <= ends[-1] + 0.01, bar
        ends.append(bar["ts"] + bar["dur"])


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(Path(path).read_text(errors="replace"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text += data


def test_names_stay_text_in_the_page_and_the_trace():
    name, comment = "<img src=x onerror='a(\"\\')>&lt;\033[2J.fen", '</title><script>"</svg>'
    Path(name).write_text(f"fencil f(a: float64[I, J]) {{ a <- a + # {comment}\n 1; }}")
    shown = fencil(
        "profile", name, *SIZES, "--html", "p.html", "--trace", "t.json", "--save", "p.json"
    )
    assert "\033" not in shown
    saved = json.loads(Path("p.json").read_text())
    saved["labels"] = ['"><script onload="' + label for label in saved["labels"]]
    Path("p.json").write_text(json.dumps(saved))
    fencil("profile", "p.json", "--html", "q.html")
    for page in map(Page, ["p.html", "q.html"]):
        assert {"svg", "table"} <= page.tags and not {"img", "script", "link"} & page.tags
        assert not {"src", "href", "onerror", "onload"} & page.attributes
        assert name.replace("\033", " ") in page.text and comment in page.text
    assert any(comment in e["name"] for e in json.loads(Path("t.json").read_text())["traceEvents"])


def test_a_saved_profile_reads_back_and_is_compared(steps):
    shown = fencil("profile", *steps, "--save", "old.json")
    assert fencil("profile", "old.json") == shown
    Path("COPY.JSON").write_bytes(Path("old.json").read_bytes())
    assert fencil("profile", "COPY.JSON") == shown
    saved = json.loads(Path("old.json").read_text())
    statements = saved["fencils"][0]["statements"]
    statements[0]["time"] |= {"total_ms": 1900.0, "first_ms": 0.0, "squares": 0.0}
    Path("old.json").write_text(json.dumps(saved))
    statements[0]["time"]["total_ms"] = 475.0
    del statements[1]
    Path("new.json").write_text(json.dumps(saved))
    rows = fencil("profile", "new.json", "--compare", "old.json").splitlines()
    assert rows[2].split()[-6:-2] == ["100", "25.0", "4.00x", "faster"]
    assert "within noise" in rows[3] and rows[-1].startswith("    c @") and rows[-1].endswith("-")
    statements[0]["time"]["calls"] = 2
    Path("new.json").write_text(json.dumps(saved))
    assert "too few calls" in fencil("profile", "new.json", "--compare", "old.json").splitlines()[2]


@pytest.mark.parametrize(
    ("changes", "advice"),
    [
        ({"bytes": 8e8}, "It is bound by memory"),
        ({"bytes": 3e9}, "come from a cache"),
        ({"flops": 9e9}, "It is bound by arithmetic"),
        ({"costly_share": 0.25, "flops": 2e9}, "math functions, which are 25% of its operations"),
        ({"seam_ms": 30}, "Seams take 30%"),
        ({"wait_ms": 40}, "Waiting for other ranks takes 40%"),
        ({"thread_ms": [90, 10]}, "Some threads are mostly idle"),
        ({"cause": "It has few levels."}, "It has few levels."),
        ({}, "near neither limit"),
        # Neither of these takes the time that it would be blamed for.
        ({"costly_share": 0.25}, "near neither limit"),
        ({"seam_ms": 30, "colorized": 70}, "near neither limit"),
    ],
)
def test_advice_follows_the_figures(changes, advice):
    saved = json.loads((Path(__file__).parent / "profile-v1.json").read_text())
    (whole,) = saved["fencils"]
    whole["limits"] = {"gb_per_s": 10, "gflop_per_s": 100}
    whole["time"] |= {"calls": 10, "total_ms": 100, "first_ms": 10}
    usual = {"time": whole["time"], "bytes": 1e8, "flops": 1e8, "seam_ms": 1, "costly_share": 0}
    whole["statements"][0] |= usual | {"thread_ms": [50, 50]}
    whole["statements"][0] |= {"elements": 100, "colorized": 95} | changes
    Path("p.json").write_text(json.dumps(saved))
    report = " ".join(fencil("profile", "p.json").split())
    assert advice in report
    assert ("near neither limit" in report) == (advice == "near neither limit")


NAMED = """smooth(x) = (x[I - 1] + x[I + 1] + x[J - 1] + x[J + 1]) / 4;
fencil f(a: float64[I, J], b: float64[I, J], s: float64) {
  s <- s + 1;
  warmth = exp(sin(a));
  b @ (I: 1 .. 499, J: 1 .. 499) <- smooth(warmth) + smooth(log(cos(a) + 2));
}"""


def test_the_report_opens_with_the_slowest_statement_and_folds_its_kernels_away():
    Path("f.fen").write_text(NAMED)
    words = ["f.fen", "a=1", "s=0", "--size=I=500", "--size=J=500", "--save=p.json"]
    text = fencil("profile", *words, "--html=p.html")
    opening, table, advice, *_ = text.split("\n\n")
    assert opening.startswith("Where the time goes in f") and advice.startswith("What to do")
    assert [row.split()[0] for row in table.splitlines()] == ["statement", "b", "s"]
    assert "`warmth` (f.fen:4) is buffered" in text and "f.1.0" not in text
    kernels = json.loads(Path("p.json").read_text())["fencils"][0]["statements"][1]["kernels"]
    assert "warmth" in kernels[0]["text"]
    page = Path("p.html").read_text()
    assert page.index("What to do") < page.index("Roofline") < page.index("<details")
    assert page.index('<details class="kernels">') < page.index(kernels[0]["name"])


@pytest.mark.parametrize(("levels", "layout", "is_named"), [
    ("3 .. 4", "vertical", True), ("3 .. 4", "horizontal", False), ("0 .. 20", "vertical", False),
])  # fmt: skip
def test_one_level_of_long_columns_is_named_as_a_cause(levels, layout, is_named):
    fields = "a: float64[I, K], b: float64[I, K]"
    Path("f.fen").write_text(f"fencil f({fields}) {{ b @ (K: {levels}) <- a; }}")
    measured = profile("f.fen", "a=1", "b=0", "--size=I=99", "--size=K=20", "--layout", layout)
    cause = measured["fencils"][0]["statements"][0].get("cause", "")
    assert ("`--layout horizontal` would save that" in cause) == is_named


def test_a_profile_of_version_1_opens():
    stored = Path(__file__).parent / "profile-v1.json"
    assert "Where the time goes in nabla2" in fencil("profile", stored, "--html", "p.html")
    assert "nabla2.0.lattice" in Page("p.html").text
    assert profile(stored) == json.loads(stored.read_text())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not a whole profile"),
        ("[1]", "is not a profile"),
        ('{"format": "fencil-profile", "version": 1}', "not a whole profile"),
        ('{"format": "fencil-profile", "version": 2}', "version 2"),
        ('{"format": "fencil-profile", "version": 1e308}', "version 1e+308"),
        ('{"format": "fencil-profile", "version": 1, "cpu": "", "ranks": [1e308]}', "not a count"),
    ],
)
def test_a_damaged_profile_is_refused(text, message):
    Path("p.json").write_text(text)
    assert message in fencil("profile", "p.json", status=1)


def test_a_variable_profiles_a_host_that_knows_nothing_of_it(steps):
    fencil("run", *steps, "--steps", 5, FENCIL_PROFILE="p.json,p.trace.json,p.html,p.txt")
    assert json.loads(Path("p.json").read_text())["fencils"][0]["time"]["calls"] == 5
    assert "traceEvents" in json.loads(Path("p.trace.json").read_text())
    assert "svg" in Page("p.html").tags and Path("p.txt").read_text() == fencil("profile", "p.json")
    fencil("run", *steps, "--distribute", "always", FENCIL_PROFILE="r.json", before=on_ranks(2))
    assert profile("r.rank0.json", "r.rank1.json")["ranks"] == [0, 1]
    assert "two of these" in fencil("profile", "r.rank0.json", "r.rank0.json", status=1)
    assert "FENCIL_PROFILE" in fencil("run", *steps, FENCIL_PROFILE="gone/p.json", status=1)
