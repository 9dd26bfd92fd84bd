#include "runtime/io/netcdf_classic.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>
#include <vector>

#include "frontend/support/error.hpp"
#include "runtime/io/binary_file.hpp"

namespace fencil {
namespace {

/// Where a variable lies in the file. Sizes are doubles, which are exact for any real file and
/// cannot overflow for a damaged one.
struct Extent {
  std::string variable;
  double begin = 0;
  /// The variable's size, or that of one record if it has records.
  double bytes = 0;
  bool has_records = false;
};

class ClassicHeader {
 public:
  ClassicHeader(BinaryFile& file, int version)
      : file_(file), count_bytes_(version == 5 ? 8 : 4), offset_bytes_(version == 1 ? 4 : 8) {}

  ClassicRecords check() {
    const uint64_t stated_records = number(count_bytes_);
    // All ones is the format's mark for a stream, which the library would take for a count.
    if (stated_records == (~uint64_t{0} >> (64 - 8 * count_bytes_)))
      fail(
          "{} does not say how many records it has\nnote: it was written as a stream, and not "
          "finished",
          file_.name());
    const auto records = static_cast<double>(stated_records);
    for (int64_t n = list_length(); n > 0; --n) {
      name();
      dimensions_.push_back(static_cast<double>(number(count_bytes_)));
    }
    skip_attributes();
    std::vector<Extent> extents;
    for (int64_t n = list_length(); n > 0; --n) extents.push_back(variable());

    // Records are interleaved, each padded to four bytes unless only one variable has them.
    const bool padded = std::ranges::count(extents, true, &Extent::has_records) > 1;
    double record_bytes = 0;
    for (const Extent& extent : extents) {
      if (extent.has_records)
        record_bytes += padded ? 4 * std::ceil(extent.bytes / 4) : extent.bytes;
    }
    for (const Extent& extent : extents) {
      if (extent.has_records && records == 0) continue;
      const double end =
          extent.begin + extent.bytes + (extent.has_records ? (records - 1) * record_bytes : 0);
      if (end > file_.size()) {
        fail("{} is truncated: it has {} bytes, but `{}` ends at byte {:.0f}", file_.name(),
             file_.size(), extent.variable, end);
      }
    }
    // In a file with no record yet, nothing has limited these.
    const auto exact = [](double bytes) { return static_cast<int64_t>(std::min(bytes, 0x1p53)); };
    ClassicRecords found{exact(records), count_bytes_, exact(record_bytes)};
    for (const Extent& extent : extents)
      (extent.has_records ? found.starts : found.fixed_starts)[extent.variable] =
          exact(extent.begin);
    return found;
  }

 private:
  [[noreturn]] void damaged() const { fail("{} has a damaged netCDF header", file_.name()); }

  uint64_t number(int bytes) {
    std::array<uint8_t, 8> digits{};
    file_.read(digits.data(), bytes);
    uint64_t value = 0;
    for (int i = 0; i < bytes; ++i) value = value << 8 | digits[i];
    return value;
  }

  /// Reads a count of things in the header. Each takes at least a byte, which bounds the count.
  int64_t count() {
    const uint64_t value = number(count_bytes_);
    if (value > static_cast<uint64_t>(file_.remaining())) {
      fail("{} is truncated, or its netCDF header is damaged", file_.name());
    }
    return static_cast<int64_t>(value);
  }

  int64_t list_length() {
    number(4);
    return count();
  }

  std::string name() {
    constexpr int64_t kLongestName = 256;
    const int64_t length = count();
    if (length > kLongestName) damaged();
    std::string text(length, '\0');
    file_.read(text.data(), length);
    file_.skip(-length & 3);
    return text;
  }

  int element_bytes() {
    constexpr std::array kBytesByType = {1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8};
    const uint64_t type = number(4);
    if (type < 1 || type > kBytesByType.size()) damaged();
    return kBytesByType[type - 1];
  }

  void skip_attributes() {
    for (int64_t n = list_length(); n > 0; --n) {
      name();
      const int element = element_bytes();
      file_.skip((count() * element + 3) / 4 * 4);
    }
  }

  Extent variable() {
    Extent extent{.variable = name(), .bytes = 1};
    for (int64_t n = count(); n > 0; --n) {
      const uint64_t id = number(count_bytes_);
      if (id >= dimensions_.size()) damaged();
      extent.has_records |= dimensions_[id] == 0;
      extent.bytes *= std::max(dimensions_[id], 1.0);
    }
    skip_attributes();
    extent.bytes *= element_bytes();
    number(count_bytes_);  // A size, which is wrong beyond 4 GiB.
    extent.begin = static_cast<double>(number(offset_bytes_));
    return extent;
  }

  BinaryFile& file_;
  int count_bytes_;
  int offset_bytes_;
  std::vector<double> dimensions_;
};

}  // namespace

std::optional<ClassicRecords> check_classic_netcdf(const std::filesystem::path& path) {
  BinaryFile file = BinaryFile::for_reading(path);
  std::array<char, 4> magic{};
  if (file.size() < 8) fail("{} is not a netCDF file: it has {} bytes", file.name(), file.size());
  file.read(magic.data(), magic.size());
  const int version = static_cast<unsigned char>(magic[3]);
  if (std::string_view(magic.data(), 3) != "CDF" || (version != 1 && version != 2 && version != 5))
    return std::nullopt;
  return ClassicHeader(file, version).check();
}

}  // namespace fencil
