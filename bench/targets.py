"""The project's performance targets, and where a run stands against each."""

import math
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from bench.calls import CPP, GTFN, PYTHON, CallResults
from bench.icon import FENCIL, IconResults
from bench.race import Outcome
from bench.results import Results

# Compile time counts as near-linear if it grows no faster than this power of the nodes.
NEAR_LINEAR = 1.2


@dataclass
class Target:
    what: str
    measured: str
    goal: str
    met: bool


def at_least(what: str, value: float, goal: float, form: str = "{:.2f}x") -> Target:
    return Target(what, form.format(value), ">= " + form.format(goal), value >= goal)


def at_most(what: str, value: float, goal: float, form: str) -> Target:
    return Target(what, form.format(value), "<= " + form.format(goal), value <= goal)


def mean_speedup(outcomes: Sequence[Outcome], peer: str) -> float:
    return statistics.geometric_mean(outcome.speedup(peer) for outcome in outcomes)


def against_peers(outcomes: Sequence[Outcome], has_avx512: bool) -> Iterator[Target]:
    """fencil's default layout against the peer's best variant, unless a target names a layout."""

    def raced(peer: str) -> list[Outcome]:
        return [outcome for outcome in outcomes if peer in outcome.timings]

    if bound := [outcome for outcome in raced("limit") if outcome.bandwidth_bound]:
        worst = min(bound, key=lambda outcome: outcome.speedup("limit"))
        if has_avx512:
            yield at_least(f"limit, lowest ({worst.name})", worst.speedup("limit"), 0.45, "{:.0%}")
        what, mean = f"limit, geometric mean of {len(bound)}", mean_speedup(bound, "limit")
        yield at_least(what, mean, 0.7 if has_avx512 else 0.55, "{:.0%}")

    alike = []
    for outcome in raced("cpp"):
        if outcome.name in ("nabla2", "nabla4"):
            yield at_least(f"C++, {outcome.name}", outcome.speedup("cpp"), 3 if has_avx512 else 2.5)
        for variant in outcome.timings["fencil"]:
            layout = variant.split()[0] if outcome.levels > 1 else ""
            ratio = outcome.best("cpp", layout)[1] / outcome.fencil_ms(variant)
            alike.append((ratio, f"{outcome.name}, {variant}"))
    if raced("cpp"):
        yield at_least(f"C++ in the same layout, lowest ({min(alike)[1]})", min(alike)[0], 1)
        worst = min(raced("cpp"), key=lambda outcome: outcome.speedup("cpp"))
        yield at_least(f"C++, lowest ({worst.name})", worst.speedup("cpp"), 0.9)

    for peer, title, goal in (("halide", "Halide", 1.5), ("gtfn", "gtfn", 5)):
        if some := raced(peer):
            yield at_least(
                f"{title}, geometric mean of {len(some)}", mean_speedup(some, peer), goal
            )


def on_its_own(results: Results) -> Iterator[Target]:
    for outcome in results.workloads:
        if outcome.name == "nabla2_level" and "vertical tables" in outcome.facts:
            ratio = outcome.fencil_ms("vertical tables") / outcome.fencil_ms("vertical")
            yield at_least("own table path, nabla2_level", ratio, 2)
        for layout, census in outcome.loops.items():
            found = f"{census.vector} vector, {census.scalar} scalar, {census.gathers} gathers"
            what = f"{census.loops} innermost lattice loops, {outcome.name} {layout}"
            yield Target(what, found, "only vector", census.clean)

    if shares := [
        (outcome.facts["vertical"]["peak_bytes"] / outcome.field_bytes, outcome.name)
        for outcome in results.workloads
    ]:
        share, name = max(shares)
        yield at_most(f"peak memory beyond the fields, highest ({name})", share, 0.1, "{:.1%}")

    for scaling in results.scaling:
        what = f"time per point at ten times the size, {scaling.name}"
        yield at_most(what, scaling.growth, 1.2, "{:.2f}x")

    for shape in dict.fromkeys(each.shape for each in results.compile_times):
        *_, smaller, larger = (each for each in results.compile_times if each.shape == shape)
        what = f"compile time from {smaller.nodes} to {larger.nodes} nodes, {shape}"
        if smaller.ms is None or larger.ms is None:
            yield Target(what, "timed out", f"<= n^{NEAR_LINEAR:.2f}", False)
        else:
            exponent = math.log(larger.ms / smaller.ms) / math.log(larger.nodes / smaller.nodes)
            yield at_most(what, exponent, NEAR_LINEAR, "n^{:.2f}")


def of_applications(results: Results) -> Iterator[Target]:
    for air in results.saturation:
        what = f"Numba, saturation with {air.saturated} of the points saturated"
        yield at_least(what, air.numba_ms / air.fencil_ms, 1)
    for x in results.shallow_water:
        ratio = x.tables_ms / x.colorized_ms
        yield at_least(f"own table path, shallow water on {x.mesh}", ratio, 2)
    for blocked in results.blocks:
        what = f"Fortran, nabla2 in blocks of {blocked.nproma}, {blocked.numbering}"
        yield at_least(what, blocked.fortran_ms / blocked.fencil_ms, 1.5)
    for model in (x for x in results.icon_model if "gtfn" in x.step_ms):
        ratio, name = min((x["gtfn"] / x[FENCIL], name) for name, x in model.program_ms.items())
        yield at_least(f"gtfn, the closest program on {model.name}: {name}", ratio, 1)
    for columns in (x for x in results.graupel if "gtfn" in x.step_ms):
        ratio = columns.step_ms["gtfn"] / columns.step_ms[FENCIL]
        yield at_least(f"gtfn, graupel on {columns.name}", ratio, 2)
    for sweep in results.time_loops.sweeps:
        goal = 1.6 if sweep.name.startswith("jacobi") else 1.2
        what = f"streaming copies, {sweep.name} on {sweep.domain}"
        yield at_least(what, sweep.copies_ms / sweep.ms, goal)
    for loop in results.time_loops.blocked:
        what = f"step by step, {loop.name} on {loop.domain} and {loop.ranks} rank(s)"
        yield at_least(what, loop.step_by_step_ms / loop.ms, 1.3 if loop.ranks == 1 else 1)
    for wave in results.time_loops.waves:
        what = f"{wave.peer.capitalize()}, a wave on {wave.domain}"
        yield at_least(what, wave.peer_us / wave.fencil_us, 1.3 if wave.peer == "devito" else 1)
    for cost in results.gradients:
        what = f"a gradient over the value alone, {cost.name}"
        yield at_most(what, cost.gradient_ms / cost.value_ms, 4, "{:.2f}x")
        yield at_least(f"jax.grad, {cost.name}", cost.jax_ms / cost.gradient_ms, 3)
    for y in results.nas_mg:
        yield at_least(f"C++, NAS MG class {y.size}", y.cpp_ms / y.fencil_ms, 1)


