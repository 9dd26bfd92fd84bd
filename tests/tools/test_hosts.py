"""Runs on several hosts over TCP, of which one may fail."""

import json
import subprocess
import sys
from pathlib import Path

import netCDF4
import numpy as np
import pytest
from command import FENCIL, IS_SANITIZED, ROOT, fencil

ISOLATED = ["unshare", "--map-root-user", "--net"]
MODEL = ["run", ROOT / "examples" / "diffuse.fen", "--mesh=icosahedral:R2B4", "heat=clat > 0.5"]
MODEL += ["--threads=1"]

pytestmark = pytest.mark.skipif(
    IS_SANITIZED or subprocess.run([*ISOLATED, "true"], capture_output=True).returncode != 0,
    reason="this system offers no network namespaces, or MPI would be reported as leaking",
)


def on_hosts(fault, host, *words):
    command = [
        *ISOLATED,
        sys.executable,
        Path(__file__).with_name("cluster.py"),
        fault,
        host,
        FENCIL,
    ]
    return subprocess.run(
        list(map(str, [*command, *words])), capture_output=True, text=True, timeout=110
    )


def heat(path):
    with netCDF4.Dataset(path) as file:
        return file["heat"][:].filled(np.nan)


def test_three_hosts_give_the_bits_of_one_process():
    done = on_hosts("none", 0, *MODEL, "--steps=9", "--out=heat=hosts.nc", "--json")
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    assert report["ranks"] == 6 and report["colorized"] > 0.5
    fencil(*MODEL, "--steps=9", "--out=heat=alone.nc")
    assert Path("hosts.nc").read_bytes() == Path("alone.nc").read_bytes()


@pytest.mark.parametrize(("fault", "host"), [("cut", 0), ("cut", 2), ("kill", 0), ("kill-rank", 1)])
def test_a_lost_host_ends_the_job_and_leaves_the_old_outputs(fault, host):
    fencil(*MODEL, "--out=heat=last.npy")
    old = Path("last.npy").read_bytes()
    outputs = ["--out=heat=history.nc", "--out=heat=last.npy", "--checkpoint=state.nc"]
    done = on_hosts(fault, host, *MODEL, "--steps=1000000000", "--every=5", *outputs)
    assert done.returncode != 0 and "Traceback" not in done.stderr, done.stderr
    assert Path("last.npy").read_bytes() == old
    history = heat("history.nc")
    assert len(history) >= 2
    fencil(*MODEL, f"--steps={5 * len(history)}", "--every=5", "--out=heat=expected.nc")
    np.testing.assert_array_equal(history, heat("expected.nc"))
    assert any(np.array_equal(heat("state.nc"), record) for record in history[-2:])
