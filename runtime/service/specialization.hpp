// A specialization: a fencil compiled for one signature of a host's arguments. It runs on any
// memory with that signature.
#pragma once

#include "runtime/service/binding.hpp"
#include "runtime/service/executable.hpp"
#include "runtime/service/mesh_state.hpp"

namespace fencil {

/// The binding of each parameter.
using Arguments = std::vector<const Binding*>;
/// All that compiled code assumes of the arguments. Equal signatures can share a Specialization.
using Signature = std::vector<int64_t>;

/// Throws Error unless the binding has the parameter's type and axes, and is writable if the
/// parameter is an output.
void check_binding(const Fencil& fencil, FieldId id, const Binding& binding);
/// Puts the bindings in the order of the parameters. Throws Error if a parameter is not bound.
Arguments arguments_for(const Fencil& fencil, const Bindings& bindings);
void find_signature(const Arguments& arguments, Signature& signature);

class Specialization {
 public:
  /// Compiles the fencil, and keeps no argument alive. Unless it autotunes, the only values that it
  /// reads are frozen scalars. Collective.
  Specialization(const Fencil& fencil, MeshState& mesh, const Arguments& arguments,
                 CallOptions options);

  const Signature& signature() const { return signature_; }
  const Fencil& fencil() const { return fencil_; }
  const CallOptions& options() const { return options_; }
  /// The arguments as the program sees them, with stand-ins in place of their originals.
  const std::vector<Field>& fields() const { return fields_; }
  Executable& executable() const { return *executable_; }
  int64_t reordered_bytes() const { return reordered_bytes_; }

  /// Points the executable at `arguments`, which have this signature. It must come before a run.
  void rebind(const Arguments& arguments);
  /// Arrays in another order of elements are copied before the first step and after the last.
  void run(int64_t steps = 1, const AfterStep& after_step = {});

 private:
  /// A copy of an argument, in the storage order of the other arguments.
  struct StandIn {
    FieldId id;
    Field original;
    bool is_written;
    /// The writes() of a distributed input when it was last copied.
    std::optional<int64_t> copied_at;
  };

  void freeze(FieldId id, const Arguments& arguments);
  void choose_order(MeshState& mesh, const Arguments& arguments);
  void choose_local_order(MeshState& mesh, const Arguments& arguments);
  void stand_in_for(FieldId id, const Arguments& arguments);
  void link_overlapping(const Arguments& arguments);
  void place_among_ranks(FieldId id, const Binding& binding);
  void reorder(const Field& to, const Field& from);

  Fencil fencil_;
  CallOptions options_;
  std::shared_ptr<Scheduler> scheduler_;
  Signature signature_;
  std::vector<Field> fields_;
  /// For each parameter, the bytes from the host's address to the one in `fields_`. A parameter
  /// with a stand-in has none.
  std::vector<std::optional<int64_t>> displacements_;
  std::vector<StandIn> stand_ins_;
  /// The slices and ghosts of the host's arrays, whose values may change between any two runs.
  std::vector<std::shared_ptr<SliceAndGhosts>> volatile_slices_;
  std::unique_ptr<Executable> executable_;
  int64_t reordered_bytes_ = 0;
};

}  // namespace fencil
