// An entry is a line with kFormat, a line with the digest of the key and the rest, and then its
// parts. The file kTally has one byte for each block that was there when the folder was last
// measured, or has been stored since. Appending to it needs no lock.
#include "runtime/disk_cache.hpp"

#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <random>

#include "jit/codegen.hpp"
#include "runtime/io/descriptor.hpp"
#include "runtime/memory.hpp"

namespace fencil {
namespace {

constexpr std::string_view kFormat = "fencil-cache 1\n";
constexpr int64_t kBlock = 4096;
constexpr int64_t kLargestEntry = int64_t{64} << 20;
constexpr const char* kTally = "fencil-tally";

std::filesystem::path default_directory() {
  if (const char* chosen = secure_getenv("FENCIL_CACHE_DIR"); chosen && *chosen) return chosen;
  // The XDG specification calls a relative path invalid.
  if (const char* base = secure_getenv("XDG_CACHE_HOME"); base && *base == '/')
    return std::filesystem::path(base) / "fencil";
  if (const char* home = secure_getenv("HOME"); home && *home)
    return std::filesystem::path(home) / ".cache/fencil";
  return {};
}

/// Past the limit on the size of files comes a signal that would end the host.
bool may_have(uint64_t bytes) {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) != 0 || bytes <= limit.rlim_cur;
}

/// A file or a folder that only this user can write. It is judged once it is open, and what is in a
/// folder is opened through it, so that nobody can swap one for another in between.
class PrivateFile {
 public:
  explicit PrivateFile(const std::filesystem::path& folder)
      : file_(folder, O_RDONLY | O_DIRECTORY) {
    judge(S_IFDIR);
  }
  /// Opening a pipe would wait.
  PrivateFile(const PrivateFile& folder, const std::string& name, int flags)
      : file_(name, flags | O_NOFOLLOW | O_NONBLOCK, S_IRUSR | S_IWUSR, folder.number()) {
    judge(S_IFREG);
  }

  explicit operator bool() const { return size_ >= 0; }
  /// Not a descriptor if it is not private, so that whatever is done with it fails.
  int number() const { return *this ? file_.number() : -1; }
  /// When it was opened.
  int64_t size() const { return size_; }

  /// Its first bytes, or fewer if it has not that many.
  std::string read(int64_t count) const {
    std::string bytes(count, '\0');
    bytes.resize(std::max<ssize_t>(pread(number(), bytes.data(), bytes.size(), 0), 0));
    return bytes;
  }

  bool append(std::string_view bytes) const {
    return may_have(size_ + bytes.size()) &&
           write(number(), bytes.data(), bytes.size()) == std::ssize(bytes);
  }

 private:
  void judge(mode_t kind) {
    struct stat status{};
    if (fstat(file_.number(), &status) == 0 && (status.st_mode & S_IFMT) == kind &&
        status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0)
      size_ = status.st_size;
  }

  Descriptor file_;
  int64_t size_ = -1;
};

/// The folder may be one that holds other files too. A temporary name has an extension.
bool is_entry(const PrivateFile& folder, const std::filesystem::path& path) {
  const std::string stem = path.stem();
  if (stem.size() != digest("").size() ||
      stem.find_first_not_of("0123456789abcdef") != std::string::npos)
    return false;
  const PrivateFile file(folder, path.filename(), O_RDONLY);
  return file && kFormat.starts_with(file.read(kFormat.size() - 2));
}

std::string header_of(const std::string& key, std::string_view body) {
  return std::string(kFormat) + digest(key + std::string(body)) + "\n";
}

}  // namespace

std::string join_parts(const std::vector<std::string>& parts) {
  std::string bytes;
  for (const std::string& part : parts) bytes += std::to_string(part.size()) + "\n" + part;
  return bytes;
}

