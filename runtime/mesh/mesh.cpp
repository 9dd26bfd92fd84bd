#include "runtime/mesh/mesh.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <utility>

#include "frontend/support/error.hpp"
#include "runtime/io/conventions.hpp"
#include "runtime/io/names.hpp"
#include "runtime/io/netcdf_variables.hpp"
#include "runtime/mesh/base_tables.hpp"
#include "runtime/mesh/derived_tables.hpp"
#include "runtime/mesh/generators.hpp"
#include "runtime/mesh/geometry.hpp"
#include "runtime/mesh/icon_variables.hpp"
#include "runtime/mesh/mesh_file.hpp"
#include "runtime/mesh/slices_file.hpp"

namespace fencil {

struct Mesh::State {
  MeshParts parts;
  /// The variables of a generated mesh.
  std::vector<ComputedVariable> computed;
  std::atomic<bool> is_whole = false;

  /// Guards the members below. It is recursive because one derived table is made from another.
  std::recursive_mutex mutex;
  std::map<std::string, Table> derived;
  std::shared_ptr<const Geometry> geometry;
  /// The latest result of local_geometry() for a generated mesh that is not whole.
  std::shared_ptr<const Geometry> computing;
  std::string uuid;
  std::map<std::string, uint64_t> remembered;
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
  state_->is_whole = !parts.load;
  if (is_whole()) complete_base_tables(parts);
  state_->parts = std::move(parts);
  if (format() == "generated")
    state_->computed = icon_variables(*this, [this] { return local_geometry(); });
}

Mesh::~Mesh() = default;

bool Mesh::is_whole() const { return state_->is_whole; }

void Mesh::load() const {
  if (is_whole()) return;
  const std::lock_guard lock(state_->mutex);
  if (is_whole()) return;
  MeshParts whole = parts().load();
  complete_base_tables(whole);
  state_->parts.tables = std::move(whole.tables);
  state_->parts.unusable = std::move(whole.unusable);
  state_->parts.place = std::move(whole.place);
  state_->is_whole = true;
}

std::shared_ptr<const Mesh> Mesh::open(const std::string& file_or_spec) {
  if (!is_mesh_spec(file_or_spec)) {
    const auto [path, topology] = find_mesh_file(file_or_spec);
    return std::make_shared<Mesh>(read_mesh_file(path, topology));
  }
  auto mesh = std::make_shared<Mesh>(generate_mesh(file_or_spec));
  mesh->load();
  return mesh;
}

std::shared_ptr<const Mesh> Mesh::open(const std::string& file_or_spec, const Readers& readers) {
  std::optional<MeshParts> parts = is_mesh_spec(file_or_spec)
                                       ? generate_mesh(file_or_spec)
                                       : open_slices_file(file_or_spec, readers);
  return parts ? std::make_shared<Mesh>(*std::move(parts)) : open(file_or_spec);
}

std::pair<std::string, std::string> find_mesh_file(const std::string& source) {
  const auto is_absent = [](const std::string& path) {
    std::error_code error;
    return !std::filesystem::exists(path, error) && !error;
  };
  // Both the file's name and the mesh's may have colons, so take the longest prefix that is a file.
  std::string path = source;
  while (is_absent(path) && path.find(':') != std::string::npos) path.resize(path.rfind(':'));
  if (is_absent(path)) {
    fail(
        "cannot read {}: there is no such file\nnote: a mesh is an ICON, MPAS or UGRID file, or a "
        "spec such as icosahedral:R2B5 or torus:256x256",
        source);
  }
  return {path, source.substr(std::min(path.size() + 1, source.size()))};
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
  load();
  const auto found = parts().tables.find(connectivity);
  return found == parts().tables.end() ? nullptr : &found->second;
}

const Table& Mesh::table(const std::string& connectivity) const {
  load();
  if (parts().unusable.contains(connectivity)) throw Error(parts().unusable.at(connectivity));
  if (const Table* base = implied_table(connectivity)) return *base;
  const std::lock_guard lock(state_->mutex);
  auto& derived = state_->derived;
  if (const auto known = derived.find(connectivity); known != derived.end()) return known->second;
  return derived.emplace(connectivity, derive_table(*this, connectivity)).first->second;
}

SlotCounts Mesh::slots(const std::string& connectivity) const {
  const auto known = parts().slots.find(connectivity);
  return known == parts().slots.end() ? count_slots(table(connectivity)) : known->second;
}

Table Mesh::rows(const std::string& connectivity, std::span<const int32_t> elements) const {
  return parts().generator && !is_whole() && parts().slots.contains(connectivity)
             ? generated_rows(*parts().generator, connectivity, elements)
             : rows_of(table(connectivity), elements);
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
                         [](const ComputedVariable& each) { return each.variable.name; });
  if (parts().file) {
    for (const NetcdfVariable& variable : parts().file->variables()) {
      if (variable.dtype) names.push_back(variable.name);
    }
  }
  return names;
}

Array Mesh::variable(const std::string& name) const {
  if (parts().file) return parts().file->read(parts().file->get(name));
  return lazy_variable(name).whole();
}

LazyArray Mesh::lazy_variable(const std::string& name) const {
  if (parts().file) return open_netcdf_variable(parts().file, name).array;
  for (const auto& [variable, read] : state_->computed) {
    if (variable.name != name) continue;
    LazyArray array;
    array.dtype = *variable.dtype;
    array.shape = variable.shape;
    array.dimensions = variable.dimensions;
    array.order = row_major(array.shape.size());
    array.read = read;
    return array;
  }
  fail("{} has no variable `{}`\nnote: it has {}", this->name(), name,
       list_of_names(variable_names()));
}

std::string Mesh::uuid() const {
  if (format() != "generated") return parts().file ? grid_uuid(*parts().file) : "";
  const std::lock_guard lock(state_->mutex);
  if (state_->uuid.empty()) state_->uuid = uuid_of(*this, local_geometry().get());
  return state_->uuid;
}

uint64_t Mesh::remembered(const std::string& key, const std::function<uint64_t()>& compute) const {
  const std::lock_guard lock(state_->mutex);
  if (!state_->remembered.contains(key)) state_->remembered.emplace(key, compute());
  return state_->remembered.at(key);
}

const Geometry* Mesh::geometry() const {
  load();
  if (!parts().place) return nullptr;
  const std::lock_guard lock(state_->mutex);
  if (!state_->geometry) state_->geometry = std::make_shared<Geometry>(*this, parts().place());
  return state_->geometry.get();
}

std::shared_ptr<const Geometry> Mesh::local_geometry() const {
  if (!parts().generator || is_whole()) return geometry() ? state_->geometry : nullptr;
  // One that nobody uses now still knows the vertices near the last part that was read.
  const std::lock_guard lock(state_->mutex);
  std::shared_ptr<const Geometry>& last = state_->computing;
  if (last.use_count() != 1) last = std::make_shared<Geometry>(*this, *parts().generator);
  std::atomic_thread_fence(std::memory_order_acquire);
  return last;
}

}  // namespace fencil
