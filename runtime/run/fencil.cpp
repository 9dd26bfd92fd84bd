#include "runtime/run/fencil.hpp"

#include <algorithm>
#include <thread>

#include "runtime/data/field_partition.hpp"
#include "runtime/data/gather.hpp"
#include "runtime/io/memory_limit.hpp"
#include "runtime/run/mesh_reach.hpp"

namespace fencil {
namespace {

/// A quarter of the memory, of all ranks together. A machine is taken to have a rank on each core.
int64_t spare_memory(Communicator* ranks) {
  const auto quarter = static_cast<int64_t>(memory_limit() / 4);
  if (!ranks) return quarter;
  const int sharing = std::clamp<int>(std::thread::hardware_concurrency(), 1, ranks->size());
  return ranks->least(quarter / sharing) * ranks->size();
}

}  // namespace

Fencil::Fencil(syntax::File file, std::string entry, std::shared_ptr<const Topology> topology)
    : file_(std::move(file)), entry_(std::move(entry)), topology_(std::move(topology)) {
  adopt(elaborated(true, {}));
}

Fencil Fencil::differentiated(Derivative derivative) const {
  expect(!derivative_, "a fencil is differentiated once");
  if (derivative.checkpoint_bytes == 0)
    derivative.checkpoint_bytes = spare_memory(topology_->ranks());
  Fencil other = *this;
  other.twins_ = static_cast<int>(twins_for(program_, derivative).size());
  other.derivative_ = std::move(derivative);
  other.adopt(other.elaborated(false, {}));
  return other;
}

void Fencil::adopt(Program program) {
  program_ = std::move(program);
  arguments_ = static_cast<int>(parameter_fields(program_.parameters).size());
  outputs_.assign(module().fields.size(), false);
  for_each_statement(program_.body, [&](const Statement& statement) {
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
  const ElaborateOptions options{
      entry_,
      shape,
      keep_functions && !derivative_,
      std::move(aliases),
      std::move(shapes),
      topology_->decomposed_locations(),
      [&](const std::string& name) { topology_->require_same_slots(name); },
      twins_};
  Program program = elaborate(file_, options);
  return derivative_ ? differentiate(std::move(program), *derivative_, options) : program;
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
  const auto link = std::ranges::find_if(m.connectivities, [&](const Connectivity& each) {
    return each.from == axis && !each.is_transposed;
  });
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
  return {link.name, module.axes[link.from].name, module.axes[link.to].name, link.is_transposed};
}

}  // namespace fencil
