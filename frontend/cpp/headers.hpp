// <fencil/stencil.hpp>, and the parts of the standard library in include/. CMake embeds them.
#pragma once

#include <span>
#include <string_view>

namespace fencil::cpp {

struct Header {
  std::string_view name;
  /// The header's contents, which a null character follows in memory.
  std::string_view text;
};

std::span<const Header> built_in_headers();

}  // namespace fencil::cpp
