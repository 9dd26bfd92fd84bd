#include "jit/emit/wrapping.hpp"

#include <llvm/Analysis/VectorUtils.h>

#include <algorithm>

#include "jit/emit/lane_patterns.hpp"
#include "jit/emit/stand_ins.hpp"

namespace fencil {
namespace {

using llvm::Value;

Value* constant_like(Value* like, int64_t number) {
  return llvm::ConstantInt::getSigned(like->getType(), number);
}

Value* count_like(llvm::IRBuilder<>& b, Value* like, Cycle cycle) {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(like->getType());
  return vector ? b.CreateVectorSplat(vector->getNumElements(), cycle.count) : cycle.count;
}

Value* stop_of(llvm::IRBuilder<>& b, Value* count, Cycle cycle) {
  const int64_t first = cycle.shortest.first;
  return first == 0 ? count : b.CreateAdd(count, constant_like(count, first));
}

/// Whether wrapping an index only keeps its low bits.
bool is_masked(Cycle cycle) {
  return cycle.is_constant() && cycle.shortest.first == 0 &&
         llvm::isPowerOf2_64(cycle.shortest.count);
}

/// `index` lies less than a cycle past the end.
Value* turned_back(llvm::IRBuilder<>& b, Value* index, Cycle cycle) {
  Value* count = count_like(b, index, cycle);
  return b.CreateSelect(b.CreateICmpSLT(index, stop_of(b, count, cycle)), index,
                        b.CreateSub(index, count));
}

}  // namespace

Value* wrap_index(llvm::IRBuilder<>& builder, Value* index, Cycle cycle) {
  Value* count = count_like(builder, index, cycle);
  const Period period = cycle.shortest;
  const auto forward = [&](Value* distance) {
    if (cycle.is_constant() && llvm::isPowerOf2_64(period.count))
      return builder.CreateAnd(distance, constant_like(index, period.count - 1));
    Value* rest = builder.CreateSRem(distance, count);
    return builder.CreateSelect(builder.CreateIsNeg(rest), builder.CreateAdd(rest, count), rest);
  };
  // This stands for the index that is a multiple of the count.
  const int64_t zero = period.wrap(0);
  if (zero == 0 && period.first == 0) return forward(index);
  return turned_back(builder, builder.CreateAdd(forward(index), constant_like(index, zero)), cycle);
}

Value* step_around(llvm::IRBuilder<>& builder, Value* index, int64_t distance, Cycle cycle) {
  if (cycle.is_constant()) distance = cycle.shortest.forward(distance);
  if (distance == 0) return index;
  Value* moved = builder.CreateAdd(index, constant_like(index, distance));
  if (is_masked(cycle) || std::abs(distance) > cycle.shortest.count)
    return wrap_index(builder, moved, cycle);
  if (distance < 0) moved = builder.CreateAdd(moved, count_like(builder, index, cycle));
  return turned_back(builder, moved, cycle);
}

Value* lanes_around(llvm::IRBuilder<>& builder, Value* index, unsigned lanes, Cycle cycle) {
  llvm::SmallVector<llvm::Constant*> distances;
  for (unsigned lane = 0; lane < lanes; ++lane)
    distances.push_back(builder.getInt64(cycle.shortest.forward(lane)));
  return turned_back(builder,
                     builder.CreateAdd(builder.CreateVectorSplat(lanes, index),
                                       llvm::ConstantVector::get(distances)),
                     cycle);
}

Value* Rim::address(const Stretch& stretch, Value* index, int64_t offset) {
  const uint64_t size = stretch.element->getScalarSizeInBits() / 8;
  return b_.CreateGEP(b_.getInt8Ty(), b_.CreateGEP(stretch.element, stretch.row, index),
                      b_.getInt64(stretch.displacement + offset * size));
}

Value* Rim::load_at(const Stretch& stretch, Value* index, int64_t offset, Value* mask) {
  Value* from = address(stretch, index, offset);
  return load_vector(b_, stretch.element, loops_.lanes(),
                     stretch.is_guarded ? aim_load(b_, from, mask) : from, mask);
}

Rim::Start Rim::start_of(const Stretch& stretch) {
  const Cycle cycle = stretch.cycle;
  Start& start = starts_[{stretch.base, stretch.offset, cycle}];
  if (start.index) return start;
  const llvm::IRBuilderBase::InsertPointGuard guard(b_);
  loops_.enter(stretch.level);
  Value*& base = bases_[{stretch.base, cycle}];
  if (!base) base = wrap_index(b_, stretch.base, cycle);
  start.index = step_around(b_, base, stretch.offset, cycle);
  const unsigned lanes = loops_.lanes();
  Value* left = b_.CreateBinaryIntrinsic(llvm::Intrinsic::smin,
                                         b_.CreateSub(stop_of(b_, cycle.count, cycle), start.index),
                                         b_.getInt64(lanes));
  start.index_after_end = b_.CreateSub(b_.getInt64(cycle.shortest.first), left);
  llvm::Type* narrow = llvm::FixedVectorType::get(b_.getInt32Ty(), lanes);
  start.before_end =
      b_.CreateICmpSLT(b_.CreateTrunc(loops_.lane_numbers(), narrow),
                       b_.CreateVectorSplat(lanes, b_.CreateTrunc(left, b_.getInt32Ty())));
  return start;
}

bool Rim::keeps_vectors_whole(const Stretch& stretch) const {
  const int64_t lanes = loops_.lanes();
  const Period period = stretch.cycle.shortest;
  return loops_.is_multiple_of_lanes(stretch.base) && stretch.cycle.is_constant() &&
         period.first % lanes == 0 && period.count % lanes == 0;
}

Value* Rim::load_around(const Stretch& stretch, Value* mask) {
  const Start start = start_of(stretch);
  const unsigned lanes = loops_.lanes();
  if (stretch.cycle.shortest.count < lanes) {
    llvm::Type* type = llvm::FixedVectorType::get(stretch.element, lanes);
    return b_.CreateMaskedGather(
        type, address(stretch, lanes_around(b_, start.index, lanes, stretch.cycle), 0),
        llvm::Align(stretch.element->getScalarSizeInBits() / 8), mask,
        llvm::Constant::getNullValue(type));
  }
  if (keeps_vectors_whole(stretch) && stretch.offset % int64_t{lanes} == 0)
    return load_at(stretch, start.index, 0, mask);
  const auto masked = [&](Value* side) -> Value* {
    if (mask) return b_.CreateAnd(side, mask);
    return stretch.has_slack ? nullptr : side;
  };
  Value* before = load_at(stretch, start.index, 0, masked(start.before_end));
  Value* after = load_at(stretch, start.index_after_end, 0, masked(b_.CreateNot(start.before_end)));
  return b_.CreateSelect(start.before_end, before, after);
}

Value* Rim::load_shared(Stretch stretch) {
  const int64_t lanes = loops_.lanes();
  const int64_t skipped = stretch.offset & (lanes - 1);
  stretch.offset -= skipped;
  const auto shared = [&] {
    Value*& made =
        shared_[{stretch.row, stretch.displacement, stretch.element, start_of(stretch).before_end}];
    if (!made) made = load_around(stretch, nullptr);
    return made;
  };
  Value* first = shared();
  if (skipped > 0) stretch.offset += lanes;
  return b_.CreateShuffleVector(first, shared(), llvm::createSequentialMask(skipped, lanes, 0));
}

Value* Rim::load(const Stretch& stretch, Value* mask) {
  if (!stretch.cycle) return load_at(stretch, stretch.base, stretch.offset, mask);
  // Even a lane that is not needed wraps into the row.
  if (stretch.is_whole && !stretch.is_guarded) mask = nullptr;
  if (stretch.level != loops_.innermost() || stretch.cycle.shortest.count < loops_.lanes()) {
    return !mask && keeps_vectors_whole(stretch) ? load_shared(stretch)
                                                 : load_around(stretch, mask);
  }
  Value* around = mask ? load_around(stretch, mask) : load_shared(stretch);
  choices_.push_back({stretch, around, load_at(stretch, stretch.base, stretch.offset, mask)});
  return around;
}

}  // namespace fencil
