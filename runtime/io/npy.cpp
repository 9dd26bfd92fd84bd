#include "runtime/io/npy.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <limits>
#include <numeric>
#include <optional>
#include <set>
#include <string_view>

#include "frontend/support/error.hpp"
#include "runtime/io/binary_file.hpp"

namespace fencil {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr char kHostOrder = std::endian::native == std::endian::little ? '<' : '>';
/// NumPy's own limit.
constexpr size_t kMostDimensions = 64;
constexpr int64_t kLongestHeader = 1 << 20;

struct Header {
  std::string descr;
  bool fortran_order = false;
  std::vector<int64_t> shape;
};

/// Parses the Python dictionary {'descr': '<f8', 'fortran_order': False, 'shape': (3, 4)}.
class HeaderParser {
 public:
  HeaderParser(std::string_view text, std::string_view file) : rest_(text), file_(file) {}

  Header parse() {
    std::optional<std::string> descr;
    std::optional<bool> fortran_order;
    std::optional<std::vector<int64_t>> shape;
    std::set<std::string> keys;
    require("{");
    while (!accept("}")) {
      const std::string key = quoted();
      require(":");
      if (!keys.insert(key).second) garbled("each key once");
      if (key == "descr") {
        if (accept("[")) {
          fail("{} holds a structured array\nnote: save each member as an array of its own", file_);
        }
        descr = quoted();
      } else if (key == "fortran_order") {
        fortran_order = accept("True");
        if (!*fortran_order) require("False");
      } else if (key == "shape") {
        shape = extents();
      } else {
        garbled("'descr', 'fortran_order' or 'shape'");
      }
      if (accept(",")) continue;
      require("}");
      break;
    }
    if (!descr || !fortran_order || !shape) garbled("'descr', 'fortran_order' and 'shape'");
    skip_space();
    if (rest_.find_first_not_of('\0') != std::string_view::npos) garbled("nothing after `}`");
    return {*descr, *fortran_order, *shape};
  }

 private:
  [[noreturn]] void garbled(std::string_view expected) const {
    fail("{} has a damaged .npy header: expected {}", file_, expected);
  }

  void skip_space() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  bool accept(std::string_view token) {
    skip_space();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void require(std::string_view token) {
    if (!accept(token)) garbled(fmt::format("`{}`", token));
  }

  std::string quoted() {
    const bool single = accept("'");
    if (!single && !accept("\"")) garbled("a string");
    const size_t end = rest_.find(single ? '\'' : '"');
    if (end == std::string_view::npos) garbled("the end of a string");
    std::string text(rest_.substr(0, end));
    rest_.remove_prefix(end + 1);
    return text;
  }

  std::vector<int64_t> extents() {
    std::vector<int64_t> shape;
    require("(");
    while (!accept(")")) {
      int64_t extent = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), extent);
      if (error != std::errc{} || extent < 0) garbled("an extent");
      if (shape.size() == kMostDimensions) garbled("at most 64 dimensions");
      shape.push_back(extent);
      rest_.remove_prefix(end - rest_.data());
      accept("L");  // Python 2's long integers.
      if (accept(",")) continue;
      require(")");
      break;
    }
    return shape;
  }

  std::string_view rest_;
  std::string_view file_;
};

Header read_header(BinaryFile& file) {
  std::string magic(std::min<int64_t>(kMagic.size(), file.size()), '\0');
  file.read(magic.data(), magic.size());
  if (magic != kMagic) {
    fail("{} is not a .npy file\nnote: {}", file.name(),
         magic.starts_with("PK") ? "it is an archive (.npz); save the one array with numpy.save"
                                 : "numpy.save writes one");
  }
  std::array<uint8_t, 2> version{};
  file.read(version.data(), version.size());
  if (version[0] < 1 || version[0] > 3 || version[1] != 0) {
    fail("{} has .npy version {}.{}, but only 1.0, 2.0 and 3.0 are known", file.name(), version[0],
         version[1]);
  }
  std::array<uint8_t, 4> digits{};
  file.read(digits.data(), version[0] == 1 ? 2 : 4);
  int64_t length = 0;
  for (int i = 3; i >= 0; --i) length = length * 256 + digits[i];
  if (length > kLongestHeader) {
    fail("{} has a damaged .npy header: it claims to be {} bytes long", file.name(), length);
  }
  std::string text(length, '\0');
  file.read(text.data(), length);
  return HeaderParser(text, file.name()).parse();
}

/// Returns NumPy's code for a type, such as "f8", "i4" or "b1".
std::string code_of(DType dtype) {
  const char kind = is_float(dtype) ? 'f' : is_signed(dtype) ? 'i' : is_unsigned(dtype) ? 'u' : 'b';
  return fmt::format("{}{}", kind, size_of(dtype));
}

DType dtype_of(std::string_view code, const std::string& file) {
  // The format allows whatever numpy.dtype() takes, and writers other than NumPy use these codes.
  if (code == "?") return DType::Bool;
  if (code == "f" || code == "d") return code == "f" ? DType::Float32 : DType::Float64;
  if (const std::optional<DType> named = dtype_named(code)) return *named;
  for (int i = 0; i <= static_cast<int>(DType::Float64); ++i) {
    if (code == code_of(static_cast<DType>(i))) return static_cast<DType>(i);
  }
  const std::string what = code.starts_with('O')   ? "Python objects"
                           : code.starts_with('c') ? "complex numbers"
                           : code.starts_with('U') || code.starts_with('S')
                               ? "strings"
                               : fmt::format("elements of type `{}`", code.substr(0, 16));
  fail("{} holds {}\nnote: a field holds bools, integers, float16, float32 or float64", file, what);
}

