// Puts the values that are worth a stage into as few kernels as their positions and sizes allow.
#pragma once

#include "jit/plan/stages.hpp"

namespace fencil {

/// The levels on which a value is computed, as offsets from other ranges. A range is named by the
/// ids of its bounds. The segment's has the name kSegment, and kZero is the level 0 alone.
using Column = std::map<std::pair<int64_t, int64_t>, Halo>;
inline constexpr Column::key_type kSegment = {kNone, 0};
inline constexpr Column::key_type kZero = {kNone, 1};

/// A value that is worth a stage. The first candidate is the segment itself, and has no node.
/// Readers come before what they read.
struct Candidate {
  Expr node = nullptr;
  bool guarded = false;
  /// See StageGroup::is_across.
  bool is_across = false;
  /// The longest chain of readers between the candidate and the segment.
  int depth = 0;
  int home = 0;
  /// The offsets from the segment's position. An axis is absent if a scan along it lies between.
  Halos halos;
  Column column;
  /// For each reader, its home and the path from there to the candidate's elements.
  std::set<std::pair<int, Path>> elements;
  /// For each reader, whether it needs the value at other positions than its own.
  std::map<int, bool> readers;
  std::optional<Halo> levels;
  StageReason reason;
};

/// A candidate that only its own kernel reads gets no buffer after all.
Stages group_stages(const Module& module, std::span<const Candidate> candidates,
                    const PlanOptions& options);

}  // namespace fencil
