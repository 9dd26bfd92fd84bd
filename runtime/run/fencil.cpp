#include "runtime/run/fencil.hpp"

#include <algorithm>
#include <numeric>

#include "runtime/data/field_partition.hpp"

namespace fencil {
namespace {

/// With fewer levels than this, most lanes of a vector along the vertical would be idle.
constexpr int64_t kFewLevels = 4;

}  // namespace

Fencil::Fencil(syntax::File file, std::string entry, std::shared_ptr<const Topology> topology)
    : file_(std::move(file)),
      entry_(std::move(entry)),
      topology_(std::move(topology)),
      program_(elaborated(true, {})),
      arguments_(static_cast<int>(parameter_fields(program_.parameters).size())),
      outputs_(module().fields.size()) {
  for_each_statement(program().body, [&](const Statement& statement) {
    for (const FieldId target : targets_of(statement)) outputs_[target] = true;
  });
}

Program Fencil::elaborated(bool keep_functions, std::vector<std::pair<FieldId, FieldId>> aliases,
                           std::vector<ArgumentShape> shapes) const {
  const auto shape = [&](const TableRequest& request) {
    try {
      topology_->table(request);
    } catch (const Error& error) {
      throw MissingTable(error.diagnostic());
    }
    return topology_->shape(request);
  };
  return elaborate(file_, {entry_, shape, keep_functions, std::move(aliases), std::move(shapes),
                           topology_->decomposed_locations()});
}

Fencil Fencil::on(std::shared_ptr<const Topology> topology) const {
  Fencil other = *this;
  other.topology_ = std::move(topology);
  return other;
}

Span Fencil::span() const {
  return std::ranges::find(file_.fencils, program_.name,
                           [](const syntax::Fencil& each) { return each.name.text; })
      ->name.span;
}

bool Fencil::is_output(FieldId field) const { return outputs_[field]; }

std::optional<int64_t> Fencil::fixed_extent(AxisId axis) const {
  const Module& m = module();
  if (m.axes[axis].kind == AxisKind::Slot) return m.connectivities[m.axes[axis].connectivity].width;
  if (const std::optional<int64_t> count = topology_->count(m.axes[axis].name)) return count;
  const auto link = std::ranges::find(m.connectivities, axis, &Connectivity::from);
  if (link == m.connectivities.end()) return std::nullopt;
  return topology_
      ->table(request_for(m, static_cast<ConnectivityId>(link - m.connectivities.begin())))
      .rows();
}

Field Fencil::allocate(FieldId field, const std::vector<int64_t>& counts, Contiguous contiguous,
                       bool replicated) const {
  Box indices{static_cast<int>(counts.size())};
  std::ranges::copy(counts, indices.stop.begin());
  return allocate(field, indices, contiguous, replicated);
}

Field Fencil::allocate(FieldId field, const Box& indices, Contiguous contiguous,
                       bool replicated) const {
  const Module& m = module();
  const std::vector<AxisId>& axes = m.fields[field].axes;
  std::vector<Dimension> dimensions;
  for (int d = 0; d < indices.rank; ++d) {
    const std::string& name = m.axes[axes[d]].name;
    std::shared_ptr<const Numbering> numbering = topology_->numbering(name);
    expect(!numbering || numbering->count() == indices.extent(d), "a field covers its location");
    dimensions.push_back({name, indices.start[d],
                          numbering ? numbering->storage_size() : indices.stop[d], 0,
                          std::move(numbering)});
  }
  std::vector<int> order(axes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int d) {
    const bool inner = contiguous == Contiguous::Vertical && indices.extent(d) >= kFewLevels;
    if (axes[d] == m.vertical) return std::pair(inner ? 3 : 1, d);
    return std::pair(m.axes[axes[d]].kind == AxisKind::Slot ? 0 : 2, d);
  });
  const Field shape{.dimensions = std::move(dimensions)};
  std::shared_ptr<SliceAndGhosts> distributed;
  if (std::optional<Partition> partition = divide(m, *topology_, axes, shape.indices());
      partition && (!replicated || partition->is_local())) {
    distributed = std::make_shared<SliceAndGhosts>(
        std::move(*partition), topology_->ranks()->rank(), topology_->ranks()->size(),
        shape.indices(), shape.bounds());
  }
  return Field::allocate(m.fields[field].dtype, shape.dimensions, order, std::move(distributed));
}

Field Fencil::load(FieldId field, const LazyArray& array, Contiguous contiguous,
                   bool replicated) const {
  Box indices{static_cast<int>(array.shape.size())};
  for (int d = 0; d < indices.rank; ++d) {
    indices.start[d] = array.first_index(d);
    indices.stop[d] = indices.start[d] + array.shape[d];
  }
  Field made = allocate(field, indices, contiguous, replicated);
  made.assign(array);
  made.labels = array.labels;
  return made;
}

TableRequest request_for(const Module& module, ConnectivityId connectivity) {
  const ConnectivityId original = module.connectivities[connectivity].reorders;
  const Connectivity& link = module.connectivities[original == kNone ? connectivity : original];
  return {link.name, module.axes[link.from].name, module.axes[link.to].name};
}

}  // namespace fencil
