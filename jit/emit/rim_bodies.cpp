// Gives the vector loop one body for the rim of a row, and a simpler one for the vectors inside.
#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

#include <algorithm>

#include "jit/emit/wrapping.hpp"

namespace fencil {
namespace {

using llvm::BasicBlock;
using llvm::Value;
using Blocks = llvm::SmallSetVector<BasicBlock*, 8>;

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

Value* Rim::stays_inside(BasicBlock* head, const Kernel& kernel) {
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
  const auto limit = [&](Value* base, Value* first, Value* stop) {
    const auto [entry, is_new] = ranges.try_emplace(base, first, stop);
    if (is_new) return;
    entry->second = {b_.CreateBinaryIntrinsic(llvm::Intrinsic::smax, entry->second.first, first),
                     b_.CreateBinaryIntrinsic(llvm::Intrinsic::smin, entry->second.second, stop)};
  };
  if (kernel.ends_in_vectors()) ranges[loops_.counter(kernel.vector_axis)] = loops_.full_counters();
  loops_.enter(0);
  if (!settled_.empty()) {
    limit(loops_.counter(kernel.vector_axis), b_.getInt64(kernel.inner.least),
          b_.getInt64(kernel.inner.most + 2 - loops_.lanes()));
  }
  for (const auto& [base, cycle, reach] : reaches) {
    limit(base, b_.getInt64(cycle.shortest.first - reach.least),
          b_.CreateAdd(cycle.count, b_.getInt64(cycle.shortest.first - reach.most)));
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

void Rim::split(const Kernel& kernel, bool for_ends) {
  if (choices_.empty() && !for_ends) return;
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
  Value* is_inside = stays_inside(head, kernel);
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
    for (const auto& [value, on_rim] : replaced_) {
      Value* copy = copy_of.lookup(value);
      if (!copy) continue;
      copy->replaceAllUsesWith(copy_of.lookup(on_rim));
      unused.emplace_back(copy);
    }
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
  for (const auto& entry : replaced_) unused.emplace_back(entry.second);
  if (kernel.ends_in_vectors()) {
    for (Value* mask : loops_.end_masks()) {
      mask->replaceAllUsesWith(llvm::ConstantInt::getTrue(mask->getType()));
      unused.emplace_back(mask);
    }
    for (const auto& [nearest, own] : loops_.nearest_indices()) {
      nearest->replaceAllUsesWith(own);
      unused.emplace_back(nearest);
    }
  }
  for (const auto& [condition, holds] : settled_) {
    condition->replaceAllUsesWith(llvm::ConstantInt::getBool(condition->getType(), holds));
    unused.emplace_back(condition);
  }
  llvm::RecursivelyDeleteTriviallyDeadInstructionsPermissive(unused);
  if (settled_.empty()) return;
  for (BasicBlock* block : plain) {
    llvm::SimplifyInstructionsInBlock(block);
    llvm::ConstantFoldTerminator(block);
  }
  llvm::removeUnreachableBlocks(*head->getParent());
}

}  // namespace fencil
