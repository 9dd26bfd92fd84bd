// An entry is a line with kFormat, a line with the digest of the key and the rest, and then its
// parts.
#include "runtime/disk_cache.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <charconv>
#include <cstdlib>
#include <fstream>

#include "jit/codegen.hpp"
#include "runtime/io/output_files.hpp"

namespace fencil {
namespace {

constexpr std::string_view kFormat = "fencil-cache 1\n";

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

DiskCache::DiskCache(const std::string& directory)
    : directory_(directory.empty() ? default_directory() : std::filesystem::path(directory)) {}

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

  return split_parts(body);
}

void DiskCache::store(const std::string& key, const std::vector<std::string>& parts) const {
  std::error_code ignored;
  std::filesystem::create_directories((directory_ / "").parent_path().parent_path(), ignored);
  mkdir(directory_.c_str(), S_IRWXU);
  if (!is_private(directory_)) return;
  const std::string body = join_parts(parts);
  try {
    OutputFiles staged;
    const std::filesystem::path path = staged.stage(directory_ / digest(key));
    chmod(path.c_str(), S_IRUSR | S_IWUSR);
    std::ofstream file(path, std::ios::binary);
    if (file << header_of(key, body) << body << std::flush) staged.commit();
  } catch (const Error&) {
    // A cache that cannot be written only costs time.
    return;
  }
}

}  // namespace fencil
