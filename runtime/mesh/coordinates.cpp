#include "runtime/mesh/coordinates.hpp"

#include "frontend/support/error.hpp"
#include "runtime/io/netcdf.hpp"
#include "runtime/mesh/geometry.hpp"
#include "runtime/mesh/mesh.hpp"

namespace fencil {
namespace {

/// Takes an ICON file's own variable if it has this shape, so that CDO sees the same grid.
void prefer_grid_file(const Mesh& mesh, const std::string& name, LazyArray& array) {
  if (mesh.format() != "ICON") return;
  const NetcdfVariable* variable = mesh.parts().file->find(name);
  if (variable == nullptr || variable->dtype != DType::Float64 || variable->shape != array.shape ||
      variable->attributes.text("units").starts_with("deg")) {
    return;
  }
  array.read = [file = mesh.parts().file, variable, computed = array.read](const Part& part) {
    try {
      return file->read(*variable, part);
    } catch (const Error&) {
      // The file has changed during the run, which is no reason to lose the run's results.
      return computed(part);
    }
  };
}

}  // namespace

std::optional<MeshCoordinates> coordinates_of(const Mesh& mesh, Location location) {
  if (mesh.parts().stored_coordinates) return mesh.parts().stored_coordinates(location);
  const std::shared_ptr<const Geometry> geometry = mesh.local_geometry();
  if (geometry == nullptr || !geometry->places(location)) return std::nullopt;
  const bool angular =
      geometry->surface().is_sphere() || mesh.format() == "ICON" || mesh.format() == "generated";
  MeshCoordinates found{angular, angular ? "radian" : geometry->units()};
  for (int n = 0; n < std::ssize(found.arrays); ++n) {
    const int axis = n % 2;
    const bool of_corners = n >= 2;
    LazyArray& array = found.arrays[n];
    array.shape = {mesh.count(location)};
    if (of_corners) array.shape.push_back(geometry->corner_count(location));
    array.order = row_major(array.shape.size());
    array.read = [=, &mesh](const Part& part) {
      return mesh.local_geometry()->coordinate(location, axis, angular, part);
    };
    const std::string name = noun_of(location)[0] + std::string(axis == 0 ? "lon" : "lat");
    // At the rim, ICON's own outlines of edges and vertices have corners at (0, 0).
    if (!of_corners || location == Location::Cell)
      prefer_grid_file(mesh, of_corners ? name + "_vertices" : name, array);
  }
  return found;
}

}  // namespace fencil
