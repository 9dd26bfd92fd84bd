// The path of a file that is being written, with the name that the user knows the file by.
#pragma once

#include <filesystem>
#include <string>
#include <utility>

namespace fencil {

/// An output is written as a draft, whose path would mean nothing in a message.
struct NamedPath {
  NamedPath(std::filesystem::path where, std::string shown)
      : path(std::move(where)), name(std::move(shown)) {}
  /// Any other file goes by its path.
  NamedPath(const std::filesystem::path& where) : path(where), name(where.string()) {}
  NamedPath(const std::string& where) : path(where), name(where) {}

  std::filesystem::path path;
  std::string name;
};

}  // namespace fencil
