// An image to draw on.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <string_view>
#include <vector>

#include "runtime/io/named_path.hpp"

namespace fencil {

/// Red, green and blue.
using Rgb = std::array<uint8_t, 3>;

inline constexpr Rgb kPaper = {255, 255, 255};
inline constexpr Rgb kInk = {32, 36, 44};

/// Returns the color at the fraction `distributed` of the way from `a` to `b`.
Rgb blend(Rgb a, Rgb b, double share);

/// A position in pixels, from the top left.
struct Point {
  double x = 0;
  double y = 0;
};

struct Rectangle {
  int left = 0;
  int top = 0;
  int width = 0;
  int height = 0;

  int right() const { return left + width; }
  int bottom() const { return top + height; }
};

class Canvas {
 public:
  Canvas(int width, int height)
      : width_(width), height_(height), pixels_(static_cast<size_t>(width) * height, kPaper) {}

  Rgb& at(int x, int y) { return pixels_[static_cast<size_t>(y) * width_ + x]; }
  Rgb at(int x, int y) const { return pixels_[static_cast<size_t>(y) * width_ + x]; }

  void fill(const Rectangle& area, Rgb color);
  /// Draws a line through the points of each path, with round ends.
  void stroke(const std::vector<std::vector<Point>>& paths, double thickness, Rgb color,
              double opacity = 1);
  /// Draws text, centered vertically on `where`. `anchor` is 0 to put the text's left end there,
  /// and 1 for its right end. `size` is the height of a capital. What is not ASCII shows as `?`.
  void write(Point where, double anchor, std::string_view text, double size = 12);

  /// Throws Error.
  void save_png(const NamedPath& path) const;

 private:
  int width_;
  int height_;
  std::vector<Rgb> pixels_;
};

}  // namespace fencil
