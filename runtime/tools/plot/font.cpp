#include "runtime/tools/plot/font.hpp"

#include <algorithm>

namespace fencil {
namespace {

constexpr double kBaseline = 4;
constexpr double kCapital = 11;
constexpr double kGap = 2.6;
constexpr int kCurveSteps = 6;

/// A glyph is paths that are separated by spaces. A point is x and y as digits of base 36. A point
/// after `~` is the control point of a parabola between its neighbors.
// clang-format off
constexpr auto kGlyphs = std::to_array<std::pair<char, std::string_view>>({
    {' ', ""}, {'!', "0f07 04"}, {'"', "0f0c 3f3c"}, {'#', "3f14 6f44 0777 0c7c"},
    {'$', "6d~5f3f~0f0c~0a3a~6967~6434~1406 3h32"},
    {'%', "148f 0d~0f2f~3f3d~3b2b~0b0d 66~6878~9896~9474~6466"},
    {'&', "841c~0f3f~6f4b~1907~0434~6479"}, {'\'', "0f0c"}, {'(', "3g~0d09~0532"},
    {')', "0g~3d39~3502"}, {'*', "3f39 0e6a 0a6e"}, {'+', "0989 4d45"}, {',', "1502"},
    {'-', "0959"}, {'.', "04"}, {'/', "025g"}, {'0', "09~0f3f~6f6a69~6434~0409"},
    {'1', "0d3f34 0464"}, {'2', "0d~1f3f~6f6c~6a480464"}, {'3', "0e~1f3f~6f6c~6a2a~6a67~6434~1405"},
    {'4', "545f0777"}, {'5', "6f1f0a~2b3b~6b67~6434~1405"}, {'6', "5f~0f08~0434~6467~6b3b~1b09"},
    {'7', "0f6f24"}, {'8', "3a~0a0c~0f3f~6f6c~6a3a~0a07~0434~6467~6a3a"},
    {'9', "14~646b~6f3f~0f0c~0838~586a"}, {':', "0b 04"}, {';', "1b 1502"}, {'<', "7d0975"},
    {'=', "0b7b 0777"}, {'>', "0d7905"}, {'?', "0d~1f3f~6f6c~6b4a~3937 34"},
    {'@', "6c67~6585~a5aa~af5f~0f09~0353 6a~6c4c~3c39~3747~6769"}, {'A', "044f84 1777"},
    {'B', "040f4f~7f7c~7a4a0a 4a~7a77~744404"}, {'C', "8d~7f5f~0f09~0454~7486"},
    {'D', "040f3f~8f89~843404"}, {'E', "7f0f0474 0a6a"}, {'F', "7f0f04 0a6a"},
    {'G', "8d~7f5f~0f09~0454~74858959"}, {'H', "0f04 8f84 0a8a"}, {'I', "0f04"},
    {'J', "5f57~5424~0406"}, {'K', "0f04 7f08 2a74"}, {'L', "0f0464"}, {'M', "040f56afa4"},
    {'N', "040f848f"}, {'O', "09~0f4f~8f8a89~8444~0409"}, {'P', "040f4f~7f7c~794909"},
    {'Q', "09~0f4f~8f8a89~8444~0409 5682"}, {'R', "040f4f~7f7c~794909 4974"},
    {'S', "7d~6f4f~0f0c~0a4a~7977~7434~1406"}, {'T', "0f8f 4f44"}, {'U', "0f08~0444~84888f"},
    {'V', "0f448f"}, {'W', "0f346d94cf"}, {'X', "0f84 048f"}, {'Y', "0f498f 4944"},
    {'Z', "0f7f0474"}, {'[', "3g0g0232"}, {'\\', "0g52"}, {']', "0g3g3202"}, {'^', "0c3f6c"},
    {'_', "0272"}, {'`', "0g2e"}, {'a', "1b~2c3c~6c6964 6838~0806~0434~5466"},
    {'b', "0g04 09~1c3c~6c68~6434~1407"}, {'c', "6b~5c3c~0c08~0434~5465"},
    {'d', "6g64 69~5c3c~0c08~0434~5467"}, {'e', "0868~6c3c~0c08~0434~5465"},
    {'f', "5g~2g2d24 0c5c"}, {'g', "6c64~6131~1102 69~5c3c~0c08~0434~5467"},
    {'h', "0g04 09~1c3c~6c6964"}, {'i', "0c04 0f"}, {'j', "2c23~2101 2f"}, {'k', "0g04 5c07 2964"},
    {'l', "0g04"}, {'m', "0c04 0a~1c3c~5c5a54 5a~6c8c~acaaa4"}, {'n', "0c04 09~1c3c~6c6964"},
    {'o', "08~0c3c~6c68~6434~0408"}, {'p', "0c01 09~1c3c~6c68~6434~1407"},
    {'q', "6c61 69~5c3c~0c08~0434~5467"}, {'r', "0c04 09~1c4c"},
    {'s', "5b~4c3c~0c0a~0838~6866~6434~1405"}, {'t', "2f26~2454 0c5c"},
    {'u', "0c07~0434~5467 6c64"}, {'v', "0c346c"}, {'w', "0c245b84ac"}, {'x', "0c64 046c"},
    {'y', "0c34 6c33~2101"}, {'z', "0c6c0464"}, {'{', "4g~2g2e2b~2909~292724~2242"}, {'|', "0g02"},
    {'}', "0g~2g2e2b~2949~292724~2202"}, {'~', "08~2b49~678a"},
});
// clang-format on

/// Appends a glyph's paths, starting at `left`, and returns the x of its right end.
double add_glyph(std::string_view glyph, double left, std::vector<std::vector<Point>>& paths) {
  double right = left + (glyph.empty() ? 2 / kCapital : 0);
  const auto take = [&] {
    const auto digit = [&](size_t n) {
      return glyph[n] <= '9' ? glyph[n] - '0' : glyph[n] - 'a' + 10;
    };
    const Point point{left + digit(0) / kCapital, (digit(1) - kBaseline) / kCapital};
    glyph.remove_prefix(2);
    right = std::max(right, point.x);
    return point;
  };
  paths.emplace_back();
  while (!glyph.empty()) {
    const char mark = glyph[0];
    if (mark == ' ' || mark == '~') glyph.remove_prefix(1);
    if (mark == ' ') paths.emplace_back();
    std::vector<Point>& path = paths.back();
    if (mark != '~') {
      path.push_back(take());
      continue;
    }
    const std::array p = {path.back(), take(), take()};
    for (int step = 1; step <= kCurveSteps; ++step) {
      const double t = static_cast<double>(step) / kCurveSteps;
      const std::array w = {(1 - t) * (1 - t), 2 * t * (1 - t), t * t};
      path.push_back({w[0] * p[0].x + w[1] * p[1].x + w[2] * p[2].x,
                      w[0] * p[0].y + w[1] * p[1].y + w[2] * p[2].y});
    }
  }
  return right;
}

}  // namespace

Lettering letter(std::string_view text) {
  Lettering lettering;
  double left = 0;
  for (const char c : text) {
    const auto* glyph = std::ranges::find(kGlyphs, c >= ' ' && c <= '~' ? c : '?',
                                          &std::pair<char, std::string_view>::first);
    lettering.width = add_glyph(glyph->second, left, lettering.paths);
    left = lettering.width + (kGap + (lettering.width == left ? 0.8 : 0)) / kCapital;
  }
  return lettering;
}

}  // namespace fencil
