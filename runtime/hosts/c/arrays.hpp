// Converts between a fencil_array and a Field. Nothing that a host says is trusted.
#pragma once

#include "runtime/include/fencil/fencil.h"
#include "runtime/service/binding.hpp"

namespace fencil::api {

DType dtype_from(int type);
inline int type_from(DType dtype) { return static_cast<int>(dtype) + FENCIL_BOOL; }

/// The binding's dimensions have no names. Blocks are along dimension `location`, which is kNone if
/// there is none. `name` is for messages. Throws Error.
Binding binding_of(const fencil_array* array, int location, std::string_view name);

/// The array's `data` is null if no stride leads from one element's number to the next, as in
/// lattice order.
fencil_array array_of(const Field& field, bool read_only);

/// The elements of an array of integers in row-major order, less `base`. Each must then be at least
/// `least` and below `limit`, or be `exempt`, which is kept as it is. `name` is for messages.
std::vector<int32_t> integers_of(const Field& array, int base, int64_t least, int64_t limit,
                                 std::string_view name, std::optional<int32_t> exempt = {});

/// Throws Error if more than rounding to a float would be lost.
Scalar converted(Scalar value, DType to, std::string_view name);

}  // namespace fencil::api
