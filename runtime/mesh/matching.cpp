#include "runtime/mesh/matching.hpp"

#include <algorithm>
#include <numeric>

namespace fencil {
namespace {

/// The error of a point that was stored as float32, relative to the largest coordinate.
constexpr double kRounding = 5e-7;

/// A point stands for an element if it is within this fraction of the element's radius.
constexpr double kShareOfRadius = 0.1;
/// The fraction for a polygon with more than three corners, whose center has more definitions.
constexpr double kShareOfPolygon = 0.25;

struct Spot {
  Vec3 center;
  double reach = 0;
};

double rounding_of(const std::vector<Vec3>& points) {
  double largest = 0;
  for (const Vec3 point : points) largest = std::fmax(largest, norm(point));
  return kRounding * largest;
}

/// Finds the nearest point by walking outward in a list that is sorted along one direction.
class PointFinder {
 public:
  explicit PointFinder(const std::vector<Vec3>& points) : points_(points) {
    for (int64_t i = 0; i < std::ssize(points); ++i) {
      if (std::isfinite(depth(points[i]))) sorted_.emplace_back(depth(points[i]), i);
    }
    std::ranges::sort(sorted_);
  }

  /// Returns the index of the nearest point, or -1 if none is within reach or two are equally near.
  int64_t nearest(Spot spot) const {
    const double here = depth(spot.center);
    const auto start = std::ranges::lower_bound(sorted_, std::pair<double, int64_t>(here, 0));
    int64_t best = -1;
    const auto visit = [&](const std::pair<double, int64_t>& entry) {
      if (!(std::abs(entry.first - here) <= spot.reach)) return false;
      const double distance = norm(points_[entry.second] - spot.center);
      if (distance <= spot.reach) best = distance == spot.reach && best >= 0 ? -1 : entry.second;
      spot.reach = std::min(spot.reach, distance);
      return true;
    };
    auto up = start;
    auto down = std::reverse_iterator(start);
    for (bool goes_on = true; goes_on;) {
      const bool went_up = up != sorted_.end() && visit(*up);
      const bool went_down = down != sorted_.rend() && visit(*down);
      up += went_up;
      down += went_down;
      goes_on = went_up || went_down;
    }
    return best;
  }

 private:
  /// Projects a point onto the sorting direction, a unit vector that no regular mesh is aligned
  /// with.
  static double depth(Vec3 point) { return dot(point, {0.5773, 0.6931, 0.4316}); }

  const std::vector<Vec3>& points_;
  std::vector<std::pair<double, int64_t>> sorted_;
};

std::optional<Order> match_each(const PointFinder& finder, int64_t count,
                                const std::function<Spot(int64_t)>& spot_of) {
  Order order(count);
  std::vector<bool> is_taken(count);
  for (int64_t element = 0; element < count; ++element) {
    order[element] = finder.nearest(spot_of(element));
    if (order[element] < 0 || is_taken[order[element]]) return std::nullopt;
    is_taken[order[element]] = true;
  }
  return order;
}

}  // namespace

std::optional<Order> match_elements(const Geometry& geometry, Location location,
                                    const std::vector<Vec3>& points) {
  const Surface& surface = geometry.surface();
  const std::vector<Vec3>& centers = geometry.points(location);
  const double rounding = rounding_of(centers);
  std::vector<Vec3> corners;
  const auto spot = [&](int64_t element, bool at_mean) {
    geometry.outline(location, element, corners);
    const auto is_same = [](Vec3 a, Vec3 b) { return norm(a - b) == 0; };
    corners.erase(std::ranges::unique(corners, is_same).begin(), corners.end());
    Vec3 sum;
    for (const Vec3 corner : corners) sum = sum + surface.step(corners[0], corner);
    const auto count = static_cast<double>(corners.size());
    const Vec3 mean = surface.project(corners[0] + (1 / count) * sum);
    double radius = 0;
    for (const Vec3 corner : corners) radius += norm(surface.step(mean, corner)) / count;
    const double share = at_mean && corners.size() > 3 ? kShareOfPolygon : kShareOfRadius;
    return Spot{at_mean ? mean : centers[element], share * radius + rounding};
  };
  const auto is_at = [&](Spot near, Vec3 point) {
    return !(norm(surface.step(near.center, point)) > near.reach);
  };
  const bool is_cell = location == Location::Cell;
  int64_t same = 0;
  while (same < std::ssize(points) && (is_at({centers[same], rounding}, points[same]) ||
                                       is_at(spot(same, false), points[same]) ||
                                       (is_cell && is_at(spot(same, true), points[same]))))
    ++same;
  if (same == std::ssize(points)) return Order();

  const PointFinder finder(points);
  std::optional<Order> order =
      match_each(finder, std::ssize(points), [&](int64_t element) { return spot(element, false); });
  if (order || !is_cell) return order;
  return match_each(finder, std::ssize(points),
                    [&](int64_t element) { return spot(element, true); });
}

std::optional<Order> match_points(const std::vector<Vec3>& wanted,
                                  const std::vector<Vec3>& points) {
  const double rounding = rounding_of(wanted);
  if (std::ranges::equal(wanted, points, [&](Vec3 a, Vec3 b) { return !(norm(a - b) > rounding); }))
    return Order();
  return match_each(PointFinder(points), std::ssize(points),
                    [&](int64_t element) { return Spot{wanted[element], rounding}; });
}

}  // namespace fencil
