// Carries the contents of an old netCDF file over to a new one, exactly as they are stored.
#pragma once

#include "runtime/io/netcdf.hpp"

namespace fencil {

/// Whether values that are written to this variable of the file would read back with the same bits.
/// netCDF-C rounds the values of a quantized variable, and swaps the bytes of a big-endian one
/// twice.
bool stores_exactly(const NetcdfReader& file, const NetcdfVariable& variable);

/// What a copy of the revised file would lose, such as "its groups". Empty if it would lose
/// nothing.
std::string obstacle_to_copying(const NetcdfRevision& revision);

/// Defines in `to` the attributes, dimensions and variables that the revision keeps.
void copy_definitions(const NetcdfRevision& revision, const NetcdfHandle& to);

/// Gives the variable `id` of `to` the compression of `variable`, as far as that is zlib's.
void copy_compression(const NetcdfReader& file, const NetcdfVariable& variable,
                      const NetcdfHandle& to, int id);

/// Copies a variable's values into `to`. If `to` is null, it only checks that they can be read.
void copy_values(const NetcdfReader& file, const NetcdfVariable& variable, const NetcdfHandle* to);

}  // namespace fencil
