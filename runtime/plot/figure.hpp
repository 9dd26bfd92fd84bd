// A finished picture: a title, the data, rulers and a key.
#pragma once

#include "runtime/plot/raster.hpp"

namespace fencil {

struct Key {
  /// Those of a color bar run from its lower end to its upper, and only the ends have words.
  std::vector<std::pair<Color, std::string>> entries;
  bool is_bar = false;
};

struct Figure {
  Canvas canvas;
  /// Where the data are.
  Rectangle area;
  Key key;
};

/// With a color bar. `values` are by element. Those that are not finite are gray.
Figure draw_values(const Raster& raster, const std::vector<double>& values,
                   const std::string& title);
/// `kinds` are by element, and count into `names`.
Figure draw_kinds(const Raster& raster, const std::vector<int>& kinds, const Key& names,
                  const std::string& title);
/// A line through values that are evenly spaced along `x`.
Figure draw_curve(const Ruler& x, const std::vector<double>& values, const std::string& title);

/// Colors that are easy to tell from those of the numbers next to `n`.
Color distinct_color(int n);

/// The data in characters, at most `columns` wide, and the key. Without `color` it has shades.
std::string preview(const Figure& figure, int columns, bool color);

}  // namespace fencil
