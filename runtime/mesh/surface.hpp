// Lengths, areas and directions on the surface that a mesh covers: a sphere or a plane.
#pragma once

#include <cmath>

namespace fencil {

struct Vec3 {
  double x = 0;
  double y = 0;
  double z = 0;
};

inline Vec3 operator+(Vec3 a, Vec3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
inline Vec3 operator-(Vec3 a, Vec3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
inline Vec3 operator*(double s, Vec3 a) { return {s * a.x, s * a.y, s * a.z}; }
inline double dot(Vec3 a, Vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
inline Vec3 cross(Vec3 a, Vec3 b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}
inline double norm(Vec3 a) { return std::sqrt(dot(a, a)); }
inline Vec3 normalized(Vec3 a) { return (1 / norm(a)) * a; }

/// A longitude and a latitude, in radians.
struct LonLat {
  double lon = 0;
  double lat = 0;
};

Vec3 unit_vector(LonLat position);

/// The Earth's radius in ICON, in metres.
inline constexpr double kEarthRadius = 6371229;

/// A point is a unit vector on a sphere, and (x, y, 0) on a plane.
struct Surface {
  /// The sphere's radius, or 0 for a plane.
  double radius = 0;
  /// A plane's mesh lies within this rectangle.
  Vec3 origin;
  double length = 0;
  double height = 0;
  /// Whether a move by (length, 0) or by (shear, height) leads back to the same point.
  bool periodic = false;
  double shear = 0;

  bool is_sphere() const { return radius > 0; }
  /// The shortest vector from one point to another.
  Vec3 step(Vec3 from, Vec3 to) const;
  /// The point that a position in space stands for.
  Vec3 project(Vec3 position) const;

  Vec3 up(Vec3 point) const { return is_sphere() ? point : Vec3{0, 0, 1}; }
  Vec3 east(Vec3 point) const;
  Vec3 north(Vec3 point) const { return cross(up(point), east(point)); }
  /// A point's longitude and latitude, in radians. A plane's rectangle is mapped onto a band around
  /// the equator, as in ICON's tori.
  double longitude(Vec3 point) const;
  double latitude(Vec3 point) const;

  double distance(Vec3 a, Vec3 b) const;
  /// The area of a triangle, which is positive if the corners run counterclockwise.
  double signed_area(Vec3 a, Vec3 b, Vec3 c) const;
  Vec3 circumcenter(Vec3 a, Vec3 b, Vec3 c) const;
};

}  // namespace fencil
