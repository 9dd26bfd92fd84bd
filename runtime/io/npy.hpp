// NumPy's .npy files.
#pragma once

#include <filesystem>

#include "runtime/io/array.hpp"

namespace fencil {

/// Reads versions 1 to 3, in either byte order and either element order. Throws Error.
Array read_npy(const std::filesystem::path& path);

void write_npy(const std::filesystem::path& path, const Array& array);

}  // namespace fencil
