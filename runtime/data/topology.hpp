// Where a fencil's locations and connectivities come from: a mesh, the host's own tables, or both.
// It keeps the lattice and the tables in the form that kernels read, for all fencils that share it.
#pragma once

#include <map>
#include <mutex>

#include "frontend/elaborate/elaborate.hpp"
#include "runtime/data/field.hpp"
#include "runtime/data/host_mesh.hpp"
#include "runtime/data/mesh_slices.hpp"
#include "runtime/data/transposed_table.hpp"

namespace fencil {

struct TopologyOptions {
  /// Whether to look for a lattice. Without one, fields in one process are stored in the file's
  /// order.
  bool colorize = true;
  /// Replaces the built-in lookup tables.
  std::optional<LookupTable> lookup;
  /// The host's tables, by connectivity. They take precedence over the mesh's.
  std::map<std::string, Table> tables;
  /// More such tables, of which no rank reads all unless it holds the whole mesh.
  std::map<std::string, std::shared_ptr<const SpreadTable>> spread_tables;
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
  /// The rings of a rank's halo on a sliced mesh. With 0 they follow the size of a slice.
  int rings = 0;
};

/// A table in storage positions. The fields are (element, slot); LatticeTable says what they hold.
struct BoundTable {
  Field table;
  Field ordered;
  Field lattice_slot;
  Field file_slot;
  /// Of a transposed table; see FieldRole::SourceSlot.
  Field source_slot;
  std::optional<ConnectivityLookup> lookup;
  std::vector<uint8_t> regular;
  /// For each element and slot, whether the neighbor is beyond this rank's halo. It is empty unless
  /// the mesh is sliced or decomposed.
  std::vector<bool> cut;
  /// On a sliced mesh, the most rings by which a move leads outwards.
  int rings = 0;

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
class Topology : public std::enable_shared_from_this<Topology> {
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
  /// The storage positions that this rank owns of a location, or null unless it is decomposed and
  /// in the host's order.
  const Runs* own_positions(const std::string& location) const {
    return hosts_.contains(location) && !reordered_.contains(location)
               ? &hosts_.at(location)->positions
               : nullptr;
  }
  /// If a decomposed location is stored along a lattice, where each of the host's local positions
  /// is. Otherwise it is null.
  std::shared_ptr<const Numbering> order_of_host(const std::string& location) const;
  /// How the runtime has divided the mesh among the ranks, or null if it has not.
  const MeshSlices* slices() const { return slices_.get(); }
  /// A topology with the same slices and a halo of at least so many rings. It lives as long as this
  /// one does. Collective.
  std::shared_ptr<const Topology> with_rings(int rings) const;
  /// The same with the whole mesh on every rank, or this topology if the mesh is not sliced.
  std::shared_ptr<const Topology> whole() const {
    return slices_ ? with_rings(MeshSlices::kWhole) : shared_from_this();
  }
  /// Among this topology and those from with_rings(), the one that has this numbering, or null.
  std::shared_ptr<const Topology> having(const Numbering& numbering) const;
  /// The owners of a location's elements, or null unless the location is divided among ranks.
  std::shared_ptr<const Owners> owners(const std::string& location) const;

  /// Returns a table in the file's numbering. Throws Error if there is no such table.
  const Table& table(const TableRequest& request) const;
  /// Unlike table(), these three do without the whole of a table that is read by slice. The last
  /// returns the rows that a host has not left out.
  TableShape shape(const TableRequest& request) const;
  int64_t rows(const TableRequest& request) const;
  Run present_rows(const TableRequest& request, int64_t elements) const;
  /// Throws Error unless the tables of the SlotPair with these `neighbors` agree slot by slot.
  void require_same_slots(const std::string& neighbors) const;
  /// Returns a table in the form that kernels read. On a sliced or decomposed mesh, the first
  /// request for each table is collective.
  const BoundTable& bound(const TableRequest& request) const;

 private:
  /// For with_rings().
  Topology(const Topology& narrow, int rings);

  /// Returns the host's table, or null if the mesh has to offer it. Throws Error if neither can.
  const Table* given_table(const TableRequest& request) const;
  /// Null unless the ranks share the reading of this table.
  const SpreadTable* spread_table(const std::string& name) const;
  void order_along_lattice(const TopologyOptions& options);
  std::shared_ptr<const HostLocation> stored_host(const std::string& location) const;
  void slice(const TopologyOptions& options);
  BoundTable bind(const TableRequest& request) const;
  /// The request for the table that a transposed one leads back along.
  TableRequest original_of(const TableRequest& request) const;
  /// With `by_slice`, the ranks share the table if none of them needs all of the original.
  const TransposedTable& transposed(const TableRequest& request, bool by_slice) const;
  /// Also tells the lookup of `checked` which of them occur.
  Field source_slots(const TableRequest& request, LatticeTable& checked) const;
  Table held_rows(const TableRequest& request) const;
  LatticeTable placed(const TableRequest& request, bool with_leader) const;
  const std::string& slot_disagreement(const std::string& neighbors) const;
  std::optional<TableRequest> leader_of(const TableRequest& request) const;
  uint64_t digest() const;
  std::optional<Lattice> find_lattice_in_place() const;

  std::shared_ptr<const Mesh> mesh_;
  std::shared_ptr<const Lattice> lattice_;
  std::string lattice_failure_;
  bool refuses_lattice_;
  std::shared_ptr<const std::map<std::string, Table>> tables_;
  std::map<std::string, std::shared_ptr<const SpreadTable>> spread_tables_;
  Distribution distribution_;
  std::shared_ptr<const MeshSlices> slices_;
  std::map<std::string, std::shared_ptr<const HostLocation>> hosts_;
  /// Those of `hosts_` that are not stored in the host's order.
  std::map<std::string, std::shared_ptr<const HostLocation>> reordered_;
  mutable std::recursive_mutex mutex_;
  /// The results of with_rings(), by the rings that were asked for.
  mutable std::map<int, std::shared_ptr<const Topology>> wider_;
  mutable std::map<TableRequest, BoundTable> bound_;
  /// By name, and by whether the ranks share them.
  mutable std::map<std::pair<std::string, bool>, TransposedTable> transposed_;
  /// What table() has returned for transposed tables.
  mutable std::map<TableRequest, Table> whole_transposed_;
  mutable std::map<std::string, TableShape> shapes_;
  mutable std::mutex pairs_mutex_;
  /// By the `neighbors` of a SlotPair, how its tables disagree. The text is empty if they agree.
  mutable std::map<std::string, std::string> disagreements_;
};

}  // namespace fencil
