#include "runtime/tools/files/old_variable.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "runtime/io/netcdf_copy.hpp"

namespace fencil {
namespace {

/// Calls `visit` with the elements of a floating-point array, and does nothing for another.
template <typename Visit>
void with_floats(Array& array, Visit visit) {
  if (array.dtype == DType::Float32) visit(std::span(array.data<float>(), array.size()));
  if (array.dtype == DType::Float64) visit(std::span(array.data<double>(), array.size()));
}

}  // namespace

bool holds_a_fill_value(const LazyArray& array, const NetcdfVariable& variable) {
  std::vector<long double> fills = variable.fill_values();
  std::erase_if(fills, [](long double fill) { return std::isnan(fill); });
  if (fills.empty() || !is_float(array.dtype)) return false;
  constexpr int64_t kScannedBytes = 1 << 24;
  bool found = false;
  for_each_part(Part::whole(array.shape), array.order,
                std::min(array.part_bytes, kScannedBytes) / size_of(array.dtype),
                [&](const Part& part) {
                  Array values = array.read(part);
                  with_floats(values, [&]<typename T>(std::span<T> all) {
                    for (const long double fill : fills)
                      found = found || std::ranges::count(all, static_cast<T>(fill)) > 0;
                  });
                });
  return found;
}

LazyArray as_stored(LazyArray array, const NetcdfVariable& variable) {
  const Attributes& attributes = variable.attributes;
  const std::vector<long double> fills = variable.fill_values();
  const bool states_fill =
      attributes.contains("_FillValue") || attributes.contains("missing_value");
  const long double fill = states_fill && !fills.empty() ? fills[0] : NAN;
  if (array.dtype == variable.dtype && (std::isnan(fill) || !is_float(array.dtype))) return array;
  array.dtype = *variable.dtype;
  array.read = [read = array.read, fill, dtype = array.dtype](const Part& part) {
    Array values = read(part);
    with_floats(values, [&]<typename T>(std::span<T> all) {
      if (!std::isnan(fill))
        std::ranges::replace_if(all, [](T x) { return std::isnan(x); }, static_cast<T>(fill));
    });
    values.dtype = dtype;
    return values;
  };
  return array;
}

bool takes_plainly(const NetcdfReader& file, const NetcdfVariable& variable, DType dtype) {
  const Attributes& attributes = variable.attributes;
  const bool is_bool = size_of(*variable.dtype) == 1 && attributes.text("dtype") == "bool";
  return (is_bool ? DType::Bool : variable.signed_dtype()) == dtype && !variable.is_packed() &&
         !attributes.contains("valid_min") && !attributes.contains("valid_max") &&
         !attributes.contains("valid_range") && stores_exactly(file, variable);
}

Attributes attributes_to_keep(const NetcdfVariable& old, DType dtype) {
  Attributes kept = without_encoding(old.attributes);
  if (!is_integer(dtype) || !is_integer(*old.dtype) || old.is_packed()) return kept;
  for (const char* name : {"_FillValue", "missing_value"}) {
    std::vector<long double> fills = old.stored_values(name);
    dispatch(dtype, [&]<typename T>(T) {
      using Limits = std::numeric_limits<T>;
      std::erase_if(fills,
                    [](long double x) { return !(x >= Limits::lowest() && x <= Limits::max()); });
      Array numbers = Array::zeros(dtype, {std::ssize(fills)});
      std::ranges::transform(fills, numbers.data<T>(),
                             [](long double x) { return static_cast<T>(x); });
      if (!fills.empty()) kept.values[name] = std::move(numbers);
    });
  }
  return kept;
}

std::vector<std::string> stale_attributes(const NetcdfVariable& old, const Labels& labels,
                                          bool is_fencils) {
  const auto contradicts = [&](const char* name) {
    return labels.attributes.contains(name) && old.attributes.contains(name) &&
           labels.attributes.text(name) != old.attributes.text(name);
  };
  std::vector<std::string> stale = {kGeneratedAttribute};
  if ((is_fencils && labels.is_read) || std::ranges::any_of(kDescriptiveAttributes, contradicts))
    stale.insert(stale.end(), kDescriptiveAttributes.begin(), kDescriptiveAttributes.end());
  std::erase_if(stale, [&](const std::string& name) {
    return !old.attributes.contains(name) || labels.attributes.contains(name);
  });
  return stale;
}

}  // namespace fencil
