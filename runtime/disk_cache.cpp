// An entry is a line with kFormat, a line with the digest of the key and the rest, and then its
// parts. The file kTally has one byte for each block that was there when the folder was last
// measured, or has been stored since. Appending to it needs no lock.
#include "runtime/disk_cache.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <fcntl.h>
#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <fstream>
#include <random>

#include "jit/codegen.hpp"
#include "runtime/memory.hpp"

namespace fencil {
namespace {

constexpr std::string_view kFormat = "fencil-cache 1\n";
constexpr int64_t kBlock = 4096;
constexpr const char* kTally = "fencil-tally";

std::filesystem::path default_directory() {
  for (const auto& [variable, below] :
       {std::pair("FENCIL_CACHE_DIR", ""), std::pair("XDG_CACHE_HOME", "fencil"),
        std::pair("HOME", ".cache/fencil")}) {
    const char* value = secure_getenv(variable);
    if (value && *value) return std::filesystem::path(value) / below;
  }
  return {};
}

bool is_private(const std::filesystem::path& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && status.st_uid == geteuid() &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

/// The folder may be one that holds other files too. A temporary name has an extension.
bool is_entry(const std::filesystem::path& path) {
  const std::string stem = path.stem();
  if (stem.size() != digest("").size() ||
      stem.find_first_not_of("0123456789abcdef") != std::string::npos)
    return false;
  std::string start(kFormat.size() - 2, ' ');
  std::ifstream file(path);
  file.read(start.data(), std::ssize(start));
  return kFormat.starts_with(start.substr(0, file.gcount()));
}

bool append(const std::filesystem::path& path, std::string_view bytes, int flags) {
  const int file =
      open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOFOLLOW | flags,
           S_IRUSR | S_IWUSR);
  if (file < 0) return false;
  const bool whole = write(file, bytes.data(), bytes.size()) == std::ssize(bytes);
  return close(file) == 0 && whole;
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
  const std::filesystem::path path = directory_ / digest(key);
  if (!is_private(directory_) || !is_private(path)) return std::nullopt;
  std::shared_ptr<const Source> entry;
  try {
    entry = Source::read(path.string());
  } catch (const Error&) {
    return std::nullopt;
  }
  std::string_view body = entry->text;
  body.remove_prefix(std::min(body.size(), header_of({}, {}).size()));
  if (!entry->text.starts_with(header_of(key, body))) return std::nullopt;

  utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
  return split_parts(body);
}

void DiskCache::store(const std::string& key, const std::vector<std::string>& parts) const {
  std::error_code ignored;
  std::filesystem::create_directories((directory_ / "").parent_path().parent_path(), ignored);
  mkdir(directory_.c_str(), S_IRWXU);
  if (!is_private(directory_)) return;
  const std::string body = join_parts(parts);
  const std::string entry = header_of(key, body) + body;
  if (round_up(std::ssize(entry), kBlock) > most_bytes_) return;
  // No flush: the checksum catches what a crash leaves. A cache that cannot be written only costs
  // time.
  const std::filesystem::path path = directory_ / digest(key);
  const std::string temporary = fmt::format("{}.{:x}", path.string(), std::random_device()());
  if (!append(temporary, entry, O_EXCL) || rename(temporary.c_str(), path.c_str()) != 0) {
    unlink(temporary.c_str());
    return;
  }
  count_and_trim(round_up(std::ssize(entry), kBlock));
}

void DiskCache::count_and_trim(int64_t bytes) const {
  namespace fs = std::filesystem;
  const fs::path tally = directory_ / kTally;
  std::error_code error;
  const bool was_counted = fs::exists(tally, error);
  if (append(tally, std::string(bytes / kBlock, '.'), 0) && was_counted &&
      static_cast<int64_t>(fs::file_size(tally, error)) <= most_bytes_ / kBlock)
    return;
  std::vector<std::tuple<fs::file_time_type, int64_t, fs::path>> entries;
  int64_t total = 0;
  for (fs::directory_iterator file(directory_, error); file != fs::directory_iterator();
       file.increment(error)) {
    if (!is_entry(file->path())) continue;
    const auto size = static_cast<int64_t>(file->file_size(error));
    if (error) continue;
    entries.emplace_back(file->last_write_time(error), round_up(size, kBlock), file->path());
    total += round_up(size, kBlock);
  }
  std::ranges::sort(entries);
  // With some room to spare, so that the next store need not measure again.
  const int64_t goal = total > most_bytes_ ? most_bytes_ / 4 * 3 : total;
  for (auto entry = entries.begin(); total > goal && entry + 1 != entries.end(); ++entry) {
    fs::remove(std::get<fs::path>(*entry), error);
    total -= std::get<int64_t>(*entry);
  }
  fs::resize_file(tally, total / kBlock, error);
}

}  // namespace fencil
