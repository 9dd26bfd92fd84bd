// The memory behind every field of a program: the arguments, and what is derived from them and the
// mesh.
#pragma once

#include "runtime/run/fencil.hpp"

namespace fencil {

class Observer;

/// Throws Error unless the fields fit the fencil's parameters and its tables. Returns the element
/// count of each location that has one, by name. `partial` is CallOptions::partial.
std::map<std::string, int64_t> check_arguments(const Fencil& fencil,
                                               const std::vector<Field>& arguments,
                                               bool partial = false);

/// The pairs of arguments that share memory.
std::vector<std::pair<FieldId, FieldId>> aliases_among(const std::vector<Field>& arguments);

/// A table between the numbers of elements, in the file's slot order.
struct Links {
  /// An entry that this rank's table does not have.
  static constexpr int32_t kBeyondHalo = -2;

  const BoundTable& table;
  const Numbering* from;
  const Numbering* to;
  int width;

  int32_t operator()(int64_t element, int slot) const {
    if (from) element = from->position[element];
    if (!table.cut.empty() && table.cut[element * width + slot]) return kBeyondHalo;
    const int32_t entry = table.neighbor(element, slot);
    return entry >= 0 && to ? to->number[entry] : entry;
  }
};

/// An environment makes derived fields at their first use, so only one thread may use it at a time.
class Environment {
 public:
  Environment(const Module& module, const Topology& topology, std::vector<Field> arguments,
              std::map<std::string, int64_t> counts);
  Environment(const Environment&) = delete;
  Environment& operator=(const Environment&) = delete;

  const Module& module() const { return module_; }
  const Topology& topology() const { return topology_; }
  bool has_aliases() const { return has_aliases_; }

  /// Takes other memory with the same bounds, strides and aliases. Returns whether any has moved.
  bool rebind(const std::vector<Field>& arguments);

  /// The field's dimensions follow its declared axes.
  const Field& field(FieldId id) {
    return id < std::ssize(by_id_) && by_id_[id] ? *by_id_[id] : find_field(id);
  }
  /// Gives a resized temporary these bounds along its Cartesian axes, in the order of their ids.
  /// Returns whether they have changed. Its values are then undefined.
  bool resize(FieldId id, const std::vector<Run>& bounds);
  /// How often the bounds of a field have changed.
  int64_t resizes(FieldId id) const;
  /// Exchanges the memory of two fields that have the same dimensions.
  void swap(FieldId a, FieldId b);
  /// Frees the temporaries. Each gets new memory at its next use.
  void free_temporaries();
  /// One color of `whole`, which holds the field that the Color field `id` is a part of.
  Field color_of(FieldId id, const Field& whole) const;
  const BoundTable& table(ConnectivityId connectivity);
  Links links(ConnectivityId connectivity);

  /// The number of elements of a location.
  int64_t count(AxisId location) const;
  const Numbering* numbering(AxisId location) const;
  const Numbering* positions(AxisId location) const {
    return topology_.positions(module_.axes[location].name);
  }

  /// A field's bounds along one of its axes, with elements counted by number.
  Range bounds(FieldId id, AxisId axis);

  /// Follows the runs, and is null unless the call is profiled.
  Observer* observer = nullptr;
  /// For a profile: why the fields are not in lattice order, if the service has chosen their order.
  /// It completes the sentence "It is not colorized, because".
  std::string why_unordered;
  /// If this is set, any thread may call it between parts of a run. An exception from it ends the
  /// run.
  std::function<void()> checkpoint;
  /// If this is set, the thread that runs the fencil calls it between the rounds of a loop, every
  /// few milliseconds. An exception from it ends the run, on all ranks.
  std::function<void()> between_rounds;

 private:
  const Field& find_field(FieldId id);
  Field derive(FieldId id);

  const Module& module_;
  const Topology& topology_;
  bool has_aliases_;
  std::map<FieldId, Field> fields_;
  /// A quick way into `fields_`. An entry may be null.
  std::vector<Field*> by_id_;
  std::map<FieldId, int64_t> resizes_;
  std::map<std::string, int64_t> counts_;
  std::map<ConnectivityId, const BoundTable*> tables_;
};

}  // namespace fencil
