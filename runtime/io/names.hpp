// Names of files and of dimensions, whose case does not matter.
#pragma once

#include <string>
#include <string_view>

namespace fencil {

/// Lowers only ASCII letters, whatever the host's locale.
inline std::string lowercase(std::string text) {
  for (char& letter : text) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return text;
}

inline bool has_extension(const std::string& path, std::string_view extension) {
  return lowercase(path).ends_with(extension);
}

}  // namespace fencil
