// Gathers by scalar loads, for CPUs whose gather instruction is slow or absent.
//
// An index that comes out of a table is loaded as a scalar too, so it never passes through a
// vector. A lane beyond the ends of the loop repeats the nearest lane within them, and needs no
// mask.
#pragma once

#include "jit/emit/addresses.hpp"
#include "jit/emit/arithmetic.hpp"

namespace fencil {

class LaneLoads {
 public:
  /// `inputs` has the buffer of each field that the kernel reads.
  LaneLoads(llvm::IRBuilder<>& builder, Loops& loops, Addresses& addresses, Arithmetic& arithmetic,
            const std::map<FieldId, const Buffer*>& inputs, const EmitValue& emit)
      : b_(builder),
        loops_(loops),
        addresses_(addresses),
        arithmetic_(arithmetic),
        inputs_(inputs),
        emit_(emit) {}

  /// Whether each lane's address and guard follow from its counter by a few cheap steps.
  bool can_gather(Expr load) const { return !loops_.has_gaps() && is_simple(load, 0); }
  /// Emits the vector, with the elements as they are in memory.
  llvm::Value* gather(Expr load);

 private:
  bool is_simple(Expr e, int depth) const;
  llvm::Value* in_lane(Expr e, unsigned lane);
  llvm::Value* load_lane(Expr load, unsigned lane);

  llvm::IRBuilder<>& b_;
  Loops& loops_;
  Addresses& addresses_;
  Arithmetic& arithmetic_;
  const std::map<FieldId, const Buffer*>& inputs_;
  const EmitValue& emit_;
};

}  // namespace fencil
