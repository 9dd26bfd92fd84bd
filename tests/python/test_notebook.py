"""The example notebook, on a real kernel."""

import json
import sys

import nbclient
import nbformat
import pytest
from manual import blocks
from support import ROOT

LONG_RUN = """
import os, signal, threading
threading.Timer(2, os.kill, (os.getpid(), signal.SIGINT)).start()
run.run(steps=10**9)
"""
LONG_LOOP = """
threading.Timer(2, os.kill, (os.getpid(), signal.SIGINT)).start()
fencil.load("fencil f(x: float64) { for t in 0 .. 10000000000 { x <- x + 1; } }").f(0.0)
"""


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    """The last output of each cell of code, by the cell's last line."""
    notebook = nbformat.read(ROOT / "examples" / "python" / "heat.ipynb", as_version=4)
    wrong = "%%fencil\nfencil f(u: float64[I]) { u <- v; }"
    for source in (LONG_RUN, LONG_LOOP, "run()", wrong, *blocks("notebooks", "python")[:3]):
        notebook.cells.append(nbformat.v4.new_code_cell(source))
        del notebook.cells[-1]["id"]
    folder = tmp_path_factory.mktemp("notebook")
    # The system's kernel would be that of another Python, which has no fencil.
    launch = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    kernel = folder / "kernels" / "python3" / "kernel.json"
    kernel.parent.mkdir(parents=True)
    kernel.write_text(json.dumps({"argv": launch, "display_name": "Python", "language": "python"}))
    with pytest.MonkeyPatch.context() as patch:
        for name in ("HOME", "IPYTHONDIR", "JUPYTER_PATH", "JUPYTER_RUNTIME_DIR"):
            patch.setenv(name, str(folder))
        nbclient.execute(notebook, cwd=folder, timeout=120, allow_errors=True)
    cells = (cell for cell in notebook.cells if cell.cell_type == "code")
    return {cell.source.strip().splitlines()[-1]: cell.outputs for cell in cells}


@pytest.mark.parametrize(
    ("line", "kind", "part"),
    [
        ("mesh", "text/plain", "20480"),
        ("spread", "text/plain", "\n  heat: float64[Cell], written in place"),
        ('run.field("heat")', "text/html", "from 0 to 1, with 0 NaNs</pre><img"),
        ('run.field("heat").plot(vmin=0, vmax=1)', "image/png", "iVBOR"),
        ('model.field("heat").plot(vmin=0, vmax=1)', "image/png", "iVBOR"),
        ("heat", "text/plain", "clon"),
        ('run.ir("plan")', "text/plain", "\nschedule for"),
        ("runtime.profile()", "text/html", "<iframe"),
    ],
)
def test_objects_display_themselves(outputs, line, kind, part):
    assert part in outputs[line][-1].data[kind]


@pytest.mark.parametrize("source", [LONG_RUN, LONG_LOOP], ids=["steps", "loop"])
def test_a_long_run_shows_its_progress_and_can_be_stopped(outputs, source):
    progress, error = outputs[source.strip().splitlines()[-1]]
    assert progress.data["text/plain"].startswith("stopped after")
    assert error.ename == "KeyboardInterrupt"
    assert float(outputs["run()"][-1].data["text/plain"]) > 201


def test_an_error_has_its_line_in_the_cell(outputs):
    assert (
        ":2:32: error: `v` is not defined" in outputs["fencil f(u: float64[I]) { u <- v; }"][0].text
    )
