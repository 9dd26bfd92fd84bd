#include <algorithm>
#include <utility>

#include "runtime/mesh/icon_variables.hpp"
#include "runtime/mesh/mesh_parts.hpp"

namespace fencil {
namespace {

/// An int32 variable over (slot, element), from `value(element, neighbor)`.
template <typename Value>
NetcdfOutput per_slot(const Mesh& mesh, const std::string& name,
                      const BaseConnectivity& connectivity, int width, Value value) {
  const int64_t count = mesh.count(connectivity.source);
  return {{.name = name,
           .dtype = DType::Int32,
           .dimensions = {connectivity.icon_slots, noun_of(connectivity.source)},
           .shape = {width, count}},
          [&mesh, connectivity, width, count, value] {
            const Table& table = mesh.table(connectivity.name);
            Array array = Array::zeros(DType::Int32, {width, count});
            auto* out = array.data<int32_t>();
            for (int slot = 0; slot < width; ++slot) {
              for (int64_t i = 0; i < count; ++i) *out++ = value(i, table.row(i)[slot]);
            }
            return array;
          }};
}

/// An int32 variable that is `first` up to index `split`, and `rest` from there.
NetcdfOutput two_values(const std::string& name, std::vector<std::string> dimensions,
                        const std::vector<int64_t>& shape, int64_t split, int32_t first,
                        int32_t rest) {
  return {{name, DType::Int32, std::move(dimensions), shape}, [=] {
            Array array = Array::zeros(DType::Int32, shape);
            std::fill_n(array.data<int32_t>(), array.size(), rest);
            std::fill_n(array.data<int32_t>(), split, first);
            return array;
          }};
}

/// The refinement variables of a grid with no boundary zone and no nest, as in ICON's global grids.
void add_refinement(const Mesh& mesh, std::vector<NetcdfOutput>& variables) {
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

int icon_width(const Mesh& mesh, Location source) {
  return source == Location::Cell ? 3 : source == Location::Edge ? 2 : mesh.table("V2E").width;
}

NetcdfOutput table_variable(const Mesh& mesh, const BaseConnectivity& connectivity) {
  return per_slot(mesh, connectivity.icon_variable, connectivity,
                  icon_width(mesh, connectivity.source),
                  [](int64_t, int32_t neighbor) { return neighbor < 0 ? -1 : neighbor + 1; });
}

}  // namespace

std::vector<NetcdfOutput> icon_table_variables(const Mesh& mesh) {
  std::vector<NetcdfOutput> variables;
  const auto add_tables = [&](const auto& connectivities) {
    for (const BaseConnectivity& connectivity : connectivities) {
      variables.push_back(table_variable(mesh, connectivity));
    }
  };
  add_tables(kBaseConnectivities);
  add_tables(kStoredConnectivities);
  variables.push_back(per_slot(mesh, "orientation_of_normal", *find_base_connectivity("C2E"), 3,
                               [&e2c = mesh.table("E2C")](int64_t cell, int32_t edge) {
                                 return e2c.row(edge)[0] == cell ? 1 : -1;
                               }));
  add_refinement(mesh, variables);
  return variables;
}

}  // namespace fencil
