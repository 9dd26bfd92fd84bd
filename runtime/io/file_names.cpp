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

}  // namespace

bool is_netcdf_file(const std::filesystem::path& path) {
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) return false;
  std::string start(4, '\0');
  return pread(Descriptor(path, O_RDONLY).number(), start.data(), start.size(), 0) > 0 &&
         (start == "CDF\1" || start == "CDF\2" || start == "CDF\5" || start == "\x89HDF");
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
