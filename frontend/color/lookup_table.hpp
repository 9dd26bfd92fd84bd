// The data that drives colorization: (connectivity, slot, color) -> (di, dj, color).
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace fencil {

/// Where one neighbor lies: `di` rows and `dj` columns away, in `color`.
struct LatticeMove {
  int di = 0;
  int dj = 0;
  int color = -1;  ///< -1: a padding slot, which has no neighbor anywhere on the lattice.

  /// No move of a lookup table goes further than this, in rows or in columns.
  static constexpr int kMaxReach = 32;

  bool is_padding() const { return color < 0; }
  /// This move followed by `next`.
  LatticeMove then(const LatticeMove& next) const {
    return {di + next.di, dj + next.dj, next.color};
  }

  auto operator<=>(const LatticeMove&) const = default;
};

inline std::vector<LatticeMove> unpadded(std::vector<LatticeMove> row) {
  std::erase_if(row, [](const LatticeMove& move) { return move.is_padding(); });
  return row;
}

/// One connectivity. Its slots are in *lattice order*, which a file need not follow.
struct ConnectivityLookup {
  static constexpr int kMaxWidth = 64;

  /// The move to each neighbor, indexed by the source's color and then by the lattice slot.
  std::vector<std::vector<LatticeMove>> moves;
  /// Indexed by color and then by the file's slot. An entry has a bit for each lattice slot that
  /// the file's slot stands for at some element. The list is empty if every element follows lattice
  /// order.
  std::vector<std::vector<uint64_t>> lattice_slots;
  /// Only a transposed table has these, by color and then by lattice slot. An entry has a bit for
  /// each slot of the original table that the lattice slot leads back along at some element.
  std::vector<std::vector<uint64_t>> source_slots;
  /// complete_lookup_table has added this connectivity, so its slot order is arbitrary.
  bool derived = false;
  /// The connectivity whose rows are permuted into lattice order just as this one's are, at every
  /// element. It is empty if this one has an order of its own.
  std::string follows;
};

struct LookupTable {
  static constexpr int kMaxColors = 64;

  std::string name;
  /// Elements per lattice point, by location ("Cell", "Edge", "Vertex").
  std::map<std::string, int> colors;
  std::map<std::string, ConnectivityLookup> connectivities;
};

/// The built-in lattices: triangles, hexagons and quads. Each has C2V, C2E, E2V, E2C, V2E and V2C.
const std::vector<LookupTable>& builtin_lookup_tables();

/// Checks that C2V (in cyclic order) and E2V tile the plane and that all other entries fit them,
/// adds the base connectivities that are absent, and pads each connectivity to one width.
/// `origin` is for messages. Throws Error.
LookupTable complete_lookup_table(LookupTable table, const std::string& origin);

/// Reads a user's table from JSON text and completes it; `file_name` is for messages. Throws Error.
LookupTable parse_lookup_table(std::string_view json, const std::string& file_name);

/// The JSON that parse_lookup_table reads.
std::string print_lookup_table(const LookupTable& table);

}  // namespace fencil
