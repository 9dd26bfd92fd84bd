// The plan of a statement in words.
#include "runtime/tools/profile/workload.hpp"

#include <cmath>

#include "runtime/data/memory.hpp"

namespace fencil {
namespace {

/// More stages than this are only counted.
constexpr size_t kMostStagesNamed = 8;

std::string cited(Span span) {
  return span ? fmt::format("`{}` ({})", span.quoted(), span.line()) : "A value";
}

/// Cites a value by its name, or else by its text and the name of what it is a part of.
std::string cited(const Module& m, Span span) {
  const ValueNames::Entry* named = m.value_names.around(span);
  if (!named) return cited(span);
  return named->names(span)
             ? fmt::format("`{}` ({})", named->name, span.line())
             : fmt::format("`{}` in `{}` ({})", span.quoted(), named->name, span.line());
}

std::string why_buffered(const StageReason& reason) {
  switch (reason.kind) {
    case StageReason::Kind::Reused: return fmt::format("it is read at {} positions", reason.uses);
    case StageReason::Kind::Hoisted: return "it is the same all along an outer loop";
    case StageReason::Kind::Scan: return "it is a scan";
    case StageReason::Kind::Blocks: return "its neighbors may lie in another block";
    default: return "one kernel would be too long to compile quickly";
  }
}

void explain_stages(const Module& m, const WithLoop& loop, std::vector<std::string>& plan) {
  // Each color has a stage of its own for one expression.
  std::set<std::tuple<const Source*, uint32_t, uint32_t>> seen;
  bool transposes = false;
  const Nest& nest = loop.nest();
  for (size_t k = 0; k < nest.kernels.size(); ++k) {
    if (loop.schedule().kernels[k].kind == KernelSchedule::Kind::Unused) continue;
    for (const StageReason& reason : nest.kernels[k].reasons) {
      transposes = transposes || reason.kind == StageReason::Kind::Transposed;
      if (reason.kind == StageReason::Kind::Transposed) continue;
      if (!seen.emplace(reason.span.source, reason.span.begin, reason.span.end).second ||
          seen.size() > kMostStagesNamed)
        continue;
      plan.push_back(loop.schedule().is_stored(k)
                         ? cited(m, reason.span) +
                               " is stored whole, because tiles would repeat too much of it."
                         : fmt::format("{} is buffered tile by tile, because {}.",
                                       cited(m, reason.span), why_buffered(reason)));
    }
  }
  if (seen.size() > kMostStagesNamed)
    plan.push_back(fmt::format("In all, {} values are buffered.", seen.size()));
  if (transposes)
    plan.emplace_back(
        "What a scan reads is transposed, because it runs in vectors across columns.");
  if (seen.empty())
    plan.push_back(fmt::format("{} is one loop, with every intermediate in registers.",
                               loop.is_on_lattice() ? "On the lattice it" : "It"));
}

std::string why_no_lattice(const Environment& environment) {
  const Topology& topology = environment.topology();
  if (topology.refuses_lattice()) return "colorization is turned off";
  if (topology.is_decomposed())
    return topology.lattice() ? "its fields are in the host's order, in which it would gain nothing"
                              : "this rank's elements are not numbered along a lattice";
  if (!topology.lattice_failure().empty()) return lacks_lattice(topology.lattice_failure());
  const std::string& told = environment.why_unordered;
  return told.empty() ? "there are only tables, and no mesh" : told;
}

bool picks_element(const Module& m, Expr e) {
  return (e->op == Op::At || e->op == Op::Shift) && m.axes[e->ref].kind == AxisKind::Location;
}

std::string why_tables(Environment& environment, const Segment& segment, AxisId location) {
  const Module& m = environment.module();
  const Lattice* lattice = environment.topology().lattice();
  if (!location_named(m.axes[location].name))
    return fmt::format("only Cell, Edge and Vertex have a lattice, and it runs on {}",
                       m.axes[location].name);
  if (!lattice) return why_no_lattice(environment);
  for (Expr e : topological_order(expressions_of({.segments = {segment}}))) {
    if (picks_element(m, e))
      return cited(e->span) +
             " picks an element by its number. Give that read a statement of its own";
    if (e->op == Op::Neighbor && !environment.table(e->ref).lookup)
      return fmt::format("the table of {} does not follow the lattice",
                         m.connectivities[e->ref].name);
  }
  return lattice->is_hosts() ? why_no_lattice(environment)
                             : "it reads a location that has no lattice";
}

void explain_mesh(Environment& environment, const Compilation& compilation,
                  const PreparedStatement& prepared, std::vector<std::string>& plan) {
  const Module& m = environment.module();
  const bool is_part =
      std::ranges::any_of(prepared.resolved_sets, [&](const ResolvedSet& resolved) {
        const AxisId location = m.location(AxisSet::of(resolved.axes));
        return location != kNone && resolved.along(location).count() < environment.count(location);
      });
  const std::string or_set =
      is_part ? ", or its index set leaves out another element of their lattice point" : "";
  if (prepared.colorized > 0) {
    plan.push_back(fmt::format(
        "{:.1f}% of its elements are colorized.{}",
        std::floor(1000.0 * static_cast<double>(prepared.colorized) /
                   static_cast<double>(prepared.elements)) /
            10,
        prepared.colorized == prepared.elements
            ? ""
            : " The others read tables, because their neighbors cross a seam or a boundary" +
                  or_set + "."));
  }
  for (const ResolvedSet& resolved : prepared.resolved_sets) {
    const Segment& segment = prepared.statement.segments[resolved.segment];
    const AxisId location = m.location(AxisSet::of(resolved.axes));
    if (location == kNone) continue;
    const std::vector<Expr> nodes = topological_order(expressions_of({.segments = {segment}}));
    const auto moves = [&](Expr e) { return e->op == Op::Neighbor || picks_element(m, e); };
    if (std::ranges::none_of(nodes, moves)) continue;
    std::string why;
    if (!compilation.code_of(segment).lattice) {
      why = why_tables(environment, segment, location);
    } else if (std::ranges::none_of(prepared.loops, &WithLoop::is_on_lattice)) {
      why = "all of its elements read across a seam or a boundary" + or_set;
    }
    const std::string sentence = fmt::format("It is not colorized, because {}.", why);
    if (!why.empty() && std::ranges::count(plan, sentence) == 0) plan.push_back(sentence);
  }
}

}  // namespace

std::string label_of(const Module& m, std::span<const Span> values) {
  constexpr size_t kMostNames = 4;
  std::vector<std::string> names;
  for (const Span span : values) {
    const ValueNames::Entry* named = m.value_names.around(span);
    const std::string name = !named               ? span.quoted()
                             : named->names(span) ? named->name
                                                  : "part of " + named->name;
    if (!name.empty() && std::ranges::count(names, name) == 0) names.push_back(name);
  }
  if (names.size() <= kMostNames) return join(names);
  names.resize(kMostNames);
  return join(names) + ", ...";
}

bool wastes_lines(Environment& environment, const PreparedStatement& prepared) {
  constexpr int64_t kLevelsWanted = 2;
  const Module& m = environment.module();
  const auto has_few_levels = [&](const ResolvedSet& resolved) {
    return AxisSet::of(resolved.axes).has(m.vertical) &&
           resolved.along(m.vertical).count() <= kLevelsWanted;
  };
  const auto has_long_columns = [&](FieldId id) {
    const Field& field = environment.field(id);
    const int last = field.order().back();
    return m.fields[id].axes[last] == m.vertical &&
           field.dimensions[last].extent() * size_of(field.dtype) >= kCacheLine;
  };
  if (m.vertical == kNone || prepared.statement.kind != Statement::Kind::Assign ||
      !std::ranges::all_of(prepared.resolved_sets, has_few_levels))
    return false;
  // A scan goes through whole columns, however few of its levels are wanted.
  const std::vector<Expr> roots = expressions_of(prepared.statement);
  if (std::ranges::count(topological_order(roots), Op::Scan, &Node::op) > 0) return false;
  std::vector<FieldId> fields = fields_in(roots);
  std::ranges::copy(targets_of(prepared.statement), std::back_inserter(fields));
  return std::ranges::any_of(
      fields, [&](FieldId id) { return m.fields[id].axes.size() > 1 && has_long_columns(id); });
}

std::vector<std::string> explain(Environment& environment, const Compilation& compilation,
                                 const PreparedStatement& prepared) {
  const Module& m = environment.module();
  const Statement& statement = prepared.statement;
  if (prepared.loops.empty()) return {"Its index sets are empty."};
  std::vector<std::string> plan;
  plan.reserve(statement.fused.size());
  for (const Span span : statement.stored) {
    plan.push_back(fmt::format("{} is computed once and stored, for {}.", cited(m, span),
                               cited(statement.span)));
  }
  for (const Span span : statement.fused) plan.push_back(cited(span) + " is fused into its loop.");
  if (!statement.apart.empty())
    plan.push_back(
        fmt::format("It is not fused with the statement before, because {}.", statement.apart));
  const auto weight = [](const WithLoop* loop) {
    return std::tuple(
        loop->is_on_lattice(), loop->nest().kernels.size() > 1,
        count_positions(loop->nest(), loop->schedule(), loop->nest().kernels.size() - 1,
                        AxisSet::of(loop->nest().root().loops)));
  };
  const WithLoop& main = *std::ranges::max(prepared.loops, {}, weight);
  if (const Statement* fold = compilation.nest(main.schedule().domain.nest).carried;
      fold && main.nest().has_terms()) {
    plan.push_back(fmt::format("Its loop also computes the terms of {}.", cited(fold->span)));
  }
  explain_stages(m, main, plan);
  if (std::ranges::count(topological_order(expressions_of(statement)), Op::Iterate, &Node::op) > 0)
    plan.emplace_back(
        "Each vector repeats `iterate` until its last lane is done. The operations count one "
        "round, so the true rate is higher.");
  explain_mesh(environment, compilation, prepared, plan);
  for (const auto& [id, box] : prepared.hazards) {
    plan.push_back(
        fmt::format("{} values of `{}` are copied first, because it overwrites what it reads at "
                    "other positions. "
                    "Assigning another field would save that.",
                    box.volume(), m.fields[id].name));
  }
  for (const FieldId target : targets_of(prepared.statement)) {
    if (m.fields[target].role != FieldRole::Snapshot) continue;
    plan.push_back(fmt::format(
        "It writes `{}` into a spare field, because it reads that at other positions. The two then "
        "swap their memory, and the values are copied back at most once in a run.",
        m.fields[target].name));
  }
  if (std::ranges::any_of(main.nest().buffers, &Buffer::streams))
    plan.emplace_back(
        "It writes around the caches, because nothing reads its results while they could stay "
        "there.");
  return plan;
}

}  // namespace fencil
