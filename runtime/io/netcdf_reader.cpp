#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include "frontend/support/error.hpp"
#include "runtime/io/memory_limit.hpp"
#include "runtime/io/netcdf.hpp"
#include "runtime/io/netcdf_classic.hpp"
#include "runtime/io/netcdf_handle.hpp"

namespace fencil {
namespace {

using Name = std::array<char, NC_MAX_NAME + 1>;

std::string read_strings(const NetcdfHandle& file, int variable, const char* name, size_t count) {
  std::vector<char*> strings(count);
  file.call(name, nc_get_att_string, variable, name, strings.data());
  std::string text;
  for (const char* string : strings) {
    if (string != nullptr) text += (text.empty() ? "" : " ") + std::string(string);
  }
  file.call(name, [&](int) { return nc_free_string(count, strings.data()); });
  return text;
}

Attributes read_attributes(const NetcdfHandle& file, int variable) {
  Attributes attributes;
  int count = 0;
  file.call("", nc_inq_varnatts, variable, &count);
  for (int i = 0; i < count; ++i) {
    Name buffer{};
    file.call("", nc_inq_attname, variable, i, buffer.data());
    const char* name = buffer.data();
    nc_type type = NC_NAT;
    size_t length = 0;
    file.call(name, nc_inq_att, variable, name, &type, &length);
    if (length == 0) continue;
    if (const auto dtype = dtype_of_netcdf(type)) {
      Array numbers = Array::zeros(*dtype, {static_cast<int64_t>(length)});
      file.call(name, nc_get_att, variable, name, numbers.bytes.data());
      attributes.values[name] = std::move(numbers);
    } else if (type == NC_CHAR) {
      std::string text(length, '\0');
      file.call(name, nc_get_att_text, variable, name, text.data());
      attributes.set_text(name, text.substr(0, text.find('\0')));
    } else if (type == NC_STRING) {
      attributes.set_text(name, read_strings(file, variable, name, length));
    }
  }
  return attributes;
}

NetcdfVariable describe(const NetcdfHandle& file, int id) {
  Name name{};
  nc_type type = NC_NAT;
  int rank = 0;
  file.call("", nc_inq_var, id, name.data(), &type, &rank, nullptr, nullptr);
  NetcdfVariable variable{.name = name.data(), .dtype = dtype_of_netcdf(type)};
  std::vector<int> dimensions(rank);
  file.call(variable.name, nc_inq_vardimid, id, dimensions.data());
  for (const int dimension : dimensions) {
    size_t extent = 0;
    file.call(variable.name, nc_inq_dim, dimension, name.data(), &extent);
    variable.dimensions.emplace_back(name.data());
    variable.shape.push_back(static_cast<int64_t>(extent));
  }
  variable.attributes = read_attributes(file, id);
  return variable;
}

/// Applies `_Unsigned`, which changes the meaning of the bits and of the fill values.
void reinterpret_sign(const NetcdfVariable& variable, Array& array, std::vector<double>& fills) {
  constexpr int kToUnsigned = static_cast<int>(DType::UInt8) - static_cast<int>(DType::Int8);
  const std::string flag = variable.attributes.text("_Unsigned");
  const double range = std::ldexp(1.0, 8 * size_of(array.dtype));
  if (is_signed(array.dtype) && (flag == "true" || flag == "True")) {
    array.dtype = static_cast<DType>(static_cast<int>(array.dtype) + kToUnsigned);
    for (double& fill : fills) fill += fill < 0 ? range : 0;
  } else if (is_unsigned(array.dtype) && (flag == "false" || flag == "False")) {
    array.dtype = static_cast<DType>(static_cast<int>(array.dtype) - kToUnsigned);
    for (double& fill : fills) fill -= fill >= range / 2 ? range : 0;
  }
}

/// The type of the packing attributes, or float64 where that would lose stored digits.
DType unpacked_type(const NetcdfVariable& variable, DType stored) {
  DType result = promote(stored, DType::Float32);
  for (const char* name : {"scale_factor", "add_offset"}) {
    if (const Array* value = variable.attributes.numbers(name)) {
      result = promote(result, value->dtype);
    }
  }
  return result;
}

Array unpack(const NetcdfVariable& variable, const Array& stored,
             const std::vector<double>& fills) {
  const double scale = variable.attributes.number("scale_factor").value_or(1);
  const double offset = variable.attributes.number("add_offset").value_or(0);
  Array result = Array::zeros(unpacked_type(variable, stored.dtype), stored.shape);
  result.dimensions = stored.dimensions;
  const auto unpack_to = [&]<typename To>(To* to) {
    dispatch(stored.dtype, [&]<typename From>(From) {
      std::transform(stored.data<From>(), stored.data<From>() + stored.size(), to, [&](From from) {
        const auto value = static_cast<double>(from);
        return std::ranges::count(fills, value) > 0 ? std::numeric_limits<To>::quiet_NaN()
                                                    : static_cast<To>(value * scale + offset);
      });
    });
  };
  result.dtype == DType::Float32 ? unpack_to(result.data<float>())
                                 : unpack_to(result.data<double>());
  return result;
}

template <typename T>
void replace_by_nan(Array& array, double fill) {
  std::replace(array.data<T>(), array.data<T>() + array.size(), static_cast<T>(fill),
               std::numeric_limits<T>::quiet_NaN());
}

}  // namespace

NetcdfReader::NetcdfReader(const std::filesystem::path& path) : name_(path.string()) {
  check_classic_netcdf(path);
  handle_ = std::make_unique<NetcdfHandle>(path);
  attributes_ = read_attributes(*handle_, NC_GLOBAL);
  int count = 0;
  handle_->call("", nc_inq_nvars, &count);
  for (int id = 0; id < count; ++id) variables_.push_back(describe(*handle_, id));
}

NetcdfReader::~NetcdfReader() = default;

const NetcdfVariable* NetcdfReader::find(std::string_view variable) const {
  const auto found = std::ranges::find(variables_, variable, &NetcdfVariable::name);
  return found == variables_.end() ? nullptr : &*found;
}

const NetcdfVariable& NetcdfReader::get(std::string_view variable) const {
  if (const NetcdfVariable* found = find(variable)) return *found;
  std::vector<std::string> names(variables_.size());
  std::ranges::transform(variables_, names.begin(), &NetcdfVariable::name);
  fail("{} has no variable `{}`\nnote: it has {}", name_, variable, list_of_names(names));
}

Array NetcdfReader::read_stored(const NetcdfVariable& variable,
                                const std::optional<Part>& part) const {
  if (!variable.dtype) fail("`{}` in {} does not hold numbers", variable.name, name_);
  // The extents are given, since an unlimited one may have grown after the file was opened.
  const Part wanted = part.value_or(Part::whole(variable.shape));
  double bytes = size_of(*variable.dtype);
  for (const int64_t extent : wanted.shape) bytes *= extent;
  require_memory(bytes, fmt::format("`{}` in {}", variable.name, name_));
  Array array = Array::zeros(*variable.dtype, wanted.shape);
  array.dimensions = variable.dimensions;
  if (array.bytes.empty()) return array;
  const Slab slab(wanted);
  handle_->call(variable.name, nc_get_vara, static_cast<int>(&variable - variables_.data()),
                slab.start.data(), slab.count.data(), array.bytes.data());
  return array;
}

Array NetcdfReader::read(const NetcdfVariable& variable, const std::optional<Part>& part) const {
  Array array = read_stored(variable, part);
  const Attributes& attributes = variable.attributes;
  if (size_of(array.dtype) == 1 && attributes.text("dtype") == "bool") {
    array.dtype = DType::Bool;
    for (std::byte& value : array.bytes) value = std::min(value, std::byte{1});
    return array;
  }
  std::vector<double> fills = variable.fill_values();
  reinterpret_sign(variable, array, fills);
  if (attributes.contains("scale_factor") || attributes.contains("add_offset")) {
    return unpack(variable, array, fills);
  }
  for (const double fill : fills) {
    if (array.dtype == DType::Float32) replace_by_nan<float>(array, fill);
    if (array.dtype == DType::Float64) replace_by_nan<double>(array, fill);
  }
  return array;
}

}  // namespace fencil
