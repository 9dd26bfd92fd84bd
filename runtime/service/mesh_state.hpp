// A mesh as a host has it: opened or given as tables, and then used in two orders.
#pragma once

#include "runtime/service/runtime_state.hpp"

namespace fencil {

/// Safe to share between threads.
class MeshState {
 public:
  /// `source` may be null.
  MeshState(std::shared_ptr<RuntimeState> runtime, const char* source, const char* const* options);

  const std::shared_ptr<RuntimeState>& runtime() const { return runtime_; }
  const std::optional<LookupTable>& lookup() const { return options_.lookup; }
  bool colorizes() const { return options_.colorize; }
  /// It has neither a source nor a table.
  bool is_blank() const;

  /// These two throw once the mesh is in use.
  void set_table(const std::string& name, Table table);
  void set_owners(const std::string& location, LocalElements elements);

  /// On a decomposed mesh, of this rank's elements.
  std::optional<int64_t> count(const std::string& location) const;
  /// The views into these last as long as this does. They put the mesh in use.
  const Table& table(const std::string& name);
  const Array& variable(const std::string& name);
  /// Throws Error if there is only a set of tables that make no whole mesh.
  const Mesh& whole();
  /// Null unless the mesh came from a file or a spec.
  const Mesh* source() const {
    return mesh_ && mesh_->format() != "tables" ? mesh_.get() : nullptr;
  }

  /// In the order of the host's arrays. Collective the first time, like the next.
  std::shared_ptr<const Topology> plain();
  /// The same with a lattice, if that order has one. Null if not, and among ranks.
  std::shared_ptr<const Topology> in_place();
  /// In the order of owned fields: the lattice's, and sliced among ranks. It may be the same.
  std::shared_ptr<const Topology> ordered();

 private:
  void require_unused() const;
  void put_in_use();

  std::shared_ptr<RuntimeState> runtime_;
  mutable std::recursive_mutex mutex_;
  std::shared_ptr<const Mesh> mesh_;
  /// Why the host's tables make no whole mesh.
  Diagnostic flaw_ = diagnose("it needs C2V, and C2E or E2V");
  TopologyOptions options_;
  bool in_use_ = false;
  std::shared_ptr<const Topology> plain_;
  std::optional<std::shared_ptr<const Topology>> in_place_;
  std::shared_ptr<const Topology> ordered_;
  std::map<std::string, Array> variables_;
};

}  // namespace fencil
