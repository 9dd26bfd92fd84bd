// A fencil that has been read and type-checked against its mesh. A Call binds it to fields and runs
// it.
#pragma once

#include <atomic>
#include "runtime/topology.hpp"

namespace fencil {

/// Which axis of an owned field has unit stride.
enum class Contiguous : uint8_t { Vertical, Horizontal };

/// A program uses a connectivity that its topology does not have.
class MissingTable : public Error {
 public:
  using Error::Error;
};

class Fencil {
 public:
  /// `entry` may be empty if the file has one fencil. Throws Error.
  Fencil(syntax::File file, std::string entry, std::shared_ptr<const Topology> topology);

  /// The same on another topology, whose tables have the same shapes.
  Fencil on(std::shared_ptr<const Topology> topology) const;

  const syntax::File& file() const { return file_; }
  const std::shared_ptr<const Topology>& topology() const { return topology_; }
  const Program& program() const { return program_; }
  const Module& module() const { return *program_.module; }

  /// Where its name stands.
  Span span() const;
  /// The time that reading its text took, for the first who asks; then 0.
  double take_parse_ms() const { return parse_ms ? parse_ms->exchange(0) : 0; }
  /// May be null.
  std::shared_ptr<std::atomic<double>> parse_ms;

  /// The parameters with tuples flattened: field n of the module is argument n of a call.
  int arguments() const { return arguments_; }
  bool is_output(FieldId field) const;
  /// The extent of a location or a sparse axis, where the topology fixes it.
  std::optional<int64_t> fixed_extent(AxisId axis) const;

  /// Zeros, in the layout that runs fastest. `counts` follow the declared axes, and each starts at
  /// 0. Among ranks it is distributed if it is large, unless it is to be `replicated`.
  Field allocate(FieldId field, const std::vector<int64_t>& counts,
                 Contiguous contiguous = Contiguous::Vertical, bool replicated = false) const;

  /// The same with bounds, in which a location counts its elements.
  Field allocate(FieldId field, const Box& indices, Contiguous contiguous, bool replicated) const;

  /// The same with the bounds and the values of an array that fits the field.
  Field load(FieldId field, const LazyArray& array, Contiguous contiguous = Contiguous::Vertical,
             bool replicated = false) const;

  /// A fresh copy of the core IR, which the caller may add to.
  Program elaborated(bool keep_functions, std::vector<std::pair<FieldId, FieldId>> aliases,
                     std::vector<ArgumentShape> shapes = {}) const;

 private:
  syntax::File file_;
  std::string entry_;
  std::shared_ptr<const Topology> topology_;
  Program program_;
  int arguments_;
  std::vector<bool> outputs_;
};

TableRequest request_for(const Module& module, ConnectivityId connectivity);

}  // namespace fencil
