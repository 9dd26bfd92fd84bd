#include "runtime/tools/plot/plots.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>
#include <sstream>

#include "frontend/elaborate/connectivities.hpp"
#include "runtime/io/names.hpp"

namespace fencil {
namespace {

constexpr Rgb kPale = {214, 224, 236};

/// The dimensions that the picture runs along, horizontal first.
std::vector<size_t> shown_dimensions(const Plotted& plotted, const Picks& picks, bool has_map) {
  const std::vector<Dimension>& all = plotted.field.dimensions;
  std::vector<size_t> free;
  for (size_t d = 0; d < all.size(); ++d) {
    if (picks.indices.contains(all[d].axis)) continue;
    if (has_map && location_named(all[d].axis)) return {d};
    free.push_back(d);
  }
  std::ranges::sort(free, {}, [&](size_t d) {
    return std::tuple(all[d].count() == 1, all[d].axis == plotted.vertical, d);
  });
  free.resize(free.size() > 1 && all[free[1]].count() > 1 ? 2 : 1);
  return free;
}

/// Returns, for each element, 1 if one of its base tables leaves the lattice there.
std::vector<int> seams_of(const Topology& topology, Location location) {
  const std::string name(name_of(location));
  const Numbering& numbering = *topology.positions(name);
  std::vector<int> kinds(numbering.count());
  for (const char* table : {"C2E", "C2V", "E2C", "E2V", "V2E", "V2C"}) {
    const auto [from, to] = *elaboration::standard_connectivity(table);
    if (from != name) continue;
    const std::vector<uint8_t>& regular = topology.bound({table, from, to}).regular;
    for (size_t n = 0; n < kinds.size(); ++n)
      kinds[n] |= regular.empty() || regular[numbering.position[n]] == 0;
  }
  return kinds;
}

}  // namespace

bool add_pick(std::string_view word, Picks& picks) {
  const size_t sign = word.find('=');
  const auto is_letter = [](unsigned char c) { return std::isalnum(c) || c == '_'; };
  if (sign == 0 || sign == std::string_view::npos ||
      !std::ranges::all_of(word.substr(0, sign), is_letter))
    return false;
  const auto read = [&](auto& number) {
    const auto [end, error] =
        std::from_chars(word.data() + sign + 1, word.data() + word.size(), number);
    return error == std::errc() && end == word.data() + word.size();
  };
  const std::string name(word.substr(0, sign));
  if (double limit = 0; name == "vmin" || name == "vmax") {
    if (!read(limit) || !std::isfinite(limit)) return false;
    (name == "vmin" ? picks.limits.low : picks.limits.high) = limit;
    return true;
  }
  int64_t index = 0;
  if (!read(index)) return false;
  picks.indices[name] = index;
  return true;
}

std::optional<std::pair<std::string, Picks>> as_png(const std::string& value, Picks picks) {
  const auto is_png = [](const std::string& path) {
    return path.size() > 4 && has_extension(path, ".png");
  };
  if (is_png(value)) return std::pair(value, picks);
  const std::string path = value.substr(0, value.rfind(':'));
  if (!is_png(path)) return std::nullopt;
  std::istringstream words(value.substr(path.size() + 1));
  for (std::string word; std::getline(words, word, ',');) {
    if (!add_pick(word, picks))
      fail("`{}` is not of the form AXIS=INDEX\nnote: a level is chosen as in {}:K=3", word, path);
  }
  return std::pair(path, picks);
}

void check_picks(const std::string& name, const std::vector<std::string>& axes,
                 const Picks& picks) {
  if (const auto& [low, high] = picks.limits; low && high && *low >= *high)
    fail("vmin={} is not below vmax={}", *low, *high);
  for (const auto& pick : picks.indices) {
    if (std::ranges::count(axes, pick.first) == 0)
      fail("`{}` has no axis {}\nnote: its axes are {}", name, pick.first, join(axes));
  }
  if (picks.indices.size() == axes.size())
    fail("`{}` is a single number{}, so there is nothing to plot", name,
         picks.indices.empty() ? "" : " there");
}

Figure plot_field(const Plotted& plotted, const Picks& picks) {
  const std::vector<Dimension>& all = plotted.field.dimensions;
  std::vector<std::string> axes(all.size());
  std::ranges::transform(all, axes.begin(), &Dimension::axis);
  check_picks(plotted.name, axes, picks);
  if (plotted.field.bounds().empty())
    fail("`{}` is empty, so there is nothing to plot", plotted.name);
  const Geometry* geometry = plotted.mesh ? plotted.mesh->geometry() : nullptr;
  const std::vector<size_t> shown = shown_dimensions(plotted, picks, geometry != nullptr);
  Part part = Part::whole(plotted.values.shape);
  std::vector<std::string> fixed;
  for (size_t d = 0; d < all.size(); ++d) {
    if (std::ranges::count(shown, d) > 0) continue;
    const Range has{all[d].lo, all[d].lo + all[d].count()};
    const int64_t index = picks.indices.contains(axes[d]) ? picks.indices.at(axes[d]) : has.lb;
    if (!has.contains(index))
      fail("`{0}` has {1}: {2} .. {3}, so it cannot be shown at {1}={4}", plotted.name, axes[d],
           has.lb, has.ub, index);
    part.start[d] = index - has.lb;
    part.shape[d] = 1;
    fixed.push_back(fmt::format("{} = {}", axes[d], index));
  }
  const std::string title = plotted.name + (fixed.empty() ? "" : " at " + join(fixed));
  const std::vector<double> values = to_doubles(plotted.values.read(part));
  if (const std::optional<Location> location = location_named(axes[shown[0]]); location && geometry)
    return draw_values(rasterize(*geometry, *location), values, title, picks.limits);
  const auto ruler = [&](size_t d) {
    return Ruler{axes[d], static_cast<double>(all[d].lo),
                 static_cast<double>(all[d].lo + all[d].count()), true};
  };
  if (shown.size() == 1) return draw_curve(ruler(shown[0]), values, title, picks.limits);
  const auto stride = [&](size_t d) {
    return std::accumulate(part.shape.begin() + d + 1, part.shape.end(), int64_t{1},
                           std::multiplies());
  };
  return draw_values(
      rasterize(ruler(shown[0]), stride(shown[0]), ruler(shown[1]), stride(shown[1])), values,
      title, picks.limits);
}

Figure plot_lattice(const Topology& topology, std::string_view view, Location location) {
  const Mesh* mesh = topology.mesh();
  if (!mesh || !mesh->geometry()) fail("the {} need a mesh with coordinates", view);
  const Lattice* lattice = topology.lattice();
  if (!lattice) {
    fail("{} has no lattice: {}", mesh->name(),
         topology.refuses_lattice() ? "colorization is turned off" : topology.lattice_failure());
  }
  Key key;
  std::vector<int> kinds;
  if (view == "seams") {
    key.entries = {{kPale, "lattice"}, {distinct_color(3), "seam"}};
    kinds = seams_of(topology, location);
  } else {
    const int colors = lattice->colors(location);
    const int count = view == "colors" ? colors : static_cast<int>(lattice->patch_rows.size());
    for (int n = 0; n < count; ++n)
      key.entries.emplace_back(distinct_color(n),
                               fmt::format("{} {}", view == "colors" ? "color" : "patch", n));
    for (const int64_t position : lattice->numbering(location).position.dense()) {
      const int64_t row = position / lattice->pitch / colors;
      const auto patch =
          std::ranges::upper_bound(lattice->patch_rows, row) - lattice->patch_rows.begin() - 1;
      kinds.push_back(
          row >= lattice->rows || patch < 0
              ? count
              : static_cast<int>(view == "colors" ? position / lattice->pitch % colors : patch));
    }
    if (std::ranges::count(kinds, count) > 0) key.entries.emplace_back(kInk, "none");
  }
  return draw_kinds(rasterize(*mesh->geometry(), location), kinds, key,
                    fmt::format("{} of {} on {}", view, name_of(location),
                                std::filesystem::path(mesh->name()).filename().string()));
}

}  // namespace fencil
