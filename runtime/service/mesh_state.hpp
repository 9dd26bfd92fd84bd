// A host's mesh, opened from a source or given as tables. It is used in two orders: that of the
// host's arrays, and that of owned fields.
#pragma once

#include "runtime/service/runtime_state.hpp"

namespace fencil {

/// Safe to share between threads.
class MeshState {
 public:
  /// `source` is a file or a spec, or null if the host will give tables.
  MeshState(std::shared_ptr<RuntimeState> runtime, const char* source, const char* const* options);

  const std::shared_ptr<RuntimeState>& runtime() const { return runtime_; }
  const std::optional<LookupTable>& lookup() const { return options_.lookup; }
  bool colorizes() const { return options_.colorize; }
  /// Whether the mesh has neither a source nor a table.
  bool is_blank() const;

  /// The setters throw Error once the mesh is in use.
  void set_table(const std::string& name, Table table);
  /// `from` is the location of the table's rows.
  void set_table(const std::string& name, const std::string& from, TableFile file);
  void set_owners(const std::string& location, LocalElements elements);

  /// The number of a location's elements. On a decomposed mesh, only the local ones are counted.
  std::optional<int64_t> count(const std::string& location) const;
  /// table() and variable() put the mesh in use. Their results live as long as this object.
  const Table& table(const std::string& name);
  const Array& variable(const std::string& name);
  /// Returns the mesh. Throws Error if the host's tables do not make a whole mesh.
  const Mesh& whole();
  /// The mesh if it came from a file or a spec, and otherwise null.
  const Mesh* source() const {
    return mesh_ && mesh_->format() != "tables" ? mesh_.get() : nullptr;
  }

  /// The result of ordered(), or null before its first call. Not collective.
  std::shared_ptr<const Topology> ordered_so_far() const {
    const std::scoped_lock lock(mutex_);
    return ordered_;
  }
  /// The topology in the order of the host's arrays. The first call is collective.
  std::shared_ptr<const Topology> plain();
  /// Like plain(), but with a lattice. Returns null if the host's order has none, and among ranks.
  std::shared_ptr<const Topology> in_place();
  /// The topology in the order of owned fields: the lattice's, and sliced among ranks. It may be
  /// plain() itself. The first call is collective.
  std::shared_ptr<const Topology> ordered();

 private:
  void require_unused() const;
  void put_in_use();
  /// Collective. The first call has the ranks read their shares of `table_files_`.
  void spread_table_files();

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
  std::map<std::string, TableFile> table_files_;
  /// Those of `table_files_` that a host has asked to see.
  std::map<std::string, Table> read_tables_;
};

}  // namespace fencil
