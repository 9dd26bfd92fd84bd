#include <algorithm>
#include <utility>

#include "runtime/mesh/icon_variables.hpp"
#include "runtime/mesh/mesh_parts.hpp"

namespace fencil {
namespace {

/// An int32 variable over (slot, element), whose values `convert` makes of the elements' rows.
ComputedVariable per_slot(const Mesh& mesh, const std::string& name,
                          const BaseConnectivity& connectivity, int width,
                          std::function<void(std::span<const int32_t>, Table&)> convert) {
  return {{.name = name,
           .dtype = DType::Int32,
           .dimensions = {connectivity.icon_slots, noun_of(connectivity.source)},
           .shape = {width, mesh.count(connectivity.source)}},
          [&mesh, connectivity, convert = std::move(convert)](const Part& part) {
            constexpr int64_t kRowsAtOnce = 1 << 12;
            Array array = Array::zeros(DType::Int32, part.shape);
            for (int64_t first = 0; first < part.shape[1]; first += kRowsAtOnce) {
              const std::vector<int32_t> elements =
                  numbers_from(part.start[1] + first, std::min(kRowsAtOnce, part.shape[1] - first));
              Table rows = mesh.rows(connectivity.name, elements);
              convert(elements, rows);
              for (int64_t slot = 0; slot < part.shape[0]; ++slot) {
                int32_t* out = array.data<int32_t>() + slot * part.shape[1] + first;
                for (size_t n = 0; n < elements.size(); ++n)
                  out[n] = rows.row(n)[part.start[0] + slot];
              }
            }
            return array;
          }};
}

/// An int32 variable that is `first` up to index `split` of its last dimension, and `rest` from
/// there. Any other dimension has one index.
ComputedVariable two_values(const std::string& name, std::vector<std::string> dimensions,
                            const std::vector<int64_t>& shape, int64_t split, int32_t first,
                            int32_t rest) {
  return {{name, DType::Int32, std::move(dimensions), shape}, [=](const Part& part) {
            Array array = Array::zeros(DType::Int32, part.shape);
            for (int64_t n = 0; n < array.size(); ++n)
              array.data<int32_t>()[n] = part.start.back() + n < split ? first : rest;
            return array;
          }};
}

/// The refinement variables of a grid with no boundary zone and no nest, as in ICON's global grids.
void add_refinement(const Mesh& mesh, std::vector<ComputedVariable>& variables) {
  struct Zones {
    const char* dimension;
    int count;
    /// The zones from here on are those of a lateral boundary.
    int first_boundary;
    int interior_mark;
  };
  constexpr PerLocation<Zones> kZones = {
      {{{"cell_grf", 14, 9, -4}, {"edge_grf", 24, 14, -8}, {"vert_grf", 13, 8, 0}}}};
  for (const Location location : kLocations) {
    const Zones& zones = kZones[location];
    const std::string letter(1, noun_of(location)[0]);
    const auto count = static_cast<int32_t>(mesh.count(location));
    variables.push_back(two_values("refin_" + letter + "_ctrl", {noun_of(location)}, {count}, 0, 0,
                                   zones.interior_mark));
    variables.push_back(two_values("start_idx_" + letter, {"max_chdom", zones.dimension},
                                   {1, zones.count}, zones.first_boundary, count + 1, 1));
    variables.push_back(two_values("end_idx_" + letter, {"max_chdom", zones.dimension},
                                   {1, zones.count}, zones.first_boundary, count, 0));
  }
}

ComputedVariable table_variable(const Mesh& mesh, const BaseConnectivity& connectivity) {
  const Location source = connectivity.source;
  const int width = source == Location::Cell   ? 3
                    : source == Location::Edge ? 2
                                               : mesh.slots("V2E").width;
  return per_slot(mesh, connectivity.icon_variable, connectivity, width, [](auto, Table& rows) {
    for (int32_t& neighbor : rows.entries) neighbor = neighbor < 0 ? -1 : neighbor + 1;
  });
}

}  // namespace

std::vector<ComputedVariable> icon_table_variables(const Mesh& mesh) {
  std::vector<ComputedVariable> variables;
  const auto add_tables = [&](const auto& connectivities) {
    for (const BaseConnectivity& connectivity : connectivities) {
      variables.push_back(table_variable(mesh, connectivity));
    }
  };
  add_tables(kBaseConnectivities);
  add_tables(kStoredConnectivities);
  const auto orient = [&mesh](std::span<const int32_t> cells, Table& edges) {
    const Table sides = mesh.rows("E2C", edges.entries);
    for (size_t i = 0; i < edges.entries.size(); ++i)
      edges.entries[i] = sides.row(i)[0] == cells[i / edges.width] ? 1 : -1;
  };
  variables.push_back(
      per_slot(mesh, "orientation_of_normal", connectivity_of(BaseTable::C2E), 3, orient));
  add_refinement(mesh, variables);
  return variables;
}

}  // namespace fencil
