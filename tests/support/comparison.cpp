#include "tests/support/comparison.hpp"

#include <random>

namespace fencil::test {

Arrays random_arguments(const Fencil& fencil, const std::map<std::string, int64_t>& extents,
                        uint64_t seed) {
  std::mt19937_64 random(seed);
  const Module& m = fencil.module();
  Arrays arrays;
  for (FieldId id = 0; id < fencil.arguments(); ++id) {
    std::vector<int64_t> shape;
    for (const AxisId axis : m.fields[id].axes) {
      const std::optional<int64_t> fixed = fencil.fixed_extent(axis);
      shape.push_back(fixed ? *fixed : extents.at(m.axes[axis].name));
    }
    Array array = Array::zeros(m.fields[id].dtype, shape);
    for (int64_t n = 0; n < array.size(); ++n) {
      const double value = shape.empty() ? 1 : static_cast<double>(random() % 2000) / 97 - 8;
      cast(Scalar::of(DType::Float64, value), array.dtype)
          .store(&array.bytes[n * size_of(array.dtype)]);
    }
    arrays[m.fields[id].name] = std::move(array);
  }
  return arrays;
}

std::string first_difference(const Arrays& expected, const Arrays& found) {
  if (expected.empty()) return "there is no array to compare";
  for (const auto& [name, array] : expected) {
    if (array.dtype != found.at(name).dtype || array.shape != found.at(name).shape)
      return name + " has another type or shape";
    if (array.bytes == found.at(name).bytes) continue;
    for (int64_t n = 0; n < array.size(); ++n) {
      const Scalar a = Scalar::load(array.dtype, &array.bytes[n * size_of(array.dtype)]);
      const Scalar b = Scalar::load(array.dtype, &found.at(name).bytes[n * size_of(array.dtype)]);
      if (a != b && a.text() != b.text())
        return fmt::format("element {} of {} is {}, not {}", n, name, b.text(), a.text());
    }
  }
  return {};
}

std::string cause_of(const std::string& message) {
  constexpr std::string_view kMark = "error: ";
  const std::string line = message.substr(0, message.find('\n'));
  const size_t mark = line.find(kMark);
  return mark == std::string::npos ? line : line.substr(mark + kMark.size());
}

}  // namespace fencil::test