std::optional<std::vector<std::string>> split_parts(std::string_view bytes) {
  std::vector<std::string> parts;
  while (!bytes.empty()) {
    size_t length = 0;
    const size_t digits =
        std::from_chars(bytes.data(), bytes.data() + bytes.size(), length).ptr - bytes.data();
    if (digits == 0 || digits == bytes.size() || length > bytes.size() - digits - 1)
      return std::nullopt;
    parts.emplace_back(bytes.substr(digits + 1, length));
    bytes.remove_prefix(digits + 1 + length);
  }
  return parts;
}

DiskCache::DiskCache(const std::string& directory, int64_t most_bytes) : most_bytes_(most_bytes) {
  // The host may change its working directory later.
  std::error_code ignored;
  directory_ = std::filesystem::absolute(
      directory.empty() ? default_directory() : std::filesystem::path(directory), ignored);
}

std::optional<std::vector<std::string>> DiskCache::find(const std::string& key) const {
  const PrivateFile file(PrivateFile(directory_), digest(key), O_RDONLY);
  if (!file || file.size() > kLargestEntry) return std::nullopt;
  const std::string entry = file.read(file.size());
  std::string_view body = entry;
  body.remove_prefix(std::min(body.size(), header_of({}, {}).size()));
  if (!entry.starts_with(header_of(key, body))) return std::nullopt;

  futimens(file.number(), nullptr);
  return split_parts(body);
}

void DiskCache::store(const std::string& key, const std::vector<std::string>& parts) const {
  std::error_code ignored;
  std::filesystem::create_directories((directory_ / "").parent_path().parent_path(), ignored);
  mkdir(directory_.c_str(), S_IRWXU);
  const PrivateFile folder(directory_);
  if (!folder) return;
  const std::string body = join_parts(parts);
  const std::string entry = header_of(key, body) + body;
  if (round_up(std::ssize(entry), kBlock) > std::min(most_bytes_, kLargestEntry)) return;
  // No flush: the checksum catches what a crash leaves. A cache that cannot be written only costs
  // time.
  const std::string name = digest(key);
  const std::string temporary = fmt::format("{}.{:x}", name, std::random_device()());
  if (!PrivateFile(folder, temporary, O_WRONLY | O_CREAT | O_EXCL).append(entry) ||
      renameat(folder.number(), temporary.c_str(), folder.number(), name.c_str()) != 0) {
    unlinkat(folder.number(), temporary.c_str(), 0);
    return;
  }
  count_and_trim(round_up(std::ssize(entry), kBlock));
}

void DiskCache::count_and_trim(int64_t bytes) const {
  namespace fs = std::filesystem;
  const PrivateFile folder(directory_);
  const PrivateFile tally(folder, kTally, O_WRONLY | O_CREAT | O_APPEND);
  if (tally.append(std::string(bytes / kBlock, '.')) && tally.size() > 0 &&
      tally.size() + bytes / kBlock <= most_bytes_ / kBlock)
    return;
  std::error_code error;
  std::vector<std::tuple<fs::file_time_type, int64_t, fs::path>> entries;
  int64_t total = 0;
  for (fs::directory_iterator file(directory_, error); file != fs::directory_iterator();
       file.increment(error)) {
    if (!is_entry(folder, file->path())) continue;
    const auto size = static_cast<int64_t>(file->file_size(error));
    if (error) continue;
    entries.emplace_back(file->last_write_time(error), round_up(size, kBlock), file->path());
    total += round_up(size, kBlock);
  }
  std::ranges::sort(entries);
  // With some room to spare, so that the next store need not measure again.
  const int64_t goal = total > most_bytes_ ? most_bytes_ / 4 * 3 : total;
  for (auto entry = entries.begin(); total > goal && entry + 1 != entries.end(); ++entry) {
    unlinkat(folder.number(), std::get<fs::path>(*entry).filename().c_str(), 0);
    total -= std::get<int64_t>(*entry);
  }
  if (may_have(total / kBlock)) std::ignore = ftruncate(tally.number(), total / kBlock);
}

}  // namespace fencil
