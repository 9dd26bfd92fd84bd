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
"""

import json
import os
import select
import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

THREADS = 2


class BenchError(Exception):
    """Ends the run with a message."""


class Worker:
    """Between requests the process is stopped, so its threads may spin as much as suits them."""

    def __init__(self, name: str, command: Sequence[str], environment: Mapping[str, str]) -> None:
        self.name = name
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
        if self._process.poll() is None:
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.communicate()

    def cpu_ticks(self) -> int:
        after_name = Path(f"/proc/{self._process.pid}/stat").read_text().rpartition(")")[2]
        return sum(map(int, after_name.split()[11:13]))

    def ask(self, verb: str, timeout_s: float | None = None, **arguments: object) -> Any:
        """Raises TimeoutError, or BenchError if the worker fails."""
        process = self._process
        assert process.stdin and process.stdout
        process.send_signal(signal.SIGCONT)
        try:
            print(json.dumps({"do": verb, **arguments}), file=process.stdin, flush=True)
        except BrokenPipeError:
            raise BenchError(f"{self.name} ended with status {process.wait()}") from None
        if not select.select([process.stdout], [], [], timeout_s)[0]:
            raise TimeoutError
        answer = process.stdout.readline()
        if not answer:
            raise BenchError(f"{self.name} ended with status {process.wait()} during `{verb}`")
        process.send_signal(signal.SIGSTOP)
        return json.loads(answer)
