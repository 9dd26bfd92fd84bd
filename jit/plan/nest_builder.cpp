#include "jit/plan/nest_builder.hpp"

#include <algorithm>

#include "jit/plan/blocks.hpp"
#include "jit/plan/iterations.hpp"
#include "jit/plan/wrapped_reads.hpp"

namespace fencil {
namespace {

/// `Index(axis) + constant`, if that is what `index` is. The constant is cut off at kFarOffset.
std::optional<std::pair<AxisId, int64_t>> as_offset(Expr index) {
  if (index->op == Op::Index) return std::pair(index->ref, int64_t{0});
  if (index->op != Op::Add || (*index)[0]->op != Op::Index || !(*index)[1]->is_literal())
    return std::nullopt;
  return std::pair((*index)[0]->ref, std::clamp((*index)[1]->attr, -kFarOffset, kFarOffset));
}

}  // namespace

NestBuilder::NestBuilder(Module& target, const PlanOptions& settings, Stages chosen,
                         std::vector<AxisId> order)
    : module(target), options(settings), stages(std::move(chosen)), order_(std::move(order)) {}

std::vector<AxisId> NestBuilder::ordered(AxisSet axes) const {
  std::vector<AxisId> found;
  std::ranges::copy_if(order_, std::back_inserter(found),
                       [&](AxisId axis) { return axes.has(axis); });
  expect(std::ssize(found) == axes.size(), "the nest has an order for every axis");
  return found;
}

Kernel NestBuilder::kernel_over(AxisSet axes, AxisId scan_axis) const {
  if (axes.size() > kMaxFieldRank + 1) {
    fail_at(module.here, fmt::format("this needs loops over more than {} axes", kMaxFieldRank + 1));
  }
  Kernel kernel{ordered(axes)};
  if (scan_axis == kNone && inside != kNone && axes.has(inside) && axes.size() > 1)
    scan_axis = inside;
  std::erase(kernel.loops, scan_axis);
  if (!kernel.loops.empty()) kernel.vector_axis = kernel.loops.back();
  if (scan_axis != kNone) kernel.loops.push_back(scan_axis);
  kernel.location = module.location(axes);
  return kernel;
}

AxisId NestBuilder::spare_axis(AxisSet taken) {
  if (!taken.has(module.vertical)) return module.vertical;
  const AxisId axis = module.add_axis({module.unused_axis_name(module.axes[module.vertical].name)});
  order_.insert(std::ranges::find(order_, module.vertical), axis);
  return axis;
}

Expr NestBuilder::uniform(Expr e) {
  if (e->is_literal()) return e;
  const auto [entry, is_new] = uniforms_.try_emplace(e);
  if (is_new) {
    entry->second = module.arg(static_cast<int>(nest.uniforms.size()), DType::Int64, {});
    nest.uniforms.push_back(e);
  }
  return entry->second;
}

int NestBuilder::variable_of(Expr loop) {
  // This lies above the variable of any scan. The ids depend on this nest alone, so that equal
  // nests have equal fingerprints.
  constexpr int kFirst = 1 << 19;
  return variables_.try_emplace(loop, kFirst + static_cast<int>(variables_.size())).first->second;
}

int NestBuilder::add(Buffer buffer) {
  nest.buffers.push_back(std::move(buffer));
  const auto n = static_cast<int>(nest.buffers.size() - 1);
  if (nest.buffers[n].kind != Buffer::Kind::Output) inputs_[nest.buffers[n].field] = n;
  return n;
}

int NestBuilder::input(FieldId field) {
  const auto found = inputs_.find(field);
  return found != inputs_.end() ? found->second
                                : add({Buffer::Kind::Input, field, options.layout_of(field)});
}

int NestBuilder::output(FieldId field) {
  return add({Buffer::Kind::Output, field, options.layout_of(field)});
}

int NestBuilder::scratch(Buffer::Kind kind, DType dtype, const std::vector<AxisId>& order) {
  const char* name = kind == Buffer::Kind::Indices ? "list" : "stage";

  const FieldId field = module.add_field(
      {kind == Buffer::Kind::Terms ? "terms" : name, dtype, order, FieldRole::Scratch});
  return add(
      {kind,
       field,
       {.order = order, .contiguous = !order.empty(), .has_slack = kind != Buffer::Kind::Indices}});
}

FieldId NestBuilder::readable(int stage, const Kernel& reader) {
  std::vector<AxisId> order = nest.buffers[stage].layout.order;
  // On a mesh, all locations are the same loop.
  const AxisId along = reader.vector_axis == reader.location ? module.location(AxisSet::of(order))
                                                             : reader.vector_axis;
  if (order.size() < 2 || order[order.size() - 2] != along) return nest.buffers[stage].field;
  const auto [entry, is_new] = twins_.try_emplace(stage);
  if (is_new) {
    std::swap(order.back(), order[order.size() - 2]);
    entry->second =
        scratch(Buffer::Kind::Stage, module.fields[nest.buffers[stage].field].dtype, order);
    nest.buffers[entry->second].producer = nest.buffers[stage].producer;
    nest.buffers[entry->second].twin_of = stage;
  }
  return nest.buffers[entry->second].field;
}

int NestBuilder::list_of(int group, AxisId location) {
  const auto [entry, is_new] = lists_.try_emplace(group);
  if (is_new) entry->second = scratch(Buffer::Kind::Indices, DType::Int32, {location});
  return entry->second;
}

int NestBuilder::store_scratch(Kernel& kernel, Buffer::Kind kind, Expr value) {
  std::vector<AxisId> order = kernel.loops;
  if (order.size() > 1 && !kernel.ends_in_vectors())
    std::swap(order.back(), order[order.size() - 2]);
  Kernel::Store store{scratch(kind, value->dtype, order), {}, value};
  for (const AxisId axis : nest.buffers[store.buffer].layout.order)
    store.indices.push_back(module.index(axis));
  return kernel.stores.emplace_back(std::move(store)).buffer;
}

int NestBuilder::add(Kernel kernel) {
  const auto n = static_cast<int>(nest.kernels.size());
  std::vector<Expr> roots(kernel.stores.size());
  std::ranges::transform(kernel.stores, roots.begin(), &Kernel::Store::value);
  if (!variables_.empty()) {
    confine_iterations(module, kernel.starts);
    confine_iterations(module, roots);
    for (size_t i = 0; i < roots.size(); ++i) kernel.stores[i].value = roots[i];
  }
  roots.insert(roots.end(), kernel.starts.begin(), kernel.starts.end());
  for (const Kernel::Store& store : kernel.stores) {
    roots.insert(roots.end(), store.indices.begin(), store.indices.end());
    if (nest.buffers[store.buffer].is_scratch()) nest.buffers[store.buffer].producer = n;
  }
  for (Expr e : topological_order(roots)) {
    if (e->axes.has(kernel.vector_axis)) kernel.cost += cost_of(e);
    if (e->op != Op::Load) continue;
    Halos& halos = kernel.reads[inputs_.at(e->ref)];
    const std::vector<AxisId>& axes = module.fields[e->ref].axes;
    std::map<AxisId, Kernel::Prefetch::Index> fixed;
    for (size_t d = 0; d < axes.size(); ++d) {
      const Buffer& buffer = nest.buffers[inputs_.at(e->ref)];
      Expr index = (*e)[d + 1];
      if (axes[d] == options.lattice.column) index = column_of(buffer.layout, index);
      if (index->is_literal()) fixed[axes[d]] = {.offset = index->attr};
      if (index->op == Op::Arg) fixed[axes[d]] = {.word = index->ref};
      // A field that the program wraps around by itself is read much as along a periodic axis.
      const auto wrapped = as_wrapped_index(index);
      const auto offset =
          as_offset(wrapped && buffer.kind == Buffer::Kind::Input ? wrapped->inner : index);
      if (!offset || offset->first != axes[d]) continue;
      const Halo halo{offset->second, offset->second};
      Halo& all = halos.try_emplace(axes[d], halo).first->second;
      all = all | halo;
    }
    kernel.fixed_reads[inputs_.at(e->ref)].insert(std::move(fixed));
  }
  // Nothing reads the positions along the way to a neighbor's neighbor, unless a field is read
  // there. A moved scan is an earlier kernel, which finds its column through this kernel's lists.
  std::erase_if(kernel.gathers, [&](const Kernel::Gather& gather) {
    const auto reads_it = [&](const Kernel& other) { return other.reads.contains(gather.buffer); };
    return gather.producer == kNone && !reads_it(kernel) &&
           std::ranges::none_of(nest.kernels, reads_it);
  });
  for (const Kernel::Store& store : kernel.stores) {
    const auto input = inputs_.find(nest.buffers[store.buffer].field);
    if (input == inputs_.end() || !kernel.reads.contains(input->second)) continue;
    const Halos& halos = kernel.reads[input->second];
    kernel.delays_stores |= kernel.ends_in_vectors() && halos.contains(kernel.vector_axis) &&
                            halos.at(kernel.vector_axis).least < 0;
  }
  nest.kernels.push_back(std::move(kernel));
  return n;
}

}  // namespace fencil
