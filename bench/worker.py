"""A long-lived process that runs one implementation of one workload on request.

A request is a line of JSON, and so is its answer. Its member `do` is one of:

  prepare   job, variants   Sets up those variants, or if null all that there are. Answers with
                            facts about each, by name.
  time      variant, steps  Answers with the milliseconds of each step.
  result    variant, folder Runs one step from the initial values, and writes NAME.npy for each
                            output. Answers with their names.
  tables    mesh, names, folder
                            fencil only: opens the mesh, and writes NAME.npy for each table.
  assembly  variant         fencil only: answers with the text.
  profile   variant         fencil from C++ only: answers with its profile, and clears that.
  processes                 fencil only: answers with the process id of each rank.
  traffic   variant         fencil only: runs a step, and answers for each rank with what it sent
                            and the memory that it has.
"""

import json
import os
import select
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

THREADS = 2


class BenchError(Exception):
    """Ends the run with a message."""


class Worker:
    """Between requests the process is stopped, so its threads may spin as much as suits them."""

    def __init__(self, name: str, command: Sequence[str], environment: Mapping[str, str]) -> None:
        self.name = name
        # If the process is mpirun.
        self.ranks: list[int] = []
        # In a group of its own it is sent SIGHUP if the driver dies while it is stopped.
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, **environment},
            text=True,
            process_group=0,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._process.poll() is None and self.ranks:
            # At the end of their input they leave in good order, and free their shared memory.
            self._signal(signal.SIGCONT)
            with suppress(subprocess.TimeoutExpired):
                self._process.communicate(timeout=30)
                return
            self._signal(signal.SIGKILL)
        if self._process.poll() is None:
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.communicate()

    def _signal(self, number: signal.Signals) -> None:
        for rank in self.ranks:
            os.kill(rank, number)
        # mpirun idles, and would report the signal.
        if not self.ranks:
            self._process.send_signal(number)

    def find_ranks(self) -> None:
        self.ranks = self._answer("processes", None, {})

    def bytes_touched_by(self, verb: str, **arguments: object) -> int:
        """Of the pages that the processor marks as used during a request."""
        folder = Path(f"/proc/{self._process.pid}")
        (folder / "clear_refs").write_text("1")
        self.ask(verb, None, **arguments)
        lines = (folder / "smaps_rollup").read_text().splitlines()
        return next(1024 * int(line.split()[1]) for line in lines if line.startswith("Referenced"))

    def cpu_ticks(self) -> int:
        files = (Path(f"/proc/{pid}/stat") for pid in [self._process.pid, *self.ranks])
        after_names = (file.read_text().rpartition(")")[2] for file in files)
        return sum(int(ticks) for text in after_names for ticks in text.split()[11:13])

    def ask(self, verb: str, timeout_s: float | None = None, **arguments: object) -> Any:
        """Raises TimeoutError, or BenchError if the worker fails."""
        self._signal(signal.SIGCONT)
        answer = self._answer(verb, timeout_s, arguments)
        self._signal(signal.SIGSTOP)
        return answer

    def _answer(self, verb: str, timeout_s: float | None, arguments: Mapping[str, object]) -> Any:
        process = self._process
        assert process.stdin and process.stdout
        try:
            print(json.dumps({"do": verb, **arguments}), file=process.stdin, flush=True)
        except BrokenPipeError:
            raise BenchError(f"{self.name} ended with status {process.wait()}") from None
        if not select.select([process.stdout], [], [], timeout_s)[0]:
            raise TimeoutError
        answer = process.stdout.readline()
        if not answer:
            raise BenchError(f"{self.name} ended with status {process.wait()} during `{verb}`")
        return json.loads(answer)
