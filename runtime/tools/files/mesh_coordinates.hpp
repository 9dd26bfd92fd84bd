// What a field file says of the mesh that its fields lie on.
#pragma once

#include "runtime/io/netcdf.hpp"
#include "runtime/mesh/coordinates.hpp"
#include "runtime/mesh/mesh.hpp"
#include "scheduler/sets/region.hpp"

namespace fencil {

/// The name that the mesh's file has for the dimension of a location, of a table's slots or of the
/// levels, so that xarray lines an output up with the mesh's variables. Empty if it has none.
std::string dimension_in_mesh_file(const Mesh& mesh, const std::string& axis, bool is_vertical,
                                   int64_t extent);

/// Returns the coordinates of a location's elements along `dimension`, each followed by its
/// outlines, as CDO wants them. Returns none if the mesh has no geometry. `name_for` turns a
/// preferred name into one that is free.
std::vector<NetcdfOutput> mesh_coordinates(
    const std::optional<MeshCoordinates>& coordinates, Location location,
    const std::string& dimension, const std::function<std::string(const std::string&)>& name_for);

/// Whether a variable with one dimension has the values of `array`, at the indices `among` or else
/// at all. It holds only a part of either at a time. `name` tells the mesh's arrays apart.
bool has_values_of(const NetcdfReader& file, const NetcdfVariable& variable, const Mesh& mesh,
                   const std::string& name, const LazyArray& array, std::optional<Run> among = {});

}  // namespace fencil
