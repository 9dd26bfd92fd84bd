#include "runtime/mesh/lattice/diamonds.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "runtime/mesh/lattice/slot_census.hpp"

namespace fencil::lattice {
namespace {

// Bounds on the search. An icosahedral grid has 12 defects and needs a few thousand steps.
constexpr size_t kMaxDefects = 32;
constexpr size_t kMaxCovers = 64;
constexpr int kMaxSearchSteps = 20000;
/// Slot orders are compared on a square of this many points a side.
constexpr int kSampleSide = 5;

using Element = std::pair<Location, int32_t>;

/// The points [0, rows) x [0, columns), with a defect at the origin.
struct Frame {
  Pose seed;
  int rows = 0;
  int columns = 0;
  SlotCensus slots;
};

struct Diamond {
  /// The elements of the diamond's four corner points. Diamonds that overlap at all overlap in
  /// these.
  std::vector<Element> corners;
  /// The frames that hold these same elements.
  std::vector<Frame> frames;
};

struct Window {
  Offset low;
  int rows = 1;
  int columns = 1;

  bool contains(const LatticeMove& at) const {
    return at.di >= low.i && at.di < low.i + rows && at.dj >= low.j && at.dj < low.j + columns;
  }
};

class Cutter {
 public:
  Cutter(const Mesh& mesh, const Surface& surface, const Tiling& tiling)
      : mesh_(mesh), surface_(surface), tiling_(tiling) {
    for (int32_t node = 0; std::cmp_less(node, surface.degrees().size()); ++node) {
      const int degree = surface.degrees()[node];
      if (degree > 0 && !tiling.has_degree(degree)) defects_.push_back(node);
    }
  }

  std::vector<Patch> cut() {
    if (defects_.empty() || defects_.size() > kMaxDefects) return {};
    propose_diamonds();
    // A user's colors may lie so that no cut shares out the edges and nodes of the seams exactly.
    for (const bool faces_only : {false, true}) {
      Search search{.faces_only = faces_only};
      extend(search);
      if (!search.covers.empty()) return fill_patches(best_frames(search.covers));
    }
    return {};
  }

 private:
  struct Search {
    bool faces_only = false;
    int steps = 0;
    int64_t faces = 0;
    std::set<Element> taken;
    std::vector<size_t> chosen;
    std::vector<std::vector<size_t>> covers;
  };

  bool is_defect(int32_t node) const {
    return std::binary_search(defects_.begin(), defects_.end(), node);
  }

  int64_t faces_in(const Frame& frame) const {
    return int64_t{frame.rows} * frame.columns * static_cast<int64_t>(tiling_.tiles.size());
  }

  /// The faces that can be reached from `seed` without leaving the window.
  std::vector<Pose> fill(const Pose& seed, const Window& window) const {
    std::vector<uint8_t> seen(tiling_.tiles.size() * window.rows * window.columns);
    const auto mark = [&](const LatticeMove& at) -> uint8_t& {
      const int64_t point = (at.di - window.low.i) * window.columns + at.dj - window.low.j;
      return seen[point * tiling_.tiles.size() + at.color];
    };
    std::vector<Pose> poses = {seed};
    poses.reserve(seen.size());
    mark(seed.at) = 1;
    for (size_t next = 0; next < poses.size(); ++next) {
      const Pose pose = poses[next];
      for (int k = 0; k < tiling_.size(pose.at.color); ++k) {
        const LatticeMove at = pose.at.then(tiling_.tiles[pose.at.color][k].across);
        if (!window.contains(at) || mark(at) != 0) continue;
        if (const std::optional<Pose> beyond = step(surface_, tiling_, pose, k)) {
          mark(at) = 1;
          poses.push_back(*beyond);
        }
      }
    }
    return poses;
  }

