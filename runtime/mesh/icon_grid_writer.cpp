#include <algorithm>
#include <bit>
#include <optional>
#include <utility>

#include "frontend/support/error.hpp"
#include "runtime/mesh/base_tables.hpp"
#include "runtime/mesh/geometry.hpp"
#include "runtime/mesh/icon_variables.hpp"
#include "runtime/mesh/rows.hpp"

namespace fencil {
namespace {

int most_neighbors(const Table& table) {
  int most = 0;
  for (int64_t i = 0; i < table.rows(); ++i) most = std::max(most, present_count(table.row(i)));
  return most;
}

/// Returns the table at another width. A row keeps its slots if they fit, and is closed up if not.
Table resized(const Table& table, int width) {
  Table result = empty_table(table.rows(), width);
  for (int64_t i = 0; i < table.rows(); ++i) {
    const Row row = table.row(i);
    const Row kept = row.first(std::min(width, table.width));
    const bool fits = present_count(kept) == present_count(row);
    std::ranges::copy_if(fits ? kept : row, result.row(i).begin(),
                         [&](int32_t entry) { return fits || entry >= 0; });
  }
  return result;
}

/// The same mesh in tables of ICON's widths, or null if it has those already.
std::shared_ptr<const Mesh> with_icon_widths(const Mesh& mesh) {
  const Table& c2v = mesh.table("C2V");
  for (int64_t cell = 0; cell < c2v.rows(); ++cell) {
    if (const int corners = present_count(c2v.row(cell)); corners != 3) {
      fail("an ICON grid file holds only triangles, but cell {} of {} has {} vertices", cell,
           mesh.name(), corners);
    }
  }
  const PerLocation<int> widths = {{3, 2, std::max(6, most_neighbors(mesh.table("V2E")))}};
  if (std::ranges::all_of(kBaseConnectivities, [&](const BaseConnectivity& connectivity) {
        return mesh.table(connectivity.name).width == widths[connectivity.source];
      })) {
    return nullptr;
  }
  std::map<std::string, Table> tables;
  for (const BaseConnectivity& connectivity : kBaseConnectivities) {
    tables[connectivity.name] = resized(mesh.table(connectivity.name), widths[connectivity.source]);
  }
  return Mesh::from_tables(std::move(tables));
}

Attributes grid_attributes(const Mesh& mesh, const Geometry* geometry) {
  Attributes attributes;
  const auto set_int = [&](const char* name, int value) {
    attributes.set_number(name, value, DType::Int32);
  };
  attributes.set_text("title", "ICON grid description");
  attributes.set_text("source", "fencil");
  attributes.set_text("uuidOfHGrid", uuid_of(mesh, geometry));
  attributes.set_text("uuidOfParHGrid", "00000000-0000-0000-0000-000000000000");
  set_int("number_of_grid_used", 0);
  set_int("grid_root", std::max(mesh.parts().root, 1));
  set_int("grid_level", mesh.parts().bisections);
  set_int("grid_cell_type", 3);
  if (geometry == nullptr) return attributes;

  const Surface& surface = geometry->surface();
  const double radius = surface.is_sphere() ? surface.radius : kEarthRadius;
  attributes.set_text("grid_mapping_name", "lat_long_on_sphere");
  attributes.set_number("semi_major_axis", radius);
  attributes.set_number("sphere_radius", radius);
  attributes.set_number("inverse_flattening", 0);
  // The only plane that icon4py knows is the torus. A bounded plane gets a rectangle so large that
  // nothing wraps.
  set_int("grid_geometry", surface.is_sphere() ? 1 : 2);
  if (!surface.is_sphere()) {
    attributes.set_number("domain_length", surface.length);
    attributes.set_number("domain_height", surface.height);
    if (surface.shear != 0) attributes.set_number("domain_shear", surface.shear);
  }
  return attributes;
}

/// Takes over an ICON file's variables wherever their shapes fit, in place of computed ones. The
/// tables stay ours, since the file's may mark missing neighbors in another way.
void adopt_variables(const NetcdfReader& file, std::vector<NetcdfOutput>& outputs) {
  std::map<std::string, int64_t> extents;
  const auto claim_dimensions = [&](const NetcdfVariable& variable) {
    for (size_t d = 0; d < variable.shape.size(); ++d) {
      const auto at = extents.try_emplace(variable.dimensions[d], variable.shape[d]).first;
      if (at->second != variable.shape[d]) return false;
    }
    return true;
  };
  for (const NetcdfOutput& output : outputs) claim_dimensions(output.variable);
  for (const NetcdfVariable& variable : file.variables()) {
    if (!variable.dtype || is_icon_table(variable.name)) continue;
    NetcdfOutput copy{variable, [&] { return file.read_stored(variable); }};
    const auto ours = std::ranges::find_if(
        outputs, [&](const NetcdfOutput& output) { return output.variable.name == variable.name; });
    if (ours == outputs.end()) {
      if (claim_dimensions(variable)) outputs.push_back(std::move(copy));
    } else if (ours->variable.shape == variable.shape) {
      copy.variable.dimensions = ours->variable.dimensions;
      *ours = std::move(copy);
    }
  }
}

}  // namespace

void UuidHash::add(uint64_t word) {
  low_ = std::rotl((low_ ^ word) * 0x9e3779b97f4a7c15 + 1, 29);
  high_ = std::rotl((high_ + low_) * 0xd6e8feb86659fd93, 31);
}

std::string UuidHash::text() const {
  // Version 8 marks a uuid that comes from a custom hash.
  return fmt::format("{:08x}-{:04x}-8{:03x}-a{:03x}-{:012x}", high_ >> 32, high_ >> 16 & 0xffff,
                     high_ & 0xfff, low_ >> 52, low_ & 0xffffffffffff);
}

std::string uuid_of(const Mesh& mesh, const Geometry* geometry) {
  UuidHash hash;
  constexpr int64_t kRowsAtOnce = 1 << 16;
  for (const BaseConnectivity& connectivity : kBaseConnectivities) {
    const int64_t count = mesh.count(connectivity.source);
    for (int64_t first = 0; first < count; first += kRowsAtOnce) {
      const Table rows =
          mesh.rows(connectivity.name, numbers_from(first, std::min(kRowsAtOnce, count - first)));
      for (const int32_t entry : rows.entries) hash.add(entry);
    }
  }
  for (int64_t vertex = 0; geometry && vertex < mesh.count(Location::Vertex); ++vertex) {
    const Vec3 p = geometry->point(Location::Vertex, vertex);
    for (const double value : {p.x, p.y, p.z}) hash.add(std::bit_cast<uint64_t>(value));
  }
  return hash.text();
}

void write_icon_grid(const NamedPath& path, const Mesh& mesh,
                     const std::function<void(NetcdfContents&)>& prepare) {
  const MeshParts& parts = mesh.parts();
  const std::shared_ptr<const Mesh> rewritten = with_icon_widths(mesh);
  const Mesh& regular = rewritten ? *rewritten : mesh;

  std::shared_ptr<const Geometry> geometry;
  if (parts.place) {
    Placement placement = parts.place();
    if (parts.format != "ICON") {
      // ICON's measures are between circumcenters, and other formats may give centroids.
      placement.points[Location::Cell].clear();
      placement.points[Location::Edge].clear();
    }
    geometry = std::make_shared<Geometry>(regular, std::move(placement));
  }
  std::vector<NetcdfOutput> outputs;
  for (const ComputedVariable& computed :
       geometry ? icon_variables(regular, [&] { return geometry; }) : icon_table_variables(regular))
    outputs.push_back({computed.variable, [computed] { return computed.whole(); }});
  Attributes attributes = grid_attributes(mesh, geometry.get());
  if (parts.format == "ICON") {
    adopt_variables(*parts.file, outputs);
    for (const auto& [name, value] : parts.file->attributes().values) {
      attributes.values[name] = value;
    }
  }
  NetcdfContents contents{std::move(attributes), std::move(outputs)};
  if (prepare) prepare(contents);
  write_netcdf(path, contents);
}

}  // namespace fencil
