import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import COUNTING, PROGRAMS, random

import fencil


@pytest.fixture
def module():
    return fencil.load(PROGRAMS, runtime=fencil.Runtime(cache=False))


@pytest.fixture
def no_preemption():
    """A thread then keeps the GIL until it lets go of it."""
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    yield
    sys.setswitchinterval(interval)


@pytest.mark.parametrize("kind", ["call", "bound", "compile"])
def test_the_gil_is_released(module, no_preemption, kind):
    u = np.zeros((300, 300))
    module.advance(u)
    work = {
        "call": lambda: module.advance(u),
        "bound": module.advance.bind(u),
        "compile": module.total.bind(u).compile,
    }[kind]
    go, other_ran = threading.Event(), []
    other = threading.Thread(target=lambda: other_ran.append(go.wait()))
    other.start()
    go.set()
    for _ in range(100_000):
        work()
        if other_ran:
            break
    assert other_ran
    other.join()


def test_calls_of_one_function_overlap(module):
    both_inside = threading.Barrier(2, timeout=60)

    class Meeting:
        def __init__(self, values):
            self.values = values

        def __dlpack__(self):
            both_inside.wait()
            return self.values.__dlpack__()

    with ThreadPoolExecutor(2) as pool:
        totals = pool.map(module.total, [Meeting(np.ones((n, 1))) for n in (2, 3)])
        assert list(totals) == [2, 3]


def test_calls_and_reloads_from_many_threads(module):
    def work(n):
        u, out = random(5 + n, 7), np.empty((5 + n, 7))
        for factor in range(200):
            module.scale(u=u, factor=factor, out=out)
            assert (out == factor * u).all()
            if n == 0 and factor % 40 == 0:
                assert module.reload(PROGRAMS.replace("factor * u", f"factor * u + 0 * {factor}"))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))


def test_threads_take_turns_on_a_bound_call(module):
    u = np.zeros((20, 20))
    bound = module.advance.bind(u)
    with ThreadPoolExecutor(4) as pool:
        counts = sorted(pool.map(bound.run, [5] * 100))
    assert counts == list(range(5, 501, 5))
    assert (u == 500).all()


def test_ctrl_c_stops_between_steps(module):
    u = np.zeros((50, 50))
    bound = module.advance.bind(u)

    def interrupt():
        while not u.any():
            pass
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt, daemon=True).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            bound.run(steps=10**8)
    finally:
        signal.signal(signal.SIGINT, previous)
    steps = bound.run(0)
    assert 0 < steps < 10**8
    assert (u == steps).all()
    assert bound.statistic("steps") == steps
    assert bound() == steps + 1


@pytest.fixture
def alarm():
    """Installs a handler, which then runs every 10 ms."""
    previous = signal.getsignal(signal.SIGALRM)

    def start(handler):
        signal.signal(signal.SIGALRM, handler)
        signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)

    yield start
    signal.setitimer(signal.ITIMER_REAL, 0)
    signal.signal(signal.SIGALRM, previous)


@pytest.mark.parametrize("stuck", [0, -1], ids=["first", "last"])
@pytest.mark.parametrize("interpret", [False, True])
def test_a_signal_stops_an_endless_iterate_on_any_thread(alarm, interpret, stuck):
    source = """fencil count(n: int64[I, J]) {
      n <- iterate(fn(k) -> k - 2, fn(k) -> k == 0, 1000000000000000000)(n) + 4;
    }"""
    n = np.zeros((2, 2) if interpret else (2000, 2000), np.int64)
    bound = fencil.load(source).count.with_options(interpret=interpret).bind(n)
    bound()
    n[stuck, stuck] = 1

    def interrupt(*_):
        signal.setitimer(signal.ITIMER_REAL, 0)
        raise KeyboardInterrupt

    alarm(interrupt)
    signal.setitimer(signal.ITIMER_REAL, 0.5)
    with pytest.raises(KeyboardInterrupt):
        bound()
    n[:] = 2
    bound()
    assert (n == 4).all()


@pytest.mark.parametrize("raised", [KeyboardInterrupt, TimeoutError])
@pytest.mark.parametrize("way", ["call", "bound", "steps", "interpreted"])
def test_a_signal_stops_an_endless_loop_and_the_call_stays_usable(alarm, way, raised):
    count = fencil.load(COUNTING).count.with_options(interpret=way == "interpreted")
    u, v = np.zeros((2, 50))
    bound = count.bind(u, v, -1)

    def interrupt_once_running(*_):
        if u.any():
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise raised("mine")

    alarm(interrupt_once_running)
    with pytest.raises(raised, match="mine"):
        {"call": lambda: count(u, v, -1), "steps": lambda: bound.run(3)}.get(way, bound)()
    rounds = u[0]
    assert (u == rounds).all() and (v == rounds - 1).all()
    bound.update(last=rounds + 2)
    bound()
    count(u, v, rounds + 5)
    assert (u == rounds + 5).all()


def slow_step(target, rounds):
    """Interpreted, a million elements take many minutes."""
    value = "u"
    for _ in range(4):
        value = f"iterate(fn(x) -> x + 1, fn(x) -> x < 0, {rounds})({value})"
    source = f"fencil f(u: float64[I], v: float64[I]) {{ {target} <- {value}; }}"
    return fencil.load(source).f.with_options(interpret=True)


@pytest.mark.parametrize(("target", "signals"), [("v", 1), ("u", 2)], ids=["anew", "in place"])
def test_a_long_step_is_abandoned_only_if_that_loses_nothing_or_is_asked_twice(
    alarm, target, signals
):
    u, v = np.zeros((2, 10**6))
    bound = slow_step(target, 1000).bind(u, v)
    bound.compile()
    seen = []

    def interrupt(*_):
        seen.append(None)
        if len(seen) == signals:
            signal.setitimer(signal.ITIMER_REAL, 0)
        raise KeyboardInterrupt

    alarm(interrupt)
    signal.setitimer(signal.ITIMER_REAL, 0.3, 0.3)
    with pytest.raises(KeyboardInterrupt) as caught:
        bound()
    assert len(seen) == signals and "partly written" in caught.value.__notes__[0]
    assert bound.statistic("steps") == 0


def test_a_handler_that_uses_the_running_call_gets_an_error(alarm):
    u, v = np.zeros((2, 50))
    bound = fencil.load(COUNTING).count.bind(u, v, -1)

    def meddle(*_):
        if u.any():
            signal.setitimer(signal.ITIMER_REAL, 0)
            bound.update(last=0)

    alarm(meddle)
    with pytest.raises(fencil.UsageError, match="middle of a loop"):
        bound()
