#include "runtime/mesh/lattice/framing.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <numeric>
#include <optional>
#include <set>
#include <tuple>
#include <utility>

namespace fencil::lattice {
namespace {

/// A point of seam costs as much as this many holes: about two points to each side run from tables.
constexpr int64_t kSeamCost = 4;
/// How many sites are sampled to learn how the file numbers its elements.
constexpr size_t kSampleSize = 1024;

int64_t floor_div(int64_t a, int64_t b) {
  return a / b - static_cast<int64_t>(a % b != 0 && (a < 0) != (b < 0));
}

Offset transposed(const Offset& offset) { return {offset.j, offset.i}; }

/// Takes multiples of `period` off a point until it is within one period of the origin along
/// `axis`.
struct Fold {
  Offset period;
  Offset axis;

  Offset apply(const Offset& point) const {
    const int64_t length = dot(period, axis);
    return point - period * (length < 0 ? -floor_div(dot(point, axis), -length)
                                        : floor_div(dot(point, axis), length));
  }
};

struct Framing {
  const Symmetry* symmetry = nullptr;
  std::vector<Fold> folds;
  /// Rows and columns, where the folds alone decide them.
  std::optional<Offset> extent;
  Offset origin;

  LatticeMove place(Location location, const LatticeMove& at) const {
    const LatticeMove turned = symmetry->apply(location, at);
    Offset point = point_of(turned) - origin;
    for (const Fold& fold : folds) point = fold.apply(point);
    return {static_cast<int>(point.i), static_cast<int>(point.j), turned.color};
  }
};

Periods periods_of(const Offset& a, const Offset& b) {
  Periods periods;
  periods.add(a);
  periods.add(b);
  return periods;
}

/// The parallelogram of the two shortest periods, for a torus that no grid line goes straight
/// round.
Framing fold_obliquely(const Symmetry& symmetry, Offset a, Offset b) {
  while (true) {
    if (dot(b, b) < dot(a, a)) std::swap(a, b);
    const Offset shorter = b - a * floor_div(2 * dot(a, b) + dot(a, a), 2 * dot(a, a));
    if (dot(shorter, shorter) >= dot(b, b)) break;
    b = shorter;
  }
  return {&symmetry,
          {{a, {b.j, -b.i}}, {b, {a.j, -a.i}}},
          Offset{std::abs(a.i) + std::abs(b.i), std::abs(a.j) + std::abs(b.j)}};
}

std::vector<Framing> framings_of(const Symmetry& symmetry, const Periods& periods) {
  const Offset a = symmetry.apply(periods.down);
  const Offset b = symmetry.apply(Offset{0, periods.along});
  if (a == Offset{} && b == Offset{}) return {{&symmetry}};
  if (a == Offset{} || b == Offset{}) {
    const Offset period = a == Offset{} ? b : a;
    const Offset axis = std::abs(period.j) >= std::abs(period.i) ? Offset{0, 1} : Offset{1, 0};
    return {{&symmetry, {{period, axis}}}};
  }
  // A rectangle tiles the plane like bricks, in courses along either axis.
  const Periods rows = periods_of(a, b);
  const Periods columns = periods_of(transposed(a), transposed(b));
  return {{&symmetry,
           {{rows.down, {1, 0}}, {{0, rows.along}, {0, 1}}},
           Offset{rows.down.i, rows.along}},
          {&symmetry,
           {{transposed(columns.down), {0, 1}}, {{columns.along, 0}, {1, 0}}},
           Offset{columns.along, columns.down.i}},
          fold_obliquely(symmetry, a, b)};
}

Offset measure(const Patch& patch, const Framing& framing) {
  if (framing.extent) return *framing.extent;
  Box box;
  for (const Location location : kLocations) {
    for (const Site& site : patch.sites[index_of(location)]) {
      box.add(point_of(framing.place(location, site.at)));
    }
  }
  return {box.rows(), box.columns()};
}

/// How the file numbers the location that has the fewest colors.
class FileOrder {
 public:
  FileOrder(const Patch& patch, const Symmetry& identity) {
    const auto colors = [&](Location location) {
      return identity.images[index_of(location)].size();
    };
    if (colors(Location::Vertex) <= colors(Location::Cell) &&
        !patch.sites[index_of(Location::Vertex)].empty()) {
      location_ = Location::Vertex;
    }
    const std::vector<Site>& sites = patch.sites[index_of(location_)];
    for (size_t index = 0; index < sites.size(); index += sites.size() / kSampleSize + 1) {
      spread_.push_back(sites[index]);
    }
    std::vector<Site> lowest(std::min(sites.size(), kSampleSize));
    std::partial_sort_copy(sites.begin(), sites.end(), lowest.begin(), lowest.end(),
                           [](const Site& a, const Site& b) { return a.element < b.element; });
    first_ = lowest.front().at;
    std::erase_if(lowest, [&](const Site& site) { return site.at.color != first_.color; });
    std::map<Offset, size_t> steps;
    for (size_t index = 1; index < lowest.size(); ++index) {
      const Offset step = point_of(lowest[index].at) - point_of(lowest[index - 1].at);
      if (3 * ++steps[step] > lowest.size()) run_ = step;
    }
  }

