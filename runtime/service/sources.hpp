// Turns a host's source into fencil text. C++ goes through Clang, unless the cache has a
// translation whose input files are all unchanged.
#pragma once

#include "frontend/text/imports.hpp"
#include "jit/code/disk_cache.hpp"

namespace fencil {

/// The headers of C++ are looked for where imports are. All paths are absolute.
struct ReadOptions : ImportOptions {
  enum class Language : uint8_t { Guess, Fen, Cpp };

  Language language = Language::Guess;
  /// "NAME" or "NAME=VALUE"
  std::vector<std::string> defines;
};

/// Returns `given` as fencil text, translated if it is C++. `cache` may be null. Throws Error.
std::shared_ptr<const Source> as_fencil_text(std::shared_ptr<const Source> given,
                                             const ReadOptions& options, const DiskCache* cache);

/// Whether both sources have the same text, made from the same files and with the same imports.
bool is_same_program(const Source& a, const Source& b);

}  // namespace fencil
