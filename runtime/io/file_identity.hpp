// Tells whether files are the same one, or have the same bytes.
#pragma once

#include <cstdint>
#include <string>

namespace fencil {

struct FileIdentity {
  int64_t size = 0;
  /// The size and the time of the last write, which a move keeps, and so does `cp -p`.
  std::string stamp;
  /// A text that is equal in processes that see one and the same file.
  std::string everywhere;
  /// Whether it lies on NFS, whose clients cannot write to one page at the same time.
  bool is_on_nfs = false;
};

/// Throws Error if there is no such file.
FileIdentity identity_of_file(const std::string& path);

/// The sum of the digests of every `step`th chunk of a file, from the chunk `first` on. So several
/// processes can share the work. Files of slices store this sum, so it must never change.
uint64_t digest_of_chunks(const std::string& path, int64_t first = 0, int64_t step = 1);

}  // namespace fencil
