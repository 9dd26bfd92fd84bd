// NAS MG in plain C++ with OpenMP, for a grid of POINTS^3. As in the reference, each row first sums
// the rows around it, and neighboring points share those sums. It prints what nas_mg prints.
#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <vector>

namespace {

constexpr int kIterations = 4;
constexpr int kCharges = 10;
/// Smaller levels are not worth the threads.
constexpr int kFewestParallel = 16;

/// N^3 points and their periodic copies. Point 1 of each row starts a cache line.
template <int N>
struct Cube {
  static constexpr int64_t kRow = int64_t{N + 9} / 8 * 8;
  static constexpr int64_t kHugePage = 1 << 21;

  static Cube zeros() {
    const int64_t bytes = (kRow * (N + 2) * (N + 2) * 8 / kHugePage + 2) * kHugePage;
    void* memory = std::aligned_alloc(kHugePage, bytes);
    madvise(memory, bytes, MADV_HUGEPAGE);
    // So that the rows of different cubes fall into different sets of the cache.
    static int64_t made = 0;
    const Cube cube{static_cast<double*>(memory) + 7 + 136 * (made++ % 3)};
    cube.clear();
    return cube;
  }

  double* operator()(int i, int j) const { return data + (int64_t{i} * (N + 2) + j) * kRow; }

  void clear() const {
#pragma omp parallel for if (N >= kFewestParallel)
    for (int i = 0; i < N + 2; ++i) std::fill((*this)(i, 0), (*this)(i + 1, 0), 0.0);
  }

  double* data;
};

/// Lets `fill(i, j, row)` write each inner row, and makes the periodic copies while those are
/// cached.
template <int N, typename Fill>
void assign(Cube<N> u, Fill fill) {
#pragma omp parallel for firstprivate(fill) if (N >= kFewestParallel)
  for (int i = 1; i <= N; ++i) {
    for (int j = 1; j <= N; ++j) {
      double* row = u(i, j);
      fill(i, j, row);
      row[0] = row[N];
      row[N + 1] = row[1];
    }
    std::copy_n(u(i, N), N + 2, u(i, 0));
    std::copy_n(u(i, 1), N + 2, u(i, N + 1));
    if (i == 1 || i == N) std::copy(u(i, 0), u(i + 1, 0), u(i == 1 ? N + 1 : 0, 0));
  }
}

/// Of the four rows beside one, and of the four that are diagonal to it.
template <int N>
struct Sums {
  Sums(Cube<N> u, int i, int j) {
#pragma omp simd
    for (int k = 0; k < N + 2; ++k) {
      sides[k] = u(i - 1, j)[k] + u(i + 1, j)[k] + u(i, j - 1)[k] + u(i, j + 1)[k];
      diagonals[k] =
          u(i - 1, j - 1)[k] + u(i - 1, j + 1)[k] + u(i + 1, j - 1)[k] + u(i + 1, j + 1)[k];
    }
  }
  double faces(const double* row, int k) const { return row[k - 1] + row[k + 1] + sides[k]; }
  double edges(int k) const { return diagonals[k] + sides[k - 1] + sides[k + 1]; }
  double corners(int k) const { return diagonals[k - 1] + diagonals[k + 1]; }

