"""The command line of the benchmark."""

import argparse
import json
import shlex
import signal
import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path

from bench import (
    blocks,
    calls,
    cpp_stencils,
    gradients,
    icon,
    install,
    models,
    nas_mg,
    probes,
    ranks,
    report,
    saturation,
    scale_out,
    shallow_water,
    shapes,
    time_loops,
    tools,
)
from bench.catalog import HDIFF, NABLA2, WORKLOADS, Workload
from bench.launch import MODULES, PEERS, WAVE_PEERS, Launcher
from bench.race import race
from bench.results import Results, describe_machine
from bench.targets import Target, assess
from bench.worker import BenchError

PROBES = ["first_result", "scaling", "compile_time", "calls", "ranks", "icon", "cpp_stencils"]
PROBES += ["scale_out"]
PROBES += ["tools", "saturation", "shallow_water", "nas_mg", "models", "shapes", "time_loops"]
PROBES += ["blocks", "icon_model", "graupel", "gradients"]


def list_of(choices: Sequence[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        names = [name for name in text.split(",") if name]
        if unknown := [name for name in names if name not in choices]:
            raise argparse.ArgumentTypeError(f"`{unknown[0]}` is none of {', '.join(choices)}")
        return names

    return parse


def parse_arguments() -> argparse.Namespace:
    parts = [*(workload.name for workload in WORKLOADS), "workloads", *PROBES]
    parser = argparse.ArgumentParser(
        prog="scripts/bench",
        description="Times fencil against its peers. It fails if their results differ, or if "
        "nabla2 is not vector code, and never because of a time.",
    )
    add = parser.add_argument
    add("--only", type=list_of(parts), default=parts, help=f"some of {', '.join(parts)}")
    add("--peers", type=list_of(PEERS), default=PEERS, help=f"some of {', '.join(PEERS)}, or ''")
    add("--rounds", type=int, default=7, help="turns that each one gets (default: 7)")
    add("--small", action="store_true", help="tiny domains, to check agreement")
    add("--autotune", action="store_true", help="let fencil tune its plans for the timed steps")
    add("--default-only", action="store_true", help="leave out fencil's other layout and tables")
    add("--baseline", type=Path, help="a folder with another fencil package, for icon_model")
    add("--build", type=Path, required=True, help="the CMake build folder")
    add("--out", type=Path, help="a folder for results.json and results.png")
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    if arguments.baseline and not (arguments.baseline / "fencil").is_dir():
        parser.error("--baseline has no package `fencil`; make it with `pip install --target`")
    return arguments


def measure(arguments: argparse.Namespace) -> Results:
    launcher = Launcher(arguments.build.resolve(), arguments.autotune)
    launcher.baseline = arguments.baseline and arguments.baseline.resolve()
    results = Results(shlex.join(["scripts/bench", *sys.argv[1:]]), describe_machine(), {})
    for peer in (peer for peer in arguments.peers if peer in install.REQUIREMENTS):
        try:
            launcher.pythons[peer] = install.python_with(peer, launcher.build / "bench")
            results.machine[peer] = install.REQUIREMENTS[peer]
        except install.UnavailableError as error:
            results.unavailable[peer] = str(error)
    peers = [peer for peer in PEERS if peer in arguments.peers and peer not in results.unavailable]
    racing = [peer for peer in peers if peer in MODULES and peer not in WAVE_PEERS]

    def sized(workload: Workload) -> Workload:
        workload = replace(workload, default_only=arguments.default_only)
        return workload.small() if arguments.small else workload

    def begins(*names: str) -> bool:
        wanted = any(name in arguments.only for name in names)
        if wanted:
            print(f"Measuring {names[0]}", file=sys.stderr)
        return wanted

    for workload in WORKLOADS:
        if begins(workload.name, "workloads"):
            results.workloads.append(race(sized(workload), racing, launcher, arguments.rounds))
    untuned = replace(launcher, autotune=False)
    if begins("first_result"):
        results.first_results = probes.first_results(untuned, "gtfn" in peers)
    if begins("scaling"):
        for workload in (HDIFF, NABLA2):
            results.scaling.append(probes.scaling(sized(workload), launcher, arguments.rounds))
    if begins("compile_time"):
        results.compile_times = probes.compile_times(untuned, arguments.small)
    if begins("calls"):
        try:
            launcher.pythons["fencil"] = install.python_with_fencil(launcher.build / "bench")
        except install.UnavailableError as error:
            results.unavailable["python"] = str(error)
        results.calls = calls.measure(launcher, arguments.rounds)
    if begins("ranks"):
        results.ranks = ranks.measure(untuned, arguments.rounds, arguments.small)
    if begins("scale_out"):
        results.scale_out = scale_out.measure(untuned, arguments.rounds, arguments.small)
    if begins("cpp_stencils"):
        results.cpp_stencils = cpp_stencils.measure(untuned, arguments.rounds, arguments.small)
    if begins("shapes"):
        results.shapes = shapes.measure(untuned, arguments.rounds, arguments.small)
    if begins("tools"):
        results.tools = tools.measure(untuned, arguments.rounds, arguments.small)
    if begins("saturation"):
        results.saturation = saturation.measure(launcher, arguments.rounds, arguments.small)
    if begins("shallow_water"):
        results.shallow_water = shallow_water.measure(launcher, arguments.rounds, arguments.small)
    if begins("nas_mg"):
        results.nas_mg = nas_mg.measure(launcher, arguments.rounds, arguments.small)
    if begins("blocks"):
        results.blocks = blocks.measure(launcher, arguments.rounds, arguments.small)
    if begins("models"):
        results.models = models.measure(launcher, arguments.rounds, arguments.small)
    if begins("time_loops"):
        results.time_loops = time_loops.measure(untuned, peers, arguments.rounds, arguments.small)
    if begins("gradients"):
        try:
            results.gradients = gradients.measure(arguments.rounds, arguments.small)
        except install.UnavailableError as error:
            results.unavailable["jax"] = str(error)
    if {"icon", "icon_model", "graupel"} & set(arguments.only):
        try:
            launcher.pythons["icon4py"] = install.python_312_with("icon4py", install.ICON4PY)
        except install.UnavailableError as error:
            results.unavailable["icon4py"] = str(error)
            return results
    if begins("icon"):
        results.icon = icon.measure(launcher, peers, arguments.rounds, arguments.small)
    if begins("icon_model"):
        results.icon_model = icon.measure_model(launcher, peers, arguments.rounds, arguments.small)
    if begins("graupel"):
        results.graupel = icon.measure_graupel(launcher, peers, arguments.rounds, arguments.small)
    return results


def save(results: Results, targets: list[Target], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    document = {**asdict(results), "targets": list(map(asdict, targets))}
    (folder / "results.json").write_text(json.dumps(document, indent=1) + "\n")
    (folder / "results.png").unlink(missing_ok=True)
    if results.workloads:
        # Only here, so that a run without --out needs no Matplotlib.
        from bench.plot import draw

        draw(results, folder / "results.png")


def main() -> None:
    arguments = parse_arguments()
    # So that the workers are ended and the scratch folders removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    results = measure(arguments)
    targets = assess(results)
    print(report.render(results, targets))
    if arguments.out:
        save(results, targets, arguments.out)
    censuses = [census for outcome in results.workloads for census in outcome.loops.values()]
    if not all(census.clean for census in censuses):
        raise BenchError("the lattice kernels of nabla2 are not vector code without gathers")


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        sys.exit(f"bench: {error}")
