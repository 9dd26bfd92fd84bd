// Compares what programs compute with answers that were worked out without them.
#pragma once

#include <functional>

#include "tests/support/programs.hpp"

namespace fencil::test {

inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

using Numbers = std::vector<double>;
using Tables = std::map<std::string, Table>;

Array array_of(DType dtype, std::vector<int64_t> shape, const Numbers& values);
Array vector_of(const Numbers& values, DType dtype = DType::Float64);
/// Multiples of 1/8 from -8 to 8, so that short sums of their products are exact in any order.
Array noise(std::vector<int64_t> shape, uint64_t seed);

/// Empty if all are equal, a NaN to a NaN too. Otherwise it tells of the first difference.
std::string difference(const Numbers& found, const Numbers& wanted);

/// Runs `text` on every backend, and its printed form on the interpreter. Printing that form must
/// give the same text again.
void check_answers(const std::string& text, const Arrays& arguments,
                   const std::map<std::string, Numbers>& wanted, const Tables& tables = {},
                   const std::shared_ptr<const Mesh>& mesh = nullptr);

/// The message of the Error that `work` throws, or "no error".
std::string refusal(const std::function<void()>& work);

/// Fails the test, and shows `text`, unless it holds `part`.
void check_holds(const std::string& text, const std::string& part);

/// A vector Laplacian whose weights are all inputs.
inline constexpr const char* kNabla2 = R"(
fencil nabla2(vn: float64[Edge, K], to_cell: float64[Cell, C2E], to_vertex: float64[Vertex, V2E],
              across: float64[Edge], along: float64[Edge], out: float64[Edge, K]) {
  div = sum(to_cell * vn[C2E]);
  curl = sum(to_vertex * vn[V2E]);
  out <- across * (div[E2C[1]] - div[E2C[0]]) - along * (curl[E2V[1]] - curl[E2V[0]]);
})";

}  // namespace fencil::test
