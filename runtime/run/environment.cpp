#include "runtime/run/environment.hpp"

#include <algorithm>
#include <utility>

#include "frontend/print/printer.hpp"
#include "frontend/support/remedy.hpp"
#include "runtime/run/temporary_fields.hpp"

namespace fencil {
namespace {

Field index_field(const std::vector<int32_t>& entries) {
  // Nothing writes a derived field.
  auto* data = reinterpret_cast<std::byte*>(const_cast<int32_t*>(entries.data()));
  return {DType::Int32, {{{}, 0, std::ssize(entries), sizeof(int32_t)}}, data};
}

/// A kernel that picks an element by its number looks that up in a plain array.
Field position_field(const Numbering& numbering) {
  if (numbering.position.is_dense()) return index_field(numbering.position.dense());
  Field field = Field::allocate(DType::Int32, {{{}, 0, numbering.count()}}, {0});
  for (int64_t n = 0; n < numbering.count(); ++n)
    reinterpret_cast<int32_t*>(field.data)[n] = numbering.position[n];
  return field;
}

bool may_be_partial(const Module& m, const Dimension& dimension, bool allowed) {
  return allowed && m.axes[*m.find_axis(dimension.axis)].kind == AxisKind::Location &&
         !dimension.numbering && dimension.block == 0;
}

void check_argument(const Fencil& fencil, FieldId id, const Field& field, bool partial) {
  const Module& m = fencil.module();
  const FieldDecl& declared = m.fields[id];
  std::vector<std::string> axes(field.dimensions.size());
  std::ranges::transform(field.dimensions, axes.begin(), &Dimension::axis);
  if (field.dtype != declared.dtype ||
      !std::ranges::equal(axes, declared.axes, {}, {}, [&](AxisId a) { return m.axes[a].name; })) {
    fail("`{}` is declared as {}, but its argument is {}[{}]", declared.name, print_type(m, id),
         name_of(field.dtype), join(axes));
  }
  const int size = size_of(field.dtype);
  for (size_t d = 0; d < axes.size(); ++d) {
    const Dimension& dimension = field.dimensions[d];
    if (dimension.lo > dimension.hi || dimension.lo < -Range::kLimit / 4 ||
        dimension.hi > Range::kLimit / 4 ||
        (dimension.lo != 0 && m.axes[declared.axes[d]].kind != AxisKind::Cartesian &&
         !may_be_partial(m, dimension, partial))) {
      fail("`{}` cannot have the bounds {}: {} .. {}", declared.name, axes[d], dimension.lo,
           dimension.hi);
    }
    if (dimension.numbering != fencil.topology()->numbering(axes[d])) {
      fail("`{}` is not stored in the order that this mesh gives {}", declared.name, axes[d]);
    }
    if (dimension.stride % size != 0 || (dimension.stride == 0 && dimension.extent() > 1 &&
                                         fencil.is_output(id) && !field.bounds().empty())) {
      fail("`{}` cannot have a stride of {} bytes along {}", declared.name, dimension.stride,
           axes[d]);
    }
  }

  if (!field.bounds().empty() &&
      (!field.data || reinterpret_cast<uintptr_t>(field.data) % size != 0)) {
    fail("the memory of `{}` is null, or not aligned for {}", declared.name, name_of(field.dtype));
  }
}

}  // namespace

std::map<std::string, int64_t> check_arguments(const Fencil& fencil,
                                               const std::vector<Field>& arguments, bool partial) {
  const Module& m = fencil.module();
  if (std::ssize(arguments) != fencil.arguments()) {
    fail("`{}` takes {} arguments, but gets {}", fencil.program().name, fencil.arguments(),
         arguments.size());
  }
  std::map<std::string, int64_t> counts;
  for (AxisId axis = 0; axis < std::ssize(m.axes); ++axis) {
    if (const std::optional<int64_t> count = fencil.fixed_extent(axis))
      counts[m.axes[axis].name] = *count;
  }
  // Where nothing else fixes it, a location reaches as far as any partial field or table does.
  std::map<std::string, int64_t> reach;
  for (FieldId id = 0; id < fencil.arguments(); ++id) {
    check_argument(fencil, id, arguments[id], partial);
    for (const Dimension& dimension : arguments[id].dimensions) {
      if (m.axes[*m.find_axis(dimension.axis)].kind == AxisKind::Cartesian) continue;
      if (may_be_partial(m, dimension, partial)) {
        reach[dimension.axis] = std::max(reach[dimension.axis], dimension.hi);
        continue;
      }
      const int64_t count = counts.try_emplace(dimension.axis, dimension.count()).first->second;
      if (count != dimension.count())
        fail("`{}` has {} entries along {}, which has {}", m.fields[id].name, dimension.count(),
             dimension.axis, count);
    }
  }
  // Local tables are checked as they are bound.
  if (fencil.topology()->is_decomposed()) return counts;
  for (ConnectivityId id = 0; id < std::ssize(m.connectivities); ++id) {
    const TableRequest request = request_for(m, id);
    reach[request.to] = std::max(reach[request.to], fencil.topology()->shape(request).reach);
  }
  counts.merge(reach);
  for (ConnectivityId id = 0; id < std::ssize(m.connectivities); ++id) {
    const TableRequest request = request_for(m, id);
    // A transposed table gets as many rows as its location has elements.
    if (request.is_transposed) continue;
    const auto [from, to] = std::pair(counts.at(request.from), counts.at(request.to));
    if (fencil.topology()->rows(request) != from || fencil.topology()->shape(request).reach > to)
      check_table_fits(request, fencil.topology()->table(request), from, to);
  }
  return counts;
}

std::vector<std::pair<FieldId, FieldId>> aliases_among(const std::vector<Field>& arguments) {
  std::vector<std::pair<FieldId, FieldId>> pairs;
  std::vector<Run> addresses(arguments.size());
  std::ranges::transform(arguments, addresses.begin(), &Field::addresses);
  for (FieldId b = 0; b < std::ssize(arguments); ++b) {
    for (FieldId a = 0; a < b; ++a) {
      if (addresses[a].overlaps(addresses[b])) pairs.emplace_back(a, b);
    }
  }
  return pairs;
}

Environment::Environment(const Module& module, const Topology& topology,
                         std::vector<Field> arguments, std::map<std::string, int64_t> counts)
    : module_(module),
      topology_(topology),
      has_aliases_(!aliases_among(arguments).empty()),
      counts_(std::move(counts)) {
  for (FieldId id = 0; id < std::ssize(arguments); ++id) fields_[id] = std::move(arguments[id]);
}

bool Environment::rebind(const std::vector<Field>& arguments) {
  bool moved = false;
  for (FieldId id = 0; id < std::ssize(arguments); ++id) {
    Field& own = id < std::ssize(by_id_) && by_id_[id] ? *by_id_[id] : fields_.at(id);
    moved = std::exchange(own.data, arguments[id].data) != arguments[id].data || moved;
    own.distributed = arguments[id].distributed;
  }
  if (!moved) return false;
  // The map has each field before the fields that are derived from it.
  for (auto& [id, field] : fields_) {
    if (module_.fields[id].role == FieldRole::Color) field = derive(id);
  }
  return true;
}

const Field& Environment::find_field(FieldId id) {
  auto found = fields_.find(id);
  if (found == fields_.end()) found = fields_.emplace(id, derive(id)).first;
  if (id >= std::ssize(by_id_)) by_id_.resize(id + 1);
  return *(by_id_[id] = &found->second);
}

bool Environment::resize(FieldId id, const std::vector<Run>& bounds) {
  const Box indices = temporary_indices(*this, id, bounds);
  if (indices == field(id).indices()) return false;
  // Steps point at the fields, so each is replaced where it is.
  fields_[id] = allocate_temporary(*this, id, indices);
  for (auto& [other, derived] : fields_) {
    if (other != id && module_.origin_of(other) == id) derived = derive(other);
  }
  ++resizes_[id];
  return true;
}

int64_t Environment::resizes(FieldId id) const {
  const auto found = resizes_.find(id);
  return found == resizes_.end() ? 0 : found->second;
}

void Environment::swap(FieldId a, FieldId b) {
  Field& first = fields_.at(a);
  Field& second = fields_.at(b);
  const intptr_t distance =
      reinterpret_cast<intptr_t>(second.data) - reinterpret_cast<intptr_t>(first.data);
  for (auto part = fields_.begin(); topology_.lattice() && part != fields_.end(); ++part) {
    const FieldDecl& declared = module_.fields[part->first];
    if (declared.role != FieldRole::Color || (declared.of != a && declared.of != b)) continue;
    part->second.data += declared.of == a ? distance : -distance;
  }
  std::swap(first.data, second.data);
  first.owner.swap(second.owner);
  first.distributed.swap(second.distributed);
}

void Environment::free_temporaries() {
  by_id_.clear();
  std::erase_if(fields_, [&](const auto& entry) {
    return module_.fields[module_.origin_of(entry.first)].role == FieldRole::Temporary;
  });
}

Field Environment::derive(FieldId id) {
  const FieldDecl& declared = module_.fields[id];
  switch (declared.role) {
    case FieldRole::Temporary:
    case FieldRole::Term: return allocate_temporary(*this, id, first_indices(*this, id));
    case FieldRole::Snapshot: return field(declared.of).blank_copy();
    case FieldRole::Table:
      return module_.connectivities[declared.of].reorders == kNone ? table(declared.of).table
                                                                   : table(declared.of).ordered;
    case FieldRole::LatticeSlot: return table(declared.of).lattice_slot;
    case FieldRole::FileSlot: return table(declared.of).file_slot;
    case FieldRole::SourceSlot: return table(declared.of).source_slot;
    case FieldRole::Number: return index_field(positions(declared.of)->number);
    case FieldRole::Position: return position_field(*numbering(declared.of));
    case FieldRole::Color: return color_of(id, field(declared.of));
    default: throw InternalError("`" + declared.name + "` has no memory");
  }
}

Field Environment::color_of(FieldId id, const Field& whole) const {
  const FieldDecl& declared = module_.fields[id];
  const std::vector<AxisId>& axes = module_.fields[declared.of].axes;
  const AxisId location = module_.location(AxisSet::of(axes));
  const auto d = std::ranges::find(axes, location) - axes.begin();
  const Lattice& lattice = *topology_.lattice();
  const int64_t stride = whole.dimensions[d].stride;
  const Spacing spacing = lattice.spacing(*location_named(module_.axes[location].name));
  Field part = whole;
  // Of a partial field, the part has all rows. Only those that the field holds are ever read.
  part.data += (declared.color * spacing.color - whole.dimensions[d].lo) * stride;
  part.dimensions[d] = {{}, 0, lattice.pitch, spacing.column * stride};
  part.dimensions.insert(part.dimensions.begin() + d, {{}, 0, lattice.rows, spacing.row * stride});
  return part;
}

const BoundTable& Environment::table(ConnectivityId connectivity) {
  const BoundTable*& known = tables_[connectivity];
  if (known) return *known;
  TableRequest request = request_for(module_, connectivity);
  if (request.is_transposed) request.rows = count(module_.connectivities[connectivity].from);
  return *(known = &topology_.bound(request));
}

Links Environment::links(ConnectivityId connectivity) {
  const Connectivity& link = module_.connectivities[connectivity];
  return {table(connectivity), numbering(link.from), numbering(link.to), link.width};
}

int64_t Environment::count(AxisId location) const {
  const auto found = counts_.find(module_.axes[location].name);
  if (found == counts_.end())
    fail_with(remedy(Remedy::GiveMesh), "nothing says how many elements {} has",
              module_.axes[location].name);
  return found->second;
}

const Numbering* Environment::numbering(AxisId location) const {
  return topology_.numbering(module_.axes[location].name).get();
}

Range Environment::bounds(FieldId id, AxisId axis) {
  if (module_.axes[axis].kind == AxisKind::Location &&
      (id == kNone || !module_.fields[id].is_partial))
    return {0, count(axis)};
  const std::vector<AxisId>& axes = module_.fields[id].axes;
  const Dimension& dimension = field(id).dimensions[std::ranges::find(axes, axis) - axes.begin()];
  return {dimension.lo, dimension.hi};
}

}  // namespace fencil
