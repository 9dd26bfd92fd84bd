#include "runtime/data/mesh_preparation.hpp"

#include <bit>

#include "runtime/data/slot_pairs.hpp"
#include "runtime/io/output_files.hpp"
#include "runtime/mesh/lattice/lattice.hpp"
#include "runtime/mesh/partition.hpp"
#include "runtime/mesh/slices_file.hpp"

namespace fencil {

void prepare_mesh(const Mesh& mesh) {
  /// Small parts serve many ranks, but take Scotch longer.
  constexpr int64_t kCellsPerPart = 256;
  if (!mesh.parts().file) {
    fail(
        "only a mesh file can be prepared, and {} is none\nnote: ranks generate their own slices "
        "of a generated mesh",
        mesh.name());
  }
  const std::string path = slices_path_of(mesh.name());
  OutputFiles::check_writable(path, OutputFiles::Old::Revised);
  Discovery found = discover_lattice(mesh);
  const auto parts = static_cast<int>(
      std::bit_ceil(static_cast<uint64_t>(mesh.count(Location::Cell) / kCellsPerPart)));
  const std::shared_ptr<const Atlas> atlas =
      found.lattice ? atlas_of(mesh, *std::move(found.lattice))
                    : atlas_of(mesh, partition_cells(mesh, parts), parts, found.reason);
  write_slices_file(mesh, *atlas, slot_disagreements(mesh));
}

}  // namespace fencil
