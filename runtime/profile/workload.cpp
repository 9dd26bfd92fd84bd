#include "runtime/profile/workload.hpp"

#include "jit/stages.hpp"
#include "runtime/exec/hazards.hpp"

namespace fencil {
namespace {

/// By field, and whether it is written.
using Bytes = std::map<std::pair<FieldId, bool>, double>;

/// Of the part of `box` that this rank owns. Along a location, `share` of that is meant.
double bytes_in(Environment& environment, FieldId id, Box box, double share) {
  const Field& field = environment.field(id);
  const Module& m = environment.module();
  const Box slice = field.slice();
  double bytes = size_of(field.dtype);
  for (int d = 0; d < box.rank; ++d) {
    const Dimension& dimension = field.dimensions[d];
    const bool is_location = m.axes[m.fields[id].axes[d]].kind == AxisKind::Location;
    if (is_location && box.extent(d) > 1 &&
        (dimension.numbering || box.extent(d) == dimension.extent())) {
      bytes *= static_cast<double>(dimension.count()) * share;
    } else {
      bytes *= static_cast<double>((dimension.numbering ? box : intersect(box, slice)).extent(d));
    }
  }
  return bytes;
}

/// Of all elements of a location, those that this rank computes.
double share_of(Environment& environment, const Piece& piece, AxisId location) {
  const auto d = std::ranges::find(piece.axes, location) - piece.axes.begin();
  const Range& range = piece.set[d];
  int64_t count = piece.window ? 0 : range.count();
  for (int64_t i = range.lb; piece.window && i < range.ub; i = range.first_from(i + 1))
    count += piece.is_in_window(environment, d, i);
  return static_cast<double>(count) /
         static_cast<double>(std::max<int64_t>(environment.count(location), 1));
}

Bytes compulsory_bytes(Environment& environment, const PreparedStatement& prepared) {
  const Module& m = environment.module();
  const Statement& statement = prepared.statement;
  std::set<FieldId> inputs;
  for (Expr e : topological_order(expressions_of(statement))) {
    if (e->op != Op::Field || e->axes.empty()) continue;
    const FieldRole role = m.fields[e->ref].role;
    if (role == FieldRole::Parameter || role == FieldRole::Snapshot) inputs.insert(e->ref);
  }
  Bytes bytes;
  std::map<FieldId, Box> hulls;
  for (const Piece& piece : prepared.pieces) {
    const Segment& segment = statement.segments[piece.segment];
    const AxisId location = m.location(AxisSet::of(piece.axes));
    const double share = location == kNone ? 1 : share_of(environment, piece, location);
    for (const auto& [id, box] : boxes_loaded(environment, segment, piece, inputs)) {
      Box& all = hulls.try_emplace(id, box).first->second;
      all = hull(all, box);
      double& sum = bytes[{id, false}];
      sum =
          std::min(sum + bytes_in(environment, id, box, share), bytes_in(environment, id, all, 1));
    }
    if (statement.kind != Statement::Kind::Assign) continue;
    const Box box = bounds_of(piece.set);
    double density = 1;
    for (int d = 0; d < box.rank; ++d) {
      if (piece.axes[d] != location)
        density *= static_cast<double>(piece.set[d].count()) / static_cast<double>(box.extent(d));
    }
    for (const Output& output : segment.outputs)
      bytes[{output.target, true}] += density * bytes_in(environment, output.target, box, share);
  }
  return bytes;
}

/// By field, as in Bytes: the first kernel of a nest that uses it.
std::map<std::pair<FieldId, bool>, size_t> first_users(const Module& m, const Nest& nest) {
  const auto whole = [&](int buffer) {
    const FieldId id = nest.buffers[buffer].field;
    return m.fields[id].role == FieldRole::Color ? m.fields[id].of : id;
  };
  std::map<std::pair<FieldId, bool>, size_t> users;
  for (size_t k = 0; k < nest.kernels.size(); ++k) {
    for (const auto& read : nest.kernels[k].reads) users.try_emplace({whole(read.first), false}, k);
    for (const Kernel::Store& store : nest.kernels[k].stores)
      users.try_emplace({whole(store.buffer), true}, k);
  }
  return users;
}

void count_operations(const WithLoop& loop, size_t k, bool is_fold, KernelWork& work) {
  const Kernel& kernel = loop.nest().kernels[k];
  const AxisSet all = AxisSet::of(kernel.loops);
  std::vector<Expr> values;
  // By the axes along which they vary, and whether they are costly.
  std::map<std::pair<AxisSet, bool>, int> counts;
  for (const Kernel::Store& store : kernel.stores) {
    values.push_back(store.value);
    counts[{all, false}] +=
        is_fold && &kernel == &loop.nest().root() && is_float(store.value->dtype);
  }
  for (Expr e : topological_order(values)) {
    if (is_float(e->dtype) && e->op > Op::Cast && e->op != Op::Neg && e->op != Op::Abs)
      counts[{e->free.empty() ? e->axes : all, cost_of(e) > 1}] += e->op == Op::Fma ? 2 : 1;
  }
  for (const auto& [kind, count] : counts) {
    const double operations = count * loop.positions(k, kind.first);
    work.flops += operations;
    if (kind.second) work.costly += operations;
  }
}

}  // namespace

std::vector<std::vector<KernelWork>> work_of(Environment& environment,
                                             const PreparedStatement& prepared) {
  const Bytes bytes = compulsory_bytes(environment, prepared);
  const auto values_of = [](const WithLoop& loop) {
    const Nest& nest = loop.nest();
    return loop.positions(nest.kernels.size() - 1, AxisSet::of(nest.root().loops)) *
           static_cast<double>(nest.root().stores.size());
  };
  // Loops share a field's bytes as they share the values.
  Bytes values;
  for (const WithLoop* loop : prepared.loops) {
    for (const auto& user : first_users(environment.module(), loop->nest()))
      values[user.first] += values_of(*loop);
  }
  std::vector<std::vector<KernelWork>> work;
  for (const WithLoop* loop : prepared.loops) {
    std::vector<KernelWork>& own = work.emplace_back(loop->nest().kernels.size());
    for (const auto& [key, k] : first_users(environment.module(), loop->nest())) {
      if (bytes.contains(key) && values[key] > 0)
        own[k].bytes += bytes.at(key) * values_of(*loop) / values[key];
    }
    for (size_t k = 0; k < own.size(); ++k)
      count_operations(*loop, k, prepared.statement.kind == Statement::Kind::Fold, own[k]);
  }
  return work;
}

}  // namespace fencil
