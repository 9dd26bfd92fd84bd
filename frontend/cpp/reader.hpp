// The boundary of libfencil_clang, which turns C++ into fencil text. It is a library of its own so
// that only hosts that load C++ pay for Clang.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "frontend/support/diagnostic.hpp"

namespace fencil::cpp {

struct Request {
  /// The absolute path of the main file, which need not exist.
  std::string path;
  /// The name of the main file in messages.
  std::string name;
  std::string text;
  /// Macros to define, each as "NAME" or "NAME=VALUE".
  std::vector<std::string> defines;
  std::vector<std::string> include_folders;
  /// Returns the text of any other file, or nothing if the file does not exist. This function must
  /// not throw.
  std::function<std::optional<std::string>(const std::string& path)> read;
};

/// Clang's own recursions, over templates and constants, need as much stack as an expression of
/// this depth.
inline constexpr int kClangDepth = 5000;

/// make_room() of the library that runs the reader. It returns false where that would throw.
using MakeRoom = bool (*)(int depth) noexcept;

/// The fencil text from `offset` on was made from the bytes `begin` to `end` of
/// Translation::files[file].
struct Origin {
  uint32_t offset = 0;
  uint32_t file = 0;
  uint32_t begin = 0;
  uint32_t end = 0;
};

struct Translation {
  /// Its report has all that Clang has said, and its place and cause are those of the first error.
  std::optional<Diagnostic> failure;
  std::string text;
  /// The paths that the origins refer to.
  std::vector<std::string> files;
  std::vector<Origin> origins;
};

}  // namespace fencil::cpp

/// Translates the C++ of `request` into `result`. The calling thread needs a deep stack.
extern "C" [[gnu::visibility("default")]] void fencil_translate_cpp(
    const fencil::cpp::Request& request, fencil::cpp::MakeRoom make_room,
    fencil::cpp::Translation& result) noexcept;
