"""Usage: cluster.py {none|cut|kill|kill-rank} HOST COMMAND...

Runs the command on three hosts over TCP. The hosts are network namespaces on a bridge, and this
script must itself run in a new network namespace, so nothing leaves it. Once history.nc has two
records, a fault strikes that host. The script ends with mpirun's status.
"""

import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

NETWORK = "10.77.0"
HOSTS = range(3)


def run(*words):
    subprocess.run(list(map(str, words)), check=True)


def children_of(pid):
    return list(map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()))


def entering(init):
    return ["nsenter", f"--target={init}", "--net", "--uts", "--pid", "--preserve-credentials"]


def start_host(number, stack):
    """Returns the id of its first process. If that dies, so do all the others."""
    holder = subprocess.Popen(
        ["unshare", "--net", "--uts", "--pid", "--kill-child", "sh", "-c", "echo; exec sleep 300"],
        stdout=subprocess.PIPE,
    )
    stack.callback(holder.kill)
    holder.stdout.readline()
    (init,) = children_of(holder.pid)
    run("ip", "link", "add", f"port{number}", "type", "veth", "peer", "name", "wire", "netns", init)
    run("ip", "link", "set", f"port{number}", "master", "switch", "up")
    address = f"{NETWORK}.{number + 2}/24"
    set_up = f"ip link set lo up && ip address add {address} dev wire && ip link set wire up"
    run(*entering(init), "sh", "-c", f"hostname host{number} && {set_up}")
    return init


def records():
    """A classic netCDF file has their number after its signature."""
    history = Path("history.nc")
    if not history.exists():
        return 0
    with history.open("rb") as file:
        return int.from_bytes(file.read(8)[4:], "big")


def strike(fault, host, init):
    if fault == "cut":
        run("ip", "link", "set", f"port{host}", "down")
    elif fault == "kill":
        os.kill(init, signal.SIGKILL)
    else:
        (daemon,) = children_of(init)
        os.kill(children_of(daemon)[0], signal.SIGKILL)


def main(fault, host, *command):
    assert len(Path("/proc/net/route").read_text().splitlines()) <= 1, "this is no new network"
    run("ip", "link", "set", "lo", "up")
    run("ip", "link", "add", "switch", "up", "type", "bridge")
    run("ip", "address", "add", f"{NETWORK}.1/24", "dev", "switch")
    with ExitStack() as stack:
        inits = [start_host(number, stack) for number in HOSTS]
        # It stands in for ssh.
        cases = [f"{NETWORK}.{n + 2}) enter='{' '.join(entering(inits[n]))}';;" for n in HOSTS]
        agent = Path("enter-host").absolute()
        agent.write_text(
            f'#!/bin/sh\ncase $1 in {" ".join(cases)} esac\nshift\n$enter sh -c "$*"\n'
        )
        agent.chmod(0o755)
        settings = {
            "plm_rsh_agent": agent,
            "plm_rsh_no_tree_spawn": 1,
            "routed": "direct",
            "pml": "ob1",
            "btl": "tcp,self",
            "btl_tcp_if_include": f"{NETWORK}.0/24",
            "oob_tcp_if_include": f"{NETWORK}.0/24",
            "mpi_yield_when_idle": 1,
            # By default, a silent host is given up after eight minutes.
            "oob_tcp_keepalive_time": 2,
            "oob_tcp_keepalive_intvl": 1,
            "oob_tcp_keepalive_probes": 2,
        }
        words = ["mpirun", "--allow-run-as-root", "--bind-to", "none", "--wdir", os.getcwd()]
        words += ["--host", ",".join(f"{NETWORK}.{n + 2}:2" for n in HOSTS), "-n", "6"]
        words += [str(word) for setting in settings.items() for word in ("--mca", *setting)]
        job = subprocess.Popen([*words, *command])
        stack.callback(job.kill)
        while fault != "none" and job.poll() is None:
            if records() >= 2:
                strike(fault, int(host), inits[int(host)])
                break
            time.sleep(0.01)
        return job.wait(timeout=60)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
