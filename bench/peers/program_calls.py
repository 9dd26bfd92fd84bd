"""Times each program of a model, and can hand the programs to another backend while it runs."""

import dataclasses
import statistics
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any
from unittest import mock

from gt4py.next.otf.compiled_program import CompiledProgramsPool

from bench.peers.serve import elapsed_ms


class TimedSteps:
    """Runs a model's steps with all its programs on `backend`, or on their own if that is None.

    So a peer compiles only the variants that a step calls. With the set-up and the unused
    variants, gtfn would compile for an hour.
    """

    def __init__(self, step: Callable[[], object], backend: Any):
        self._step, self._backend = step, backend
        # By the id of a program's own pool of variants.
        self._pools: dict[int, Any] = {}
        self._ms: list[dict[str, float]] = []

    def __call__(self) -> None:
        run, ms = CompiledProgramsPool.__call__, defaultdict[str, float](float)

        def timed(pool: Any, *args: Any, enable_jit: bool, **kwargs: Any) -> None:
            call = partial(run, self._pool_for(pool), *args, enable_jit=True, **kwargs)
            # A pool calls itself again once it has compiled.
            before = ms[pool.definition.__name__]
            ms[pool.definition.__name__] = before + elapsed_ms(call)

        with mock.patch.object(CompiledProgramsPool, "__call__", timed):
            self._step()
        self._ms.append(ms)

    def medians(self) -> dict[str, float]:
        """The milliseconds that a step spends in each program."""
        return {name: statistics.median(x[name] for x in self._ms) for name in self._ms[-1]}

    def _pool_for(self, pool: Any) -> Any:
        if self._backend is None or pool.backend is self._backend:
            return pool
        if id(pool) not in self._pools:
            self._pools[id(pool)] = dataclasses.replace(pool, backend=self._backend)
        return self._pools[id(pool)]
