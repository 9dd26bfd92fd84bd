#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include "frontend/support/error.hpp"
#include "runtime/io/conversion.hpp"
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

std::vector<NetcdfDimension> read_dimensions(const NetcdfHandle& file) {
  int count = 0;
  file.call("", nc_inq_dimids, &count, nullptr, 0);
  std::vector<int> ids(count);
  std::vector<int> unlimited(count, -1);
  file.call("", nc_inq_dimids, &count, ids.data(), 0);
  file.call("", nc_inq_unlimdims, &count, unlimited.data());
  std::vector<NetcdfDimension> dimensions;
  for (const int id : ids) {
    Name name{};
    size_t extent = 0;
    file.call("", nc_inq_dim, id, name.data(), &extent);
    dimensions.push_back(
        {name.data(), static_cast<int64_t>(extent), std::ranges::count(unlimited, id) > 0});
  }
  return dimensions;
}

/// Tells whether a stored value stands for "no value". The comparison is exact.
class Missing {
 public:
  explicit Missing(const NetcdfVariable& variable) : fills_(variable.fill_values()) {
    // A NaN needs no test: it equals nothing, and already reads as missing.
    std::erase_if(fills_, [](long double fill) { return std::isnan(fill); });
    // A longitude is valid in any turn of the circle, so its valid range is ignored.
    if (variable.attributes.text("standard_name") == "longitude") return;
    const auto bounds = [&](const char* name) {
      // Against the conventions, some files give bounds for the unpacked values, in the unpacked
      // type. Such bounds are ignored.
      const Array* numbers = variable.attributes.numbers(name);
      const bool is_stored = numbers && (!variable.is_packed() ||
                                         is_float(numbers->dtype) == is_float(*variable.dtype));
      return is_stored ? variable.stored_values(name) : std::vector<long double>();
    };
    if (const auto least = bounds("valid_min"); least.size() == 1) least_ = least[0];
    if (const auto most = bounds("valid_max"); most.size() == 1) most_ = most[0];
    if (const auto range = bounds("valid_range"); range.size() == 2)
      std::tie(least_, most_) = std::minmax(range[0], range[1]);
  }

  template <typename T>
  bool operator()(T stored) const {
    // Only a 64-bit integer needs long double, which is slow.
    using Exact =
        std::conditional_t<sizeof(T) < 8 || std::is_same_v<T, double>, double, long double>;
    const auto value = static_cast<Exact>(stored);
    return value < static_cast<Exact>(least_) || value > static_cast<Exact>(most_) ||
           std::ranges::any_of(fills_, [&](Exact fill) { return fill == value; });
  }

 private:
  std::vector<long double> fills_;
  long double least_ = -HUGE_VALL;
  long double most_ = HUGE_VALL;
};

/// The type of the packing attributes, or float64 where that would lose stored digits.
DType unpacked_type(const NetcdfVariable& variable, DType stored) {
  DType result = promote(stored, DType::Float32);
  for (const char* name : {"scale_factor", "add_offset"}) {
    if (!variable.attributes.contains(name)) continue;
    const Array* value = variable.attributes.numbers(name);
    result = promote(result, value ? value->dtype : DType::Float64);
  }
  return result;
}

Array unpack(const NetcdfVariable& variable, const Array& stored, const std::string& label) {
  const auto number = [&](const char* name, double otherwise) {
    if (!variable.attributes.contains(name)) return otherwise;
    const std::vector<long double> all = variable.attributes.exact_numbers(name);
    if (all.size() != 1 || !std::isfinite(all[0]))
      fail("{} cannot be unpacked: its {} is not one finite number", label, name);
    return static_cast<double>(all[0]);
  };
  const double scale = number("scale_factor", 1);
  const double offset = number("add_offset", 0);
  const Missing is_missing(variable);
  Array result = Array::zeros(unpacked_type(variable, stored.dtype), stored.shape);
  result.dimensions = stored.dimensions;
  const auto unpack_to = [&]<typename To>(To* to) {
    dispatch(stored.dtype, [&]<typename From>(From) {
      std::transform(stored.data<From>(), stored.data<From>() + stored.size(), to, [&](From from) {
        return is_missing(from) ? std::numeric_limits<To>::quiet_NaN()
                                : static_cast<To>(static_cast<double>(from) * scale + offset);
      });
    });
  };
  result.dtype == DType::Float32 ? unpack_to(result.data<float>())
                                 : unpack_to(result.data<double>());
  return result;
}

