// The torus is one patch, joined to itself.
#include <numbers>

#include "runtime/mesh/generators.hpp"

namespace fencil {
namespace {

/// The length of every edge, in metres.
constexpr double kEdgeLength = 1000;
constexpr double kRowHeight = kEdgeLength * std::numbers::sqrt3 / 2;

class Torus final : public Generator {
 public:
  Torus(int columns, int rows)
      : Generator({.columns = columns,
                   .rows_per_patch = rows,
                   .surface = {.length = columns * kEdgeLength,
                               .height = rows * kRowHeight,
                               .periodic = true,
                               .shear = rows % 2 == 0 ? 0 : -kEdgeLength / 2}}),
        columns_(columns),
        rows_(rows),
        twist_(columns - rows / 2 % columns) {}

  std::optional<std::array<int32_t, 2>> parents(int32_t /*vertex*/) const override { return {}; }

  Vec3 root_place(int32_t vertex) const override {
    const Point at = point_at(vertex);
    return shape().surface.project({(at.i - at.j / 2.0) * kEdgeLength, at.j * kRowHeight});
  }

 private:
  int32_t wrapped_point(int i, int j) const {
    return j == rows_ ? (i + twist_) % columns_ : point(0, i % columns_, j);
  }

  Borrowed borrowed(Point at) const override {
    const int32_t b = wrapped_point(at.i + 1, at.j);
    const int32_t c = wrapped_point(at.i, at.j + 1);
    return {b, c, wrapped_point(at.i + 1, at.j + 1), edge_of(b, kAC), edge_of(c, kAB)};
  }

  int32_t cell_below(Point at) const override {
    return 2 * wrapped_point(at.i + columns_ - twist_, rows_ - 1) + 1;
  }

  int32_t cell_beside(Point at) const override { return 2 * point(0, columns_ - 1, at.j); }

  int columns_;
  int rows_;
  /// Each row starts half an edge further left. The wrap undoes that, so that the periods are those
  /// of a rectangle, as in ICON's torus grids.
  int twist_;
};

}  // namespace

std::shared_ptr<const Generator> torus_generator(int columns, int rows) {
  return std::make_shared<Torus>(columns, rows);
}

}  // namespace fencil