  /// The number of points from the origin to the next defect in row 0 or column 0; 0 if none is
  /// near.
  int distance_to_defect(const Pose& seed, bool along_row) const {
    const double limit = 16 * std::sqrt(surface_.faces());
    for (int length = 4; length <= limit; length *= 2) {
      int nearest = 0;
      const auto look = [&](Location location, int32_t element, const LatticeMove& at) {
        const int along = along_row ? at.dj : at.di;
        if (location == tiling_.view.node && (along_row ? at.di : at.dj) == 0 && along > 0 &&
            (nearest == 0 || along < nearest) && is_defect(element)) {
          nearest = along;
        }
      };
      for (const Pose& pose : fill(seed, {{}, along_row ? 1 : length, along_row ? length : 1})) {
        for_each_element(surface_, tiling_, pose, look);
      }
      if (nearest > 0) return nearest;
    }
    return 0;
  }

  /// Returns the elements of the frame's corner points, or none if its sides cannot be walked.
  std::vector<Element> corners_of(const Frame& frame) const {
    std::vector<Pose> rim = fill(frame.seed, {{}, frame.rows, 1});
    const auto last_row = std::find_if(
        rim.begin(), rim.end(), [&](const Pose& pose) { return pose.at.di == frame.rows - 1; });
    if (last_row == rim.end()) return {};
    for (const Pose& start : {frame.seed, *last_row}) {
      const std::vector<Pose> row = fill(start, {{start.at.di, 0}, 1, frame.columns});
      rim.insert(rim.end(), row.begin(), row.end());
    }
    std::set<Element> corners;
    const auto collect = [&](Location location, int32_t element, const LatticeMove& at) {
      if ((at.di == 0 || at.di == frame.rows - 1) && (at.dj == 0 || at.dj == frame.columns - 1)) {
        corners.emplace(location, element);
      }
    };
    for (const Pose& pose : rim) for_each_element(surface_, tiling_, pose, collect);
    return {corners.begin(), corners.end()};
  }

  /// Every way to put the defect at corner `k` of `face` on the origin, with the face on that
  /// point.
  std::vector<Pose> seeds_at(int32_t face, int k) const {
    std::vector<Pose> seeds;
    std::vector<bool> anchored(tiling_.degrees.size());
    const int size = surface_.size(face);
    for (int color = 0; std::cmp_less(color, tiling_.tiles.size()); ++color) {
      if (tiling_.size(color) != size) continue;
      for (int corner = 0; corner < size; ++corner) {
        const LatticeMove& node = tiling_.tiles[color][corner].node;
        if (point_of(node) != Offset{} || anchored[node.color]) continue;
        anchored[node.color] = true;
        const int before = (k + size - 1) % size;
        seeds.push_back({face, {0, 0, color}, Alignment::matching(corner, k, false, size)});
        seeds.push_back({face, {0, 0, color}, Alignment::matching(corner, before, true, size)});
      }
    }
    return seeds;
  }

  void propose_diamonds() {
    std::vector<bool> defective(surface_.degrees().size());
    for (const int32_t node : defects_) defective[node] = true;
    std::vector<Pose> seeds;
    for (int32_t face = 0; face < surface_.faces(); ++face) {
      for (int k = 0; k < surface_.size(face); ++k) {
        if (!defective[surface_.side(face, k).node]) continue;
        corner_faces_.push_back(face);
        for (const Pose& seed : seeds_at(face, k)) seeds.push_back(seed);
      }
    }
    std::map<std::vector<Element>, std::vector<Frame>> by_corners;
    for (const Pose& seed : seeds) {
      Frame frame{seed, distance_to_defect(seed, false), distance_to_defect(seed, true)};
      if (faces_in(frame) == 0 || faces_in(frame) > surface_.faces()) continue;
      const Window sample{
          {}, std::min(frame.rows, kSampleSide), std::min(frame.columns, kSampleSide)};
      frame.slots = take_slot_census(mesh_, surface_, tiling_, fill(seed, sample));
      by_corners[corners_of(frame)].push_back(std::move(frame));
    }
    by_corners.erase(std::vector<Element>{});
    for (auto& [corners, frames] : by_corners) {
      const auto is_tall = [](const Frame& frame) { return frame.rows > frame.columns; };
      if (!std::all_of(frames.begin(), frames.end(), is_tall)) std::erase_if(frames, is_tall);
      diamonds_.push_back({corners, std::move(frames)});
    }
  }

