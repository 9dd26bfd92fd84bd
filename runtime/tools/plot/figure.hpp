// A finished picture: a title, the data, rulers and a key.
#pragma once

#include <optional>

#include "runtime/tools/plot/raster.hpp"

namespace fencil {

struct Key {
  /// The colors and their labels. In a color bar they run from the lower end to the upper, and only
  /// the ends have labels.
  std::vector<std::pair<Rgb, std::string>> entries;
  bool is_bar = false;
};

struct Figure {
  Canvas canvas;
  /// The part of the canvas that shows the data.
  Rectangle area;
  Key key;
};

/// The values at the two ends of a color bar, or of a curve's ruler, where the user gives them.
struct ValueLimits {
  std::optional<double> low;
  std::optional<double> high;
};

/// Draws one value for each element, with a color bar. Values that are not finite are gray.
Figure draw_values(const Raster& raster, const std::vector<double>& values,
                   const std::string& title, const ValueLimits& limits);
/// Draws one kind for each element. A kind is an index into the entries of `names`.
Figure draw_kinds(const Raster& raster, const std::vector<int>& kinds, const Key& names,
                  const std::string& title);
/// Draws a line through values that are evenly spaced along `x`.
Figure draw_curve(const Ruler& x, const std::vector<double>& values, const std::string& title,
                  const ValueLimits& limits);

/// Returns the n-th color of a palette in which neighboring numbers are easy to tell apart.
Rgb distinct_color(int n);

/// Renders the data and the key as text, at most `columns` wide. Without `color`, it uses shades.
std::string preview(const Figure& figure, int columns, bool color);

}  // namespace fencil
