#include "runtime/tools/profile/workload.hpp"

#include "jit/plan/stages.hpp"
#include "runtime/tools/profile/traffic.hpp"

namespace fencil {
namespace {

/// By field, as in FieldBytes: the first kernel of a nest that uses it.
std::map<std::pair<FieldId, bool>, size_t> first_users(const Module& m, const WithLoop& loop) {
  const Nest& nest = loop.nest();
  const auto whole = [&](int buffer) { return m.whole_of(nest.buffers[buffer].field); };
  std::map<std::pair<FieldId, bool>, size_t> users;
  for (size_t k = 0; k < nest.kernels.size(); ++k) {
    if (const std::optional<CopiedInput>& summed = loop.schedule().kernels[k].summed)
      users[{whole(summed->buffer), false}] = k;
    if (nest.kernels[k].joins != kNone) continue;
    for (const auto& read : nest.kernels[k].reads) users.try_emplace({whole(read.first), false}, k);
    for (const Kernel::Store& store : nest.kernels[k].stores)
      users.try_emplace({whole(store.buffer), true}, k);
  }
  return users;
}

void count_operations(const WithLoop& loop, size_t k, KernelWork& work) {
  const Kernel& kernel = loop.nest().kernels[k];
  if (kernel.joins != kNone) return;
  const AxisSet all = AxisSet::of(kernel.loops);
  std::vector<Expr> values;
  // By the axes along which they vary, and whether they are costly.
  std::map<std::pair<AxisSet, bool>, int> counts;
  for (const Kernel::Store& store : kernel.all_stores()) {
    values.push_back(store.value);
    counts[{all, false}] += loop.nest().buffers[store.buffer].kind == Buffer::Kind::Terms &&
                            is_float(store.value->dtype);
  }
  for (Expr e : topological_order(values)) {
    if (is_float(e->dtype) && e->op > Op::Cast && e->op != Op::Neg && e->op != Op::Abs)
      counts[{e->free.empty() ? e->axes : all, cost_of(e) > 1}] += e->op == Op::Fma ? 2 : 1;
  }
  for (const auto& [kind, count] : counts) {
    const double operations = count * count_positions(loop.nest(), loop.schedule(), k, kind.first);
    work.flops += operations;
    if (kind.second) work.costly += operations;
  }
}

}  // namespace

std::vector<std::vector<KernelWork>> work_of(Environment& environment,
                                             const PreparedStatement& prepared) {
  const FieldBytes bytes =
      compulsory_bytes(environment, prepared.statement, prepared.resolved_sets);
  const auto values_of = [](const WithLoop& loop) {
    const Nest& nest = loop.nest();
    return count_positions(nest, loop.schedule(), nest.kernels.size() - 1,
                           AxisSet::of(nest.root().loops)) *
           static_cast<double>(nest.root().stores.size());
  };
  // Loops share a field's bytes as they share the values.
  FieldBytes values;
  for (const WithLoop* loop : prepared.loops) {
    for (const auto& user : first_users(environment.module(), *loop))
      values[user.first] += values_of(*loop);
  }
  std::vector<std::vector<KernelWork>> work;
  for (const WithLoop* loop : prepared.loops) {
    std::vector<KernelWork>& own = work.emplace_back(loop->nest().kernels.size());
    for (const auto& [key, k] : first_users(environment.module(), *loop)) {
      if (bytes.contains(key) && values[key] > 0)
        own[k].bytes += bytes.at(key) * values_of(*loop) / values[key];
    }
    for (size_t k = 0; k < own.size(); ++k) count_operations(*loop, k, own[k]);
  }
  return work;
}

}  // namespace fencil