float widen_half(uint16_t bits) {
  const int exponent = (bits >> 10) & 31;
  const float fraction = bits & 1023;
  float magnitude = std::ldexp(fraction + 1024, exponent - 25);
  if (exponent == 0) magnitude = std::ldexp(fraction, -24);
  if (exponent == 31) {
    magnitude = fraction == 0 ? std::numeric_limits<float>::infinity()
                              : std::numeric_limits<float>::quiet_NaN();
  }
  return (bits >> 15) != 0 ? -magnitude : magnitude;
}

Array widen_halves(const Array& halves) {
  Array result = Array::zeros(DType::Float32, halves.shape);
  std::transform(halves.data<uint16_t>(), halves.data<uint16_t>() + halves.size(),
                 result.data<float>(), widen_half);
  return result;
}

void check_length(const BinaryFile& file, DType dtype, const std::vector<int64_t>& shape) {
  double needed = size_of(dtype);
  for (const int64_t extent : shape) needed *= std::max<int64_t>(extent, 1);
  if (needed > 0x1p62) {
    fail("{} has a damaged .npy header: the shape {} is too large", file.name(), shape_text(shape));
  }
  if (byte_size(dtype, shape) > file.remaining()) {
    fail("{} is truncated: the shape {} needs {} bytes of data, but there are {}", file.name(),
         shape_text(shape), byte_size(dtype, shape), file.remaining());
  }
  if (byte_size(dtype, shape) < file.remaining()) {
    fail(
        "{} contradicts itself: the shape {} needs {} bytes of data, but there are {}\nnote: its "
        "header has the wrong shape or type, or several arrays were saved to it",
        file.name(), shape_text(shape), byte_size(dtype, shape), file.remaining());
  }
}

}  // namespace

LazyArray open_npy(const std::filesystem::path& path) {
  const auto file = std::make_shared<BinaryFile>(BinaryFile::for_reading(path));
  Header header = read_header(*file);
  std::string_view code = header.descr;
  const bool swapped = code.starts_with(kHostOrder == '<' ? '>' : '<');
  if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
  const bool half = code == "f2";
  const DType stored = half ? DType::UInt16 : dtype_of(code, file->name());
  check_length(*file, stored, header.shape);

  if (header.fortran_order) std::ranges::reverse(header.shape);
  LazyArray array;
  array.dtype = half ? DType::Float32 : stored;
  array.shape = header.shape;
  array.order = row_major(array.shape.size());
  array.read = [=, start = file->size() - file->remaining()](const Part& part) {
    Array values = Array::zeros(stored, part.shape);
    std::byte* next = values.bytes.data();
    for_each_stretch(header.shape, part, [&](int64_t first, int64_t count) {
      file->seek(start + first * size_of(stored));
      file->read(next, count * size_of(stored));
      next += count * size_of(stored);
    });
    if (swapped) swap_bytes(values.bytes, size_of(values.dtype));
    if (half) values = widen_halves(values);
    if (stored == DType::Bool) {
      for (std::byte& value : values.bytes) value = std::min(value, std::byte{1});
    }
    return values;
  };
  if (!header.fortran_order) return array;
  std::vector<int> reversed(array.shape.size());
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  return transposed(array, reversed);
}

void write_npy(const NamedPath& path, const LazyArray& array) {
  if (array.shape.size() > kMostDimensions) {
    fail("cannot write {}: NumPy allows {} dimensions", path.name, kMostDimensions);
  }
  std::string header = fmt::format(
      "{{'descr': '{}{}', 'fortran_order': False, 'shape': {}, }}",
      size_of(array.dtype) == 1 ? '|' : kHostOrder, code_of(array.dtype),
      array.shape.size() == 1 ? fmt::format("({},)", array.shape[0]) : shape_text(array.shape));
  // The data starts at a multiple of 64 bytes.
  header.append(63 - (kMagic.size() + 4 + header.size()) % 64, ' ');
  header += '\n';
  const std::array<uint8_t, 4> version_and_length = {1, 0, static_cast<uint8_t>(header.size()),
                                                     static_cast<uint8_t>(header.size() >> 8)};
  const auto start = [&] {
    BinaryFile file = BinaryFile::for_writing(path);
    file.write(kMagic.data(), kMagic.size());
    file.write(version_and_length.data(), version_and_length.size());
    file.write(header.data(), header.size());
    return file;
  };
  if (is_shared(array)) {
    start().close();
    const auto offset = std::ssize(kMagic) + std::ssize(version_and_length) + std::ssize(header);
    if (write_together(array, path.path, offset, std::endian::native == std::endian::big)) return;
  }
  BinaryFile file = start();
  for_each_part(Part::whole(array.shape), row_major(array.shape.size()),
                array.part_bytes / size_of(array.dtype), [&](const Part& part) {
                  const Array values = array.read(part);
                  file.write(values.bytes.data(), values.bytes.size());
                });
  file.close();
}

}  // namespace fencil
