#include "runtime/mesh/lattice/unroll.hpp"

#include <algorithm>
#include <optional>
#include <set>
#include <tuple>
#include <utility>

#include "runtime/mesh/lattice/framing.hpp"

namespace fencil::lattice {
namespace {

/// A piece with fewer points than this is a scrap, unless it is most of the mesh.
constexpr size_t kLeastPoints = 9;
/// How many points are laid on trial, to tell which tile a first face is.
constexpr size_t kTrialPoints = 32;

struct Sheet {
  std::vector<Pose> poses;
  /// How many steps arrived at a face of the sheet just as it lies.
  int64_t agreements = 0;
  /// The offsets at which steps met the sheet's faces again, as on a torus.
  Periods periods;
  /// Whether some step met a face turned, as it does around a defect.
  bool curved = false;
};

/// Returns the poses to try for a first face, leaving out those that a symmetry makes equivalent.
std::vector<Pose> distinct_starts(const Tiling& tiling, const std::vector<Symmetry>& symmetries) {
  std::vector<Pose> starts;
  std::set<std::tuple<int, int, bool>> covered;
  for (int color = 0; std::cmp_less(color, tiling.tiles.size()); ++color) {
    const int size = tiling.size(color);
    for (int k = 0; k < size; ++k) {
      for (const bool flipped : {false, true}) {
        if (covered.contains({color, k, flipped})) continue;
        starts.push_back({-1, {0, 0, color}, Alignment::matching(k, 0, flipped, size)});
        for (const Symmetry& symmetry : symmetries) {
          const Alignment& onto = symmetry.alignments[color];
          covered.emplace(symmetry.images[index_of(tiling.view.face)][color].color,
                          onto.side(k, size), flipped != onto.flipped);
        }
      }
    }
  }
  return starts;
}

class Unroller {
 public:
  Unroller(const Surface& surface, const Tiling& tiling, std::vector<Pose> starts)
      : surface_(surface),
        tiling_(tiling),
        starts_(std::move(starts)),
        state_(surface.faces(), kFree) {}

  /// The sheet that grows from `face`; empty if the face is taken or fits no tile.
  Sheet take_sheet(int32_t face) {
    if (state_[face] != kFree) return {};
    const std::optional<Pose> start = best_start(face);
    if (!start) return {};
    Sheet sheet = grow(*start, state_.size());
    for (const Pose& pose : sheet.poses) state_[pose.face] = kTaken;
    return sheet;
  }

 private:
  static constexpr int32_t kFree = -1;
  static constexpr int32_t kTaken = -2;

  std::optional<Pose> best_start(int32_t face) {
    std::optional<Pose> best;
    int64_t most_agreements = -1;
    for (Pose start : starts_) {
      if (tiling_.size(start.at.color) != surface_.size(face)) continue;
      start.face = face;
      if (starts_.size() == 1) return start;
      const Sheet trial = grow(start, kTrialPoints * tiling_.tiles.size());
      for (const Pose& pose : trial.poses) state_[pose.face] = kFree;
      if (trial.agreements > most_agreements) {
        most_agreements = trial.agreements;
        best = start;
      }
    }
    return best;
  }

  /// Lays faces from `start` on. It goes breadth first, so that tears run straight away from there.
  Sheet grow(const Pose& start, size_t limit) {
    Sheet sheet{.poses = {start}};
    PositionSet occupied;
    occupied.insert(start.at);
    state_[start.face] = 0;
    for (size_t next = 0; next < std::min(sheet.poses.size(), limit); ++next) {
      const Pose pose = sheet.poses[next];
      for (int k = 0; k < tiling_.size(pose.at.color); ++k) {
        const std::optional<Pose> beyond = step(surface_, tiling_, pose, k);
        if (!beyond) continue;
        int32_t& state = state_[beyond->face];
        if (state >= 0) {
          compare(sheet, sheet.poses[state], *beyond);
        } else if (state == kFree && occupied.insert(beyond->at)) {
          state = static_cast<int32_t>(sheet.poses.size());
          sheet.poses.push_back(*beyond);
        }
      }
    }
    return sheet;
  }

  static void compare(Sheet& sheet, const Pose& laid, const Pose& met) {
    if (laid.at.color != met.at.color || laid.alignment != met.alignment) {
      sheet.curved = true;
    } else if (laid.at == met.at) {
      ++sheet.agreements;
    } else {
      sheet.periods.add(point_of(met.at) - point_of(laid.at));
    }
  }

  const Surface& surface_;
  const Tiling& tiling_;
  std::vector<Pose> starts_;
  /// For each face: kFree, kTaken, or its index in the growing sheet.
  std::vector<int32_t> state_;
};

}  // namespace

std::vector<Patch> unroll(const Mesh& mesh, const Surface& surface, const Tiling& tiling) {
  const std::vector<Symmetry> symmetries = find_symmetries(tiling);
  Unroller unroller(surface, tiling, distinct_starts(tiling, symmetries));
  const size_t least_faces =
      std::min<size_t>(kLeastPoints * tiling.tiles.size(), std::max(surface.faces() / 2, 1));
  Claims claims(mesh);
  std::vector<Patch> patches;
  for (int32_t face = 0; face < surface.faces(); ++face) {
    const Sheet sheet = unroller.take_sheet(face);
    if (sheet.poses.size() < least_faces) continue;
    Patch& patch = patches.emplace_back();
    const auto claim = [&](Location location, int32_t element, const LatticeMove& at) {
      claims.add(patch, location, element, at);
    };
    for (const Pose& pose : sheet.poses) for_each_element(surface, tiling, pose, claim);
    choose_frame(patch, symmetries, sheet.curved ? Periods{} : sheet.periods);
  }
  return patches;
}

}  // namespace fencil::lattice
