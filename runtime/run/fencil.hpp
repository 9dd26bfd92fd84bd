// A fencil that has been read and type-checked against its mesh. To run, it is compiled for its
// fields into an executable.
#pragma once

#include <atomic>

#include "frontend/derive/derivative.hpp"
#include "runtime/data/field_allocation.hpp"

namespace fencil {

/// A program uses a connectivity that its topology does not have.
class MissingTable : public Error {
 public:
  using Error::Error;
};

class Fencil {
 public:
  /// `entry` may be empty if the file has one fencil. Throws Error. If the ranks have sliced the
  /// mesh, this and on() are collective, and take a topology with a wider halo if the program needs
  /// one.
  Fencil(syntax::File file, std::string entry, std::shared_ptr<const Topology> topology);

  /// Returns the fencil that also computes a derivative of this one, and has more parameters for
  /// it. Throws Error. It is collective as the constructor is.
  Fencil differentiated(Derivative derivative) const;
  const std::optional<Derivative>& derivative() const { return derivative_; }

  /// Returns this fencil on another topology, whose tables must have the same shapes.
  Fencil on(std::shared_ptr<const Topology> topology) const;

  const syntax::File& file() const { return file_; }
  const std::shared_ptr<const Topology>& topology() const { return topology_; }
  const Program& program() const { return program_; }
  const Module& module() const { return *program_.module; }

  /// Where the fencil's name stands in the source.
  Span span() const;
  /// Returns the time that parsing took. Later calls return 0, so that the time is counted once.
  double take_parse_ms() const { return parse_ms ? parse_ms->exchange(0) : 0; }
  /// The parsing time that nobody has taken yet, shared by the fencils of one text. May be null.
  std::shared_ptr<std::atomic<double>> parse_ms;

  /// The number of parameters, with tuples flattened. Field n of the module is argument n of a
  /// call.
  int arguments() const { return arguments_; }
  bool is_output(FieldId field) const;
  /// The extent of a location or a sparse axis, where the topology fixes it.
  std::optional<int64_t> fixed_extent(AxisId axis) const;

  /// Returns zeros in the layout that runs fastest. `counts` are the extents of the declared axes,
  /// which start at 0. Among ranks a large field is distributed, unless `replicated` is set.
  Field allocate(FieldId field, const std::vector<int64_t>& counts,
                 Contiguous contiguous = Contiguous::Vertical, bool replicated = false) const;

  /// Returns zeros with the bounds `indices`, which along a location are the elements' numbers.
  Field allocate(FieldId field, const Box& indices, Contiguous contiguous, bool replicated) const;

  /// Returns a new field with the bounds and the values of `array`, which must fit the parameter.
  /// Collective.
  Field load(FieldId field, const LazyArray& array, Contiguous contiguous = Contiguous::Vertical,
             bool replicated = false) const;

  /// Whether the field's elements are stored in the order of this fencil's topology.
  bool has_order_of(const Field& field) const;

  /// A fresh copy of the core IR, which the caller may add to.
  Program elaborated(bool keep_functions, std::vector<std::pair<FieldId, FieldId>> aliases,
                     std::vector<ArgumentShape> shapes = {}) const;

 private:
  void adopt(Program program);

  syntax::File file_;
  std::string entry_;
  std::shared_ptr<const Topology> topology_;
  std::optional<Derivative> derivative_;
  /// The number of parameters that the derivative adds.
  int twins_ = 0;
  Program program_;
  int arguments_ = 0;
  std::vector<bool> outputs_;
};

/// Names the table behind a connectivity. A reordered connectivity uses its original's table.
TableRequest request_for(const Module& module, ConnectivityId connectivity);

}  // namespace fencil
