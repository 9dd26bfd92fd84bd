#include "runtime/mesh/mesh.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

#include "frontend/support/error.hpp"
#include "runtime/io/conventions.hpp"
#include "runtime/io/names.hpp"
#include "runtime/mesh/base_tables.hpp"
#include "runtime/mesh/derived_tables.hpp"
#include "runtime/mesh/generators.hpp"
#include "runtime/mesh/geometry.hpp"
#include "runtime/mesh/icon_variables.hpp"
#include "runtime/mesh/mesh_file.hpp"

namespace fencil {

struct Mesh::State {
  MeshParts parts;
  /// The variables of a generated mesh.
  std::vector<NetcdfOutput> computed;

  /// Guards the members below. It is recursive because one derived table is made from another.
  std::recursive_mutex mutex;
  std::map<std::string, Table> derived;
  std::optional<Geometry> geometry;
  std::string uuid;
};

std::optional<Location> conventional_location(std::string_view dimension) {
  // "vertices" is left out, since that is CDO's name for the corners of a cell.
  constexpr PerLocation<std::string_view> kNames = {
      {" cell cells ncell ncells n_cell n_cells face faces nface nfaces n_face n_faces ",
       " edge edges nedge nedges n_edge n_edges ",
       " vertex nvertices n_vertices node nodes nnode nnodes n_node n_nodes "}};
  const std::string lower = lowercase(std::string(dimension));
  for (const Location location : kLocations) {
    if (kNames[location].find(" " + lower + " ") != std::string_view::npos) return location;
  }
  return std::nullopt;
}

Mesh::Mesh(MeshParts parts) : state_(std::make_unique<State>()) {
  complete_base_tables(parts);
  state_->parts = std::move(parts);
  if (format() != "generated") return;
  state_->computed = icon_variables(*this, [this]() -> const Geometry& { return *geometry(); });
}

Mesh::~Mesh() = default;

std::shared_ptr<const Mesh> Mesh::open(const std::string& file_or_spec) {
  if (is_mesh_spec(file_or_spec)) return std::make_shared<Mesh>(generate_mesh(file_or_spec));
  const auto is_absent = [](const std::string& path) {
    std::error_code error;
    return !std::filesystem::exists(path, error) && !error;
  };
  // Both the file's name and the mesh's may have colons, so take the longest prefix that is a file.
  std::string path = file_or_spec;
  while (is_absent(path) && path.find(':') != std::string::npos) path.resize(path.rfind(':'));
  if (is_absent(path)) {
    fail(
        "cannot read {}: there is no such file\nnote: a mesh is an ICON, MPAS or UGRID file, or a "
        "spec such as icosahedral:R2B5 or torus:256x256",
        file_or_spec);
  }
  const std::string topology = file_or_spec.substr(std::min(path.size() + 1, file_or_spec.size()));
  return std::make_shared<Mesh>(read_mesh_file(path, topology));
}

std::shared_ptr<const Mesh> Mesh::from_tables(std::map<std::string, Table> tables) {
  if (!tables.contains("C2V")) fail("the mesh has no table C2V");
  auto mesh = std::make_shared<Mesh>(
      MeshParts{.name = "the mesh", .format = "tables", .tables = std::move(tables)});
  if (!mesh->parts().unusable.empty()) throw Error(mesh->parts().unusable.begin()->second);
  return mesh;
}

const std::string& Mesh::name() const { return parts().name; }

std::string_view Mesh::format() const { return parts().format; }

int64_t Mesh::count(Location location) const { return *parts().counts[location]; }

const MeshParts& Mesh::parts() const { return state_->parts; }

const Table* Mesh::implied_table(const std::string& connectivity) const {
  const auto found = parts().tables.find(connectivity);
  return found == parts().tables.end() ? nullptr : &found->second;
}

const Table& Mesh::table(const std::string& connectivity) const {
  if (parts().unusable.contains(connectivity)) throw Error(parts().unusable.at(connectivity));
  if (const Table* base = implied_table(connectivity)) return *base;
  const std::lock_guard lock(state_->mutex);
  auto& derived = state_->derived;
  if (const auto known = derived.find(connectivity); known != derived.end()) return known->second;
  return derived.emplace(connectivity, derive_table(*this, connectivity)).first->second;
}

std::optional<Location> Mesh::location_of_dimension(std::string_view dimension) const {
  for (const Location location : kLocations) {
    if (!dimension.empty() && parts().dimensions[location] == dimension) return location;
  }
  if (std::ranges::count(parts().foreign_dimensions, dimension) > 0) return std::nullopt;
  return conventional_location(dimension);
}

std::vector<std::string> Mesh::variable_names() const {
  std::vector<std::string> names(state_->computed.size());
  std::ranges::transform(state_->computed, names.begin(),
                         [](const NetcdfOutput& output) { return output.variable.name; });
  if (parts().file) {
    for (const NetcdfVariable& variable : parts().file->variables()) {
      if (variable.dtype) names.push_back(variable.name);
    }
  }
  return names;
}

Array Mesh::variable(const std::string& name) const {
  if (parts().file) return parts().file->read(parts().file->get(name));
  for (const NetcdfOutput& output : state_->computed) {
    if (output.variable.name != name) continue;
    Array array = output.values();
    array.dimensions = output.variable.dimensions;
    return array;
  }
  fail("{} has no variable `{}`\nnote: it has {}", this->name(), name,
       list_of_names(variable_names()));
}

std::string Mesh::uuid() const {
  if (format() != "generated") return parts().file ? grid_uuid(*parts().file) : "";
  const std::lock_guard lock(state_->mutex);
  if (state_->uuid.empty()) state_->uuid = uuid_of(*this, geometry());
  return state_->uuid;
}

const Geometry* Mesh::geometry() const {
  if (!parts().place) return nullptr;
  const std::lock_guard lock(state_->mutex);
  if (!state_->geometry) state_->geometry.emplace(*this, parts().place());
  return &*state_->geometry;
}

}  // namespace fencil
