#include "runtime/tools/describe/mesh_report.hpp"

#include <algorithm>

#include "frontend/support/stopwatch.hpp"
#include "runtime/io/output_files.hpp"
#include "runtime/mesh/icon_renumbering.hpp"
#include "runtime/mesh/lattice/lattice_table.hpp"
#include "runtime/tools/files/old_file.hpp"

namespace fencil {
namespace {

std::string describe_table(const Mesh& mesh, const Lattice* lattice, const std::string& name,
                           const Wording& wording) {
  if (const auto& unusable = mesh.parts().unusable; unusable.contains(name)) {
    std::string text = fmt::format("  {}: unusable: {}\n", name, unusable.at(name).cause);
    for (const Note& note : unusable.at(name).notes)
      text += fmt::format("    note: {}\n", wording.word(note));
    return text;
  }
  const Table& table = mesh.table(name);
  std::string line = fmt::format("  {}: {} slots", name, table.width);
  if (const auto missing = std::ranges::count(table.entries, Table::kMissing))
    line += fmt::format(", {} missing", missing);
  if (!lattice) return line + "\n";
  const LatticeTable checked =
      check_table(*lattice, name, ends_of(name)[0], ends_of(name)[1], table);
  const double share = static_cast<double>(std::ranges::count(checked.regular, 1)) /
                       static_cast<double>(table.rows());
  const bool varies = checked.lookup && !checked.lookup->lattice_slots.empty();
  return line + fmt::format("; {:.1f}% on the lattice{}\n", 100 * share,
                            varies ? ", slot order varies" : "");
}

std::string describe_numbering(const Lattice* in_place) {
  if (!in_place)
    return "numbering: not along the lattice, so a host's arrays are read through tables\n";
  const char* unit = in_place->order == Lattice::Order::HostByPoint   ? "point"
                     : in_place->order == Lattice::Order::HostByColor ? "color"
                                                                      : "row";
  return fmt::format(
      "numbering: by {}, in rows of {} points, so a host's arrays can be colorized\n", unit,
      in_place->pitch);
}

std::string describe(MeshState& state, const Discovery& found, double ms) {
  const Mesh& mesh = state.whole();
  std::string text = headline_of(mesh);
  const Lattice* lattice = found.lattice ? &*found.lattice : nullptr;
  if (lattice) {
    text += fmt::format(
        "lattice: {}, {} patch{} in {} rows of {} points, found in {:.0f} ms\ncolors: {} Cell, {} "
        "Edge, {} Vertex\n",
        lattice->lookup.name, lattice->patch_rows.size(),
        lattice->patch_rows.size() == 1 ? "" : "es", lattice->rows, lattice->pitch, ms,
        lattice->colors(Location::Cell), lattice->colors(Location::Edge),
        lattice->colors(Location::Vertex));
    const std::shared_ptr<const Topology> in_place = state.in_place();
    text += describe_numbering(in_place ? in_place->lattice() : nullptr);
  } else {
    text += fmt::format("lattice: none, so kernels read tables ({})\n", found.reason);
  }
  if (!mesh.parts().why_unplaced.empty())
    text += fmt::format("geometry: none ({})\n", mesh.parts().why_unplaced);
  text += "connectivities:\n";
  for (const char* name : {"C2E", "C2V", "E2C", "E2V", "V2E", "V2C"})
    text += describe_table(mesh, lattice, name, state.runtime()->wording());
  return text + fmt::format("variables: {}\n", join(mesh.variable_names()));
}

Discovery discover(MeshState& mesh) {
  return discover_lattice(mesh.whole(), mesh.lookup() ? &*mesh.lookup() : nullptr);
}

}  // namespace

std::string headline_of(const Mesh& mesh) {
  return fmt::format("{} ({}): {} cells, {} edges, {} vertices\n", mesh.name(), mesh.format(),
                     mesh.count(Location::Cell), mesh.count(Location::Edge),
                     mesh.count(Location::Vertex));
}

std::string describe(MeshState& mesh) {
  mesh.whole();
  const Stopwatch clock;
  const Discovery found = discover(mesh);
  return describe(mesh, found, clock.ms());
}

void save_mesh(MeshState& mesh, const char* grid_path, const char* lattice_path, bool renumbers) {
  const Discovery found = lattice_path || renumbers ? discover(mesh) : Discovery();
  if ((lattice_path || renumbers) && !found.lattice) {
    fail("{} has no lattice to {}: {}", mesh.whole().name(), renumbers ? "number along" : "write",
         found.reason);
  }
  OutputFiles staged;
  if (lattice_path) staged.write_bytes(lattice_path, print_lookup_table(found.lattice->lookup));
  if (grid_path) {
    const auto write = [&](const auto& path) {
      write_icon_grid(path, mesh.whole(), [&](NetcdfContents& grid) {
        if (renumbers) renumber_icon_grid(grid, mesh.whole(), *found.lattice);
        fit_grid_to_old_file(grid, grid_path);
      });
    };
    staged.write(grid_path, write, OutputFiles::Old::Revised);
  }
  staged.commit();
}

}  // namespace fencil
