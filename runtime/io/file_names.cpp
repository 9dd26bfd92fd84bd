#include "runtime/io/file_names.hpp"

#include <algorithm>
#include <array>

#include "frontend/support/descriptor.hpp"
#include "runtime/io/names.hpp"

namespace fencil {
namespace {

bool has_netcdf_suffix(const std::string& path) {
  constexpr std::array kSuffixes = {".nc", ".nc4", ".nc3", ".cdf", ".netcdf"};
  return std::ranges::any_of(kSuffixes, [&](const char* end) { return has_extension(path, end); });
}

/// Reads as many bytes as the longest signature has, or fewer at the end of the file.
std::string bytes_at(const Descriptor& file, int64_t offset) {
  std::string bytes(8, '\0');
  bytes.resize(std::max<ssize_t>(pread(file.number(), bytes.data(), bytes.size(), offset), 0));
  return bytes;
}

}  // namespace

bool is_netcdf_file(const std::filesystem::path& path) {
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) return false;
  const std::string start = bytes_at(Descriptor(path, O_RDONLY), 0).substr(0, 4);
  return start == "CDF\1" || start == "CDF\2" || start == "CDF\5" || start == "\x89HDF" ||
         has_user_block(path);
}

bool has_user_block(const std::filesystem::path& path) {
  const Descriptor file(path, O_RDONLY);
  for (int64_t offset = 0;; offset = std::max<int64_t>(512, 2 * offset)) {
    const std::string found = bytes_at(file, offset);
    if (found.empty() || found == "\x89HDF\r\n\x1a\n") return !found.empty() && offset > 0;
  }
}

std::optional<NetcdfName> as_netcdf(const std::string& word) {
  if (has_extension(word, ".npy") && !is_netcdf_file(word)) return std::nullopt;
  for (size_t end = word.size(); end != std::string::npos && end > 0;
       end = word.rfind(':', end - 1)) {
    const std::string path = word.substr(0, end);
    if (has_netcdf_suffix(path) || is_netcdf_file(path))
      return NetcdfName{path, word.substr(std::min(end + 1, word.size()))};
  }
  return std::nullopt;
}

bool names_a_file(const std::string& word) {
  return has_extension(word, ".npy") || as_netcdf(word);
}

}  // namespace fencil
