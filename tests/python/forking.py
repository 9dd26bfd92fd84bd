"""Forks while other threads are inside fencil. Each child computes, frees its handles and exits."""

import os
import signal
import sys
import threading
import warnings

import numpy as np

import fencil

warnings.simplefilter("ignore", DeprecationWarning)
runtime = fencil.Runtime(cache=False)
COPY = "fencil f(u: float64[I, J], out: float64[I, J]) { out <- 2 * u; }"


def in_child(work):
    if (child := os.fork()) == 0:
        signal.alarm(60)
        work()
        sys.exit(0)
    assert os.waitpid(child, 0)[1] == 0


def during_a_compilation():
    terms = " + ".join(f"sin({n} * u)" for n in range(20))
    u, out = np.ones((2, 8)), np.zeros((2, 8))
    bound = fencil.load(COPY.replace("2 * u", terms), runtime=runtime).f.bind(u, out)
    bound.compile(background=True)

    def work():
        bound()
        assert np.allclose(out, np.sin(np.arange(20)).sum())

    in_child(work)
    work()


def during_runs():
    u, out = np.ones((500, 500)), np.zeros((500, 500))
    bound = fencil.load(COPY, runtime=runtime).f.bind(u, out)
    bound()
    done = threading.Event()

    def keep_running():
        while not done.is_set():
            bound.run(20)

    def work():
        u[:] = 3
        bound()
        assert (out == 6).all()

    thread = threading.Thread(target=keep_running, daemon=True)
    thread.start()
    for _ in range(5):
        in_child(work)
    done.set()
    thread.join()


def during_a_call_that_does_not_end():
    pipe = os.path.join(sys.argv[2], "pipe.fen")
    os.mkfifo(pipe)
    thread = threading.Thread(target=lambda: fencil.load(pipe, runtime=runtime), daemon=True)
    thread.start()

    def work():
        try:
            fencil.load(COPY, runtime=runtime)
        except fencil.Error as error:
            assert "forked while another thread" in str(error)
        else:
            raise AssertionError("the child was not refused")

    # Opening returns once the other thread has the pipe open too, and so is inside fencil.
    with open(pipe, "w") as file:
        in_child(work)
        file.write(COPY)
    thread.join()


globals()[sys.argv[1]]()
print("done")
