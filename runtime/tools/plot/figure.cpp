#include "runtime/tools/plot/figure.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

namespace fencil {
namespace {

constexpr int kLeft = 90;
constexpr int kTop = 56;
constexpr int kRight = 160;
constexpr int kBottom = 60;
constexpr Rgb kGray = {150, 150, 150};
/// The color ramps. kRising gets evenly lighter from end to end, and kSigned from both ends to
/// zero.
constexpr auto kRising = std::to_array<Rgb>(
    {{38, 18, 84}, {48, 66, 140}, {32, 115, 160}, {40, 160, 150}, {120, 198, 110}, {246, 228, 90}});
constexpr auto kSigned = std::to_array<Rgb>({{20, 50, 120},
                                             {50, 120, 190},
                                             {150, 195, 225},
                                             {244, 242, 236},
                                             {240, 170, 130},
                                             {205, 85, 65},
                                             {120, 15, 35}});

/// The range of the finite values, widened if it would be a single point.
struct Scale {
  Scale(const std::vector<double>& values, const ValueLimits& limits) {
    for (const double value : values) {
      if (!std::isfinite(value)) continue;
      low = std::min(low, value);
      high = std::max(high, value);
    }
    if (low > high) low = high = 0;
    low = limits.low.value_or(std::min(low, limits.high.value_or(low)));
    high = limits.high.value_or(std::max(high, low));
    if (high / 2 - low / 2 > std::abs(high) * 1e-14 + 1e-300) return;
    const double margin = low == 0 ? 1 : std::abs(low) / 16;
    low = std::max(low - margin, std::numeric_limits<double>::lowest());
    high = std::min(high + margin, std::numeric_limits<double>::max());
  }

  /// How far `value` is along the range. The terms are halved, since a difference may overflow.
  double share(double value) const { return (value / 2 - low / 2) / (high / 2 - low / 2); }

