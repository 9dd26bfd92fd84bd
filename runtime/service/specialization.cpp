#include "runtime/service/specialization.hpp"

#include <algorithm>

#include "frontend/print/printer.hpp"
#include "runtime/data/field_copy.hpp"
#include "runtime/engines/compiled/in_place.hpp"
#include "runtime/engines/ranks/host_arrays.hpp"

namespace fencil {
namespace {

constexpr int64_t kValuesPerCopy = 1 << 16;

/// Whether the tables have exactly the elements of a host's lattice, and the arrays no others.
bool fits_lattice(const Fencil& fencil, const std::vector<Field>& fields,
                  const Topology& topology) {
  const auto count = [&](const std::string& location, int64_t otherwise) {
    const Numbering* positions = topology.positions(location);
    return positions ? positions->count() : otherwise;
  };
  for (ConnectivityId id = 0; id < std::ssize(fencil.module().connectivities); ++id) {
    const TableRequest request = request_for(fencil.module(), id);
    if (count(request.from, -1) != topology.table(request).rows() ||
        count(request.to, -1) < topology.shape(request).reach)
      return false;
  }
  return std::ranges::all_of(fields, [&](const Field& field) {
    return std::ranges::all_of(field.dimensions, [&](const Dimension& d) {
      return !topology.positions(d.axis) || (d.lo >= 0 && d.hi <= count(d.axis, -1));
    });
  });
}

/// Whether any segment gains from being colorized in place. If none does, the tables need not be
/// compared with the lattice.
bool any_gains(const Fencil& fencil, const std::vector<Field>& fields, const Lattice& lattice) {
  bool any = false;
  for_each_statement(fencil.program().body, [&](const Statement& statement) {
    for (const Segment& segment : statement.segments)
      any = any || gains_in_place(fencil.module(), segment, lattice, fields);
  });
  return any;
}

/// Among `ordered` and those with a wider halo, the topology with the widest halo that any of the
/// fields has. A host's array is whole on every rank, so every rank has to compute all of one that
/// is an output.
std::shared_ptr<const Topology> widest_of(const std::shared_ptr<const Topology>& ordered,
                                          const Fencil& fencil, const std::vector<Field>& fields) {
  std::shared_ptr<const Topology> widest = ordered;
  for (FieldId id = 0; ordered->slices() && id < std::ssize(fields); ++id) {
    for (const Dimension& d : fields[id].dimensions) {
      if (!ordered->numbering(d.axis) || (!d.numbering && !fencil.is_output(id))) continue;
      const auto own = d.numbering ? ordered->having(*d.numbering) : ordered->whole();
      if (own && own->slices()->rings() > widest->slices()->rings()) widest = own;
    }
  }
  return widest;
}

/// Explains why a call that runs in the order of the mesh's file is not wholly colorized.
std::string why_unordered(const Fencil& fencil, MeshState& mesh, const Arguments& arguments) {
  const Topology& topology = *fencil.topology();
  if (topology.is_decomposed()) return {};
  if (!topology.mesh())
    return "the tables make no whole mesh, which takes C2V with C2E or E2V that fit each other";
  const Discovery found =
      discover_lattice(*topology.mesh(), mesh.lookup() ? &*mesh.lookup() : nullptr);
  if (!found.lattice) return lacks_lattice(found.reason);
  const auto any_on_mesh = [&](Binding::Kind kind) {
    return std::ranges::any_of(arguments, [&](const Binding* argument) {
      return argument->kind == kind &&
             std::ranges::any_of(argument->field.dimensions, [](const Dimension& d) {
               return location_named(d.axis).has_value();
             });
    });
  };
  if (!any_on_mesh(Binding::Kind::Array)) return "none of its fields is stored in lattice order";
  return any_on_mesh(Binding::Kind::Owned)
             ? "some arrays overlap each other, so they cannot be copied into lattice order"
         : mesh.in_place()
             ? "the fields are a host's arrays, in whose order it would gain nothing"
             : "the fields are a host's arrays, and the mesh is not numbered along its lattice, as "
               "a grid that has been renumbered is";
}

}  // namespace

void check_binding(const Fencil& fencil, FieldId id, const Binding& binding) {
  const Module& m = fencil.module();
  const FieldDecl& declared = m.fields[id];
  const Field& field = binding.field;
  const auto same_axis = [&](const Dimension& d, AxisId axis) {
    return d.axis == m.axes[axis].name;
  };
  if (field.dtype != declared.dtype ||
      !std::ranges::equal(field.dimensions, declared.axes, same_axis)) {
    std::vector<std::string> axes(field.dimensions.size());
    std::ranges::transform(field.dimensions, axes.begin(), [&](const Dimension& d) {
      return binding.kind == Binding::Kind::Owned ? d.axis : std::to_string(d.extent());
    });
    fail("`{}` is declared as {}, but its argument is {}[{}]{}", declared.name, print_type(m, id),
         name_of(field.dtype), join(axes),
         field.dtype == declared.dtype
             ? ""
             : fmt::format("\nnote: fencil uses a field in place, so convert it to {} first",
                           name_of(declared.dtype)));
  }
  if (fencil.is_output(id) && (binding.read_only || binding.frozen))
    fail("`{}` is an output, but its argument is {}", declared.name,
         binding.frozen ? "frozen" : "read-only");
  if (fencil.is_output(id) && binding.kind == Binding::Kind::Array && field.elements_overlap())
    fail("`{}` is an output, but its strides make its elements overlap each other", declared.name);
  for (size_t d = 0; d < declared.axes.size(); ++d) {
    const AxisKind kind = m.axes[declared.axes[d]].kind;
    if (field.dimensions[d].block != 0 && kind != AxisKind::Location)
      fail("`{}` has blocks along {}, which is no location", declared.name,
           field.dimensions[d].axis);
    if (binding.own && kind != AxisKind::Cartesian)
      fail("`{}` is on a mesh, so it cannot have a halo of its own\nnote: give the mesh its owners",
           declared.name);
  }
}

Arguments arguments_for(const Fencil& fencil, const Bindings& bindings) {
  Arguments arguments(fencil.arguments());
  for (FieldId id = 0; id < fencil.arguments(); ++id) {
    const auto found = bindings.find(fencil.module().fields[id].name);
    if (found == bindings.end() || found->second.kind == Binding::Kind::None) {
      fail("`{}` has no argument for `{}: {}`", fencil.program().name,
           fencil.module().fields[id].name, print_type(fencil.module(), id));
    }
    arguments[id] = &found->second;
  }
  return arguments;
}

void find_signature(const Arguments& arguments, Signature& signature) {
  signature.clear();
  std::vector<Run> addresses(arguments.size());
  for (size_t n = 0; n < arguments.size(); ++n) {
    const auto& [kind, field, read_only, frozen, own, is_automatic] = *arguments[n];
    const bool is_scalar = field.dimensions.empty();
    signature.insert(signature.end(),
                     {is_scalar ? 0 : static_cast<int>(kind), field.distributed != nullptr,
                      read_only, own.has_value(), frozen, frozen ? field.value().bits : 0});
    for (const Dimension& d : field.dimensions)
      signature.insert(signature.end(), {d.lo, d.hi, d.stride, d.block, d.block_stride, d.is_padded,
                                         reinterpret_cast<intptr_t>(d.numbering.get())});
    for (int d = 0; field.distributed && d < field.distributed->slice().rank; ++d)
      signature.insert(signature.end(),
                       {field.distributed->slice().start[d], field.distributed->slice().stop[d]});
    for (int d = 0; own && d < own->rank; ++d)
      signature.insert(signature.end(), {own->start[d], own->stop[d]});
    addresses[n] = field.addresses();
    for (size_t other = 0; other < n; ++other) {
      if (addresses[other].overlaps(addresses[n]))
        signature.insert(signature.end(), {-1 - static_cast<int64_t>(other),
                                           arguments[other]->field.data == field.data});
    }
  }
}

Specialization::Specialization(const Fencil& fencil, MeshState& mesh, const Arguments& arguments,
                               CallOptions options)
    : fencil_(fencil), options_(std::move(options)), scheduler_(mesh.runtime()->scheduler()) {
  find_signature(arguments, signature_);
  for (FieldId id = 0; id < fencil.arguments(); ++id) {
    check_binding(fencil, id, *arguments[id]);
    fields_.push_back(borrowed(arguments[id]->field));
    if (arguments[id]->frozen) freeze(id, arguments);
  }
  displacements_.assign(fields_.size(), 0);
  choose_order(mesh, arguments);
  for (FieldId id = 0; id < fencil.arguments(); ++id) {
    if (arguments[id]->kind == Binding::Kind::Array && displacements_[id])
      place_among_ranks(id, *arguments[id]);
  }
  link_overlapping(arguments);
  executable_ = std::make_unique<Executable>(fencil_, fields_, scheduler_, options_);
  // Only a profile needs the reason, and finding it takes a search for the lattice.
  const Topology& used = *fencil_.topology();
  const bool is_ordered =
      used.lattice() ? !used.lattice()->is_hosts() : !used.lattice_failure().empty();
  if (executable_->observer() && !is_ordered && mesh.colorizes() && !mesh.is_blank())
    executable_->note_why_unordered(why_unordered(fencil_, mesh, arguments));
}

void Specialization::freeze(FieldId id, const Arguments& arguments) {
  for (FieldId other = 0; other < std::ssize(arguments); ++other) {
    if (fencil_.is_output(other) && arguments[other]->field.overlaps(fields_[id])) {
      fail("`{}` cannot be frozen, since it shares memory with the output `{}`",
           fencil_.module().fields[id].name, fencil_.module().fields[other].name);
    }
  }
  options_.frozen[id] = fields_[id].value();
}

/// Chooses between the host's order and that of owned fields. A call that mixes them runs in the
/// owned fields' order, as it must among ranks, since the order decides the last bits of a sum.
/// Arrays that overlap cannot be copied, so they force the host's order.
void Specialization::choose_order(MeshState& mesh, const Arguments& arguments) {
  if (fencil_.topology()->is_decomposed()) return choose_local_order(mesh, arguments);
  if (std::ranges::none_of(fields_, &Field::is_renumbered)) {
    const auto in_place = fencil_.module().connectivities.empty() ? nullptr : mesh.in_place();
    if (in_place && fits_lattice(fencil_, fields_, *in_place) &&
        any_gains(fencil_, fields_, *in_place->lattice()))
      fencil_ = fencil_.on(in_place);
    return;
  }
  const Fencil in_order = fencil_.on(widest_of(mesh.ordered(), fencil_, fields_));
  const std::shared_ptr<const Topology>& ordered = in_order.topology();
  std::array<std::vector<FieldId>, 2> sides;

  bool entangled = false;
  for (FieldId id = 0; id < std::ssize(fields_); ++id) {
    const Field& field = fields_[id];
    if (std::ranges::none_of(field.dimensions, [&](const Dimension& d) {
          return ordered->numbering(d.axis) != nullptr;
        }))
      continue;
    sides[in_order.has_order_of(field)].push_back(id);

    for (FieldId other = 0; other < std::ssize(fields_); ++other) {
      entangled =
          entangled || (field.overlaps(fields_[other]) && !field.is_same_view(fields_[other]) &&
                        (fencil_.is_output(id) || fencil_.is_output(other)));
    }
  }
  if (entangled && ordered->slices())
    fail(
        "arrays that overlap cannot be mixed with distributed fields on a mesh\nnote: copy one of "
        "them into an owned field");
  if (!entangled) fencil_ = in_order;
  for (const FieldId id : sides[entangled]) stand_in_for(id, arguments);
}

/// On a decomposed mesh the host's arrays are never copied, since their halos have to be filled. So
/// a call that has any runs in the host's order.
void Specialization::choose_local_order(MeshState& mesh, const Arguments& arguments) {
  const auto is_array_on_mesh = [&](const Field& field) {
    return std::ranges::any_of(field.dimensions, [&](const Dimension& d) {
      return !d.numbering && fencil_.topology()->numbering(d.axis);
    });
  };
  if (std::ranges::none_of(fields_, &Field::is_renumbered)) return;
  if (std::ranges::none_of(fields_, is_array_on_mesh)) fencil_ = fencil_.on(mesh.ordered());
  for (FieldId id = 0; id < std::ssize(fields_); ++id) {
    if (fields_[id].is_renumbered() && !fencil_.has_order_of(fields_[id]))
      stand_in_for(id, arguments);
  }
}

void Specialization::stand_in_for(FieldId id, const Arguments& arguments) {
  displacements_[id].reset();
  const Field& original = arguments[id]->field;
  for (const StandIn& earlier : stand_ins_) {
    if (!arguments[earlier.id]->field.is_same_view(original)) continue;
    fields_[id] = fields_[earlier.id];
    return;
  }
  bool is_written = false;
  for (FieldId other = 0; other < std::ssize(arguments); ++other)
    is_written =
        is_written || (fencil_.is_output(other) && arguments[other]->field.is_same_view(original));
  const std::vector<AxisId>& axes = fencil_.module().fields[id].axes;
  for (size_t d = 0; d < axes.size(); ++d) {
    const Dimension& dimension = original.dimensions[d];
    const std::optional<int64_t> extent = fencil_.fixed_extent(axes[d]);
    if (extent && (*extent != dimension.count() || dimension.lo != 0)) {
      fail("`{}` has {} entries along {} from {} on, which has {}",
           fencil_.module().fields[id].name, dimension.count(), dimension.axis, dimension.lo,
           *extent);
    }
  }
  const bool is_replicated = !original.distributed && (is_written || original.is_renumbered());
  fields_[id] = fencil_.allocate(id, original.indices(), Contiguous::Vertical, is_replicated);
  stand_ins_.push_back({id, borrowed(original), is_written});
  if (options_.autotune) reorder(fields_[id], original);
}

void Specialization::place_among_ranks(FieldId id, const Binding& binding) {
  const std::string& name = fencil_.module().fields[id].name;
  Field& field = fields_[id];
  field = binding.own ? with_halo(field, *binding.own, fencil_.module(), id, *fencil_.topology())
                      : on_host_mesh(field, *fencil_.topology(), name);
  displacements_[id] = field.data - binding.field.data;
  if (!field.distributed) return;
  if (binding.read_only) fail("`{}` is read-only, but its halo has to be written", name);
  // One array under two names has one set of ghosts.
  for (const Field& other : std::span(fields_).first(id)) {
    if (other.distributed && other.is_same_view(field)) field.distributed = other.distributed;
  }
  volatile_slices_.push_back(field.distributed);
}

/// Links the host's arrays if any overlap, so that a write through one outdates the others' ghosts.
/// The ranks decide together: they must forget the same ghosts, and a rank with no elements sees no
/// overlap.
void Specialization::link_overlapping(const Arguments& arguments) {
  Communicator* ranks = fencil_.topology()->ranks();
  if (!ranks || (volatile_slices_.empty() && !fencil_.topology()->is_decomposed())) return;
  bool overlap = false;
  for (size_t a = 0; a < fields_.size(); ++a) {
    for (size_t b = 0; b < a; ++b) {
      overlap = overlap || (fields_[a].distributed != fields_[b].distributed &&
                            arguments[a]->field.overlaps(arguments[b]->field));
    }
  }
  if (!ranks->any("sequence of calls", overlap)) return;
  for (const std::shared_ptr<SliceAndGhosts>& distributed : volatile_slices_) {
    for (const std::shared_ptr<SliceAndGhosts>& other : volatile_slices_) {
      if (other != distributed) distributed->overlapping.push_back(other.get());
    }
  }
}

void Specialization::rebind(const Arguments& arguments) {
  for (size_t id = 0; id < fields_.size(); ++id) {
    if (!displacements_[id]) continue;
    fields_[id].data = arguments[id]->field.data + *displacements_[id];
    if (arguments[id]->kind == Binding::Kind::Owned)
      fields_[id].distributed = arguments[id]->field.distributed;
  }
  for (StandIn& stand_in : stand_ins_) {
    stand_in.original.data = arguments[stand_in.id]->field.data;
    const std::shared_ptr<SliceAndGhosts>& now = arguments[stand_in.id]->field.distributed;
    if (std::exchange(stand_in.original.distributed, now) != now) stand_in.copied_at.reset();
  }
  executable_->rebind(fields_);
}

void Specialization::reorder(const Field& to, const Field& from) {
  const ObservedActivity scope(executable_ ? executable_->observer() : nullptr, Activity::Reorder);
  if (to.distributed) to.distributed->note_write();
  const ProductSet own = to.distributed ? to.distributed->own() : product_of(to.indices());
  Work work{to.indices()};
  if (work.bounds.empty()) return;
  int d = 0;
  while (!to.dimensions[d].numbering && !from.dimensions[d].numbering) ++d;
  work.tile[d] = 1 + kValuesPerCopy / (work.bounds.volume() / work.bounds.extent(d));
  scheduler_->run(work, [&](const Box& tile, int /*worker*/) {
    copy_region(to, from, Region(intersect(own, product_of(tile))));
  });
  reordered_bytes_ += volume(own) * size_of(to.dtype);
}

void Specialization::run(int64_t steps, const AfterStep& after_step) {
  // With several steps, each counts as a run of its own.
  const ObservedRun observed(steps == 1 ? executable_->observer() : nullptr);
  for (const std::shared_ptr<SliceAndGhosts>& distributed : volatile_slices_)
    distributed->note_write();
  for (StandIn& stand_in : stand_ins_) {
    const SliceAndGhosts* watched =
        stand_in.is_written ? nullptr : stand_in.original.distributed.get();
    if (watched && stand_in.copied_at == watched->writes()) continue;
    reorder(fields_[stand_in.id], stand_in.original);
    if (watched) stand_in.copied_at = watched->writes();
  }
  const auto copy_back = [this] {
    for (const StandIn& stand_in : stand_ins_) {
      if (stand_in.is_written) reorder(stand_in.original, fields_[stand_in.id]);
    }
  };
  try {
    executable_->run(steps, after_step);
  } catch (const std::exception&) {
    // The rounds that have run are in the scalars and the owned fields, so the arrays get them too.
    if (current_failure().kind == FailureKind::Interrupted) copy_back();
    throw;
  }
  copy_back();
}

}  // namespace fencil
