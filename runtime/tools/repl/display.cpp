#include "runtime/tools/repl/display.hpp"

#include <cmath>

namespace fencil::session {
namespace {

constexpr int64_t kValuesAtOnce = 1 << 16;
/// A field with at most this many values is shown value by value.
constexpr int64_t kFewValues = 12;

template <typename Visit>
void for_each_piece(const Field& field, const Visit& visit) {
  if (!field.bounds().empty())
    for_each_part(Part::whole(field.counts()), field.order(), kValuesAtOnce, visit);
}

std::string brief(Scalar value) {
  return is_float(value.dtype) ? fmt::format("{:.6g}", value.as<double>()) : value.text();
}

template <typename T>
std::string statistics_of(const Field& field) {
  const LazyArray array = field.as_array();
  T least = std::numeric_limits<T>::has_infinity ? std::numeric_limits<T>::infinity()
                                                 : std::numeric_limits<T>::max();
  T most = std::numeric_limits<T>::has_infinity ? -least : std::numeric_limits<T>::lowest();
  const auto count = static_cast<double>(field.indices().volume());
  // Each term is divided first, so that the sum cannot overflow.
  const double weight = std::exp2(-std::ceil(std::log2(count)));
  double mean = 0;
  int64_t nans = 0;
  for_each_piece(field, [&](const Part& part) {
    const Array values = array.read(part);
    double sum = 0;
    for (const T value : std::span(values.data<T>(), values.size())) {
      least = std::min(least, value);
      most = std::max(most, value);
      const auto number = static_cast<double>(value);
      sum += std::isnan(number) ? 0 : number * weight;
      nans += std::isnan(number);
    }
    mean += sum;
  });
  std::string tail = is_float(field.dtype) ? fmt::format("  NaNs {}", nans) : "";
  if (static_cast<double>(nans) == count) return tail;
  return fmt::format("  min {}  mean {:.6g}  max {}{}", brief(Scalar::of(field.dtype, least)),
                     mean / (weight * (count - static_cast<double>(nans))),
                     brief(Scalar::of(field.dtype, most)), tail);
}

/// The parameter's values as text, or nothing if the parameter contains a field.
std::optional<std::string> scalars_of(const Job& job, const Parameter& parameter) {
  if (parameter.field != kNone) {
    const Field& field = job.arguments[parameter.field];
    return field.dimensions.empty() ? std::optional(field.value().text()) : std::nullopt;
  }
  std::vector<std::string> parts;
  for (const Parameter& component : parameter.components) {
    const std::optional<std::string> part = scalars_of(job, component);
    if (!part) return std::nullopt;
    parts.push_back(*part);
  }
  return "{" + join(parts) + "}";
}

/// Calls `visit` with the name and the number of each field that the job writes.
template <typename Visit>
void for_each_output(const Job& job, size_t p, const Visit& visit) {
  const Parameter& parameter = job.fencil.program().parameters[p];
  for (const FieldId id : parameter_fields({parameter})) {
    if (job.fencil.is_output(id))
      visit(job.names[p] + job.fencil.module().fields[id].name.substr(parameter.name.size()), id);
  }
}

std::string difference_of(const Field& a, const Field& b) {
  double largest = 0;
  double size = 0;
  int64_t unlike = 0;
  for_each_piece(a, [&](const Part& part) {
    const std::array arrays = {a.as_array().read(part), b.as_array().read(part)};
    for (int64_t n = 0; n < arrays[0].size(); ++n) {
      const auto load = [&](const Array& array) {
        return Scalar::load(a.dtype, &array.bytes[n * size_of(a.dtype)]);
      };
      const auto x = cast(load(arrays[0]), DType::Float64).as<double>();
      const auto y = cast(load(arrays[1]), DType::Float64).as<double>();
      if (std::isfinite(y)) size = std::max(size, std::abs(y));
      if (load(arrays[0]) == load(arrays[1]) || (std::isnan(x) && std::isnan(y))) continue;
      ++unlike;
      largest = std::max(largest, std::isnan(x - y) ? HUGE_VAL : std::abs(x - y));
    }
  });
  if (unlike == 0) return "the same bits as the interpreter";
  return fmt::format(
      "{} of {} values differ from the interpreter's, by at most {:.3g} ({:.3g} of the largest)",
      unlike, a.indices().volume(), largest, size > 0 ? largest / size : largest);
}

}  // namespace

std::string summary_of(const Field& field) {
  if (field.dimensions.empty()) return field.value().text();
  if (field.bounds().empty()) return field.type_text() + "  empty";
  std::string text = field.type_text() + dispatch(field.dtype, [&](auto zero) {
                       return statistics_of<decltype(zero)>(field);
                     });
  if (field.dimensions.size() > 1 || field.indices().volume() > kFewValues) return text;
  const Array array = field.to_array();
  std::vector<std::string> values(array.size());
  for (size_t n = 0; n < values.size(); ++n)
    values[n] = brief(Scalar::load(field.dtype, &array.bytes[n * size_of(field.dtype)]));
  return text + "\n  [" + join(values) + "]";
}

std::string results_of(const Job& job, bool color) {
  std::string text;
  const auto line = [&](const std::string& name, const char* sign, const std::string& value) {
    if (!name.empty()) text += (color ? "\033[1m" + name + "\033[0m" : name) + sign;
    text += value + "\n";
  };
  for (size_t p = 0; p < job.names.size(); ++p) {
    const std::optional<std::string> scalars = scalars_of(job, job.fencil.program().parameters[p]);
    bool is_output = false;
    for_each_output(job, p, [&](const std::string& name, FieldId id) {
      const Field& field = job.arguments[id];
      if (!scalars) line(name, field.dimensions.empty() ? " = " : ": ", summary_of(field));
      is_output = true;
    });
    if (scalars && is_output) line(job.names[p], " = ", *scalars);
  }
  return text;
}

std::string differences(const Job& compiled, const Job& interpreted) {
  std::string text;
  for (size_t p = 0; p < compiled.names.size(); ++p) {
    for_each_output(compiled, p, [&](const std::string& name, FieldId id) {
      text += (name.empty() ? "" : name + ": ") +
              difference_of(compiled.arguments[id], interpreted.arguments[id]) + "\n";
    });
  }
  return text;
}

}  // namespace fencil::session
