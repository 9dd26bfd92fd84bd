// NumPy's .npy files.
#pragma once

#include <filesystem>

#include "runtime/io/lazy_array.hpp"
#include "runtime/io/named_path.hpp"

namespace fencil {

/// Reads versions 1 to 3, in either byte order and either element order. Throws Error.
LazyArray open_npy(const std::filesystem::path& path);
inline Array read_npy(const std::filesystem::path& path) { return open_npy(path).whole(); }

void write_npy(const NamedPath& path, const LazyArray& array);

}  // namespace fencil
