"""perf and gdb on compiled code."""

import re
import subprocess
from pathlib import Path

import pytest
from command import FENCIL, fencil

PROGRAM = """wave(u) = u * u
  + sqrt(u);
fencil ripple(u: float64[I], out: float64[I]) {
  out <- wave(u);
}"""
RUN = ["run", "ripple.fen", "u=2", "--size", "I=100000", "--threads", "1"]


@pytest.fixture(autouse=True)
def program(monkeypatch):
    # Code with symbols is never freed.
    monkeypatch.setenv("LSAN_OPTIONS", "detect_leaks=0")
    Path("ripple.fen").write_text(PROGRAM)
    yield
    for dump in Path().glob("fencil-jit-*/jit-*.dump"):
        Path(f"/tmp/perf-{dump.stem.removeprefix('jit-')}.map").unlink(missing_ok=True)


def tool(*words):
    return subprocess.run(words, capture_output=True, text=True, timeout=120)


def test_nothing_is_announced_unless_it_is_asked_for():
    fencil(*RUN)
    assert not list(Path().glob("fencil-jit-*"))
    fencil(*RUN, FENCIL_SYMBOLS="1")
    (dump,) = Path().glob("fencil-jit-*/jit-*.dump")
    assert b"ripple.0.0" in dump.read_bytes() and b"ripple.fen" in dump.read_bytes()


def test_perf_names_the_kernel_and_its_lines():
    record = [
        "perf",
        "record",
        "-o",
        "perf.data",
        "--no-buildid-cache",
        "-k",
        "mono",
        "-e",
        "cpu-clock:u",
    ]
    if tool(*record, "true").returncode != 0:
        pytest.skip("perf may not sample here")
    fencil(*RUN, "--steps", 4000, "--symbols", before=record)
    assert re.search(
        r"% .* ripple\.0\.0", tool("perf", "report", "-i", "perf.data", "--stdio").stdout
    )
    tool(
        "perf",
        "--buildid-dir",
        str(Path(".ids").resolve()),
        "inject",
        "--jit",
        "-i",
        "perf.data",
        "-o",
        "lines.data",
    )
    by_line = ["perf", "report", "-i", "lines.data", "--stdio", "--symbols", "ripple.0.0"]
    assert re.search(r"ripple\.fen:[12]", tool(*by_line, "--sort", "srcline").stdout)
    (code,) = Path().glob("fencil-jit-*/jitted-*.so")
    before_root, _ = re.split(
        "vsqrtpd|fsqrt|sqrtpd", tool("objdump", "-dl", code).stdout, maxsplit=1
    )
    assert re.findall(r"ripple\.fen:(\d+)", before_root)[-1] == "2"


def test_gdb_stops_at_a_line_of_the_fencil():
    gdb = ["gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off"]
    if "exited normally" not in tool(*gdb, "-ex", "run", "true").stdout:
        pytest.skip("gdb may not trace here")
    # The code of the first run has other lines, so the cache must not serve it.
    fencil(*RUN, "--symbols")
    Path("ripple.fen").write_text("\n" + PROGRAM)
    orders = ["set breakpoint pending on", "break ripple.fen:3", "run", "backtrace 3"]
    shown = tool(
        *gdb, *(f"-ex={order}" for order in orders), "--args", FENCIL, *RUN, "--symbols"
    ).stdout
    assert re.search(r"#0 +ripple\.0\.0 \(\) at .*ripple\.fen:3", shown), shown
    assert "+ sqrt(u);" in shown
    assert re.search(r"#1 .*(fencil::WithLoop|call_kernel)", shown)
