// Writes a set of files so that a failure leaves the old ones as they were.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "runtime/io/descriptor.hpp"
#include "runtime/io/named_path.hpp"

namespace fencil {

class OutputFiles {
 public:
  /// A file with no name is gone if the process is killed. Where the file system has no such files,
  /// as NFS has not, they get a hidden name all the same.
  enum class Drafts : uint8_t { Nameless, Hidden };

  explicit OutputFiles(Drafts drafts = Drafts::Nameless) : drafts_(drafts) {}
  OutputFiles(const OutputFiles&) = delete;
  OutputFiles& operator=(const OutputFiles&) = delete;
  /// Removes whatever was written and not committed.
  ~OutputFiles();

  /// A netCDF file holds more than one writer's data. Only a writer that has read the old file and
  /// kept that data may replace it, and only if nobody else has written it in the meantime.
  enum class Old : uint8_t { Discarded, Revised };

  /// Throws Error if `target` could not be written. Leaves nothing behind.
  static void check_writable(const std::filesystem::path& target, Old old = Old::Discarded);

  /// Calls `writer` with an empty file that is to replace `target`, and that has the name of
  /// `target`.
  void write(const std::filesystem::path& target,
             const std::function<void(const NamedPath&)>& writer, Old old = Old::Discarded);
  void write_bytes(const std::filesystem::path& target, std::string_view bytes);

  /// Flushes every file to disk, then renames each onto its target.
  void commit();

 private:
  struct Draft {
    Descriptor file;
    std::filesystem::path target;
    /// Empty while it has none.
    std::filesystem::path name;
    /// The version of the target that is being revised.
    std::optional<std::string> revised;
  };

  const Draft& start(const std::filesystem::path& target, Old old);

  Drafts drafts_;
  std::vector<Draft> written_;
};

}  // namespace fencil
