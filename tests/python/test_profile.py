"""Profiles through the Python package."""

import json
import threading

import numpy as np
import pytest
from support import NABLA2, PROGRAMS, geometry, python, random

import fencil


def test_a_runtime_counts_its_calls_on_all_threads(tmp_path):
    runtime = fencil.Runtime(profile=True)
    module = fencil.load(source=PROGRAMS, runtime=runtime)

    def work():
        module.scale.bind(random(8, 6), 2.0, np.zeros((8, 6))).run(50)

    threads = [threading.Thread(target=work) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        runtime.profile()
        thread.join()
    first = runtime.profile(clear=True)
    (scale,) = first.data["fencils"]
    assert (scale["name"], scale["time"]["calls"], scale["bytes"]) == (
        "scale",
        150,
        150 * 2 * 48 * 8,
    )
    assert "out <- factor * u" in str(first)
    assert runtime.profile().data["fencils"] == []
    work()
    first.save(tmp_path / "first.json")
    assert "scale" in runtime.profile().changes_since(fencil.Profile.load(tmp_path / "first.json"))
    with pytest.raises(fencil.UsageError, match="no format `pdf`"):
        first.render("pdf")
    with pytest.raises(fencil.UsageError, match="profile=True"):
        fencil.Runtime().profile()


def test_the_profile_of_several_programs_opens_with_a_table_of_them():
    runtime = fencil.Runtime(profile=True)
    text = "fencil {}(u: float64[I]) {{ u <- u + 1; }}"
    fencil.load(text.format("often"), runtime=runtime).often.bind(np.zeros(9)).run(7)
    assert str(runtime.profile()).startswith("Where the time goes in often")
    fencil.load(text.format("once"), runtime=runtime).once(np.zeros(9))
    title, table, *_ = str(runtime.profile()).split("\n\n")
    heading, *rows = table.splitlines()
    assert "2 programs took" in title
    calls = heading.split().index("calls")
    assert {row.split()[0]: row.split()[calls] for row in rows} == {"often": "7", "once": "1"}
    page = runtime.profile().render("html")
    assert page.index("2 programs took") < page.index("Timeline")


def test_the_profile_shows_what_a_host_s_order_costs():
    runtime = fencil.Runtime(profile=True)
    mesh = fencil.Mesh("icosahedral:R2B3", runtime=runtime)
    nabla2 = fencil.load(NABLA2, mesh).nabla2
    # With the vertical contiguous, they would be colorized in place.
    wind = np.asfortranarray(random(mesh.count("Edge"), 4))
    nabla2(vn=wind, out=np.zeros_like(wind), **geometry(mesh))
    assert "the fields are a host's arrays" in " ".join(str(runtime.profile(clear=True)).split())
    nabla2(vn=wind, out=mesh.field("float64[Edge, K]", K=4), **geometry(mesh))
    assert "copying host arrays into lattice order" in " ".join(str(runtime.profile()).split())


def test_a_script_is_profiled_unchanged(tmp_path, monkeypatch):
    monkeypatch.setenv("FENCIL_PROFILE", str(tmp_path / "p.json"))
    python("-c", "import fencil; fencil.load(source='fencil f(x: int64) { x <- 1; }').f()")
    assert json.loads((tmp_path / "p.json").read_text())["fencils"][0]["time"]["calls"] == 1


def test_the_plan_of_a_statement_on_two_locations_names_its_buffers():
    source = """fencil f(x: float64[Edge, K], v: float64[Vertex, K], e: float64[Edge, K]) {
      {v, e} <- {sum(x[V2E]), x / scan(plus, true, 0.0)(x)};
    }"""
    runtime = fencil.Runtime(profile=True)
    mesh = fencil.Mesh("icosahedral:R2B3", runtime=runtime)
    fencil.load(source, mesh).f.initialize({"K": 8}, x="elat")()
    (statement,) = runtime.profile().data["fencils"][-1]["statements"]
    plan = " ".join(statement["plan"])
    assert "is buffered" in plan and "one loop" not in plan


def test_host_arrays_are_named_as_the_reason_for_not_colorizing():
    runtime = fencil.Runtime(profile=True)
    mesh = fencil.Mesh("icosahedral:R2B2", runtime=runtime)
    source = "fencil f(u: float64[K, Cell], v: float64[K, Cell]) { v <- sum(u[C2E2C]); }"
    fencil.load(source, mesh).f(np.ones((4, 1280)), np.zeros((4, 1280)))
    (statement,) = runtime.profile().data["fencils"][-1]["statements"]
    assert "not colorized, because the fields are a host's arrays" in " ".join(statement["plan"])
