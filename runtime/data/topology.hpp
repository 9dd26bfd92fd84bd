// Where a fencil's locations and connectivities come from: a mesh, the host's own tables, or both.
// It keeps the lattice and the tables in the form that kernels read, for all fencils that share it.
#pragma once

#include <map>
#include <mutex>

#include "frontend/elaborate/elaborate.hpp"
#include "runtime/data/field.hpp"
#include "runtime/data/host_mesh.hpp"
#include "runtime/data/mesh_slices.hpp"

namespace fencil {

struct TopologyOptions {
  /// Whether to look for a lattice. Without one, fields in one process are stored in the file's
  /// order.
  bool colorize = true;
  /// Replaces the built-in lookup tables.
  std::optional<LookupTable> lookup;
  /// The host's tables, by connectivity. They take precedence over the mesh's.
  std::map<std::string, Table> tables;
  Distribution distribution;
  /// Whether the mesh may be divided among ranks. If not, its fields are replicated at any size.
  bool slices_mesh = true;
  /// This rank's elements of each location, if the host has decomposed the mesh. `tables` are then
  /// local, and there is no other mesh.
  std::map<std::string, LocalElements> decomposition;
  /// Whether to look for a lattice that needs no renumbering. It is used without `colorize`.
  bool colorize_in_place = false;
  /// Whether `colorize` is off only because the fields are a host's arrays.
  bool is_for_arrays = false;
};

/// A table in storage positions. The fields are (element, slot); LatticeTable says what they hold.
struct BoundTable {
  Field table;
  Field ordered;
  Field lattice_slot;
  Field file_slot;
  std::optional<ConnectivityLookup> lookup;
  std::vector<uint8_t> regular;
  /// For each element and slot of a decomposed mesh, whether the neighbor is beyond this rank's
  /// halo.
  std::vector<bool> cut;

  int32_t neighbor(int64_t position, int slot, bool in_lattice_order = false) const {
    const Field& source = in_lattice_order ? ordered : table;
    return *reinterpret_cast<const int32_t*>(source.data + position * source.dimensions[0].stride +
                                             slot * source.dimensions[1].stride);
  }
};

/// Throws Error unless the table has `sources` rows, and all its entries are below `targets`.
void check_table_fits(const TableRequest& request, const Table& table, int64_t sources,
                      int64_t targets, bool is_local = false);

/// A reason why nothing is colorized, for a mesh in which discovery has failed so.
std::string lacks_lattice(const std::string& failure);

/// Safe to share between threads.
class Topology {
 public:
  /// `mesh` may be null. Throws Error if a lookup table was given and does not fit the mesh.
  /// Collective, if there are ranks.
  explicit Topology(std::shared_ptr<const Mesh> mesh = nullptr, TopologyOptions options = {});

  const Mesh* mesh() const { return mesh_.get(); }
  const Lattice* lattice() const { return lattice_.get(); }
  /// Why no lattice was found. It is empty if one was found, or if none was looked for.
  const std::string& lattice_failure() const { return lattice_failure_; }
  /// Whether the user has turned colorization off.
  bool refuses_lattice() const { return refuses_lattice_; }
  /// The number of a location's elements, or nothing if the location is not the mesh's.
  std::optional<int64_t> count(const std::string& location) const;
  /// Where a location's elements are stored, or null if they are stored by number.
  std::shared_ptr<const Numbering> numbering(const std::string& location) const;
  /// Like numbering(), but returns the identity for a location of a lattice in the host's order.
  const Numbering* positions(const std::string& location) const;

  const Distribution& distribution() const { return distribution_; }
  /// The communicator, which is null in a single process.
  Communicator* ranks() const { return distribution_.ranks.get(); }
  /// Whether the host has decomposed the mesh among the ranks.
  bool is_decomposed() const { return !hosts_.empty(); }
  std::vector<std::string> decomposed_locations() const;
  /// The storage positions that this rank owns of a location, or null unless it is decomposed.
  const Runs* own_positions(const std::string& location) const {
    return hosts_.contains(location) ? &hosts_.at(location)->positions : nullptr;
  }
  /// How the runtime has divided the mesh among the ranks, or null if it has not.
  const MeshSlices* slices() const { return slices_.get(); }
  /// The owners of a location's elements, or null unless the location is divided among ranks.
  std::shared_ptr<const Owners> owners(const std::string& location) const;

  /// Returns a table in the file's numbering. Throws Error if there is no such table.
  const Table& table(const TableRequest& request) const;
  TableShape shape(const TableRequest& request) const;
  /// Throws Error unless the tables of the SlotPair with these `neighbors` agree slot by slot.
  void require_same_slots(const std::string& neighbors) const;
  /// Returns a table in the form that kernels read. On a decomposed mesh, the first request for
  /// each table is collective.
  const BoundTable& bound(const TableRequest& request) const;

 private:
  BoundTable bind(const TableRequest& request) const;
  const std::string& slot_disagreement(const std::string& neighbors) const;
  std::optional<LatticeTable> leader_of(const TableRequest& request) const;
  uint64_t digest() const;
  std::optional<Lattice> find_lattice_in_place() const;

  std::shared_ptr<const Mesh> mesh_;
  std::shared_ptr<const Lattice> lattice_;
  std::string lattice_failure_;
  bool refuses_lattice_;
  std::map<std::string, Table> tables_;
  Distribution distribution_;
  std::shared_ptr<const MeshSlices> slices_;
  std::map<std::string, std::shared_ptr<const HostLocation>> hosts_;
  mutable std::mutex mutex_;
  mutable std::map<std::array<std::string, 3>, BoundTable> bound_;
  mutable std::map<const Table*, TableShape> shapes_;
  mutable std::mutex pairs_mutex_;
  /// By the `neighbors` of a SlotPair, how its tables disagree. The text is empty if they agree.
  mutable std::map<std::string, std::string> disagreements_;
};

}  // namespace fencil
