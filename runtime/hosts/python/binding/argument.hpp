// The value of one parameter of the C interface: a field, a scalar, or a component of a tuple.
#pragma once

#include <variant>

#include "arrays.hpp"

namespace fencil::python {

struct Scalar {
  int type = 0;
  /// The number, which fills as many of the first bytes as its type has.
  uint64_t bytes = 0;
};

using Argument = std::variant<Scalar, Field, Borrowed>;

Argument to_argument(nb::handle value, const Parameter& parameter, const Mesh& mesh);
void bind(const Call& call, const std::string& name, const Argument& argument);

inline bool is_result(const Parameter& parameter) {
  return parameter.is_output && parameter.rank == 0;
}
Scalar get_scalar(const Call& call, const Parameter& parameter);
/// A bool, an int or a float.
nb::object get_number(const Call& call, const Parameter& parameter);

}  // namespace fencil::python
