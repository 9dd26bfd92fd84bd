// Where the files lie that libfencil opens only when it needs them.
#pragma once

#include <filesystem>

namespace fencil {

/// The folder of the library, or of the program that has been linked with its parts.
const std::filesystem::path& own_folder();

}  // namespace fencil
