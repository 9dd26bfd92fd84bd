// A fencil compiled for one form of a host's arguments. It runs on any memory of that form.
#pragma once

#include "runtime/call.hpp"
#include "runtime/service/binding.hpp"
#include "runtime/service/mesh_state.hpp"

namespace fencil {

/// By parameter. Equal signatures can share a PreparedCall.
using Arguments = std::vector<const Binding*>;
using Signature = std::vector<int64_t>;

/// Throws Error unless the binding has the parameter's type and axes, and may be written if it is
/// to be.
void check_binding(const Fencil& fencil, FieldId id, const Binding& binding);
/// Throws Error for a parameter that is not bound.
Arguments arguments_for(const Fencil& fencil, const Bindings& bindings);
void find_signature(const Arguments& arguments, Signature& signature);

class PreparedCall {
 public:
  /// Collective. It keeps no argument alive, and unless it autotunes it reads only frozen scalars.
  PreparedCall(const Fencil& fencil, MeshState& mesh, const Arguments& arguments,
               CallOptions options);

  const Signature& signature() const { return signature_; }
  const Fencil& fencil() const { return fencil_; }
  const CallOptions& options() const { return options_; }
  /// As the program sees them.
  const std::vector<Field>& fields() const { return fields_; }
  Call& call() const { return *call_; }
  int64_t reordered_bytes() const { return reordered_bytes_; }

  /// They have the same signature. Must come before a run.
  void rebind(const Arguments& arguments);
  void run();

 private:
  /// A copy of an argument, in the order of the others.
  struct StandIn {
    FieldId id;
    Field original;
    bool is_written;
  };

  void freeze(FieldId id, const Arguments& arguments);
  void choose_order(MeshState& mesh, const Arguments& arguments);
  void stand_in_for(FieldId id, const Arguments& arguments);
  void link_overlapping(const Arguments& arguments);
  void place_among_ranks(FieldId id, const Binding& binding);
  void reorder(const Field& to, const Field& from);

  Fencil fencil_;
  CallOptions options_;
  std::shared_ptr<Scheduler> scheduler_;
  Signature signature_;
  std::vector<Field> fields_;
  /// By parameter: from the host's address to that in `fields_`; nothing if there is a stand-in.
  std::vector<std::optional<int64_t>> displacements_;
  std::vector<StandIn> stand_ins_;
  /// Of the host's arrays, which may change between any two runs.
  std::vector<std::shared_ptr<Share>> volatile_shares_;
  std::unique_ptr<Call> call_;
  int64_t reordered_bytes_ = 0;
};

}  // namespace fencil
