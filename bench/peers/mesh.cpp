// The mesh workloads in plain C++ with OpenMP: table-driven, with one pass for each stage.
// Arguments are the fencil's parameters, then the tables, then the intermediates.
#include <algorithm>

#include "view.hpp"

namespace {

template <bool kVertical>
using Field = Columns<double, kVertical, kLevels>;
template <bool kVertical, int kSlots>
using Weights = Columns<double, kVertical, kSlots>;
template <bool kVertical, int kSlots>
using Table = Columns<int32_t, kVertical, kSlots>;
using Surface = Columns<double, true, 1>;

/// `column(element)` reads what does not depend on the level, and returns a function of the level.
template <bool kVertical, typename Column>
void pass(int64_t elements, Column column) {
  if constexpr (kVertical) {
#pragma omp parallel for firstprivate(column)
    for (int64_t element = 0; element < elements; ++element) {
      const auto level = column(element);
#pragma omp simd
      for (int64_t k = 0; k < kLevels; ++k) level(k);
    }
  } else {
    // The tables and weights of a block stay in cache from one level to the next.
    constexpr int64_t kBlock = 4096;
    const auto point = [column](int64_t element, int64_t k) { column(element)(k); };
#pragma omp parallel for firstprivate(point)
    for (int64_t first = 0; first < elements; first += kBlock) {
      const int64_t stop = std::min(first + kBlock, elements);
      for (int64_t k = 0; k < kLevels; ++k) {
#pragma omp simd
        for (int64_t element = first; element < stop; ++element) point(element, k);
      }
    }
  }
}

template <bool kVertical, int kSlots>
void weighted_sum(const Argument& from, const Argument& weights, const Argument& table,
                  const Argument& to) {
  const Field<kVertical> in(from), out(to);
  const Weights<kVertical, kSlots> weight(weights);
  const Table<kVertical, kSlots> neighbor(table);
  pass<kVertical>(out.elements, [=](int64_t element) {
    int32_t n[kSlots];
    double w[kSlots];
    for (int slot = 0; slot < kSlots; ++slot) {
      n[slot] = neighbor(element, slot);
      w[slot] = weight(element, slot);
    }
    return [=](int64_t k) {
      double sum = 0;
      for (int slot = 0; slot < kSlots; ++slot) sum += in(n[slot], k) * w[slot];
      out(element, k) = sum;
    };
  });
}

template <bool kVertical>
void divergence(const Argument* a) {
  weighted_sum<kVertical, 3>(a[0], a[1], a[3], a[2]);
}

template <bool kVertical>
void nabla(const Argument* a) {
  constexpr int kSlots = 6;
  const Field<kVertical> p(a[0]), out_x(a[5]), out_y(a[6]), middle(a[9]);
  const Surface face_x(a[1]), face_y(a[2]), volume(a[4]);
  const Weights<kVertical, kSlots> outward(a[3]);
  const Table<kVertical, 2> e2v(a[7]);
  const Table<kVertical, kSlots> v2e(a[8]);
  pass<kVertical>(middle.elements, [=](int64_t edge) {
    return [=, v0 = e2v(edge, 0), v1 = e2v(edge, 1)](int64_t k) {
      middle(edge, k) = 0.5 * (p(v0, k) + p(v1, k));
    };
  });
  pass<kVertical>(p.elements, [=](int64_t vertex) {
    int32_t edges[kSlots];
    double wx[kSlots], wy[kSlots];
    for (int slot = 0; slot < kSlots; ++slot) {
      edges[slot] = v2e(vertex, slot);
      wx[slot] = face_x(edges[slot]) * outward(vertex, slot);
      wy[slot] = face_y(edges[slot]) * outward(vertex, slot);
    }
    return [=, scale = 1 / volume(vertex)](int64_t k) {
      double x = 0, y = 0;
      for (int slot = 0; slot < kSlots; ++slot) {
        x += middle(edges[slot], k) * wx[slot];
        y += middle(edges[slot], k) * wy[slot];
      }
      out_x(vertex, k) = x * scale;
      out_y(vertex, k) = y * scale;
    };
  });
}

template <bool kVertical>
void laplacian(const Argument* a, const Argument& from, const Argument& to) {
  weighted_sum<kVertical, 3>(from, a[1], a[6], a[10]);
  weighted_sum<kVertical, 6>(from, a[2], a[7], a[11]);
  const Field<kVertical> div(a[10]), curl(a[11]), out(to);
  const Surface inv_dual(a[3]), inv_primal(a[4]);
  const Table<kVertical, 2> e2c(a[8]), e2v(a[9]);
  pass<kVertical>(out.elements, [=](int64_t edge) {
    return [=, c0 = e2c(edge, 0), c1 = e2c(edge, 1), v0 = e2v(edge, 0), v1 = e2v(edge, 1),
            normal = inv_dual(edge), tangent = inv_primal(edge)](int64_t k) {
      out(edge, k) = (div(c1, k) - div(c0, k)) * normal - (curl(v1, k) - curl(v0, k)) * tangent;
    };
  });
}

template <bool kVertical>
void nabla2(const Argument* a) {
  laplacian<kVertical>(a, a[0], a[5]);
}

template <bool kVertical>
void nabla2_level(const Argument* a) {
  nabla2<kVertical>(a);
}

/// The output holds the first Laplacian, which the last pass no longer reads.
template <bool kVertical>
void nabla4(const Argument* a) {
  laplacian<kVertical>(a, a[0], a[5]);
  laplacian<kVertical>(a, a[5], a[5]);
}

/// Conjugate gradients, in three passes for each iteration.
template <bool kVertical>
void poisson(const Argument* a) {
  const Surface b(a[0]), w(a[1]), x(a[2]), residual(a[5]), direction(a[6]), image(a[7]);
  const Table<kVertical, 3> across(a[3]), edges(a[4]);
  const int64_t cells = x.elements;
  double misfit = 0;
#pragma omp parallel for simd reduction(+ : misfit)
  for (int64_t c = 0; c < cells; ++c) {
    x(c) = 0;
    residual(c) = direction(c) = b(c);
    misfit += b(c) * b(c);
  }
  while (misfit > 1e-24) {
    double curvature = 0;
#pragma omp parallel for reduction(+ : curvature)
    for (int64_t c = 0; c < cells; ++c) {
      double inflow = 0;
      for (int slot = 0; slot < 3; ++slot)
        inflow += w(edges(c, slot)) * (direction(across(c, slot)) - direction(c));
      image(c) = direction(c) - inflow;
      curvature += direction(c) * image(c);
    }
    const double length = misfit / curvature;
    double left = 0;
#pragma omp parallel for simd reduction(+ : left)
    for (int64_t c = 0; c < cells; ++c) {
      x(c) += length * direction(c);
      residual(c) -= length * image(c);
      left += residual(c) * residual(c);
    }
#pragma omp parallel for simd
    for (int64_t c = 0; c < cells; ++c) direction(c) = residual(c) + left / misfit * direction(c);
    misfit = left;
  }
}

}  // namespace

EXPORT_LAYOUTS(divergence)
EXPORT_LAYOUTS(nabla)
EXPORT_LAYOUTS(nabla2)
EXPORT_LAYOUTS(nabla2_level)
EXPORT_LAYOUTS(nabla4)
EXPORT_LAYOUTS(poisson)