  /// Finds a corner face that no chosen diamond holds, and backtracks over those that could hold
  /// it.
  void extend(Search& search) const {
    if (search.covers.size() == kMaxCovers || ++search.steps > kMaxSearchSteps) return;
    const Location faces = tiling_.view.face;
    const auto open = std::find_if(corner_faces_.begin(), corner_faces_.end(), [&](int32_t face) {
      return !search.taken.contains({faces, face});
    });
    if (open == corner_faces_.end()) {
      if (search.faces == surface_.faces()) search.covers.push_back(search.chosen);
      return;
    }
    for (size_t index = 0; index < diamonds_.size(); ++index) {
      const Diamond& diamond = diamonds_[index];
      if (!std::binary_search(diamond.corners.begin(), diamond.corners.end(),
                              Element{faces, *open})) {
        continue;
      }
      std::vector<Element> needed = diamond.corners;
      if (search.faces_only) {
        std::erase_if(needed, [&](const Element& element) { return element.first != faces; });
      }
      const auto is_taken = [&](const Element& element) { return search.taken.contains(element); };
      if (std::any_of(needed.begin(), needed.end(), is_taken)) continue;
      search.taken.insert(needed.begin(), needed.end());
      search.chosen.push_back(index);
      search.faces += faces_in(diamond.frames.front());
      extend(search);
      search.faces -= faces_in(diamond.frames.front());
      search.chosen.pop_back();
      for (const Element& element : needed) search.taken.erase(element);
    }
  }

  std::vector<const Frame*> best_frames(const std::vector<std::vector<size_t>>& covers) const {
    std::vector<const Frame*> best;
    int64_t best_agreement = -1;
    for (const std::vector<size_t>& cover : covers) {
      std::vector<const Frame*> frames;
      SlotCensus total;
      for (const size_t index : cover) {
        const std::vector<Frame>& choices = diamonds_[index].frames;
        frames.push_back(
            &*std::max_element(choices.begin(), choices.end(), [&](const Frame& a, const Frame& b) {
              return a.slots.agreement(total) < b.slots.agreement(total);
            }));
        total.add(frames.back()->slots);
      }
      if (const int64_t agreement = total.agreement(total); agreement > best_agreement) {
        best_agreement = agreement;
        best = std::move(frames);
      }
    }
    return best;
  }

  std::vector<Patch> fill_patches(const std::vector<const Frame*>& frames) const {
    Claims claims(mesh_);
    std::vector<Patch> patches;
    for (const Frame* frame : frames) {
      Patch& patch = patches.emplace_back();
      for (size_t location = 0; location < 3; ++location) {
        patch.sites[location].reserve(int64_t{frame->rows} * frame->columns *
                                      tiling_.colors[location]);
      }
      const Window window{{}, frame->rows, frame->columns};
      const auto claim = [&](Location location, int32_t element, const LatticeMove& at) {
        if (window.contains(at)) claims.add(patch, location, element, at);
      };
      for (const Pose& pose : fill(frame->seed, window)) {
        for_each_element(surface_, tiling_, pose, claim);
      }
    }
    return patches;
  }

  const Mesh& mesh_;
  const Surface& surface_;
  const Tiling& tiling_;
  std::vector<int32_t> defects_;
  /// The faces that touch a defect.
  std::vector<int32_t> corner_faces_;
  std::vector<Diamond> diamonds_;
};

}  // namespace

std::vector<Patch> cut_diamonds(const Mesh& mesh, const Surface& surface, const Tiling& tiling) {
  return Cutter(mesh, surface, tiling).cut();
}

}  // namespace fencil::lattice
