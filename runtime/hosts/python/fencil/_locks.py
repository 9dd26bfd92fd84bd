"""A lock for a module's globals that a forked child can take."""

import os
import threading


class ProcessLock:
    """It is renewed in a child, where a thread that held it at the fork does not exist."""

    def __init__(self) -> None:
        self._renew()
        os.register_at_fork(after_in_child=self._renew)

    def _renew(self) -> None:
        self._lock = threading.Lock()

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *_: object) -> None:
        self._lock.release()
