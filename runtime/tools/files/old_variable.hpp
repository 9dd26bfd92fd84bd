// What becomes of the encoding and the attributes of a variable that a field replaces.
#pragma once

#include "runtime/io/labels.hpp"

namespace fencil {

/// Whether the variable, as it is defined, gives back the values of a field of this type.
bool takes_plainly(const NetcdfReader& file, const NetcdfVariable& variable, DType dtype);

/// Whether one of the values would be read back as missing, because it equals a fill value.
bool holds_a_fill_value(const LazyArray& array, const NetcdfVariable& variable);

/// The array as `variable` stores it: NaN becomes its fill value, if it states one.
LazyArray as_stored(LazyArray array, const NetcdfVariable& variable);

/// The attributes that `old` keeps when it is defined anew with another type or shape. An integer
/// field has no NaN, so integers keep the fill values that the new type can hold.
Attributes attributes_to_keep(const NetcdfVariable& old, DType dtype);

/// The attributes of `old` that would be wrong for a field with these labels. In a file of fencil's
/// own, a field that was read from a variable replaces the whole description. In another file it
/// does so only if it contradicts a part.
std::vector<std::string> stale_attributes(const NetcdfVariable& old, const Labels& labels,
                                          bool is_fencils);

}  // namespace fencil