def of_models(results: Results) -> Iterator[Target]:
    for each in results.models.rounds:
        yield at_most(f"a round of a loop, {each.name}", each.us, 1, "{:.2f} us")
    for total in results.models.sums:
        yield at_least(f"share of the limit, {total.name}", total.of_limit, 0.5, "{:.0%}")
    for solver in results.models.solvers:
        yield at_least(f"C++, poisson on {solver.mesh}", solver.cpp_ms / solver.fencil_ms, 1.5)


def on_ranks(results: Results) -> Iterator[Target]:
    for speed in results.ranks.speeds:
        what = f"two ranks against two threads, {speed.name}"
        yield at_least(what, speed.threads_ms / speed.ranks_ms, 0.9, "{:.0%}")
    for each in results.scale_out.shares:
        limit = 1 / 3 if "irregular" in each.mesh else 1 / 4
        yield at_most(
            f"the largest of eight ranks over one process, {each.mesh}", each.share, limit, "{:.0%}"
        )
    for _, group in groupby(results.scale_out.growth, lambda row: "file" in row.mesh):
        *fewer, many = group
        for few in fewer:
            what = f"{many.ranks} ranks over {few.jobs} x {few.ranks}, {many.mesh}"
            yield at_most(f"memory on {what}", many.rank_mb / few.rank_mb, 1.3, "{:.2f}x")
            yield at_most(f"set-up on {what}", many.cpu_seconds / few.cpu_seconds, 1.3, "{:.2f}x")
    for memory in (each for each in results.ranks.memories if each.layout == "vertical"):
        what = f"field memory on eight ranks over an eighth, {memory.name}"
        yield at_most(what, memory.fields, 1.3, "{:.2f}x")


def in_a_host(calls: CallResults) -> Iterator[Target]:
    for caller, goal in ((CPP, 20), (PYTHON, 3)):
        if caller in calls.us and GTFN in calls.us:
            ratio = calls.us[GTFN] / calls.us[caller]
            yield at_least(f"gtfn, a tiny call ({caller})", ratio, goal, "{:.1f}x")
    for start in calls.starts:
        what = f"a warm disk cache against a cold one, {start.name}"
        yield at_least(what, start.cold_ms / start.warm_ms, 5, "{:.1f}x")


def through_gt4py(results: IconResults) -> Iterator[Target]:
    raced = [x for x in results.programs if "gtfn" in x.step_ms]
    for x in raced:
        sooner = x.first_ms["gtfn"] / x.first_ms[FENCIL]
        yield at_least(f"gtfn, first result, {x.name}", sooner, 100, "{:.0f}x")
    if ratios := [x.step_ms["gtfn"] / x.step_ms[FENCIL] for x in raced]:
        yield at_least("gtfn on icon4py, geometric mean", statistics.geometric_mean(ratios), 3)
        yield at_least("gtfn on icon4py, lowest", min(ratios), 1)


def from_cpp(results: Results) -> Iterator[Target]:
    for x in results.cpp_stencils:
        step, first = x.cpp_step_ms / x.text_step_ms, x.cpp_first_ms / x.text_first_ms
        yield at_most(f"C++ source against text, a step of {x.name}", step, 1.05, "{:.2f}x")
        yield at_most(f"C++ source against text, first result, {x.name}", first, 3, "{:.2f}x")


def of_tools(results: Results) -> Iterator[Target]:
    tools = results.tools
    if tools.compile_ms:
        what = f"redefining and rerunning in the REPL, over {tools.compile_ms:.1f} ms of compiling"
        yield at_most(what, tools.redefine_ms / tools.compile_ms, 1.5, "{:.2f}x")
    for x in tools.profiles:
        yield at_most(f"the cost of profiling, {x.name}", x.overhead / 100, 0.02, "{:.1%}")
        error = max(abs(x.time - 1), abs(x.bytes - 1))
        yield at_most(f"a profile against outside measurements, {x.name}", error, 0.1, "{:.1%}")


def assess(results: Results) -> list[Target]:
    sooner = [
        at_least(f"gtfn, first result, {each.name}", each.gtfn_ms / each.fencil_ms, 200, "{:.0f}x")
        for each in results.first_results
        if each.gtfn_ms is not None
    ]
    return [
        *against_peers(results.workloads, results.machine["vectors"] == "avx512f"),
        *sooner,
        *on_its_own(results),
        *in_a_host(results.calls),
        *on_ranks(results),
        *through_gt4py(results.icon),
        *from_cpp(results),
        *of_tools(results),
        *of_applications(results),
        *of_models(results),
    ]