template <typename T>
void replace_by_nan(Array& array, const Missing& is_missing) {
  std::replace_if(array.data<T>(), array.data<T>() + array.size(), is_missing,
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
  dimensions_ = read_dimensions(*handle_);
}

NetcdfReader::~NetcdfReader() = default;

bool NetcdfReader::has_groups() const {
  int groups = 0;
  handle_->call("", nc_inq_grps, &groups, nullptr);
  return groups > 0;
}

const NetcdfVariable* NetcdfReader::find(std::string_view variable) const {
  const auto found = std::ranges::find(variables_, variable, &NetcdfVariable::name);
  return found == variables_.end() ? nullptr : &*found;
}

const NetcdfVariable& NetcdfReader::get(std::string_view variable) const {
  if (const NetcdfVariable* found = find(variable)) return *found;
  std::vector<std::string> names(variables_.size());
  std::ranges::transform(variables_, names.begin(), &NetcdfVariable::name);
  fail("{} has no variable `{}`\nnote: it has {}{}", name_, variable, list_of_names(names),
       has_groups() ? " in its root group, and other groups are not read" : "");
}

Array NetcdfReader::read_stored(const NetcdfVariable& variable,
                                const std::optional<Part>& part) const {
  if (!variable.dtype) fail("`{}` in {} does not hold numbers", variable.name, name_);
  const Part wanted = part.value_or(Part::whole(variable.shape));
  double bytes = size_of(*variable.dtype);
  for (const int64_t extent : wanted.shape) bytes *= extent;
  require_memory(bytes, fmt::format("`{}` in {}", variable.name, name_));
  Array array = Array::zeros(variable.signed_dtype(), wanted.shape);
  array.dimensions = variable.dimensions;
  if (array.bytes.empty()) return array;
  handle_->read(variable.name, id_of(variable), wanted, array.bytes.data());
  return array;
}

bool NetcdfReader::has_missing_values(const NetcdfVariable& variable) const {
  const Array all = read_stored(variable);
  return dispatch(all.dtype, [&]<typename T>(T) {
    return std::any_of(all.data<T>(), all.data<T>() + all.size(), Missing(variable));
  });
}

Array NetcdfReader::read(const NetcdfVariable& variable, const std::optional<Part>& part,
                         std::optional<DType> wanted) const {
  Array array = read_stored(variable, part);
  const Attributes& attributes = variable.attributes;
  if (size_of(array.dtype) == 1 && attributes.text("dtype") == "bool") {
    array.dtype = DType::Bool;
    for (std::byte& value : array.bytes) value = std::min(value, std::byte{1});
    return array;
  }
  const std::string label = fmt::format("`{}` in {}", variable.name, name_);
  if (variable.is_packed()) return unpack(variable, array, label);
  const Missing is_missing(variable);
  if (array.dtype == DType::Float32) replace_by_nan<float>(array, is_missing);
  if (array.dtype == DType::Float64) replace_by_nan<double>(array, is_missing);
  if (is_float(array.dtype) || !wanted || !is_float(*wanted)) return array;
  std::variant<Array, Scalar> result = converted_exactly(array, *wanted, is_missing);
  if (const Scalar* changed = std::get_if<Scalar>(&result)) {
    fail("{} holds the {} {}, which {} would round", label, name_of(array.dtype), changed->text(),
         name_of(*wanted));
  }
  return std::get<Array>(std::move(result));
}

}  // namespace fencil
