// The Cartesian workloads in plain C++ with OpenMP. Arguments follow the fencil's parameters.
#include <cmath>

#include "view.hpp"

namespace {

/// Calls `point(i, j, k)` everywhere but within `halo` of the sides, in the order of memory.
template <bool kVertical, typename Point>
void for_each_point(const Argument& field, int64_t halo, Point point) {
  const int64_t ni = field.shape[0] - halo;
  const int64_t nj = field.shape[1] - halo;
  if constexpr (kVertical) {
#pragma omp parallel for firstprivate(point)
    for (int64_t i = halo; i < ni; ++i) {
      for (int64_t j = halo; j < nj; ++j) {
#pragma omp simd
        for (int64_t k = 0; k < kLevels; ++k) point(i, j, k);
      }
    }
  } else {
#pragma omp parallel for firstprivate(point)
    for (int64_t k = 0; k < kLevels; ++k) {
      for (int64_t i = halo; i < ni; ++i) {
#pragma omp simd
        for (int64_t j = halo; j < nj; ++j) point(i, j, k);
      }
    }
  }
}

template <typename T, bool kVertical>
void diffuse(const Argument* a) {
  const Grid<T, kVertical> u(a[0]), coeff(a[1]), out(a[2]);
  for_each_point<kVertical>(a[0], 2, [=](int64_t i, int64_t j, int64_t k) {
    const auto laplacian = [&](int64_t x, int64_t y) {
      return 4 * u(x, y, k) - (u(x - 1, y, k) + u(x + 1, y, k) + u(x, y - 1, k) + u(x, y + 1, k));
    };
    const auto flux = [&](int64_t x, int64_t y, int dx, int dy) {
      const T raw = laplacian(x + dx, y + dy) - laplacian(x, y);
      return raw * (u(x + dx, y + dy, k) - u(x, y, k)) > 0 ? 0 : raw;
    };
    out(i, j, k) = u(i, j, k) - coeff(i, j, k) * (flux(i, j, 1, 0) - flux(i - 1, j, 1, 0) +
                                                  flux(i, j, 0, 1) - flux(i, j - 1, 0, 1));
  });
}

template <bool kVertical>
void hdiff(const Argument* a) {
  diffuse<double, kVertical>(a);
}

template <bool kVertical>
void hdiff_float32(const Argument* a) {
  diffuse<float, kVertical>(a);
}

template <bool kVertical>
void moisture(const Argument* a) {
  const Grid<double, kVertical> t(a[0]), p(a[1]), q(a[2]), out(a[3]);
  for_each_point<kVertical>(a[0], 0, [=](int64_t i, int64_t j, int64_t k) {
    const double kelvin = t(i, j, k);
    const double over_water = std::exp(17.27 * (kelvin - 273.15) / (kelvin - 35.86));
    const double over_ice = std::exp(21.875 * (kelvin - 273.15) / (kelvin - 7.66));
    out(i, j, k) = (over_water - over_ice) * std::pow(q(i, j, k), 0.65) /
                   std::pow(p(i, j, k) * 0.00001, 0.2857);
  });
}

/// Several columns advance together, because one alone waits for its divisions.
template <bool kVertical>
void tridiagonal(const Argument* a) {
  constexpr int64_t kBlock = kVertical ? 4 : 256;
  const int64_t ni = a[0].shape[0];
  const int64_t nj = a[0].shape[1];
#pragma omp parallel
  {
    const Grid<double, kVertical> lower(a[0]), diagonal(a[1]), upper(a[2]), rhs(a[3]), out(a[4]);
    // Level k is in row k + 1, between two rows of zeros.
    alignas(64) static thread_local double factor[kLevels + 2][kBlock], value[kLevels + 2][kBlock];
    const auto solve = [&](int64_t i, int64_t first, int64_t count) {
      for (int64_t k = 0; k < kLevels; ++k) {
#pragma omp simd
        for (int64_t n = 0; n < count; ++n) {
          const int64_t j = first + n;
          const double scale = 1 / (diagonal(i, j, k) - lower(i, j, k) * factor[k][n]);
          factor[k + 1][n] = upper(i, j, k) * scale;
          value[k + 1][n] = (rhs(i, j, k) - lower(i, j, k) * value[k][n]) * scale;
        }
      }
      for (int64_t k = kLevels; k > 0; --k) {
#pragma omp simd
        for (int64_t n = 0; n < count; ++n)
          out(i, first + n, k - 1) = value[k][n] -= factor[k][n] * value[k + 1][n];
      }
    };
#pragma omp for
    for (int64_t i = 0; i < ni; ++i) {
      int64_t j = 0;
      for (; j + kBlock <= nj; j += kBlock) solve(i, j, kBlock);
      if (j < nj) solve(i, j, nj - j);
    }
  }
}

}  // namespace

EXPORT_LAYOUTS(hdiff)
EXPORT_LAYOUTS(hdiff_float32)
EXPORT_LAYOUTS(moisture)
EXPORT_LAYOUTS(tridiagonal)

extern "C" void red_black_horizontal(const Argument* a) {
  const Grid<double, false> u(a[0]), f(a[1]);
  const int64_t ni = a[0].shape[0] - 1;
  const int64_t nj = a[0].shape[1] - 1;
  const auto cross = [=](int64_t i, int64_t j) {
    return u(i - 1, j, 0) + u(i + 1, j, 0) + u(i, j - 1, 0) + u(i, j + 1, 0);
  };
  for (int color = 0; color < 2; ++color) {
#pragma omp parallel for firstprivate(u, f, cross)
    for (int64_t i = 1; i < ni; ++i) {
#pragma omp simd
      for (int64_t j = 2 - (i + color) % 2; j < nj; j += 2)
        u(i, j, 0) = 0.25 * (cross(i, j) - f(i, j, 0));
    }
  }
  double residual = 0;
#pragma omp parallel for firstprivate(u, f, cross) reduction(+ : residual)
  for (int64_t i = 1; i < ni; ++i) {
#pragma omp simd reduction(+ : residual)
    for (int64_t j = 1; j < nj; ++j) {
      const double defect = cross(i, j) - 4 * u(i, j, 0) - f(i, j, 0);
      residual += defect * defect;
    }
  }
  *static_cast<double*>(a[2].data) = residual;
}
