// Writes a set of files so that a failure leaves the old ones as they were.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "frontend/support/descriptor.hpp"
#include "runtime/io/named_path.hpp"

namespace fencil {

class OutputFiles {
 public:
  /// How new files are kept until commit(). A nameless draft vanishes if the process is killed. On
  /// a file system with no nameless files, such as NFS, drafts always get a hidden name.
  enum class Drafts : uint8_t { Nameless, Hidden };

  /// A draft needs a name if other processes are to write to it.
  static Drafts drafts_for(bool is_shared) { return is_shared ? Drafts::Hidden : Drafts::Nameless; }

  explicit OutputFiles(Drafts drafts = Drafts::Nameless) : drafts_(drafts) {}
  OutputFiles(const OutputFiles&) = delete;
  OutputFiles& operator=(const OutputFiles&) = delete;
  /// Removes whatever was written and not committed.
  ~OutputFiles();

  /// What becomes of the target's old contents. A netCDF file may hold other writers' data, so only
  /// a writer that has read and kept that data may replace it. Replacing it fails if someone else
  /// has written the file in the meantime.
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
    /// The draft's hidden name, which is empty while the draft is nameless.
    std::filesystem::path name;
    /// The version of the target that is being revised.
    std::optional<std::string> revised;
  };

  const Draft& start(const std::filesystem::path& target, Old old);

  Drafts drafts_;
  std::vector<Draft> written_;
};

}  // namespace fencil
