// The tests in this folder see only the public interface, and link only libfencil.
#pragma once

#include <doctest/doctest.h>

#include <cmath>
#include <fencil/fencil.hpp>
#include <functional>

#include "tests/support/files.hpp"

namespace fencil::test {

using Numbers = std::vector<double>;

/// Small whole numbers, whose sums are exact in any order.
inline Numbers noise(int64_t count, int seed = 0) {
  Numbers numbers(count);
  for (int64_t n = 0; n < count; ++n)
    numbers[n] = static_cast<double>((n + seed) * (n + 7) % 23 - 11);
  return numbers;
}

inline Runtime uncached() { return Runtime({"cache=off"}); }

inline void check_fails(fencil_status status, const std::string& part,
                        const std::function<void()>& work) {
  INFO(part);
  try {
    work();
    FAIL_CHECK("no failure");
  } catch (const Failure& failure) {
    CHECK(failure.status() == status);
    CHECK_MESSAGE(std::string(failure.what()).find(part) != std::string::npos,
                  std::string(failure.what()));
  }
}

struct Table {
  int64_t rows;
  int64_t width;
  std::vector<int32_t> entries;

  Table(const Mesh& mesh, const std::string& name) {
    const fencil_array array = mesh.table(name);
    rows = array.shape[0];
    width = array.shape[1];
    entries.assign(static_cast<int32_t*>(array.data),
                   static_cast<int32_t*>(array.data) + rows * width);
  }
  int32_t operator()(int64_t row, int64_t slot) const { return entries[row * width + slot]; }
};

/// Two hops, a sparse field, a global number and a fold.
inline constexpr const char* kGradDiv = R"(
fencil grad_div(vn: float64[Edge, K], w: float64[Cell, C2E], out: float64[Edge, K], total: float64) {
  div = sum(vn[C2E] * w);
  out <- div[E2C[1]] - div[E2C[0]] + float64(index(Edge));
  total <- fold(plus, 0) { out; };
})";

inline Numbers grad_div(const Mesh& mesh, const Numbers& vn, const Numbers& w, int64_t levels) {
  const Table edges(mesh, "C2E");
  const Table cells(mesh, "E2C");
  Numbers out(vn.size());
  for (int64_t n = 0; n < std::ssize(out); ++n) {
    out[n] = static_cast<double>(n / levels);  // NOLINT(bugprone-integer-division)
    for (int side = 0; side < 2; ++side) {
      const int32_t cell = cells(n / levels, side);
      for (int slot = 0; slot < 3; ++slot)
        out[n] += (2 * side - 1) * vn[edges(cell, slot) * levels + n % levels] * w[3 * cell + slot];
    }
  }
  return out;
}

/// (element, inner) stored as ICON's (block, inner, nproma), with NaN in the padding.
struct Blocked {
  int64_t count;
  int64_t inner;
  int64_t nproma;
  Numbers memory;

  Blocked(const Numbers& values, int64_t levels, int64_t block)
      : count(std::ssize(values) / levels),
        inner(levels),
        nproma(block),
        memory((count + block - 1) / block * block * levels, NAN) {
    for (int64_t n = 0; n < std::ssize(values); ++n) memory[at(n)] = values[n];
  }
  int64_t at(int64_t n) const {
    return (n / inner / nproma * inner + n % inner) * nproma + n / inner % nproma;
  }

  fencil_array array() {
    fencil_array blocks = view(memory.data(), {count, inner}, {1, nproma});
    blocks.block = nproma;
    blocks.block_stride = 8 * nproma * inner;
    return blocks;
  }
  Numbers values() const {
    Numbers all(count * inner);
    for (int64_t n = 0; n < std::ssize(all); ++n) all[n] = memory[at(n)];
    return all;
  }
};

}  // namespace fencil::test
