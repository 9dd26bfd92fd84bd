// Reads arrays from files and fits them to the parameters that they are given for.
#pragma once

#include <set>

#include "runtime/fencil.hpp"

namespace fencil {

/// "file.nc" or "file.nc:variable", split; nothing for any other text.
std::optional<std::pair<std::string, std::string>> as_netcdf(const std::string& value);

bool names_a_file(const std::string& value);

/// Adds the absolute path of the netCDF file that `value` names, if it names one.
void note_input(std::set<std::string>& inputs, const std::string& value);

/// Opens "file.npy" or "file.nc:variable", and fits it.
LazyArray read_input(const Fencil& fencil, FieldId field, const std::string& value);

/// Puts the dimensions in the declared order, by their names if they have any, and converts the
/// elements where nothing is lost. Throws Error, naming `origin`, if the array does not fit. For an
/// element that does not, the result throws when it is read, so the fencil must outlive it.
LazyArray fit(const Fencil& fencil, FieldId field, LazyArray array, const std::string& origin);

}  // namespace fencil
