#include "runtime/tools/plot/canvas.hpp"

#include <png.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "frontend/support/error.hpp"
#include "runtime/io/binary_file.hpp"
#include "runtime/tools/plot/font.hpp"

namespace fencil {
namespace {

double distance_to_line(Point p, Point a, Point b) {
  const double dx = b.x - a.x;
  const double dy = b.y - a.y;
  const double along =
      std::clamp(((p.x - a.x) * dx + (p.y - a.y) * dy) / (dx * dx + dy * dy + 1e-12), 0.0, 1.0);
  return std::hypot(p.x - a.x - along * dx, p.y - a.y - along * dy);
}

}  // namespace

Rgb blend(Rgb a, Rgb b, double share) {
  for (size_t c = 0; c < a.size(); ++c)
    a[c] = static_cast<uint8_t>(std::lround(a[c] + (b[c] - a[c]) * share));
  return a;
}

void Canvas::fill(const Rectangle& area, Rgb color) {
  for (int y = std::max(area.top, 0); y < std::min(area.bottom(), height_); ++y) {
    for (int x = std::max(area.left, 0); x < std::min(area.right(), width_); ++x) at(x, y) = color;
  }
}

void Canvas::stroke(const std::vector<std::vector<Point>>& paths, double thickness, Rgb color,
                    double opacity) {
  // Where lines meet, a pixel is still painted once.
  std::map<std::pair<int, int>, double> covered;
  const auto span = [&](double a, double b, int size) {
    return std::pair(static_cast<int>(std::clamp<double>(std::min(a, b) - thickness, 0, size)),
                     static_cast<int>(std::clamp<double>(std::max(a, b) + thickness + 1, 0, size)));
  };
  for (const std::vector<Point>& path : paths) {
    for (size_t n = 0; n < path.size(); ++n) {
      const Point a = path[n == 0 ? 0 : n - 1];
      const Point b = path[n];
      const auto [left, right] = span(a.x, b.x, width_);
      const auto [top, bottom] = span(a.y, b.y, height_);
      const double radius = path.size() == 1 ? 0.7 * thickness : thickness / 2;
      for (int y = top; y < bottom; ++y) {
        for (int x = left; x < right; ++x) {
          const double share = radius + 0.5 - distance_to_line({x + 0.5, y + 0.5}, a, b);
          if (share > 0) covered[{x, y}] = std::clamp(share, covered[{x, y}], 1.0);
        }
      }
    }
  }
  for (const auto& [where, share] : covered) {
    Rgb& pixel = at(where.first, where.second);
    pixel = blend(pixel, color, share * opacity);
  }
}

void Canvas::write(Point where, double anchor, std::string_view text, double size) {
  Lettering lettering = letter(text);
  for (std::vector<Point>& path : lettering.paths) {
    for (Point& p : path)
      p = {where.x + size * (p.x - anchor * lettering.width), where.y + size * (0.5 - p.y)};
  }
  stroke(lettering.paths, size / 9, kInk);
}

void Canvas::save_png(const NamedPath& path) const {
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = width_;
  image.height = height_;
  image.format = PNG_FORMAT_RGB;
  // libpng would not say why a file could not be written.
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::vector<std::byte> bytes(size);
  if (png_image_write_to_memory(&image, bytes.data(), &size, 0, pixels_.data(), 0, nullptr) == 0)
    fail("cannot write {}: {}", path.name, static_cast<const char*>(image.message));
  BinaryFile file = BinaryFile::for_writing(path);
  file.write(bytes.data(), static_cast<int64_t>(size));
  file.close();
}

}  // namespace fencil
