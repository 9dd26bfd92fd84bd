#include "runtime/run/fencil.hpp"

#include <algorithm>

#include "runtime/data/field_partition.hpp"
#include "runtime/data/gather.hpp"
#include "runtime/run/mesh_reach.hpp"

namespace fencil {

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
  topology_ = wide_enough(topology_, program_);
}

Program Fencil::elaborated(bool keep_functions, std::vector<std::pair<FieldId, FieldId>> aliases,
                           std::vector<ArgumentShape> shapes) const {
  const auto shape = [&](const TableRequest& request) {
    try {
      topology_->rows(request);
    } catch (const Error& error) {
      throw MissingTable(error.diagnostic());
    }
    return topology_->shape(request);
  };
  return elaborate(file_, {entry_, shape, keep_functions, std::move(aliases), std::move(shapes),
                           topology_->decomposed_locations(),
                           [&](const std::string& name) { topology_->require_same_slots(name); }});
}

Fencil Fencil::on(std::shared_ptr<const Topology> topology) const {
  Fencil other = *this;
  other.topology_ = wide_enough(std::move(topology), program_);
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
  return topology_->rows(
      request_for(m, static_cast<ConnectivityId>(link - m.connectivities.begin())));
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
  std::optional<Partition> partition = divide(m, *topology_, axes, indices);
  if (partition && replicated && !partition->is_hosts()) {
    expect(!partition->owners || topology_->slices()->rings() == MeshSlices::kWhole,
           "only a rank that has the whole mesh has room for all of a field");
    partition.reset();
  }
  return allocate_field(m, *topology_, field, indices, storage_order(m, axes, indices, contiguous),
                        std::move(partition));
}

Field Fencil::load(FieldId field, const LazyArray& array, Contiguous contiguous,
                   bool replicated) const {
  Box indices{static_cast<int>(array.shape.size())};
  for (int d = 0; d < indices.rank; ++d) {
    indices.start[d] = array.first_index(d);
    indices.stop[d] = indices.start[d] + array.shape[d];
  }
  Field made = allocate(field, indices, contiguous, replicated);
  const bool is_scattered = made.distributed && made.distributed->partition().owners;
  is_scattered ? read_together(*topology_->ranks(), made, array) : made.assign(array);
  made.labels = array.labels;
  return made;
}

bool Fencil::has_order_of(const Field& field) const {
  return std::ranges::all_of(field.dimensions, [&](const Dimension& d) {
    return d.numbering == topology_->numbering(d.axis);
  });
}

TableRequest request_for(const Module& module, ConnectivityId connectivity) {
  const ConnectivityId original = module.connectivities[connectivity].reorders;
  const Connectivity& link = module.connectivities[original == kNone ? connectivity : original];
  return {link.name, module.axes[link.from].name, module.axes[link.to].name};
}

}  // namespace fencil
