"""One workload at one size, as the driver describes it to a worker."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass(frozen=True)
class Job:
    source: str
    entry: str
    dtype: str
    threads: int
    # Both by parameter, in the declared order.
    axes: dict[str, list[str]]
    shapes: dict[str, list[int]]
    # The extent of every axis, and of every location of the mesh.
    sizes: dict[str, int]
    outputs: list[str]
    tables: list[str]
    # NAME.npy for each input and each table. A parameter with no file starts as zeros.
    folder: str
    # Where a peer keeps what it compiles.
    cache: str
    # The compulsory traffic. An output that is updated in place counts as written only.
    read_bytes: int
    written_bytes: int
    in_place: bool

    def file(self, name: str) -> Path:
        return Path(self.folder, f"{name}.npy")

    def initial(self, name: str) -> Array:
        if self.file(name).exists():
            return np.asarray(np.load(self.file(name), mmap_mode="r"))
        return np.zeros(self.shapes[name], self.dtype)

    @property
    def field_bytes(self) -> int:
        return sum(map(math.prod, self.shapes.values())) * np.dtype(self.dtype).itemsize

    @property
    def compulsory_bytes(self) -> int:
        return self.read_bytes + self.written_bytes * (2 if self.in_place else 1)
