#include "runtime/tools/plot/raster.hpp"

#include <algorithm>
#include <numbers>

namespace fencil {
namespace {

using std::numbers::pi;

bool is_inside(const std::vector<Point>& polygon, Point p) {
  bool inside = false;
  Point a = polygon.back();
  for (const Point b : polygon) {
    if ((a.y > p.y) != (b.y > p.y) && p.x < a.x + (p.y - a.y) / (b.y - a.y) * (b.x - a.x))
      inside = !inside;
    a = b;
  }
  return inside;
}

struct Range2 {
  Point low{HUGE_VAL, HUGE_VAL};
  Point high{-HUGE_VAL, -HUGE_VAL};

  void add(Point p) {
    low = {std::min(low.x, p.x), std::min(low.y, p.y)};
    high = {std::max(high.x, p.x), std::max(high.y, p.y)};
  }
  Point size() const { return {high.x - low.x, high.y - low.y}; }
};

/// The sample at a coordinate, within 0 and `count`. NaN gives 0.
int sample_at(double coordinate, int count) {
  return coordinate > 0 ? static_cast<int>(std::min<double>(coordinate, count)) : 0;
}

Raster on_plane(const Geometry& geometry, Location location) {
  const std::vector<Vec3>& centers = geometry.points(location);
  std::vector<Vec3> corners;
  std::vector<Point> polygon;
  const auto outline = [&](int64_t element) {
    geometry.outline(location, element, corners);
    polygon.clear();
    Range2 box;
    for (const Vec3 corner : corners) {
      const Vec3 near = centers[element] + geometry.surface().step(centers[element], corner);
      box.add(polygon.emplace_back(Point{near.x, near.y}));
    }
    return box;
  };
  Range2 all;
  for (int64_t element = 0; element < std::ssize(centers); ++element) {
    const Range2 box = outline(element);
    all.add(box.low);
    all.add(box.high);
  }
  Raster raster(all.size().x / all.size().y);
  raster.x = {"x", all.low.x, all.high.x};
  raster.y = {"y", all.low.y, all.high.y};
  const Point step{all.size().x / raster.width, all.size().y / raster.height};
  for (int64_t element = 0; element < std::ssize(centers); ++element) {
    const Range2 box = outline(element);
    const int bottom = sample_at((all.high.y - box.low.y) / step.y + 1, raster.height);
    const int right = sample_at((box.high.x - all.low.x) / step.x + 1, raster.width);
    for (int y = sample_at((all.high.y - box.high.y) / step.y, raster.height); y < bottom; ++y) {
      for (int x = sample_at((box.low.x - all.low.x) / step.x, raster.width); x < right; ++x) {
        if (is_inside(polygon, {all.low.x + (x + 0.5) * step.x, all.high.y - (y + 0.5) * step.y}))
          raster.elements[y * raster.width + x] = element;
      }
    }
  }
  return raster;
}

/// A projection in which each row is a parallel, with evenly spaced longitudes.
struct Map {
  Raster raster;
  /// The longitude at the middle of each row.
  double longitude = 0;
  /// The latitude of each row, from the north.
  std::vector<double> latitudes;
  std::vector<double> samples_per_radian;
};

Map globe() {
  Map map{Raster(2)};
  Raster& raster = map.raster;
  const auto latitude_at = [](double angle) {
    return std::asin(std::clamp((2 * angle + std::sin(2 * angle)) / pi, -1.0, 1.0));
  };
  for (int y = 0; y < raster.height; ++y) {
    const double angle = std::asin(1 - 2 * (y + 0.5) / raster.height);
    map.latitudes.push_back(latitude_at(angle));
    map.samples_per_radian.push_back(raster.width * std::cos(angle) / (2 * pi));
  }
  const auto pixel = [&](double across, double angle) {
    return Point{(1 + across * std::cos(angle)) * raster.width / 2 / Raster::kSamples,
                 (1 - std::sin(angle)) * raster.height / 2 / Raster::kSamples};
  };
  for (int meridian = -3; meridian <= 3; ++meridian) {
    std::vector<Point>& path = raster.graticule.emplace_back();
    for (int n = -40; n <= 40; ++n) path.push_back(pixel(meridian / 3.0, n * pi / 80));
  }
  for (int parallel = -2; parallel <= 2; ++parallel) {
    double angle = 0;
    for (int halving = 2; halving < 24; ++halving)
      angle += std::ldexp(latitude_at(angle) < parallel * pi / 6 ? pi : -pi, -halving);
    raster.graticule.push_back({pixel(-1, angle), pixel(1, angle)});
  }
  return map;
}

Map region(const Geometry& geometry, Vec3 middle) {
  const Surface& surface = geometry.surface();
  const double center = surface.longitude(middle);
  Range2 all;
  for (const Vec3 vertex : geometry.points(Location::Vertex))
    all.add({center + std::remainder(surface.longitude(vertex) - center, 2 * pi),
             surface.latitude(vertex)});
  Map map{Raster(all.size().x * std::cos((all.low.y + all.high.y) / 2) / all.size().y),
          (all.low.x + all.high.x) / 2};
  map.raster.x = {"longitude", all.low.x * 180 / pi, all.high.x * 180 / pi};
  map.raster.y = {"latitude", all.low.y * 180 / pi, all.high.y * 180 / pi};
  for (int y = 0; y < map.raster.height; ++y) {
    map.latitudes.push_back(all.high.y - (y + 0.5) * all.size().y / map.raster.height);
    map.samples_per_radian.push_back(map.raster.width / all.size().x);
  }
  return map;
}

/// Fills an element's outline. It projects from the sphere's center, which makes great circles
/// straight.
void paint_on_sphere(Map& map, const Surface& surface, int64_t element,
                     const std::vector<Vec3>& corners, std::vector<Point>& polygon) {
  Vec3 center;
  for (const Vec3 corner : corners) center = center + corner;
  center = normalized(center);
  double chord = 0;
  for (const Vec3 corner : corners) chord = std::max(chord, norm(corner - center));
  const double radius = 2 * std::asin(std::min(chord / 2, 1.0));
  const double latitude = surface.latitude(center);
  auto row = std::ranges::lower_bound(map.latitudes, latitude + radius, std::greater());
  if (row == map.latitudes.end() || !(*row >= latitude - radius)) return;

  const Vec3 east = surface.east(center);
  const Vec3 north = surface.north(center);
  const auto flat = [&](Vec3 p) {
    return Point{dot(p, east) / dot(p, center), dot(p, north) / dot(p, center)};
  };
  polygon.resize(corners.size());
  std::ranges::transform(corners, polygon.begin(), flat);
  const double reach =
      std::abs(latitude) + radius >= pi / 2 ? pi : std::asin(std::sin(radius) / std::cos(latitude));
  const double own = std::remainder(surface.longitude(center) - map.longitude, 2 * pi);
  const int width = map.raster.width;
  for (; row != map.latitudes.end() && *row >= latitude - radius; ++row) {
    const auto y = row - map.latitudes.begin();
    const double scale = map.samples_per_radian[y];
    for (const double turn : {-2 * pi, 0.0, 2 * pi}) {
      const int right =
          sample_at(width / 2.0 + scale * std::min(own + turn + reach, pi) + 0.5, width);
      for (int x = sample_at(width / 2.0 + scale * std::max(own + turn - reach, -pi) + 0.5, width);
           x < right; ++x) {
        const Vec3 p = unit_vector({map.longitude + (x + 0.5 - width / 2.0) / scale, *row});
        if (dot(p, center) > 0 && is_inside(polygon, flat(p)))
          map.raster.elements[y * width + x] = element;
      }
    }
  }
}

}  // namespace

Raster::Raster(double aspect) {
  aspect = aspect > 0 ? std::clamp(aspect, 0.4, 5.0) : 1;
  const double across = std::min<double>(kMostWidth, kMostHeight * aspect);
  width = kSamples * static_cast<int>(across);
  height = kSamples * static_cast<int>(across / aspect);
  elements.assign(static_cast<size_t>(width) * height, -1);
}

Raster rasterize(const Geometry& geometry, Location location) {
  if (!geometry.surface().is_sphere()) return on_plane(geometry, location);
  const std::vector<Vec3>& vertices = geometry.points(Location::Vertex);
  Vec3 middle;
  for (const Vec3 vertex : vertices) middle = middle + vertex;
  middle = normalized(middle);
  const bool is_small =
      std::ranges::all_of(vertices, [&](Vec3 vertex) { return dot(vertex, middle) > 0.5; });
  Map map = is_small ? region(geometry, middle) : globe();
  std::vector<Vec3> corners;
  std::vector<Point> polygon;
  for (int64_t element = 0; element < std::ssize(geometry.points(location)); ++element) {
    geometry.outline(location, element, corners);
    paint_on_sphere(map, geometry.surface(), element, corners, polygon);
  }
  return std::move(map.raster);
}

Raster rasterize(const Ruler& x, int64_t x_stride, const Ruler& y, int64_t y_stride) {
  const Point counts{x.last - x.first, y.last - y.first};
  Raster raster(counts.x / counts.y);
  raster.x = x;
  raster.y = y;
  for (int row = 0; row < raster.height; ++row) {
    const auto j = static_cast<int64_t>((raster.height - row - 0.5) / raster.height * counts.y);
    for (int column = 0; column < raster.width; ++column) {
      const auto i = static_cast<int64_t>((column + 0.5) / raster.width * counts.x);
      raster.elements[row * raster.width + column] = i * x_stride + j * y_stride;
    }
  }
  return raster;
}

}  // namespace fencil
