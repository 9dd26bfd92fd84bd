#include "runtime/mesh/surface.hpp"

#include <numbers>

namespace fencil {

using std::numbers::pi;

Vec3 unit_vector(LonLat position) {
  const double ring = std::cos(position.lat);
  return {ring * std::cos(position.lon), ring * std::sin(position.lon), std::sin(position.lat)};
}

Vec3 Surface::step(Vec3 from, Vec3 to) const {
  Vec3 d = to - from;
  if (!periodic) return d;
  d = d - std::round(d.y / height) * Vec3{shear, height, 0};
  d.x -= std::round(d.x / length) * length;
  return d;
}

Vec3 Surface::project(Vec3 position) const {
  if (is_sphere()) return normalized(position);
  if (!periodic) return position;
  // A point that rounding leaves just short of the rectangle stays there, not on the far side.
  constexpr double kSlack = 1e-12;
  Vec3 p =
      position - std::floor((position.y - origin.y) / height + kSlack) * Vec3{shear, height, 0};
  p.x -= std::floor((p.x - origin.x) / length + kSlack) * length;
  return p;
}

Vec3 Surface::east(Vec3 point) const {
  if (!is_sphere()) return {1, 0, 0};
  return point.x == 0 && point.y == 0 ? Vec3{0, 1, 0} : normalized({-point.y, point.x, 0});
}

double Surface::longitude(Vec3 point) const {
  if (is_sphere()) return std::atan2(point.y, point.x);
  return ((point.x - origin.x) / length - 0.5) * 2 * pi;
}

double Surface::latitude(Vec3 point) const {
  if (is_sphere()) return std::atan2(point.z, std::sqrt(point.x * point.x + point.y * point.y));
  return ((point.y - origin.y) / height - 0.5) * pi / 12;
}

double Surface::distance(Vec3 a, Vec3 b) const {
  const double chord = norm(step(a, b));
  return is_sphere() ? 2 * radius * std::atan2(chord, norm(a + b)) : chord;
}

double Surface::signed_area(Vec3 a, Vec3 b, Vec3 c) const {
  const double volume = dot(up(a), cross(step(a, b), step(a, c)));
  if (!is_sphere()) return volume / 2;
  // Van Oosterom and Strackee's solid angle, which stays accurate for small triangles.
  return 2 * radius * radius * std::atan2(volume, 1 + dot(a, b) + dot(b, c) + dot(c, a));
}

Vec3 Surface::circumcenter(Vec3 a, Vec3 b, Vec3 c) const {
  const Vec3 u = step(a, b);
  const Vec3 v = step(a, c);
  const Vec3 n = cross(u, v);
  if (dot(n, n) == 0) return project(a + (1.0 / 3) * (u + v));
  return project(a + (0.5 / dot(n, n)) * cross(dot(u, u) * v - dot(v, v) * u, n));
}

}  // namespace fencil
