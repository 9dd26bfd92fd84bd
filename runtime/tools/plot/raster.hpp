// Which element lies under each point of a picture.
#pragma once

#include <string>

#include "runtime/mesh/geometry.hpp"
#include "runtime/tools/plot/canvas.hpp"

namespace fencil {

/// A picture's axis, which runs from `first` at the left or lower end to `last` at the other.
struct Ruler {
  std::string name;
  double first = 0;
  double last = 0;
  bool is_index = false;
};

struct Raster {
  /// Samples for each pixel, in each direction.
  static constexpr int kSamples = 2;
  static constexpr int kMostWidth = 960;
  static constexpr int kMostHeight = 640;

  /// Makes the largest raster with this ratio of width to height. An extreme ratio is moderated.
  explicit Raster(double aspect);

  /// The size in samples.
  int width;
  int height;
  /// The element under each sample, row by row from the top, or -1 where there is none.
  std::vector<int64_t> elements;
  /// The rulers, which have no names on a map of the whole globe.
  Ruler x;
  Ruler y;
  /// A globe's meridians and parallels, in pixels.
  std::vector<std::vector<Point>> graticule;
};

/// Rasterizes a location's elements. A sphere is shown in Mollweide's projection, and a small part
/// of one by longitude and latitude.
Raster rasterize(const Geometry& geometry, Location location);

/// Element `i * x_stride + j * y_stride` is at the i-th index along `x` and the j-th along `y`.
Raster rasterize(const Ruler& x, int64_t x_stride, const Ruler& y, int64_t y_stride);

}  // namespace fencil
