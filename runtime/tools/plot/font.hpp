// Letters as lines, so that a plot needs no font on the machine.
#pragma once

#include "runtime/tools/plot/canvas.hpp"

namespace fencil {

/// The strokes of a text. A capital reaches from y = 0 up to 1.
struct Lettering {
  std::vector<std::vector<Point>> paths;
  double width = 0;
};

Lettering letter(std::string_view text);

}  // namespace fencil
