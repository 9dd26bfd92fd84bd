// A folder of entries that any number of processes may share, and that may be deleted at any time.
//
// Entries hold code that will run. So a folder or a file that someone else owns or can write is not
// read, and neither is an entry whose checksum is wrong. A failure is a miss, and never an error.
//
// When it grows past its limit, the entries that were used longest ago are removed.
#pragma once

#include <atomic>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace fencil {

/// Each part is a line with its length, followed by its bytes.
std::string join_parts(const std::vector<std::string>& parts);
/// The inverse of join_parts. Returns nothing if the bytes are not of that form.
std::optional<std::vector<std::string>> split_parts(std::string_view bytes);

class DiskCache {
 public:
  /// An empty name means $FENCIL_CACHE_DIR, or else `fencil` in the user's cache folder.
  explicit DiskCache(const std::string& directory, int64_t most_bytes = kDefaultBytes);

  static constexpr int64_t kDefaultBytes = int64_t{256} << 20;

  std::optional<std::vector<std::string>> find(const std::string& key) const;
  /// Returns why the entry was not stored, with a remedy, or an empty text if it was stored.
  std::string store(const std::string& key, const std::vector<std::string>& parts) const;
  /// What `store` would return now. It finds out by writing a file and removing it again.
  std::string problem() const;

 private:
  /// Makes the folder and writes a draft, which then replaces `name` or, without `keep`, is
  /// removed.
  std::string write_entry(const std::string& name, std::string_view entry, bool keep) const;
  void count_and_trim(int64_t bytes) const;

  std::filesystem::path directory_;
  int64_t most_bytes_;
  /// The size of the last entry if storing it failed, and otherwise 0.
  std::shared_ptr<std::atomic<int64_t>> unstored_bytes_ = std::make_shared<std::atomic<int64_t>>();
};

}  // namespace fencil
