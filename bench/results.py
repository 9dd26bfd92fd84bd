"""All that a run measured."""

import os
import platform
import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from bench.blocks import Blocked
from bench.calls import CallResults
from bench.cpp_stencils import CppOutcome
from bench.gradients import GradientCost
from bench.icon import IconOutcome, IconResults
from bench.models import ModelResults
from bench.nas_mg import Multigrid
from bench.peers.native import WITHOUT_AVX512
from bench.probes import Compile, FirstResult, Scaling
from bench.race import Outcome
from bench.ranks import RankResults
from bench.saturation import Saturation
from bench.scale_out import ScaleOutResults
from bench.shallow_water import ShallowWater
from bench.shapes import Shape
from bench.time_loops import TimeLoopResults
from bench.tools import ToolResults
from bench.worker import THREADS


@dataclass
class Results:
    command: str
    machine: dict[str, str]
    # The reason, by peer.
    unavailable: dict[str, str]
    workloads: list[Outcome] = field(default_factory=list)
    first_results: list[FirstResult] = field(default_factory=list)
    scaling: list[Scaling] = field(default_factory=list)
    compile_times: list[Compile] = field(default_factory=list)
    calls: CallResults = field(default_factory=CallResults)
    ranks: RankResults = field(default_factory=RankResults)
    scale_out: ScaleOutResults = field(default_factory=ScaleOutResults)
    icon: IconResults = field(default_factory=IconResults)
    icon_model: list[IconOutcome] = field(default_factory=list)
    graupel: list[IconOutcome] = field(default_factory=list)
    blocks: list[Blocked] = field(default_factory=list)
    cpp_stencils: list[CppOutcome] = field(default_factory=list)
    shapes: list[Shape] = field(default_factory=list)
    tools: ToolResults = field(default_factory=ToolResults)
    saturation: list[Saturation] = field(default_factory=list)
    shallow_water: list[ShallowWater] = field(default_factory=list)
    models: ModelResults = field(default_factory=ModelResults)
    gradients: list[GradientCost] = field(default_factory=list)
    time_loops: TimeLoopResults = field(default_factory=TimeLoopResults)
    nas_mg: list[Multigrid] = field(default_factory=list)


def find(pattern: str, file: str) -> str:
    match = re.search(pattern, Path(file).read_text()) if Path(file).exists() else None
    return match[1] if match else "unknown"


def first_line(*command: str) -> str:
    try:
        done = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parent)
    except FileNotFoundError:
        return "unknown"
    return done.stdout.partition("\n")[0] or "unknown"


def describe_machine() -> dict[str, str]:
    caches = [
        f"L{(index / 'level').read_text().strip()} {(index / 'size').read_text().strip()}"
        for index in sorted(Path("/sys/devices/system/cpu/cpu0/cache").glob("index*"))
        if (index / "type").read_text().strip() != "Instruction"
    ]
    flags = find(r"flags\s*: (.*)", "/proc/cpuinfo").split()
    flags = [flag for flag in flags if not (WITHOUT_AVX512 and flag == "avx512f")]
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return {
        "cpu": find(r"model name\s*: (.*)", "/proc/cpuinfo"),
        "cpu family": find(r"cpu family\s*: (.*)", "/proc/cpuinfo"),
        "vectors": next((flag for flag in ("avx512f", "avx2") if flag in flags), "other"),
        "cores": str(len(os.sched_getaffinity(0))),
        "threads": str(THREADS),
        "caches": ", ".join(caches),
        "memory": f"{memory / (1 << 30):.0f} GiB",
        "huge pages": find(r"\[(\w+)\]", "/sys/kernel/mm/transparent_hugepage/enabled"),
        "system": platform.platform(),
        "g++": first_line("g++", "-dumpfullversion"),
        "commit": first_line("git", "describe", "--always", "--dirty"),
    }
