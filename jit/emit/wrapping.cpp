#include "jit/emit/wrapping.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

#include <algorithm>

#include "jit/emit/lane_patterns.hpp"

namespace fencil {
namespace {

using llvm::BasicBlock;
using llvm::Value;

Value* constant_like(Value* like, int64_t number) {
  return llvm::ConstantInt::getSigned(like->getType(), number);
}

/// `index` lies less than a period past the end.
Value* turned_back(llvm::IRBuilder<>& b, Value* index, Period period) {
  return b.CreateSelect(b.CreateICmpSLT(index, constant_like(index, period.stop())), index,
                        b.CreateSub(index, constant_like(index, period.count)));
}

/// Moves the instructions of `body` that make up `value` to the end of `head`.
void hoist(Value* value, const BasicBlock* body, BasicBlock* head) {
  auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
  if (!instruction || instruction->getParent() != body) return;
  for (Value* operand : instruction->operands()) hoist(operand, body, head);
  instruction->moveBefore(*head, head->end());
}

}  // namespace

Value* wrap_index(llvm::IRBuilder<>& builder, Value* index, Period period) {
  Value* count = constant_like(index, period.count);
  const auto forward = [&](Value* distance) {
    if (llvm::isPowerOf2_64(period.count))
      return builder.CreateAnd(distance, constant_like(index, period.count - 1));
    Value* rest = builder.CreateSRem(distance, count);
    return builder.CreateSelect(builder.CreateIsNeg(rest), builder.CreateAdd(rest, count), rest);
  };
  // This stands for the index that is a multiple of the count.
  const int64_t zero = period.wrap(0);
  if (zero == 0 && period.first == 0) return forward(index);
  return turned_back(builder, builder.CreateAdd(forward(index), constant_like(index, zero)),
                     period);
}

Value* step_around(llvm::IRBuilder<>& builder, Value* index, int64_t distance, Period period) {
  return turned_back(
      builder, builder.CreateAdd(index, constant_like(index, period.forward(distance))), period);
}

Value* lanes_around(llvm::IRBuilder<>& builder, Value* index, unsigned lanes, Period period) {
  llvm::SmallVector<llvm::Constant*> distances;
  for (unsigned lane = 0; lane < lanes; ++lane)
    distances.push_back(builder.getInt64(period.forward(lane)));
  return turned_back(builder,
                     builder.CreateAdd(builder.CreateVectorSplat(lanes, index),
                                       llvm::ConstantVector::get(distances)),
                     period);
}

Value* Rim::address(const Stretch& stretch, Value* index, int64_t offset) {
  const uint64_t size = stretch.element->getScalarSizeInBits() / 8;
  return b_.CreateGEP(b_.getInt8Ty(), b_.CreateGEP(stretch.element, stretch.row, index),
                      b_.getInt64(stretch.displacement + offset * size));
}

Rim::Start Rim::start_of(const Stretch& stretch) {
  Start& start = starts_[{stretch.base, stretch.offset, stretch.period}];
  if (start.index) return start;
  const llvm::IRBuilderBase::InsertPointGuard guard(b_);
  loops_.enter(stretch.level);
  start.index =
      wrap_index(b_, b_.CreateAdd(stretch.base, b_.getInt64(stretch.offset)), stretch.period);
  const unsigned lanes = loops_.lanes();
  Value* left = b_.CreateBinaryIntrinsic(
      llvm::Intrinsic::smin, b_.CreateSub(b_.getInt64(stretch.period.stop()), start.index),
      b_.getInt64(lanes));
  llvm::Type* narrow = llvm::FixedVectorType::get(b_.getInt32Ty(), lanes);
  start.before_end =
      b_.CreateICmpSLT(b_.CreateTrunc(loops_.lane_numbers(), narrow),
                       b_.CreateVectorSplat(lanes, b_.CreateTrunc(left, b_.getInt32Ty())));
  return start;
}

Value* Rim::load_around(const Stretch& stretch, Value* mask) {
  const auto [index, before_end] = start_of(stretch);
  const unsigned lanes = loops_.lanes();
  llvm::Type* type = llvm::FixedVectorType::get(stretch.element, lanes);
  const llvm::Align alignment(stretch.element->getScalarSizeInBits() / 8);
  Value* zeros = llvm::Constant::getNullValue(type);
  if (stretch.period.count < lanes) {
    Value* indices = lanes_around(b_, index, lanes, stretch.period);
    return b_.CreateMaskedGather(type, address(stretch, indices, 0), alignment, mask, zeros);
  }
  const auto masked = [&](Value* side) { return mask ? b_.CreateAnd(side, mask) : side; };
  Value* first =
      b_.CreateMaskedLoad(type, address(stretch, index, 0), alignment, masked(before_end), zeros);
  return b_.CreateMaskedLoad(type, address(stretch, index, -stretch.period.count), alignment,
                             masked(b_.CreateNot(before_end)), first);
}

Value* Rim::load(const Stretch& stretch, Value* mask, bool has_slack) {
  const auto straight = [&](Value* lanes) {
    return load_vector(b_, stretch.element, loops_.lanes(),
                       address(stretch, stretch.base, stretch.offset), lanes);
  };
  if (!stretch.period) return straight(mask);
  Value* around = load_around(stretch, mask);
  if (stretch.level != loops_.innermost() || stretch.period.count < loops_.lanes()) return around;
  // The choice is made at the top of the body, to which nothing can move from behind an `iterate`.
  const auto* base = llvm::dyn_cast<llvm::Instruction>(stretch.base);
  if (base && base->getParent() != loops_.block(stretch.level)) return around;

  choices_.emplace_back(around, straight(has_slack ? nullptr : mask));
  const Halo reach{stretch.offset, stretch.offset + loops_.lanes() - 1};
  const auto same = std::ranges::find_if(reaches_, [&](const auto& other) {
    return std::get<0>(other) == stretch.base && std::get<1>(other) == stretch.period;
  });
  if (same == reaches_.end()) {
    reaches_.emplace_back(stretch.base, stretch.period, reach);
  } else {
    std::get<2>(*same) = std::get<2>(*same) | reach;
  }
  return around;
}

Value* Rim::stays_inside(BasicBlock* head, const BasicBlock* body) {
  b_.SetInsertPoint(head);
  Value* all = b_.getTrue();
  for (const auto& [base, period, reach] : reaches_) {
    hoist(base, body, head);
    Value* distance = b_.CreateAdd(base, b_.getInt64(reach.least - period.first));
    Value* room = b_.getInt64(std::max<int64_t>(period.count - reach.size(), 0));
    all = b_.CreateAnd(b_.CreateICmpULT(distance, room), all);
  }
  return all;
}

void Rim::split() {
  if (choices_.empty()) return;
  BasicBlock* head = loops_.block(loops_.innermost());
  BasicBlock* body = head->splitBasicBlock(head->getFirstNonPHIIt(), "inside");
  head->getTerminator()->eraseFromParent();
  Value* is_inside = stays_inside(head, body);

  llvm::SmallSetVector<BasicBlock*, 8> plain;
  plain.insert(body);
  BasicBlock* last = nullptr;
  for (size_t n = 0; n < plain.size(); ++n) {
    if (llvm::is_contained(llvm::successors(plain[n]), head)) {
      last = plain[n];
    } else {
      plain.insert(llvm::succ_begin(plain[n]), llvm::succ_end(plain[n]));
    }
  }
  llvm::ValueToValueMapTy copy_of;
  llvm::SmallVector<BasicBlock*> wrapping;
  for (BasicBlock* block : plain) {
    wrapping.push_back(llvm::CloneBasicBlock(block, copy_of, ".rim", head->getParent()));
    copy_of[block] = wrapping.back();
  }
  llvm::remapInstructionsInBlocks(wrapping, copy_of);
  for (llvm::PHINode& carried : head->phis()) {
    Value* next = carried.getIncomingValueForBlock(last);
    Value* copy = copy_of.lookup(next);
    carried.addIncoming(copy ? copy : next, llvm::cast<BasicBlock>(copy_of.lookup(last)));
  }
  b_.CreateCondBr(is_inside, body, wrapping[0],
                  llvm::MDBuilder(b_.getContext()).createLikelyBranchWeights());

  llvm::SmallVector<llvm::WeakTrackingVH> unused;
  for (const auto& [around, straight] : choices_) {
    unused.emplace_back(copy_of.lookup(straight));
    around->replaceAllUsesWith(straight);
    unused.emplace_back(around);
  }
  llvm::RecursivelyDeleteTriviallyDeadInstructionsPermissive(unused);
}

}  // namespace fencil
