#include "runtime/mesh/mesh_file.hpp"

#include <algorithm>
#include <utility>

#include "frontend/support/error.hpp"
#include "runtime/mesh/file_placement.hpp"
#include "runtime/mesh/file_tables.hpp"

namespace fencil {
namespace {

/// Makes `dimension` that of a location, if some variable of the file uses it.
void adopt_named_dimension(MeshParts& parts, Location location, const std::string& dimension) {
  for (const NetcdfVariable& variable : parts.file->variables()) {
    const auto found = std::ranges::find(variable.dimensions, dimension);
    if (found == variable.dimensions.end()) continue;
    return adopt_dimension(parts, location, variable, found - variable.dimensions.begin());
  }
}

void read_icon(MeshParts& parts) {
  parts.format = "ICON";
  FileTables tables{.convention = kIconTables, .find_placement = find_icon_placement};
  for (size_t i = 0; i < tables.variables.size(); ++i) {
    tables.variables[i] = parts.file->find(kBaseConnectivities[i].icon_variable);
  }
  for (const Location location : kLocations) {
    adopt_named_dimension(parts, location, noun_of(location));
  }
  read_file_tables(parts, tables);
}

void read_mpas(MeshParts& parts) {
  parts.format = "MPAS";
  constexpr std::array kNames = {"verticesOnCell", "cellsOnVertex",  "edgesOnCell",
                                 "cellsOnEdge",    "verticesOnEdge", "edgesOnVertex"};
  FileTables tables{.convention = kMpasTables, .find_placement = find_mpas_placement};
  for (size_t i = 0; i < kNames.size(); ++i) tables.variables[i] = parts.file->find(kNames[i]);
  adopt_named_dimension(parts, Location::Cell, "nCells");
  adopt_named_dimension(parts, Location::Edge, "nEdges");
  adopt_named_dimension(parts, Location::Vertex, "nVertices");
  read_file_tables(parts, tables);
}

/// The variable that an attribute of the topology names first, if the file has it.
const NetcdfVariable* named_by(const NetcdfReader& file, const NetcdfVariable& topology,
                               const char* attribute) {
  const std::vector<std::string> names = topology.attributes.words(attribute);
  return names.empty() ? nullptr : file.find(names[0]);
}

bool is_topology(const NetcdfVariable& variable) {
  return variable.attributes.text("cf_role") == "mesh_topology";
}

/// The UGRID mesh that is `wanted`, or else the only one with faces. Null if the file has none.
const NetcdfVariable* ugrid_topology(const NetcdfReader& file, const std::string& wanted) {
  std::vector<std::string> all;
  std::vector<std::string> with_faces;
  std::string with_volumes;
  for (const NetcdfVariable& variable : file.variables()) {
    if (!is_topology(variable)) continue;
    all.push_back(variable.name);
    if (!wanted.empty() && variable.name != wanted) continue;
    if (variable.attributes.number("topology_dimension") == 3) {
      with_volumes = variable.name;
    } else if (named_by(file, variable, "face_node_connectivity") != nullptr) {
      with_faces.push_back(variable.name);
    }
  }
  if (!wanted.empty() && std::ranges::count(all, wanted) == 0) {
    fail("{} has no UGRID mesh `{}`\nnote: {}", file.name(), wanted,
         all.empty() ? "it has none, so give the file's name alone"
                     : "it has " + list_of_names(all));
  }
  if (all.empty()) return nullptr;
  if (with_faces.empty() && !with_volumes.empty()) {
    fail(
        "{}: the UGRID mesh `{}` is made of volumes\nnote: a mesh is a surface, whose "
        "topology_dimension is 2; levels belong to the fields",
        file.name(), with_volumes);
  }
  if (with_faces.empty()) {
    fail(
        "{}: the UGRID mesh `{}` has no faces\nnote: its face_node_connectivity must name a "
        "variable of the file",
        file.name(), wanted.empty() ? all[0] : wanted);
  }
  if (with_faces.size() > 1) {
    fail("{0} has several UGRID meshes: {1}\nnote: pick one, as in {0}:{2}", file.name(),
         list_of_names(with_faces), with_faces[0]);
  }
  return file.find(with_faces[0]);
}

/// The dimensions that a topology names, and those of its coordinates and tables.
std::vector<std::string> dimensions_of_topology(const NetcdfReader& file,
                                                const NetcdfVariable& topology) {
  std::vector<std::string> found;
  for (const auto& entry : topology.attributes.values) {
    const std::string& role = entry.first;
    for (const std::string& word : topology.attributes.words(role)) {
      if (role.ends_with("_dimension")) found.push_back(word);
      const NetcdfVariable* variable = file.find(word);
      if (variable && (role.ends_with("_coordinates") || role.ends_with("_connectivity")))
        found.insert(found.end(), variable->dimensions.begin(), variable->dimensions.end());
    }
  }
  return found;
}

void find_foreign_dimensions(MeshParts& parts, const NetcdfVariable& topology) {
  const std::vector<std::string> own = dimensions_of_topology(*parts.file, topology);
  for (const NetcdfVariable& other : parts.file->variables()) {
    if (!is_topology(other)) continue;
    for (const std::string& dimension : dimensions_of_topology(*parts.file, other)) {
      if (std::ranges::count(own, dimension) == 0) parts.foreign_dimensions.push_back(dimension);
    }
  }
}

void read_ugrid(MeshParts& parts, const NetcdfVariable& topology) {
  parts.format = "UGRID";
  parts.topology = topology.name;
  constexpr std::array kRoles = {"face_node_connectivity", "node_face_connectivity",
                                 "face_edge_connectivity", "edge_face_connectivity",
                                 "edge_node_connectivity", "node_edge_connectivity"};
  FileTables tables{.convention = kPlainTables, .find_placement = find_ugrid_placement};
  for (size_t i = 0; i < kRoles.size(); ++i) {
    tables.variables[i] = named_by(*parts.file, topology, kRoles[i]);
  }
  for (const Location location : kLocations) {
    const std::string word = ugrid_word(location);
    const NetcdfVariable* x = named_by(*parts.file, topology, (word + "_coordinates").c_str());
    if (x != nullptr && x->shape.size() == 1) adopt_dimension(parts, location, *x, 0);
    adopt_named_dimension(parts, location, topology.attributes.text(word + "_dimension"));
  }
  find_foreign_dimensions(parts, topology);
  read_file_tables(parts, tables);
}

}  // namespace

MeshParts read_mesh_file(const std::filesystem::path& path, const std::string& topology) {
  MeshParts parts{.name = path.string() + (topology.empty() ? "" : ":" + topology),
                  .file = std::make_shared<NetcdfReader>(path)};
  if (topology.empty() && parts.file->find("vertex_of_cell") != nullptr) {
    read_icon(parts);
  } else if (topology.empty() && parts.file->find("verticesOnCell") != nullptr) {
    read_mpas(parts);
  } else if (const NetcdfVariable* variable = ugrid_topology(*parts.file, topology)) {
    read_ugrid(parts, *variable);
  } else {
    fail(
        "{} is not a mesh file\nnote: an ICON grid has `vertex_of_cell`, an MPAS mesh has "
        "`verticesOnCell`, and a UGRID mesh has a variable whose cf_role is \"mesh_topology\"",
        parts.name);
  }
  return parts;
}

}  // namespace fencil
