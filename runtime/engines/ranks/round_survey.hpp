// Says which statements of a loop a rank can compute on its ghosts too. deep_ghosts.hpp tells why.
#pragma once

#include <set>

#include "runtime/engines/ranks/local_work.hpp"
#include "runtime/run/backlog.hpp"

namespace fencil {

/// A survey is the same on all ranks.
struct RoundSurvey {
  enum class Role : uint8_t {
    Local,    ///< uses no distributed field
    Wide,     ///< is computed, swapped or copied on the ghosts too
    Barrier,  ///< runs as outside a loop, after all that came before it
  };
  struct Member {
    Role role = Role::Barrier;
    /// How far wrong values creep in, in indices or in moves through tables.
    int64_t reach = 0;
  };

  std::map<const Statement*, Member> members;
  /// The distributed fields that change from round to round.
  std::set<FieldId> swept;
  /// The axes along which those are divided.
  AxisSet divided;
  bool is_on_mesh = false;

  /// The reach of one round.
  int64_t reach() const;
};

/// Returns nothing if each round needs its own exchanges. `loop` is null for the steps of a run.
std::optional<RoundSurvey> survey_round(Environment& environment, const Statement* loop,
                                        std::span<const RoundStatement> round);

}  // namespace fencil
