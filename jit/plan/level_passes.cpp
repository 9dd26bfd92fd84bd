#include "jit/plan/level_passes.hpp"

#include <ranges>

namespace fencil {
namespace {

/// The levels of a block this small lie close enough together to be one stream.
constexpr int64_t kCloseBlock = 128;
/// Each level of each field is a stream through memory, which serves a few of those best.
constexpr int kLevelsOfFields = 1;
/// Stages are in the cache, and more levels share the cost of starting a scan.
constexpr int kLevelsOfStages = 4;
/// The levels of a pass share the entries of tables.
constexpr int kLevelsOfTables = 8;

bool has_levels_apart(const Module& m, const Kernel& kernel, const Buffer& buffer) {
  const Layout& layout = buffer.layout;
  if (buffer.is_scratch() || !layout.contiguous || !AxisSet::of(layout.order).has(m.vertical) ||
      (layout.blocks && layout.blocks.size <= kCloseBlock))
    return false;
  return layout.order.back() == kernel.vector_axis ||
         (kernel.vector_axis == kernel.location &&
          m.axes[layout.order.back()].kind == AxisKind::Location);
}

void resume_scan(Module& m, Nest& nest, int k) {
  Kernel& scan = nest.kernels[k];
  Expr end = m.bound(scan.forward ? Op::Lo : Op::Hi, kNone, m.vertical);
  Expr before = scan.forward ? m.apply(Op::Add, end, m.integer(-1)) : end;
  Expr start = m.arg(static_cast<int>(nest.uniforms.size()), DType::Int64, {});
  // The runner clamps the scan's bounds in the same way.
  Expr bound = m.apply(Op::Max, scan.forward ? scan.lb : scan.ub, m.integer(-kUnbounded));
  nest.uniforms.push_back(m.apply(Op::Min, bound, m.integer(kUnbounded)));
  Expr resumes = m.apply(Op::Ne, end, start);
  for (size_t n = 0; n < scan.starts.size(); ++n) {
    const Kernel::Store& store = scan.stores[n];
    std::vector<Expr> indices = store.indices;
    std::ranges::replace(indices, m.index(m.vertical), before);
    Expr stored = m.load(nest.buffers[store.buffer].field, resumes, indices);
    scan.starts[n] = m.choose(Op::Select, resumes, stored, scan.starts[n]);
  }
}

bool runs_down_columns(const Module& m, const Kernel& kernel) {
  return kernel.vector_axis != kNone && !kernel.ends_in_vectors() &&
         kernel.loops.back() == m.vertical;
}

bool streams_levels(const Module& m, const Nest& nest, const Kernel& kernel) {
  const auto is_apart = [&](int n) { return has_levels_apart(m, kernel, nest.buffers[n]); };
  return runs_down_columns(m, kernel) &&
         (std::ranges::any_of(kernel.reads | std::views::keys, is_apart) ||
          std::ranges::any_of(kernel.stores, is_apart, &Kernel::Store::buffer));
}

}  // namespace

void divide_into_passes(Module& module, Nest& nest) {
  const auto streams = [&](const Kernel& kernel) { return streams_levels(module, nest, kernel); };
  if (std::ranges::none_of(nest.kernels, streams)) return;
  const auto is_table = [&](int n) {
    return nest.buffers[n].kind == Buffer::Kind::Indices ||
           module.fields[nest.buffers[n].field].role == FieldRole::Table;
  };
  for (int k = 0; k < std::ssize(nest.kernels); ++k) {
    Kernel& kernel = nest.kernels[k];
    if (!runs_down_columns(module, kernel)) continue;
    kernel.levels_per_pass = streams(kernel) ? kLevelsOfFields : kLevelsOfStages;
    if (std::ranges::any_of(kernel.reads | std::views::keys, is_table))
      kernel.levels_per_pass = kLevelsOfTables;
    if (kernel.is_scan()) resume_scan(module, nest, k);
  }
}

}  // namespace fencil
