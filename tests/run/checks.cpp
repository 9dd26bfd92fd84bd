#include "tests/run/checks.hpp"

#include <doctest/doctest.h>

#include <cmath>
#include <random>

#include "frontend/print/printer.hpp"

namespace fencil::test {

Array array_of(DType dtype, std::vector<int64_t> shape, const Numbers& values) {
  Array array = Array::zeros(dtype, std::move(shape));
  REQUIRE(array.size() == std::ssize(values));
  for (size_t n = 0; n < values.size(); ++n)
    cast(Scalar::of(DType::Float64, values[n]), dtype).store(&array.bytes[n * size_of(dtype)]);
  return array;
}

Array vector_of(const Numbers& values, DType dtype) {
  return array_of(dtype, {std::ssize(values)}, values);
}

Array noise(std::vector<int64_t> shape, uint64_t seed) {
  Array array = Array::zeros(DType::Float64, std::move(shape));
  std::mt19937_64 random(seed);
  for (int64_t n = 0; n < array.size(); ++n)
    array.data<double>()[n] = static_cast<double>(random() % 129) / 8 - 8;
  return array;
}

std::string difference(const Numbers& found, const Numbers& wanted) {
  if (found.size() != wanted.size())
    return fmt::format("{} values, not {}", found.size(), wanted.size());
  for (size_t n = 0; n < found.size(); ++n) {
    if (found[n] != wanted[n] && !(std::isnan(found[n]) && std::isnan(wanted[n])))
      return fmt::format("value {} is {}, not {}", n, found[n], wanted[n]);
  }
  return {};
}

void check_answers(const std::string& text, const Arrays& arguments,
                   const std::map<std::string, Numbers>& wanted, const Tables& tables,
                   const std::shared_ptr<const Mesh>& mesh) {
  INFO(text);
  REQUIRE_FALSE(wanted.empty());
  const auto check = [&](const std::string& program, const Backend& backend) {
    INFO(backend.name);
    const Outcome outcome = run(program, arguments, backend, mesh, tables);
    for (const auto& entry : wanted) {
      INFO(entry.first);
      CHECK(difference(to_doubles(outcome.arrays.at(entry.first)), entry.second) == std::string());
    }
  };
  for (const Backend& backend : all_backends()) check(text, backend);

  const auto topology =
      std::make_shared<Topology>(mesh, TopologyOptions{false, std::nullopt, tables});
  const std::string printed = print(load(text, topology).program());
  INFO(printed);
  CHECK(print(load(printed, topology).program()) == printed);
  check(printed, interpreter());
}

std::string refusal(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

void check_holds(const std::string& text, const std::string& part) {
  INFO(text);
  INFO(part);
  REQUIRE_FALSE(part.empty());
  CHECK(text.find(part) != std::string::npos);
}

}  // namespace fencil::test