  /// Where the symmetry takes the element with the lowest number.
  Offset origin(const Symmetry& symmetry) const {
    return point_of(symmetry.apply(location_, first_));
  }

  bool runs_along_rows(const Symmetry& symmetry) const {
    return symmetry.apply(run_) == Offset{0, 1};
  }

  bool rises_with_rows(const Framing& framing) const {
    double mean = 0;
    for (const Site& site : spread_) mean += site.element / static_cast<double>(spread_.size());
    double covariance = 0;
    for (const Site& site : spread_) {
      covariance += (site.element - mean) * framing.place(location_, site.at).di;
    }
    return covariance > 0;
  }

 private:
  Location location_ = Location::Cell;
  LatticeMove first_;
  /// The usual offset from an element to the next of its color; zero if there is none.
  Offset run_;
  std::vector<Site> spread_;
};

Framing best_framing(const Patch& patch, const std::vector<Symmetry>& symmetries,
                     const Periods& periods) {
  const FileOrder order(patch, symmetries.front());
  Framing best;
  std::tuple<int64_t, bool, int64_t, bool> least_cost;
  std::set<std::array<Offset, 2>> tried;
  for (const Symmetry& symmetry : symmetries) {
    if (!tried.insert(symmetry.matrix).second) continue;
    for (Framing& framing : framings_of(symmetry, periods)) {
      framing.origin = order.origin(symmetry);
      const auto [rows, columns] = measure(patch, framing);
      const bool keeps_rows = order.runs_along_rows(symmetry);
      // If a torus is stored as in its file, its seams are the ones that its maker chose, and are
      // free.
      const bool as_made =
          keeps_rows && rows > 2 && rows * columns == periods.down.i * periods.along;
      const int64_t seams = framing.folds.empty() || as_made ? 0 : rows + columns;
      const std::tuple cost(rows * columns + kSeamCost * seams, !keeps_rows, rows,
                            !order.rises_with_rows(framing));
      if (best.symmetry == nullptr || cost < least_cost) {
        least_cost = cost;
        best = std::move(framing);
      }
    }
  }
  return best;
}

bool overlaps(const Patch& patch, const Framing& framing) {
  PositionSet occupied;
  const std::vector<Site>& cells = patch.sites[index_of(Location::Cell)];
  return !std::all_of(cells.begin(), cells.end(), [&](const Site& site) {
    return occupied.insert(framing.place(Location::Cell, site.at));
  });
}

}  // namespace

void Periods::add(Offset period) {
  while (period.i != 0) {
    down = down - period * (down.i / period.i);
    std::swap(down, period);
  }
  along = std::gcd(along, period.j);
  if (down.i < 0) down = down * -1;
  if (along != 0) down.j %= along;
}

void choose_frame(Patch& patch, const std::vector<Symmetry>& symmetries, const Periods& periods) {
  Framing framing = best_framing(patch, symmetries, periods);
  // The way round a hole can be offset too, without the patch being periodic.
  if (!framing.folds.empty() && overlaps(patch, framing)) {
    framing = best_framing(patch, symmetries, {});
  }
  for (const Location location : kLocations) {
    for (Site& site : patch.sites[index_of(location)]) site.at = framing.place(location, site.at);
  }
}

}  // namespace fencil::lattice