  double low = HUGE_VAL;
  double high = -HUGE_VAL;
};

Rgb along(std::span<const Rgb> ramp, double share) {
  const double at = std::clamp(share, 0.0, 1.0) * static_cast<double>(ramp.size() - 1);
  const size_t n = std::min(static_cast<size_t>(at), ramp.size() - 2);
  return blend(ramp[n], ramp[n + 1], at - static_cast<double>(n));
}

/// Returns round values on a ruler, each as its fraction of the ruler's length and its text.
std::vector<std::pair<double, std::string>> marks_on(const Ruler& ruler) {
  const double rough = ruler.last / 7 - ruler.first / 7;
  if (!(rough > 0)) return {};
  double step = std::pow(10, std::floor(std::log10(rough)));
  step *= rough > 7 * step ? 10 : rough > 3 * step ? 5 : rough > 1.4 * step ? 2 : 1;
  if (ruler.is_index) step = std::max(step, 1.0);
  const double largest = std::max(std::abs(ruler.first), std::abs(ruler.last));
  const int digits =
      std::clamp(static_cast<int>(std::log10(largest / step)) + 2, ruler.is_index ? 12 : 6, 16);
  std::vector<std::pair<double, std::string>> marks;
  for (int n = 0; n < 12; ++n) {
    const double value = (std::ceil(ruler.first / step) + n) * step;
    // An index names the middle of its stripe.
    const double share = ((value + (ruler.is_index ? 0.5 : 0)) / 7 - ruler.first / 7) / rough;
    if (share <= 1 + 1e-9) marks.emplace_back(share, fmt::format("{:.{}g}", value, digits));
  }
  return marks;
}

/// Draws the marks of a vertical ruler at `x`, on its left if `side` is -1 and on its right if 1.
void mark_upwards(Canvas& canvas, const Rectangle& area, double x, double side,
                  const Ruler& ruler) {
  for (const auto& [share, text] : marks_on(ruler)) {
    const double y = area.bottom() - share * area.height;
    canvas.stroke({{{x, y}, {x + 5 * side, y}}}, 1, kInk);
    canvas.write({x + 10 * side, y}, side < 0 ? 1 : 0, text, text.size() > 9 ? 8 : 11);
  }
}

Figure framed(int width, int height, const Ruler& x, const Ruler& y, const std::string& title) {
  const Rectangle area{x.name.empty() ? 24 : kLeft, kTop, width, height};
  Figure figure{Canvas(area.right() + kRight, area.bottom() + (x.name.empty() ? 24 : kBottom)),
                area};
  Canvas& canvas = figure.canvas;
  canvas.write({area.left + width / 2.0, kTop / 2.0 - 4}, 0.5, title,
               title.size() * 12 > static_cast<size_t>(width) ? 10 : 15);
  if (x.name.empty()) return figure;
  canvas.fill({area.left - 1, area.top - 1, width + 2, height + 2}, kInk);
  canvas.fill(area, kPaper);
  const double bottom = area.bottom();
  for (const auto& [share, text] : marks_on(x)) {
    const double at = area.left + share * width;
    canvas.stroke({{{at, bottom}, {at, bottom + 5}}}, 1, kInk);
    canvas.write({at, bottom + 17}, 0.5, text, width < 400 ? 8 : 11);
  }
  mark_upwards(canvas, area, area.left, -1, y);
  canvas.write({area.left + width / 2.0, bottom + 42}, 0.5, x.name);
  canvas.write({area.left - 10.0, kTop - 16.0}, 1, y.name);
  return figure;
}

template <typename ColorOf>
Figure painted(const Raster& raster, const std::string& title, const ColorOf& color_of) {
  constexpr int kSamples = Raster::kSamples;
  Figure figure =
      framed(raster.width / kSamples, raster.height / kSamples, raster.x, raster.y, title);
  const Rectangle& area = figure.area;
  for (int y = 0; y < area.height; ++y) {
    for (int x = 0; x < area.width; ++x) {
      Rgb& pixel = figure.canvas.at(area.left + x, area.top + y);
      for (int s = 0; s < kSamples * kSamples; ++s) {
        const int64_t element = raster.elements[(y * kSamples + s / kSamples) * raster.width +
                                                x * kSamples + s % kSamples];
        pixel = blend(pixel, element < 0 ? kPaper : color_of(element), 1.0 / (s + 1));
      }
    }
  }
  std::vector<std::vector<Point>> lines = raster.graticule;
  for (std::vector<Point>& path : lines) {
    for (Point& p : path) p = {p.x + area.left, p.y + area.top};
  }
  figure.canvas.stroke(lines, 1, kInk, 0.25);
  return figure;
}

void draw_legend(Figure& figure, int top, const Key& key) {
  const int left = figure.area.right() + 24;
  for (const auto& [color, name] : key.entries) {
    if (top + 14 > figure.area.bottom() + 22) return;
    figure.canvas.fill({left, top, 20, 14}, color);
    figure.canvas.write({left + 30.0, top + 7.0}, 0, name, 11);
    top += 24;
  }
}

}  // namespace

Figure draw_values(const Raster& raster, const std::vector<double>& values,
                   const std::string& title, const ValueLimits& limits) {
  Scale scale(values, limits);
  const bool is_signed = limits.low || limits.high
                             ? scale.low == -scale.high
                             : -scale.low > scale.high / 8 && scale.high > -scale.low / 8;
  if (is_signed) scale.low = -(scale.high = std::max(scale.high, -scale.low));
  const std::span<const Rgb> ramp = is_signed ? std::span<const Rgb>(kSigned) : kRising;
  Figure figure = painted(raster, title, [&](int64_t element) {
    return std::isfinite(values[element]) ? along(ramp, scale.share(values[element])) : kGray;
  });
  const bool has_gaps =
      !std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
  const Rectangle bar{figure.area.right() + 24, kTop, 20, figure.area.height - (has_gaps ? 30 : 0)};
  for (int y = 0; y < bar.height; ++y)
    figure.canvas.fill({bar.left, bar.bottom() - 1 - y, bar.width, 1},
                       along(ramp, (y + 0.5) / bar.height));
  mark_upwards(figure.canvas, bar, bar.right(), 1, {{}, scale.low, scale.high});
  if (has_gaps) draw_legend(figure, bar.bottom() + 16, {{{kGray, "NaN, inf"}}});
  constexpr int kSteps = 24;
  figure.key.is_bar = true;
  for (int n = 0; n <= kSteps; ++n) {
    figure.key.entries.emplace_back(
        along(ramp, static_cast<double>(n) / kSteps),
        n % kSteps == 0 ? fmt::format("{:.4g}", n == 0 ? scale.low : scale.high) : "");
  }
  return figure;
}

Figure draw_kinds(const Raster& raster, const std::vector<int>& kinds, const Key& names,
                  const std::string& title) {
  Figure figure =
      painted(raster, title, [&](int64_t element) { return names.entries[kinds[element]].first; });
  figure.key = names;
  draw_legend(figure, kTop, names);
  return figure;
}

Figure draw_curve(const Ruler& x, const std::vector<double>& values, const std::string& title,
                  const ValueLimits& limits) {
  const Scale scale(values, limits);
  Figure figure =
      framed(Raster::kMostWidth, Raster::kMostWidth / 2, x, {{}, scale.low, scale.high}, title);
  const Rectangle& area = figure.area;
  std::vector<std::vector<Point>> paths(1);
  for (size_t n = 0; n < values.size(); ++n) {
    if (!std::isfinite(values[n])) {
      if (!paths.back().empty()) paths.emplace_back();
      continue;
    }
    const Point p{area.left + (static_cast<double>(n) + 0.5) / (x.last - x.first) * area.width,
                  area.bottom() - std::clamp(scale.share(values[n]), 0.0, 1.0) * area.height};
    // Of many points in one column of pixels, only the extremes show.
    std::vector<Point>& path = paths.back();
    if (path.size() < 3 || p.x - path[path.size() - 3].x > 1) {
      path.push_back(p);
      continue;
    }
    Point& a = path[path.size() - 2];
    std::tie(a.y, path.back().y) = std::minmax({a.y, path.back().y, p.y});
  }
  figure.canvas.stroke(paths, 3, kRising[1]);
  figure.key.entries = {{kRising[1], fmt::format("from {:.4g} to {:.4g}", scale.low, scale.high)}};
  return figure;
}

Rgb distinct_color(int n) {
  constexpr auto kColors = std::to_array<Rgb>({{58, 120, 190},
                                               {236, 150, 52},
                                               {74, 168, 110},
                                               {208, 78, 80},
                                               {146, 110, 196},
                                               {226, 204, 76},
                                               {72, 190, 204},
                                               {224, 134, 184},
                                               {146, 104, 76},
                                               {160, 200, 96}});
  return blend(kColors[n % kColors.size()], kInk, n / std::ssize(kColors) % 3 * 0.25);
}

}  // namespace fencil
