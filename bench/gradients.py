"""A value with its gradient: against the value alone, and against JAX."""

import json
from dataclasses import dataclass

from bench import install
from bench.launch import ROOT, scratch_folder
from bench.shallow_water import output_of

REQUIREMENTS = ["jax==0.10.2", "matplotlib"]


@dataclass
class GradientCost:
    name: str
    domain: str
    value_ms: float
    # Each of these two also computes the value.
    gradient_ms: float
    jax_ms: float


def measure(rounds: int, small: bool) -> list[GradientCost]:
    """Raises UnavailableError."""
    python = install.python_312_with("jax", REQUIREMENTS)
    worker = ["env", f"PYTHONPATH={ROOT}", python, "-B", "-m", "bench.peers.jax_worker"]
    with scratch_folder() as folder:
        lines = output_of(folder, *worker, rounds, *(["small"] if small else []))
    return [GradientCost(**json.loads(line)) for line in lines.splitlines()]
