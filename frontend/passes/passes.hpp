// The passes that know nothing of lattices. lower.cpp has their order.
#pragma once

#include <map>

#include "frontend/ir/program.hpp"

namespace fencil {

/// Equal for targets that one loop can assign, if it has ranges of its own along those axes.
using ShapeOf = std::function<int(FieldId, AxisSet ranged)>;
/// Gives each target a loop of its own.
inline int own_shape(FieldId field, AxisSet /*ranged*/) { return field; }

/// Regroups the outputs of each assignment, so that a segment is one loop nest: outputs share a
/// segment exactly when they have the same index set and `shape_of` gives their targets the same
/// number.
Program group_outputs(Program program, const ShapeOf& shape_of);

/// Empties the branch of each `if` expression that its constant condition rules out. The other
/// stays under the guard, so that no read becomes a certain one.
Program prune_branches(Program program);

/// Writes each reduction out as one shift per slot, which is the only form that can be colorized.
Program expand_reductions(Program program);

/// Fuses multiplications into additions. Doing it here, and never in LLVM, gives an element the
/// same bits whichever kernel computes it.
Program contract(Program program);

/// Makes one loop of consecutive assignments over the same index set, where neither reads the
/// other's targets at another position. No two fields may share memory.
Program fuse_statements(Program program, const ShapeOf& shape_of);

Program inline_calls(Program program);

/// Makes a call of a new function that computes `e`, with a parameter for each field that `e`
/// reads. The fields that describe the mesh are left in place, for colorize to recognize.
Expr outline(Module& module, const std::string& name, Expr e);

/// Passes to each function the fields that its body still names, as the text form requires.
Program close_functions(Program program);

/// Makes constants of scalar parameters, and drops the branches that they rule out.
Program freeze_scalars(Program program, const std::map<FieldId, Scalar>& values);

}  // namespace fencil
