"""The results as Markdown tables."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from bench.calls import TINY, CallResults
from bench.icon import FENCIL, IconOutcome, IconResults
from bench.launch import PEERS
from bench.probes import COMPILE_LIMIT_S
from bench.race import Outcome
from bench.ranks import RankResults
from bench.results import Results
from bench.targets import Target

TITLES = {"limit": "limit", "cpp": "C++", "halide": "Halide", "gtfn": "gtfn", "python": "Python"}
TITLES |= {"dace": "DaCe", "devito": "Devito", "numba_wave": "Numba", "icon4py": "icon4py"}
TITLES |= {"jax": "JAX"}
# In cores. Other work slows the OpenMP peers most, since their threads have fixed shares.
QUIET = 0.1


def table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    if not rows:
        return ""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = [
        "| " + " | ".join(cell.ljust(n) for cell, n in zip(row, widths, strict=True)) + " |"
        for row in (header, ["-" * n for n in widths], *rows)
    ]
    return "\n".join([title, "", *lines])


def label(outcome: Outcome, variant: str) -> str:
    """Without levels there is only one layout."""
    return variant if outcome.levels > 1 else variant.replace("vertical", "2-D")


def against(outcome: Outcome, peer: str, variant: str) -> str:
    if peer not in outcome.timings:
        return ""
    ratio = outcome.speedup(peer, variant)
    return f"{ratio:.0%}" if peer == "limit" else f"{ratio:.2f}x"


def speed_table(outcomes: Sequence[Outcome]) -> str:
    peers = [peer for peer in PEERS if any(peer in outcome.timings for outcome in outcomes)]
    rows = [
        [
            outcome.name,
            label(outcome, variant),
            f"{timing.ms:.2f}",
            f"{outcome.compulsory_bytes / timing.ms / 1e6:.1f}",
            *(against(outcome, peer, variant) for peer in peers),
        ]
        for outcome in outcomes
        for variant, timing in outcome.timings["fencil"].items()
    ]
    return table(
        "fencil: median step, compulsory bytes a second, and speed relative to each peer's best",
        ["workload", "layout", "ms", "GB/s", *(TITLES[peer] for peer in peers)],
        rows,
    )


def peer_table(outcomes: Sequence[Outcome]) -> str:
    rows = []
    for outcome in outcomes:
        for peer in (peer for peer in PEERS if peer in outcome.timings):
            variant, ms = outcome.best(peer)
            if peer == "cpp":
                layouts = {name.partition(",")[0] for name in outcome.timings[peer]}
                for other in layouts - {variant.partition(",")[0]}:
                    variant += f" ({other}: {outcome.best(peer, other)[1]:.2f} ms)"
            rows.append([outcome.name, outcome.domain, TITLES[peer], f"{ms:.2f}", variant])
    return table("The peers at their best", ["workload", "domain", "peer", "ms", "variant"], rows)


def cost_table(outcomes: Sequence[Outcome]) -> str:
    rows = []
    for outcome in outcomes:
        facts = outcome.facts["vertical"]
        rows.append(
            [
                outcome.name,
                f"{facts['compile_ms']:.1f}",
                f"{facts['colorized'] / facts['assigned']:.1%}" if facts["assigned"] else "",
                f"{outcome.field_bytes / 1e6:.0f}",
                *(
                    f"{facts[key] / 1e6:.1f} ({facts[key] / outcome.field_bytes:.1%})"
                    for key in ("peak_bytes", "resident_bytes")
                ),
                f"{outcome.difference:.1e}",
            ]
        )
    return table(
        "fencil in its default layout: memory is the growth from compiling and running a step",
        [
            "workload",
            "compile ms",
            "colorized",
            "fields MB",
            "peak MB",
            "kept MB",
            "peers differ by",
        ],
        rows,
    )


def probe_tables(results: Results) -> list[str]:
    first = [
        [x.name, x.domain, f"{x.fencil_ms:.1f}", "" if x.gtfn_ms is None else f"{x.gtfn_ms:.0f}"]
        for x in results.first_results
    ]
    scaling = [
        [x.name, domain, f"{ns:.3f}"]
        for x in results.scaling
        for domain, ns in zip(x.domains, x.ns_per_point, strict=True)
    ]
    compiles = [
        [x.shape, str(x.nodes), f"over {COMPILE_LIMIT_S * 1000}", ""]
        if x.ms is None
        else [x.shape, str(x.nodes), f"{x.ms:.1f}", f"{x.ms / x.nodes * 1e3:.0f}"]
        for x in results.compile_times
    ]
    return [
        table("Source to first result", ["workload", "domain", "fencil ms", "gtfn ms"], first),
        table("Time per point", ["workload", "domain", "ns"], scaling),
        table("Compile time", ["program", "nodes", "ms", "us per node"], compiles),
    ]


def call_tables(results: CallResults) -> list[str]:
    costs = [[caller, f"{us:.2f}"] for caller, us in results.us.items()]
    starts = [[x.name, f"{x.cold_ms:.2f}", f"{x.warm_ms:.2f}"] for x in results.starts]
    return [
        table(f"A call of {TINY.name} on {TINY.domain}", ["caller", "us"], costs),
        table("Source to callable code, by disk cache", ["workload", "cold ms", "warm ms"], starts),
    ]


def table_of(title: str, rows: Sequence[Any]) -> str:
    """The rows are instances of one dataclass."""
    records = [asdict(row) for row in rows]
    header = [key.replace("_", " ") for record in records[:1] for key in record]
    cells = [
        [f"{value:.2f}" if isinstance(value, float) else str(value) for value in record.values()]
        for record in records
    ]
    return table(title, header, cells)


def rank_tables(results: RankResults) -> list[str]:
    return [
        table_of("One rank of two threads, and two ranks of one", results.speeds),
        table_of("The largest of eight ranks, over an eighth of the fields", results.memories),
        table_of(
            "What a rank sends in a step of nabla2; columns in sides of a block", results.traffic
        ),
    ]


def backend_table(title: str, rows: Mapping[str, Mapping[str, float]]) -> str:
    """Each row has a time for each backend."""
    backends = list(dict.fromkeys(name for times in rows.values() for name in times))

    def cell(times: Mapping[str, float], name: str) -> str:
        if name not in times:
            return "not run"
        return f"{times[name]:.2f} ({times[name] / times[FENCIL]:.2f}x)"

    cells = [[row, *(cell(times, name) for name in backends)] for row, times in rows.items()]
    return table(title, ["", *backends], cells)


def backend_tables(title: str, outcomes: Sequence[IconOutcome]) -> list[str]:
    steps = {f"{x.name} (results within {x.difference:.1e})": x.step_ms for x in outcomes}
    return [
        backend_table(f"{title}: ms a step", steps),
        backend_table("Its ms to the first result", {x.name: x.first_ms for x in outcomes}),
        *(backend_table(f"Its ms in each program on {x.name}", x.program_ms) for x in outcomes[:1]),
    ]


def icon_tables(results: IconResults) -> list[str]:
    times = results.dycore_ms.values()
    dycore = [[str(len(times)), f"{sum(times):.0f}", f"{max(times):.0f}"]] if times else []
    return [
        *backend_tables(f"icon4py on {results.domain}", results.programs),
        table("Compiling the dynamical core", ["programs", "ms", "the longest"], dycore),
    ]


def render(results: Results, targets: Sequence[Target]) -> str:
    verdicts = [[x.what, x.measured, x.goal, "met" if x.met else "MISSED"] for x in targets]
    busy = [f"{x.name} {x.other_load:.2f}" for x in results.workloads if x.other_load > QUIET]
    parts = [
        "; ".join(f"{key}: {value}" for key, value in results.machine.items()),
        *(f"{TITLES[peer]} is unavailable: {why}" for peer, why in results.unavailable.items()),
        peer_table(results.workloads),
        cost_table(results.workloads),
        *probe_tables(results),
        *call_tables(results.calls),
        *rank_tables(results.ranks),
        table_of("One process, and the largest of eight ranks", results.scale_out.shares),
        table_of("More ranks, each with as many cells", results.scale_out.growth),
        *icon_tables(results.icon),
        *backend_tables("The whole ICON model", results.icon_model),
        *backend_tables("muphys' graupel", results.graupel),
        table_of("nabla2 on a Fortran host's blocks", results.blocks),
        table_of("The profiler's limit and a streaming copy of 1 GB", results.tools.limits),
        table_of("Stencils in text and in C++", results.cpp_stencils),
        table_of("Moving bounds, few levels and long histories", results.shapes),
        table_of(
            "Profiling: its cost in percent, and its figures over others'", results.tools.profiles
        ),
        table_of("A saturation adjustment", results.saturation),
        table_of("A step of the shallow-water example", results.shallow_water),
        table_of("The timed part of NAS MG", results.nas_mg),
        table_of("A round of a loop on 4 x 4 points", results.models.rounds),
        table_of("Sums along axes", results.models.sums),
        table_of("Stencils on periodic axes", results.models.wrapped),
        table_of("Conjugate gradients", results.models.solvers),
        table_of("A value with its gradient", results.gradients),
        table_of("Time loops of 32 steps", results.time_loops.sweeps),
        table_of("Time loops on a mesh and on ranks", results.time_loops.blocked),
        table_of("A step of an acoustic wave", results.time_loops.waves),
        speed_table(results.workloads),
        table("Targets, in the default layout", ["target", "measured", "goal", ""], verdicts),
        f"Do not trust these times. Cores busy with other work: {', '.join(busy)}" if busy else "",
    ]
    return "\n\n".join(filter(None, parts))
