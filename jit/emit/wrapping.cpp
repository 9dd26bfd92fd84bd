#include "jit/emit/wrapping.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

#include <algorithm>

#include "jit/emit/lane_patterns.hpp"
#include "jit/emit/stand_ins.hpp"

namespace fencil {
namespace {

using llvm::BasicBlock;
using llvm::Value;

Value* constant_like(Value* like, int64_t number) {
  return llvm::ConstantInt::getSigned(like->getType(), number);
}

using Blocks = llvm::SmallSetVector<BasicBlock*, 8>;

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

/// Whether the instructions of `body` that make up `value` can move ahead of all of `body`.
bool can_hoist(Value* value, const Blocks& body, int depth = 0) {
  constexpr int kDeepest = 8;
  auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
  if (!instruction || !body.contains(instruction->getParent())) return true;
  return depth < kDeepest && llvm::isSafeToSpeculativelyExecute(instruction) &&
         std::ranges::all_of(
             instruction->operands(),
             [&](Value* operand) { return can_hoist(operand, body, depth + 1); });
}

/// Moves those instructions to the end of `head`.
void hoist(Value* value, const Blocks& body, BasicBlock* head) {
  auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
  if (!instruction || !body.contains(instruction->getParent())) return;
  for (Value* operand : instruction->operands()) hoist(operand, body, head);
  instruction->moveBefore(*head, head->end());
}

/// Copies the body of the loop that starts with `head`. `copy_of` may name replacements for values
/// from outside the body, and receives the copy of each value within it.
llvm::SmallVector<BasicBlock*> copy_body(const Blocks& body, BasicBlock* head,
                                         llvm::ValueToValueMapTy& copy_of) {
  llvm::SmallVector<BasicBlock*> copies;
  for (BasicBlock* block : body) {
    copies.push_back(llvm::CloneBasicBlock(block, copy_of, ".rim", head->getParent()));
    copy_of[block] = copies.back();
  }
  llvm::remapInstructionsInBlocks(copies, copy_of);
  for (llvm::PHINode& carried : head->phis()) {
    for (BasicBlock* latch : body) {
      if (carried.getBasicBlockIndex(latch) < 0) continue;
      Value* next = carried.getIncomingValueForBlock(latch);
      Value* copy = copy_of.lookup(next);
      carried.addIncoming(copy ? copy : next, llvm::cast<BasicBlock>(copy_of.lookup(latch)));
    }
  }
  return copies;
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

Value* Rim::stays_inside(BasicBlock* head, Value* counter) {
  // For each base and cycle, the offsets of the lanes.
  std::vector<std::tuple<Value*, Cycle, Halo>> reaches;
  for (const Choice& choice : choices_) {
    const Stretch& stretch = choice.stretch;
    const Halo reach{stretch.offset, stretch.offset + loops_.lanes() - 1};
    const auto same = std::ranges::find_if(reaches, [&](const auto& other) {
      return std::get<0>(other) == stretch.base && std::get<1>(other) == stretch.cycle;
    });
    if (same == reaches.end()) {
      reaches.emplace_back(stretch.base, stretch.cycle, reach);
    } else {
      std::get<2>(*same) = std::get<2>(*same) | reach;
    }
  }
  // For each base, its first value that is inside and the stop of those.
  llvm::MapVector<Value*, std::pair<Value*, Value*>> ranges;
  if (counter) ranges[counter] = loops_.full_counters();
  loops_.enter(0);
  for (const auto& [base, cycle, reach] : reaches) {
    Value* first = b_.getInt64(cycle.shortest.first - reach.least);
    Value* stop = b_.CreateAdd(cycle.count, b_.getInt64(cycle.shortest.first - reach.most));
    const auto [entry, is_new] = ranges.try_emplace(base, first, stop);
    if (is_new) continue;
    entry->second = {b_.CreateBinaryIntrinsic(llvm::Intrinsic::smax, entry->second.first, first),
                     b_.CreateBinaryIntrinsic(llvm::Intrinsic::smin, entry->second.second, stop)};
  }
  Value* all = nullptr;
  for (const auto& [base, range] : ranges) {
    b_.SetInsertPoint(head);
    Value* fits = loops_.lies_between(base, range.first, range.second);
    all = all ? b_.CreateAnd(fits, all) : fits;
  }
  return all ? all : b_.getFalse();
}

std::vector<int64_t> Rim::few_counters_that_wrap(const Kernel& kernel) const {
  // Each of them costs a copy of the body, which only a short body repays.
  constexpr int kShortBody = 48;
  constexpr size_t kFew = 3;
  const auto range = kernel.counters.find(kernel.vector_axis);
  if (choices_.empty() || range == kernel.counters.end() || !kernel.ends_in_vectors() ||
      kernel.cost > kShortBody)
    return {};
  const int64_t lanes = loops_.lanes();
  const auto [least, most] = range->second;
  Halo inside{least & -lanes, most};
  bool ends_in_vector = false;
  for (const Choice& choice : choices_) {
    const Stretch& stretch = choice.stretch;
    if (!stretch.cycle.is_constant() || !loops_.is_multiple_of_lanes(stretch.base)) return {};
    const Period period = stretch.cycle.shortest;
    inside = {std::max(inside.least, period.first - stretch.offset),
              std::min(inside.most, period.stop() - stretch.offset - lanes)};
    ends_in_vector |= !keeps_vectors_whole(stretch);
  }
  std::vector<int64_t> counters;
  for (int64_t counter = least & -lanes; counter <= most && counters.size() <= kFew;
       counter += lanes) {
    if (counter < inside.least || counter > inside.most) {
      counters.push_back(counter);
    } else {
      counter = inside.most & -lanes;
    }
  }
  return ends_in_vector && counters.size() <= kFew ? counters : std::vector<int64_t>();
}

void Rim::split(const Kernel& kernel, bool for_masks) {
  if (choices_.empty() && !for_masks) return;
  BasicBlock* head = loops_.block(loops_.innermost());
  BasicBlock* body = head->splitBasicBlock(head->getFirstNonPHIIt(), "inside");
  head->getTerminator()->eraseFromParent();

  Blocks plain;
  plain.insert(body);
  BasicBlock* after = loops_.after_innermost();
  for (size_t n = 0; n < plain.size(); ++n) {
    for (BasicBlock* next : llvm::successors(plain[n])) {
      if (next != head && next != after) plain.insert(next);
    }
  }
  // The choice is made at the top of the body. A load whose start is not known there always wraps.
  std::erase_if(choices_, [&](const Choice& each) { return !can_hoist(each.stretch.base, plain); });
  for (const Choice& choice : choices_) hoist(choice.stretch.base, plain, head);
  Value* is_inside =
      stays_inside(head, kernel.ends_in_vectors() ? loops_.counter(kernel.vector_axis) : nullptr);
  b_.SetInsertPoint(head);

  BasicBlock* rim = BasicBlock::Create(b_.getContext(), "rim", head->getParent());
  b_.CreateCondBr(is_inside, body, rim,
                  llvm::MDBuilder(b_.getContext()).createLikelyBranchWeights());
  llvm::SmallVector<llvm::WeakTrackingVH> unused;
  const auto copy_for = [&](Value* counter) {
    llvm::ValueToValueMapTy copy_of;
    if (counter) copy_of[loops_.counter(kernel.vector_axis)] = counter;
    const llvm::SmallVector<BasicBlock*> copies = copy_body(plain, head, copy_of);
    for (const Choice& choice : choices_) unused.emplace_back(copy_of.lookup(choice.straight));
    if (!counter) return copies[0];
    for (BasicBlock* block : copies) llvm::SimplifyInstructionsInBlock(block);
    return copies[0];
  };
  b_.SetInsertPoint(rim);
  if (const std::vector<int64_t> counters = few_counters_that_wrap(kernel); counters.empty()) {
    b_.CreateBr(copy_for(nullptr));
  } else {
    llvm::SwitchInst* cases =
        b_.CreateSwitch(loops_.counter(kernel.vector_axis), copy_for(nullptr));
    for (const int64_t counter : counters)
      cases->addCase(b_.getInt64(counter), copy_for(b_.getInt64(counter)));
  }

  for (const auto& [stretch, around, straight] : choices_) {
    around->replaceAllUsesWith(straight);
    unused.emplace_back(around);
  }
  for (Value* mask : kernel.ends_in_vectors() ? loops_.end_masks() : std::vector<Value*>()) {
    mask->replaceAllUsesWith(llvm::ConstantInt::getTrue(mask->getType()));
    unused.emplace_back(mask);
  }
  llvm::RecursivelyDeleteTriviallyDeadInstructionsPermissive(unused);
}

}  // namespace fencil