  alignas(64) double sides[N + 2];
  alignas(64) double diagonals[N + 2];
};

template <int N>
void residual(Cube<N> u, Cube<N> v, Cube<N> r) {
  assign(r, [=](int i, int j, double* out) {
    const Sums<N> sums(u, i, j);
#pragma omp simd
    for (int k = 1; k <= N; ++k)
      out[k] = v(i, j)[k] + 8.0 / 3 * u(i, j)[k] - sums.edges(k) / 6 - sums.corners(k) / 12;
  });
}

template <int N>
void smooth(Cube<N> r, Cube<N> u) {
  assign(u, [=](int i, int j, double* out) {
    const Sums<N> sums(r, i, j);
#pragma omp simd
    for (int k = 1; k <= N; ++k)
      out[k] += -3.0 / 8 * r(i, j)[k] + sums.faces(r(i, j), k) / 32 - sums.edges(k) / 64;
  });
}

template <int N>
void coarsen(Cube<2 * N> fine, Cube<N> coarse) {
  assign(coarse, [=](int i, int j, double* out) {
    const Sums<2 * N> sums(fine, 2 * i, 2 * j);
    const double* row = fine(2 * i, 2 * j);
#pragma omp simd
    for (int k = 1; k <= N; ++k) {
      const int at = 2 * k;
      out[k] = row[at] / 2 + sums.faces(row, at) / 4 + sums.edges(at) / 8 + sums.corners(at) / 16;
    }
  });
}

/// Without `kAdds` it assigns, which saves the reference's pass of zeros.
template <bool kAdds, int N>
void prolong(Cube<N> z, Cube<2 * N> fine) {
#pragma omp parallel for if (2 * N >= kFewestParallel)
  for (int i = 0; i < 2 * N + 2; ++i) {
    for (int j = 0; j < 2 * N + 2; ++j) {
      alignas(64) double mean[N + 2];
#pragma omp simd
      for (int k = 0; k < N + 2; ++k) {
        mean[k] = (z(i / 2, j / 2)[k] + z(i / 2, (j + 1) / 2)[k] + z((i + 1) / 2, j / 2)[k] +
                   z((i + 1) / 2, (j + 1) / 2)[k]) /
                  4;
      }
      double* out = fine(i, j);
#pragma omp simd
      for (int64_t k = 0; k <= N; ++k) {
        out[2 * k] = (kAdds ? out[2 * k] : 0) + mean[k];
        out[2 * k + 1] = (kAdds ? out[2 * k + 1] : 0) + (mean[k] + mean[k + 1]) / 2;
      }
    }
  }
}

template <int N>
double norm(Cube<N> r) {
  double sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (int i = 1; i <= N; ++i) {
    for (int j = 1; j <= N; ++j) {
#pragma omp simd reduction(+ : sum)
      for (int k = 1; k <= N; ++k) sum += r(i, j)[k] * r(i, j)[k];
    }
  }
  return std::sqrt(sum / N / N / N);
}

template <int N>
struct Level {
  /// Improves `u` for the right-hand side `v`, from the residual in `r`.
  void cycle(Cube<N> v) {
    coarsen(r, coarser.r);
    coarser.cycle(coarser.r);
    prolong<N == POINTS>(coarser.u, u);
    residual(u, v, r);
    smooth(r, u);
  }

  Cube<N> u = Cube<N>::zeros();
  Cube<N> r = Cube<N>::zeros();
  Level<N / 2> coarser;
};

template <>
struct Level<2> {
  void cycle(Cube<2> /*v*/) const {
    u.clear();
    smooth(r, u);
  }

  Cube<2> u = Cube<2>::zeros();
  Cube<2> r = Cube<2>::zeros();
};

template <int N>
Cube<N> charges() {
  std::vector<uint64_t> numbers(size_t{N} * N * N);
  uint64_t state = 314159265;
  for (uint64_t& number : numbers) number = state = state * 1220703125 % (uint64_t{1} << 46);
  std::vector<uint64_t> low(kCharges), high(kCharges);
  std::ranges::partial_sort_copy(numbers, low);
  std::ranges::partial_sort_copy(numbers, high, std::greater());
  const Cube<N> v = Cube<N>::zeros();
  assign(v, [&](int i, int j, double* out) {
    const uint64_t* row = &numbers[(int64_t{i - 1} * N + j - 1) * N];
    for (int k = 0; k < N; ++k) out[k + 1] = (row[k] >= high.back()) - (row[k] <= low.back());
  });
  return v;
}

}  // namespace

int main() {
  Level<POINTS> top;
  const Cube<POINTS> v = charges<POINTS>();
  for (const int iterations : {1, kIterations}) {
    top.u.clear();
    const auto start = std::chrono::steady_clock::now();
    residual(top.u, v, top.r);
    const double before = norm(top.r);
    for (int n = 0; n < iterations; ++n) {
      top.cycle(v);
      residual(top.u, v, top.r);
    }
    const double after = norm(top.r);
    if (iterations != kIterations) continue;
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    std::printf("Seconds to solve: %.6f\n", taken.count());
    std::printf("First L2 norm: %.12e\nL2 norm: %.12e\n", before, after);
  }
}
