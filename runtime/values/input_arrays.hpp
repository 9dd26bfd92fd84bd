// Reads arrays from files and fits them to the parameters that they are given for.
#pragma once

#include "runtime/fencil.hpp"

namespace fencil {

/// "file.nc" or "file.nc:variable", split; nothing for any other text.
std::optional<std::pair<std::string, std::string>> as_netcdf(const std::string& value);

bool names_a_file(const std::string& value);

/// Opens "file.npy" or "file.nc:variable", and fits it.
LazyArray read_input(const Fencil& fencil, FieldId field, const std::string& value);

/// The named dimension that stands for each axis of the field. Any other has the length 1.
std::optional<std::vector<int>> match_dimensions(const Fencil& fencil, FieldId field,
                                                 const LazyArray& array);

/// Puts the dimensions in the declared order, by their names if they have any, and converts the
/// elements where nothing is lost. Throws Error, naming `origin`, if the array does not fit. For an
/// element that does not, the result throws when it is read, so the fencil must outlive it.
LazyArray fit(const Fencil& fencil, FieldId field, LazyArray array, const std::string& origin);

}  // namespace fencil
