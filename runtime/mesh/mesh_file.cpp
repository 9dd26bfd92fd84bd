#include "runtime/mesh/mesh_file.hpp"

#include <algorithm>
#include <utility>

#include "frontend/support/error.hpp"
#include "runtime/mesh/file_placement.hpp"
#include "runtime/mesh/stored_table.hpp"

namespace fencil {
namespace {

/// The file's variable for each of kBaseConnectivities, or null.
using TableVariables = std::array<const NetcdfVariable*, kBaseConnectivities.size()>;

void adopt_dimension(MeshParts& parts, Location location, const NetcdfVariable& variable,
                     int axis) {
  parts.dimensions[location] = variable.dimensions[axis];
  parts.counts[location] = variable.shape[axis];
}

/// Takes the dimension that the file is said to have for a location, if some variable uses it.
void adopt_named_dimension(MeshParts& parts, Location location, const std::string& dimension) {
  for (const NetcdfVariable& variable : parts.file->variables()) {
    const auto found = std::ranges::find(variable.dimensions, dimension);
    if (found == variable.dimensions.end()) continue;
    return adopt_dimension(parts, location, variable, found - variable.dimensions.begin());
  }
}

void read_tables(MeshParts& parts, const TableVariables& variables, TableConvention convention) {
  const auto ends_of = [&](const BaseConnectivity& connectivity) {
    return TableEnds{parts.dimensions[connectivity.source], parts.counts[connectivity.source],
                     parts.counts[connectivity.target],
                     &connectivity == kBaseConnectivities.data()};
  };
  for (size_t i = 0; i < variables.size(); ++i) {
    const BaseConnectivity& connectivity = kBaseConnectivities[i];
    if (variables[i] == nullptr || variables[i]->shape.size() != 2) continue;
    if (parts.counts[connectivity.source]) continue;
    adopt_dimension(parts, connectivity.source, *variables[i],
                    element_axis_of(*variables[i], convention, ends_of(connectivity)));
  }
  bool numbers_edges = false;
  for (size_t i = 0; i < variables.size(); ++i) {
    const BaseConnectivity& connectivity = kBaseConnectivities[i];
    if (variables[i] == nullptr) continue;
    parts.variables[connectivity.name] = variables[i]->name;
    parts.tables[connectivity.name] =
        read_stored_table(*parts.file, *variables[i], convention, ends_of(connectivity));
    numbers_edges |= connectivity.source == Location::Edge || connectivity.target == Location::Edge;
  }
  // Edges that we number have nothing to do with the file's edge variables.
  parts.own_edges = !numbers_edges;
  if (parts.own_edges) {
    parts.dimensions[Location::Edge].clear();
    parts.counts[Location::Edge].reset();
  }
}

void read_icon(MeshParts& parts) {
  parts.format = "ICON";
  TableVariables variables{};
  for (size_t i = 0; i < variables.size(); ++i) {
    variables[i] = parts.file->find(kBaseConnectivities[i].icon_variable);
  }
  for (const Location location : kLocations) {
    adopt_named_dimension(parts, location, noun_of(location));
  }
  read_tables(parts, variables, kIconTables);
  parts.place = icon_placement(parts);
}

void read_mpas(MeshParts& parts) {
  parts.format = "MPAS";
  constexpr std::array kNames = {"verticesOnCell", "cellsOnVertex",  "edgesOnCell",
                                 "cellsOnEdge",    "verticesOnEdge", "edgesOnVertex"};
  TableVariables variables{};
  for (size_t i = 0; i < variables.size(); ++i) variables[i] = parts.file->find(kNames[i]);
  adopt_named_dimension(parts, Location::Cell, "nCells");
  adopt_named_dimension(parts, Location::Edge, "nEdges");
  adopt_named_dimension(parts, Location::Vertex, "nVertices");
  read_tables(parts, variables, kMpasTables);
  parts.place = mpas_placement(parts);
}

/// The variable that an attribute of the topology names first, if the file has it.
const NetcdfVariable* named_by(const NetcdfReader& file, const NetcdfVariable& topology,
                               const char* attribute) {
  const std::vector<std::string> names = topology.attributes.words(attribute);
  return names.empty() ? nullptr : file.find(names[0]);
}

/// The one two-dimensional UGRID mesh of a file, or null if it has no UGRID mesh at all.
const NetcdfVariable* ugrid_topology(const NetcdfReader& file) {
  std::vector<std::string> all;
  std::vector<std::string> with_faces;
  std::string with_volumes;
  for (const NetcdfVariable& variable : file.variables()) {
    if (variable.attributes.text("cf_role") != "mesh_topology") continue;
    all.push_back(variable.name);
    if (variable.attributes.number("topology_dimension") == 3) {
      with_volumes = variable.name;
    } else if (named_by(file, variable, "face_node_connectivity") != nullptr) {
      with_faces.push_back(variable.name);
    }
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
        file.name(), all[0]);
  }
  if (with_faces.size() > 1) {
    fail("{} has several UGRID meshes: {}\nnote: save the one you want in a file of its own",
         file.name(), list_of_names(with_faces));
  }
  return file.find(with_faces[0]);
}

void read_ugrid(MeshParts& parts, const NetcdfVariable& topology) {
  parts.format = "UGRID";
  parts.topology = topology.name;
  constexpr std::array kRoles = {"face_node_connectivity", "node_face_connectivity",
                                 "face_edge_connectivity", "edge_face_connectivity",
                                 "edge_node_connectivity", "node_edge_connectivity"};
  TableVariables variables{};
  for (size_t i = 0; i < variables.size(); ++i) {
    variables[i] = named_by(*parts.file, topology, kRoles[i]);
  }
  for (const Location location : kLocations) {
    const std::string word = ugrid_word(location);
    const NetcdfVariable* x = named_by(*parts.file, topology, (word + "_coordinates").c_str());
    if (x != nullptr && x->shape.size() == 1) adopt_dimension(parts, location, *x, 0);
    adopt_named_dimension(parts, location, topology.attributes.text(word + "_dimension"));
  }
  read_tables(parts, variables, kPlainTables);
  parts.place = ugrid_placement(parts, topology);
}

}  // namespace

MeshParts read_mesh_file(const std::filesystem::path& path) {
  MeshParts parts{.name = path.string(), .file = std::make_shared<NetcdfReader>(path)};
  if (parts.file->find("vertex_of_cell") != nullptr) {
    read_icon(parts);
  } else if (parts.file->find("verticesOnCell") != nullptr) {
    read_mpas(parts);
  } else if (const NetcdfVariable* topology = ugrid_topology(*parts.file)) {
    read_ugrid(parts, *topology);
  } else {
    fail(
        "{} is not a mesh file\nnote: an ICON grid has `vertex_of_cell`, an MPAS mesh has "
        "`verticesOnCell`, and a UGRID mesh has a variable whose cf_role is \"mesh_topology\"",
        parts.name);
  }
  return parts;
}

}  // namespace fencil
