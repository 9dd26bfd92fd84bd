#include "runtime/run/cells.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "scheduler/sets/cpu_clones.hpp"
#include "scheduler/sets/window_sum.hpp"

namespace fencil {
namespace {

static_assert(CellArithmetic::kMostWords == WindowSums::kWords);

/// Maps the bits of a double to an integer of the same order, and back.
[[gnu::always_inline]] inline int64_t in_order(int64_t bits) {
  return bits < 0 ? bits ^ INT64_MAX : bits;
}

/// The word of a term. Words compare as signed integers, and a NaN is the one that `op` keeps.
template <typename T>
[[gnu::always_inline]] inline int64_t as_word(T term, Op op) {
  if constexpr (std::is_floating_point_v<T>) {
    const int64_t nan = op == Op::Min ? INT64_MIN : INT64_MAX;
    return std::isnan(term) ? nan : in_order(std::bit_cast<int64_t>(static_cast<double>(term)));
  } else {
    const bool flips = std::is_same_v<T, uint64_t> && (op == Op::Min || op == Op::Max);
    return static_cast<int64_t>(term) ^ (flips ? INT64_MIN : 0);
  }
}

/// Calls `body` with the function that combines two words.
template <typename Body>
[[gnu::always_inline]] inline void with_operation(Op op, const Body& body) {
  switch (op) {
    case Op::Add: body([](uint64_t a, uint64_t b) { return static_cast<int64_t>(a + b); }); break;
    case Op::Mul: body([](uint64_t a, uint64_t b) { return static_cast<int64_t>(a * b); }); break;
    case Op::And: body(std::bit_and<int64_t>()); break;
    case Op::Or: body(std::bit_or<int64_t>()); break;
    case Op::Min: body([](int64_t a, int64_t b) { return std::min(a, b); }); break;
    default: body([](int64_t a, int64_t b) { return std::max(a, b); });
  }
}

FENCIL_CPU_CLONES void add_words(Op op, int64_t* __restrict cells, const int64_t* __restrict words,
                                 int64_t count, bool to_first, int64_t identity) {
  with_operation(op, [=](auto combine) __attribute__((always_inline)) {
    if (to_first) {
      int64_t total = cells[0] ^ identity;
      for (int64_t n = 0; n < count; ++n) total = combine(total, words[n]);
      cells[0] = total ^ identity;
      return;
    }
    for (int64_t n = 0; n < count; ++n)
      cells[n] = combine(cells[n] ^ identity, words[n]) ^ identity;
  });
}

FENCIL_CPU_CLONES void doubles_as_words(const double* terms, int64_t count, Op op, int64_t* words) {
  for (int64_t n = 0; n < count; ++n) words[n] = as_word(terms[n], op);
}

void add_doubles(Cells cells, const double* terms, int64_t count, bool to_first) {
  const WindowSums sums{cells.words, cells.stride};
  to_first ? sums.add_to_first(terms, count) : sums.add_to_each(terms, count);
}

}  // namespace

CellArithmetic::CellArithmetic(Op op, DType dtype)
    : op_(op),
      dtype_(dtype),
      is_float_sum_(op == Op::Add && is_float(dtype)),
      identity_(word_of(Scalar::identity(op, dtype))) {}

int64_t CellArithmetic::word_of(Scalar value) const {
  return dispatch(dtype_, [&]<typename T>(T) { return as_word(value.as<T>(), op_); });
}

Scalar CellArithmetic::value_of(int64_t word) const {
  if (is_float(dtype_)) return {dtype_, in_order(word)};
  // An integer keeps its low bits. Doing to a word what made it undoes any flip of the sign.
  return dispatch(dtype_, [&]<typename T>(T) {
    return Scalar::of(dtype_, static_cast<T>(as_word(static_cast<T>(word), op_)));
  });
}

bool CellArithmetic::is_empty(Cells cell) const {
  for (int n = 0; n < words(); ++n) {
    if (cell.words[n * cell.stride] != 0) return false;
  }
  return true;
}

void CellArithmetic::add_to_each(Cells cells, TermRows terms) const {
  if (is_float_sum_ && dtype_ == DType::Float64) {
    WindowSums{cells.words, cells.stride}.add_to_each(reinterpret_cast<const double*>(terms.data),
                                                      terms.count, terms.rows,
                                                      terms.stride / terms.term_size);
    return;
  }
  for (int64_t row = 0; row < terms.rows; ++row)
    add_run(cells, terms.data + row * terms.stride, terms.count, false);
}

void CellArithmetic::add_to_first(Cells cells, TermRows terms) const {
  constexpr int64_t kLongRow = 64;
  if (is_float_sum_ && dtype_ == DType::Float64 && terms.count >= kLongRow) {
    WindowSums{cells.words, cells.stride}.add_to_first(reinterpret_cast<const double*>(terms.data),
                                                       terms.count, terms.rows,
                                                       terms.stride / terms.term_size);
    return;
  }
  terms.for_each_run(
      [&](const std::byte* run, int64_t count) { add_run(cells, run, count, true); });
}

void CellArithmetic::add_to_chosen(Cells cells, const int64_t* which, TermRows terms) const {
  for (int64_t row = 0; row < terms.rows; ++row) {
    dispatch(dtype_, [&]<typename T>(T) {
      const T* typed = reinterpret_cast<const T*>(terms.data + row * terms.stride);
      if (is_float_sum_) {
        std::array<double, kBatch> wide;
        std::copy_n(typed, terms.count, wide.begin());
        WindowSums{cells.words, cells.stride}.add_to_chosen(which, wide.data(), terms.count);
        return;
      }
      with_operation(op_, [&](auto combine) {
        for (int64_t n = 0; n < terms.count; ++n) {
          int64_t& cell = cells.words[which[n]];
          cell = combine(cell ^ identity_, as_word(typed[n], op_)) ^ identity_;
        }
      });
    });
  }
}

void CellArithmetic::add_run(Cells cells, const std::byte* terms, int64_t count,
                             bool to_first) const {
  if (is_float_sum_ && dtype_ == DType::Float64) {
    add_doubles(cells, reinterpret_cast<const double*>(terms), count, to_first);
    return;
  }
  for (int64_t first = 0; first < count; first += kBatch) {
    const int64_t batch = std::min(kBatch, count - first);
    const Cells own = to_first ? cells : cells + first;
    if (is_float_sum_) {
      std::array<double, kBatch> wide;
      std::copy_n(reinterpret_cast<const float*>(terms) + first, batch, wide.begin());
      add_doubles(own, wide.data(), batch, to_first);
      continue;
    }
    std::array<int64_t, kBatch> words;
    dispatch(dtype_, [&]<typename T>(T) {
      const T* typed = reinterpret_cast<const T*>(terms) + first;
      if constexpr (std::is_same_v<T, double>) {
        doubles_as_words(typed, batch, op_, words.data());
      } else {
        for (int64_t n = 0; n < batch; ++n) words[n] = as_word(typed[n], op_);
      }
    });
    add_words(op_, own.words, words.data(), batch, to_first, identity_);
  }
}

void CellArithmetic::merge(Cells into, Cells from, int64_t count) const {
  if (is_float_sum_) {
    WindowSums{into.words, into.stride}.merge({from.words, from.stride}, count);
    return;
  }
  for (int64_t first = 0; first < count; first += kBatch) {
    const int64_t batch = std::min(kBatch, count - first);
    std::array<int64_t, kBatch> words;
    for (int64_t n = 0; n < batch; ++n) words[n] = from.words[first + n] ^ identity_;
    add_words(op_, into.words + first, words.data(), batch, false, identity_);
  }
}

void CellArithmetic::read(Cells cells, int64_t count, Scalar start, std::byte* results) const {
  if (is_float_sum_) {
    std::array<double, kBatch> totals;
    WindowSums{cells.words, cells.stride}.read(totals.data(), count);
    const auto write = [&, first = start.as<double>()]<typename T>(T* to) {
      for (int64_t n = 0; n < count; ++n) to[n] = static_cast<T>(first + totals[n]);
    };
    dtype_ == DType::Float64 ? write(reinterpret_cast<double*>(results))
                             : write(reinterpret_cast<float*>(results));
    return;
  }
  with_operation(op_, [&, first = word_of(start)](auto combine) {
    for (int64_t n = 0; n < count; ++n) {
      const Scalar result = value_of(combine(cells.words[n] ^ identity_, first));
      const bool is_nan = is_float(dtype_) && std::isnan(result.as<double>());
      (is_nan ? Scalar::missing(dtype_) : result).store(results + n * size_of(dtype_));
    }
  });
}

}  // namespace fencil
