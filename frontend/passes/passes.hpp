// The passes that know nothing of lattices. lower.cpp has their order.
#pragma once

#include <map>
#include <set>

#include "frontend/ir/program.hpp"
#include "frontend/ir/rewriter.hpp"

namespace fencil {

/// Gives two targets the same number if one loop can assign both. The loop has explicit ranges
/// along the axes of `ranged`, so the targets' bounds along these axes do not matter.
using ShapeOf = std::function<int(FieldId, AxisSet ranged)>;
/// Gives each target a loop of its own.
inline int own_shape(FieldId field, AxisSet /*ranged*/) { return field; }

/// Regroups the outputs of each assignment, so that a segment is one loop nest: outputs share a
/// segment exactly when they have the same index set and `shape_of` gives their targets the same
/// number.
Program group_outputs(Program program, const ShapeOf& shape_of);

/// In each `if` expression with a constant condition, empties the branch that is not taken. The
/// `if` itself stays, because a read under a condition is allowed to lie outside its field.
Program prune_branches(Program program);

/// Writes each reduction out as one shift per slot, which is the only form that can be colorized.
Program expand_reductions(Program program);

/// Fuses multiplications into additions. Doing it here, and never in LLVM, gives an element the
/// same bits whichever kernel computes it.
Program contract(Program program);

/// The fields that a statement reads at other positions than the one that it writes. `inliner` is a
/// call_inliner().
std::set<FieldId> read_elsewhere(const Statement& statement, Rewriter& inliner);

/// Puts the values of the `earlier` outputs in the place of each read of their targets.
std::vector<Output> reading_from(Module& module, std::span<const Output> earlier,
                                 std::vector<Output> later);

/// Makes one loop of consecutive assignments over the same index set, where neither reads the
/// other's targets at another position. No two fields may share memory.
Program fuse_statements(Program program, const ShapeOf& shape_of);

/// Where it pays, turns `{a, b} <- {e, a}` into `b <- e` and a Swap of the two, so that no values
/// move. Turns `a <- f(a)` into `spare <- f(a)` and a Swap, if `f` reads neighbors of `a`. A spare
/// is a Snapshot of `a` that nothing reads. `may_swap` says whether two fields can take each
/// other's memory.
Program swap_fields(Program program, const std::function<bool(FieldId, FieldId)>& may_swap);

/// Replaces each call by the body of its function.
Program inline_calls(Program program);

/// Completes the meaning of periodic axes, once the bounds of the fields are known. A field wraps
/// the index at which it is read (see period.hpp). This pass makes `index`, the regions of
/// `concat_where` and the results of scans wrap too, around the bounds of the fields that
/// they meet. Throws Error if fields that meet have different bounds.
Program wrap_positions(Program program);

/// Makes constants of scalar parameters, and drops the branches that they rule out.
Program freeze_scalars(Program program, const std::map<FieldId, Scalar>& values);

}  // namespace fencil
