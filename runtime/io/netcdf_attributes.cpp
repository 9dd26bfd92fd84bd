// Attributes, and what they say about a variable's values.
#include <algorithm>
#include <charconv>
#include <utility>

#include "runtime/io/netcdf.hpp"
#include "runtime/io/netcdf_handle.hpp"

namespace fencil {
namespace {

constexpr std::string_view kBlanks = " \t\r\n";

/// What the library leaves where nothing was written. Bytes use all their values.
std::optional<double> default_fill(DType dtype) {
  switch (dtype) {
    case DType::Int16: return NC_FILL_SHORT;
    case DType::Int32: return NC_FILL_INT;
    case DType::Int64: return static_cast<double>(NC_FILL_INT64);
    case DType::UInt16: return NC_FILL_USHORT;
    case DType::UInt32: return NC_FILL_UINT;
    case DType::UInt64: return static_cast<double>(NC_FILL_UINT64);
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

const Array* Attributes::numbers(std::string_view name) const {
  const auto found = values.find(name);
  return found == values.end() ? nullptr : std::get_if<Array>(&found->second);
}

std::optional<double> Attributes::number(std::string_view name) const {
  if (const Array* array = numbers(name); array != nullptr && array->size() > 0) {
    return to_doubles(*array)[0];
  }
  const std::vector<std::string> parts = words(name);
  if (parts.empty()) return std::nullopt;
  double value = 0;
  const auto result = std::from_chars(parts[0].data(), parts[0].data() + parts[0].size(), value);
  return result.ec == std::errc{} ? std::optional(value) : std::nullopt;
}

void Attributes::set_text(const std::string& name, std::string text) {
  values[name] = std::move(text);
}

void Attributes::set_number(const std::string& name, double number, DType dtype) {
  Array array = Array::zeros(dtype, {1});
  dispatch(dtype, [&]<typename T>(T) { *array.data<T>() = static_cast<T>(number); });
  values[name] = std::move(array);
}

std::vector<double> NetcdfVariable::fill_values() const {
  std::vector<double> fills;
  for (const char* attribute : {"_FillValue", "missing_value"}) {
    if (const Array* array = attributes.numbers(attribute)) {
      // A float64 attribute on float32 data stands for the nearest float32.
      for (const double value : to_doubles(*array)) {
        fills.push_back(dtype == DType::Float32 ? static_cast<float>(value) : value);
      }
    }
  }
  // Read as unsigned, the default fill lies in the middle of the range.
  if (dtype && !attributes.contains("_FillValue") && !attributes.contains("_Unsigned")) {
    if (const auto fill = default_fill(*dtype)) fills.push_back(*fill);
  }
  return fills;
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
