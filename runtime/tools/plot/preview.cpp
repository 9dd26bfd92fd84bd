// A figure in the characters of a terminal.
#include <fmt/format.h>

#include <algorithm>

#include "runtime/tools/plot/figure.hpp"

namespace fencil {
namespace {

constexpr int kMostColumns = 72;
constexpr int kMostLines = 22;
constexpr std::string_view kShades = "@%#*+=-:. ";

Rgb mean_of(const Canvas& canvas, const Rectangle& area) {
  std::array<int, 3> sums{};
  for (int y = area.top; y < area.bottom(); ++y) {
    for (int x = area.left; x < area.right(); ++x) {
      for (size_t c = 0; c < sums.size(); ++c) sums[c] += canvas.at(x, y)[c];
    }
  }
  Rgb mean{};
  for (size_t c = 0; c < sums.size(); ++c)
    mean[c] = static_cast<uint8_t>(sums[c] / (area.width * area.height));
  return mean;
}

/// A character is two pixels, one above the other.
std::string cell(Rgb upper, Rgb lower, bool color) {
  if (color) {
    return fmt::format("\033[38;2;{};{};{};48;2;{};{};{}m\u2580", upper[0], upper[1], upper[2],
                       lower[0], lower[1], lower[2]);
  }
  const Rgb both = blend(upper, lower, 0.5);
  return {kShades[(3 * both[0] + 6 * both[1] + both[2]) * kShades.size() / 2560]};
}

}  // namespace

std::string preview(const Figure& figure, int columns, bool color) {
  const Rectangle& area = figure.area;
  columns = std::clamp(columns - 1, 1, kMostColumns);
  const int side = std::max((area.width + columns - 1) / columns,
                            (area.height + 2 * kMostLines - 1) / (2 * kMostLines));
  const std::string reset = color ? "\033[0m" : "";
  std::string text;
  for (int y = area.top; y + 2 * side <= area.bottom(); y += 2 * side) {
    for (int x = area.left; x + side <= area.right(); x += side)
      text += cell(mean_of(figure.canvas, {x, y, side, side}),
                   mean_of(figure.canvas, {x, y + side, side, side}), color);
    text += reset + "\n";
  }
  if (figure.key.is_bar) text += figure.key.entries.front().second + " ";
  for (const auto& [shade, name] : figure.key.entries)
    text += cell(shade, shade, color) + (figure.key.is_bar ? "" : reset + " " + name + "  ");
  if (figure.key.is_bar) text += reset + " " + figure.key.entries.back().second;
  return text + "\n";
}

}  // namespace fencil
