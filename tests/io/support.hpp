// Small arrays and netCDF files for tests, and the text of errors.
#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#include "frontend/support/error.hpp"
#include "runtime/io/netcdf.hpp"

namespace fencil::test::io {

inline Array array_of(DType dtype, std::vector<int64_t> shape, const std::vector<double>& values,
                      std::vector<std::string> dimensions = {}) {
  Array array = Array::zeros(dtype, std::move(shape));
  REQUIRE(array.size() == std::ssize(values));
  array.dimensions = std::move(dimensions);
  dispatch(dtype, [&]<typename T>(T) {
    std::ranges::transform(values, array.data<T>(), [](double v) { return static_cast<T>(v); });
  });
  return array;
}

/// 0, 1, 2, ..., starting again at 100.
inline Array counting(DType dtype, const std::vector<int64_t>& shape,
                      std::vector<std::string> dimensions = {}) {
  std::vector<double> values(byte_size(DType::Int8, shape));
  for (size_t i = 0; i < values.size(); ++i) values[i] = i % 100;
  return array_of(dtype, shape, values, std::move(dimensions));
}

/// The contents of a netCDF file, to be changed before they are written.
struct Dataset {
  Attributes attributes;
  std::map<std::string, std::pair<Array, Attributes>> variables;

  Attributes& add(const std::string& name, const Array& values) {
    return (variables[name] = {values, {}}).second;
  }
  Array& values(const std::string& name) { return variables.at(name).first; }

  std::string write(const std::filesystem::path& path, const std::string& unlimited = "") const {
    std::vector<NetcdfOutput> outputs;
    for (const auto& [name, variable] : variables) {
      const Array& array = variable.first;
      outputs.push_back({{name, array.dtype, array.dimensions, array.shape, variable.second},
                         [&array] { return array; }});
    }
    write_netcdf(path, {attributes, outputs, unlimited});
    return path.string();
  }
};

/// Checks that `action` throws an Error whose text has each of `parts`.
template <typename Action>
void check_error(Action action, std::initializer_list<std::string> parts) {
  std::string message = "(no error)";
  try {
    action();
  } catch (const Error& error) {
    message = error.what();
  }
  for (const std::string& part : parts) {
    CHECK_MESSAGE(message.find(part) != std::string::npos, "`", part, "` is not in: ", message);
  }
}

}  // namespace fencil::test::io
