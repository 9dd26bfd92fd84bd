// Attributes, and what they say about a variable's values.
#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

#include "runtime/io/names.hpp"
#include "runtime/io/netcdf.hpp"
#include "runtime/io/netcdf_handle.hpp"

namespace fencil {
namespace {

constexpr std::string_view kBlanks = " \t\r\n";

/// The value that the library leaves where nothing was written. Bytes have none: they use all
/// values.
std::optional<long double> default_fill(DType dtype) {
  switch (dtype) {
    case DType::Int16: return NC_FILL_SHORT;
    case DType::Int32: return NC_FILL_INT;
    case DType::Int64: return NC_FILL_INT64;
    case DType::UInt16: return NC_FILL_USHORT;
    case DType::UInt32: return NC_FILL_UINT;
    case DType::UInt64: return NC_FILL_UINT64;
    case DType::Float32: return NC_FILL_FLOAT;
    case DType::Float64: return NC_FILL_DOUBLE;
    default: return std::nullopt;
  }
}

}  // namespace

std::string Attributes::text(std::string_view name) const {
  const auto found = values.find(name);
  const auto* text = found == values.end() ? nullptr : std::get_if<std::string>(&found->second);
  return text != nullptr ? *text : "";
}

std::vector<std::string> Attributes::words(std::string_view name) const {
  const std::string all = text(name);
  std::vector<std::string> result;
  for (size_t begin = all.find_first_not_of(kBlanks); begin != std::string::npos;) {
    const size_t end = all.find_first_of(kBlanks, begin);
    result.push_back(all.substr(begin, end - begin));
    begin = all.find_first_not_of(kBlanks, end);
  }
  return result;
}

std::string Attributes::keyword(std::string_view name) const {
  const std::vector<std::string> all = words(name);
  return all.empty() ? "" : lowercase(all[0]);
}

const Array* Attributes::numbers(std::string_view name) const {
  const auto found = values.find(name);
  return found == values.end() ? nullptr : std::get_if<Array>(&found->second);
}

std::vector<long double> Attributes::exact_numbers(std::string_view name) const {
  std::vector<long double> all;
  if (const Array* array = numbers(name)) {
    dispatch(array->dtype, [&]<typename T>(T) {
      all.assign(array->data<T>(), array->data<T>() + array->size());
    });
  }
  for (const std::string& word : words(name)) {
    const char* last = word.data() + word.size();
    const auto [end, status] = std::from_chars(&word[word[0] == '+'], last, all.emplace_back());
    // CDL marks a float32 with an `f`.
    if (status != std::errc{} || (end != last && std::string_view(end) != "f")) return {};
  }
  return all;
}

std::optional<double> Attributes::number(std::string_view name) const {
  const std::vector<long double> all = exact_numbers(name);
  return all.empty() ? std::nullopt : std::optional<double>(all[0]);
}

void Attributes::set_text(const std::string& name, std::string text) {
  values[name] = std::move(text);
}

void Attributes::set_number(const std::string& name, double number, DType dtype) {
  Array array = Array::zeros(dtype, {1});
  dispatch(dtype, [&]<typename T>(T) { *array.data<T>() = static_cast<T>(number); });
  values[name] = std::move(array);
}

DType NetcdfVariable::signed_dtype() const {
  constexpr int kToUnsigned = static_cast<int>(DType::UInt8) - static_cast<int>(DType::Int8);
  const std::string flag = attributes.keyword("_Unsigned");
  const int change = is_signed(*dtype) && flag == "true"      ? kToUnsigned
                     : is_unsigned(*dtype) && flag == "false" ? -kToUnsigned
                                                              : 0;
  return static_cast<DType>(static_cast<int>(*dtype) + change);
}

std::vector<long double> NetcdfVariable::stored_values(std::string_view attribute) const {
  std::vector<long double> values = attributes.exact_numbers(attribute);
  if (!dtype) return values;
  const DType meant = signed_dtype();
  const double range = std::ldexp(1.0, 8 * size_of(meant));
  for (long double& value : values) {
    // A float64 attribute on float32 data stands for the nearest float32.
    if (meant == DType::Float32) value = static_cast<float>(value);
    if (meant == DType::Float64) value = static_cast<double>(value);
    if (meant != dtype && is_unsigned(meant) && value < 0) value += range;
    if (meant != dtype && is_signed(meant) && value >= range / 2) value -= range;
  }
  return values;
}

std::vector<long double> NetcdfVariable::fill_values() const {
  std::vector<long double> fills = stored_values("_FillValue");
  for (const long double value : stored_values("missing_value")) fills.push_back(value);
  // Read as unsigned, the default fill lies in the middle of the range.
  if (dtype && !attributes.contains("_FillValue") && !attributes.contains("_Unsigned")) {
    if (const auto fill = default_fill(*dtype)) fills.push_back(*fill);
  }
  return fills;
}

bool NetcdfVariable::is_packed() const {
  return attributes.contains("scale_factor") || attributes.contains("add_offset");
}

bool NetcdfVariable::has_dimension(std::string_view dimension) const {
  return std::ranges::count(dimensions, dimension) > 0;
}

Attributes without_encoding(Attributes attributes) {
  constexpr auto kEncoding = std::to_array<std::string_view>(
      {"scale_factor", "add_offset", "missing_value", "valid_min", "valid_max", "valid_range",
       "actual_range", "least_significant_digit", "quantization", "quantization_nsd",
       "quantization_nsb", "dtype"});
  // The library's own, such as _FillValue, _Unsigned and _Quantize..., start with an underscore.
  std::erase_if(attributes.values, [&](const auto& entry) {
    return entry.first.starts_with('_') || std::ranges::count(kEncoding, entry.first) > 0;
  });
  return attributes;
}

std::string list_of_names(const std::vector<std::string>& names) {
  constexpr size_t kMostShown = 24;
  std::string text;
  for (size_t i = 0; i < std::min(names.size(), kMostShown); ++i) {
    text += (i == 0 ? "" : ", ") + names[i];
  }
  if (names.size() > kMostShown) {
    text += " and " + std::to_string(names.size() - kMostShown) + " more";
  }
  return names.empty() ? "none" : text;
}

}  // namespace fencil
