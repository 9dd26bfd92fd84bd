// An entry is a line with kFormat, a line with the digest of the key and the rest, and then its
// parts. The file kTally has one byte for each block that was there when the folder was last
// measured, or has been stored since. Appending to it needs no lock.
#include "jit/code/disk_cache.hpp"

#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstdlib>
#include <random>

#include "frontend/support/descriptor.hpp"
#include "jit/code/codegen.hpp"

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

int64_t in_whole_blocks(int64_t bytes) { return (bytes + kBlock - 1) / kBlock * kBlock; }

/// Writing past the process's limit on the size of files raises a signal that would end the host.
bool may_have(uint64_t bytes) {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) != 0 || bytes <= limit.rlim_cur;
}

std::string text_of_errno(int number) { return std::generic_category().message(number); }

/// A file or a folder that only this user can write. The owner and the mode are checked on the open
/// descriptor, and a folder's files are opened through the folder's descriptor. So nobody can swap
/// a file between the check and the use.
class PrivateFile {
 public:
  explicit PrivateFile(const std::filesystem::path& folder)
      : file_(folder, O_RDONLY | O_DIRECTORY) {
    judge(S_IFDIR);
  }
  /// O_NONBLOCK keeps the open from waiting if the name is a pipe's.
  PrivateFile(const PrivateFile& folder, const std::string& name, int flags)
      : file_(name, flags | O_NOFOLLOW | O_NONBLOCK, S_IRUSR | S_IWUSR, folder.number()) {
    judge(S_IFREG);
  }

  explicit operator bool() const { return size_ >= 0; }
  bool is_open() const { return file_.is_open(); }
  /// Why the file cannot be used, or nothing if it can.
  const std::string& fault() const { return fault_; }
  /// The descriptor, or -1 for a file that is not private, so that every use of the file fails.
  int number() const { return *this ? file_.number() : -1; }
  /// The size that the file had when it was opened.
  int64_t size() const { return size_; }

  /// Reads up to `count` bytes from the start of the file.
  std::string read(int64_t count) const {
    std::string bytes(count, '\0');
    bytes.resize(std::max<ssize_t>(pread(number(), bytes.data(), bytes.size(), 0), 0));
    return bytes;
  }

  /// Returns why the bytes were not all written, or nothing.
  std::string append(std::string_view bytes) const {
    if (!*this) return fault_;
    if (!may_have(size_ + bytes.size())) return text_of_errno(EFBIG);
    // A disk that fills up takes a part of the bytes, and reports the error on the next write.
    while (!bytes.empty()) {
      const ssize_t written = write(number(), bytes.data(), bytes.size());
      if (written > 0) {
        bytes.remove_prefix(written);
      } else if (written == 0 || errno != EINTR) {
        return text_of_errno(written == 0 ? EIO : errno);
      }
    }
    return {};
  }

 private:
  void judge(mode_t kind) {
    struct stat status{};
    if (!file_.is_open() || fstat(file_.number(), &status) != 0) {
      fault_ = text_of_errno(errno);
    } else if ((status.st_mode & S_IFMT) != kind) {
      fault_ = "it is not a plain file";
    } else if (status.st_uid != geteuid()) {
      fault_ = "another user owns it";
    } else if ((status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
      fault_ = "its group or others can write to it";
    } else {
      size_ = status.st_size;
    }
  }

  Descriptor file_;
  int64_t size_ = -1;
  std::string fault_;
};

/// Whether a file is an entry or the draft of one, whose name has an extension. The folder may also
/// hold files that are not the cache's.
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
  directory_ = directory.empty() ? default_directory() : std::filesystem::path(directory);
  std::error_code error;
  if (auto absolute = std::filesystem::absolute(directory_, error); !error)
    directory_ = std::move(absolute);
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

std::string DiskCache::store(const std::string& key, const std::vector<std::string>& parts) const {
  const std::string body = join_parts(parts);
  const std::string entry = header_of(key, body) + body;
  std::string problem = write_entry(digest(key), entry, true);
  *unstored_bytes_ = problem.empty() ? 0 : std::ssize(entry);
  if (problem.empty()) count_and_trim(in_whole_blocks(std::ssize(entry)));
  return problem;
}

std::string DiskCache::problem() const {
  std::string trial(kFormat);
  // A folder that has no room for the last entry may still have room for a short one.
  trial.resize(std::max(unstored_bytes_->load(), kBlock));
  return write_entry(digest({}), trial, false);
}

std::string DiskCache::write_entry(const std::string& name, std::string_view entry,
                                   bool keep) const {
  if (directory_.empty()) {
    return "The disk cache has no folder, because neither HOME nor XDG_CACHE_HOME names one. "
           "Set FENCIL_CACHE_DIR.";
  }
  const auto trouble = [&](std::string_view what, std::string_view why, std::string_view remedy) {
    return fmt::format("The disk cache {} {}: {}. {}.", directory_.string(), what, why, remedy);
  };
  std::error_code unmade;
  std::filesystem::create_directories((directory_ / "").parent_path().parent_path(), unmade);
  if (!unmade && mkdir(directory_.c_str(), S_IRWXU) != 0 && errno != EEXIST)
    unmade.assign(errno, std::generic_category());
  const PrivateFile folder(directory_);
  if (!folder.is_open()) {
    return trouble(unmade ? "cannot be made" : "cannot be opened",
                   unmade ? unmade.message() : folder.fault(), "Choose another folder");
  }
  if (!folder)
    return trouble("is not private", folder.fault(), "Use a folder of your own with the mode 700");
  const int64_t bytes = in_whole_blocks(std::ssize(entry));
  if (const int64_t limit = std::min(most_bytes_, kLargestEntry); bytes > limit) {
    return trouble("has no room", fmt::format("an entry is over its limit of {} bytes", limit),
                   bytes > kLargestEntry ? "Split the fencil" : "Raise the cache's size limit");
  }
  // The file is not flushed, since the checksum catches what a crash leaves.
  const std::string draft = fmt::format("{}.{:x}", name, std::random_device()());
  std::string fault = PrivateFile(folder, draft, O_WRONLY | O_CREAT | O_EXCL).append(entry);
  if (fault.empty() && keep) {
    if (renameat(folder.number(), draft.c_str(), folder.number(), name.c_str()) == 0) return {};
    fault = text_of_errno(errno);
  }
  unlinkat(folder.number(), draft.c_str(), 0);
  return fault.empty() ? ""
                       : trouble("cannot be written", fault, "Mend that, or choose another folder");
}

void DiskCache::count_and_trim(int64_t bytes) const {
  namespace fs = std::filesystem;
  const PrivateFile folder(directory_);
  const PrivateFile tally(folder, kTally, O_WRONLY | O_CREAT | O_APPEND);
  if (tally.append(std::string(bytes / kBlock, '.')).empty() && tally.size() > 0 &&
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
    entries.emplace_back(file->last_write_time(error), in_whole_blocks(size), file->path());
    total += in_whole_blocks(size);
  }
  std::ranges::sort(entries);
  // Trimming leaves some room, so that the next store need not measure the folder again.
  const int64_t goal = total > most_bytes_ ? most_bytes_ / 4 * 3 : total;
  for (auto entry = entries.begin(); total > goal && entry + 1 != entries.end(); ++entry) {
    unlinkat(folder.number(), std::get<fs::path>(*entry).filename().c_str(), 0);
    total -= std::get<int64_t>(*entry);
  }
  if (may_have(total / kBlock)) std::ignore = ftruncate(tally.number(), total / kBlock);
}

}  // namespace fencil
