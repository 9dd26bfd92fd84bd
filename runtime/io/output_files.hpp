// Writes a set of files so that a failure leaves the old ones as they were.
#pragma once

#include <filesystem>
#include <vector>

namespace fencil {

class OutputFiles {
 public:
  OutputFiles() = default;
  OutputFiles(const OutputFiles&) = delete;
  OutputFiles& operator=(const OutputFiles&) = delete;
  /// Removes whatever was staged and not committed.
  ~OutputFiles();

  /// Throws Error if `target` could not be written. Leaves nothing behind.
  static void check_writable(const std::filesystem::path& target);

  /// Creates a temporary file beside `target` and returns its name, to be written in its place.
  std::filesystem::path stage(const std::filesystem::path& target);

  /// Flushes every staged file to disk, then renames each onto its target.
  void commit();

 private:
  struct Staged {
    std::filesystem::path temporary;
    std::filesystem::path target;
  };
  std::vector<Staged> staged_;
};

}  // namespace fencil
