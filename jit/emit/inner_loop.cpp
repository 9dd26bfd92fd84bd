#include "jit/emit/inner_loop.hpp"

#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>

#include <utility>

#include "jit/emit/checkpoint.hpp"
#include "jit/plan/iterations.hpp"

namespace fencil {

using llvm::BasicBlock;
using llvm::PHINode;
using llvm::Value;

InnerLoop::InnerLoop(llvm::IRBuilder<>& builder, Loops& loops, Expr iterate, EmitValue emit)
    : b_(builder),
      loops_(loops),
      e_(iterate),
      emit_(std::move(emit)),
      level_(loops.level_of(iterate)),
      is_vector_(loops.is_vector(iterate)),
      most_(emit_((*iterate)[0], is_vector_)) {
  for (Expr start : e_->starts()) starts_.push_back(emit_(start, is_vector_));
  loops_.enter(level_);
  entering_ = b_.CreateICmpSGT(most_, llvm::Constant::getNullValue(most_->getType()));
  if (is_vector_) entering_ = b_.CreateAnd(lanes_around(), entering_);
}

BasicBlock* InnerLoop::block(const char* name) const {
  return BasicBlock::Create(b_.getContext(), name, after_->getParent(), after_);
}

Value* InnerLoop::any(Value* lanes) const { return is_vector_ ? b_.CreateOrReduce(lanes) : lanes; }

Value* InnerLoop::spread(Value* scalar) const {
  return is_vector_ ? b_.CreateVectorSplat(loops_.lanes(), scalar) : scalar;
}

PHINode* InnerLoop::phi(Value* first, BasicBlock* from) const {
  PHINode* made = b_.CreatePHI(first->getType(), 2);
  made->addIncoming(first, from);
  return made;
}

/// The lanes for which the level around the loop is being computed.
Value* InnerLoop::lanes_around() const {
  for (const auto& [variable, state] : loops_.states) {
    if (state.level == level_) return state.going;
  }
  return loops_.active();
}

void InnerLoop::find_vectors(Loops::State& state) const {
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    for (size_t n = 0; n < e_->states(); ++n) {
      if (!state.is_vector[n] && loops_.is_vector(e_->nexts()[n]))
        state.is_vector[n] = has_changed = true;
    }
  }
}

void InnerLoop::emit_checkpoint(Value* round) const {
  BasicBlock* asks = block("checkpoint");
  BasicBlock* leaves = block("interrupted");
  BasicBlock* goes_on = block("resumed");
  llvm::MDNode* seldom = llvm::MDBuilder(b_.getContext()).createBranchWeights(1, kFewRounds);
  b_.CreateCondBr(b_.CreateIsNull(b_.CreateAnd(round, kFewRounds - 1)), asks, goes_on, seldom);
  b_.SetInsertPoint(asks);
  Value* must_leave =
      b_.CreateCall(asks->getModule()->getOrInsertFunction(kCheckpointSymbol, b_.getInt64Ty()));
  b_.CreateCondBr(b_.CreateIsNotNull(must_leave), leaves, goes_on, seldom);
  b_.SetInsertPoint(leaves);
  b_.CreateRetVoid();
  b_.SetInsertPoint(goes_on);
}

std::vector<Value*> InnerLoop::finish(const EmitAll& emit_all) {
  Loops::State fresh;
  std::vector<Value*> firsts;
  for (Expr start : e_->starts()) {
    fresh.is_vector.push_back(loops_.is_vector(start));
    firsts.push_back(emit_(start, false));
  }
  // A loop may stand inside a copy of itself, which it does not depend on.
  auto shadowed = loops_.states.extract(e_->variable());
  Loops::State& state = loops_.states[e_->variable()] = std::move(fresh);
  find_vectors(state);

  after_ = loops_.split(level_);
  BasicBlock* before = b_.GetInsertBlock();
  BasicBlock* invariants = block("invariants");
  BasicBlock* head = block("round");
  b_.CreateCondBr(any(entering_), invariants, after_);
  b_.SetInsertPoint(invariants);
  b_.CreateBr(head);
  loops_.append_to(level_, invariants);
  state.level = loops_.push_level(head);

  b_.SetInsertPoint(head);
  PHINode* round = phi(b_.getInt64(0), invariants);
  PHINode* was_going = phi(entering_, invariants);
  // A scalar component goes on after some lanes are done, so its result is kept apart.
  std::vector<PHINode*> kept;
  for (size_t n = 0; n < starts_.size(); ++n) {
    kept.push_back(phi(starts_[n], invariants));
    state.values.push_back(state.is_vector[n] == is_vector_ ? kept[n] : phi(firsts[n], invariants));
  }
  state.going = b_.CreateAnd(was_going, b_.CreateICmpSLT(spread(round), most_));
  emit_all({{(*e_)[1]}}, state.going);
  Value* done = emit_((*e_)[1], is_vector_);
  loops_.enter(state.level);
  state.going = b_.CreateAnd(state.going, b_.CreateNot(done));
  BasicBlock* asked = b_.GetInsertBlock();
  BasicBlock* body = block("next_state");
  b_.CreateCondBr(any(state.going), body, after_);
  loops_.append_to(state.level, body);

  emit_all(e_->nexts(), state.going);
  std::vector<std::pair<PHINode*, Value*>> carried = {{was_going, state.going}};
  for (size_t n = 0; n < kept.size(); ++n) {
    Expr next = e_->nexts()[n];
    if (state.values[n] != kept[n]) carried.emplace_back(state.values[n], emit_(next, false));
    Value* value = emit_(next, is_vector_);
    loops_.enter(state.level);
    carried.emplace_back(kept[n],
                         is_vector_ ? b_.CreateSelect(state.going, value, kept[n]) : value);
  }
  carried.emplace_back(round, b_.CreateAdd(round, b_.getInt64(1)));
  if (is_open_ended(e_)) emit_checkpoint(carried.back().second);
  for (const auto& [node, value] : carried) node->addIncoming(value, b_.GetInsertBlock());
  b_.CreateBr(head);

  loops_.pop_level();
  loops_.append_to(level_, after_);
  loops_.states.erase(e_->variable());
  loops_.states.insert(std::move(shadowed));
  b_.SetInsertPoint(after_, after_->begin());
  std::vector<Value*> last;
  for (size_t n = 0; n < kept.size(); ++n) {
    PHINode* result = phi(starts_[n], before);
    result->addIncoming(kept[n], asked);
    last.push_back(result);
  }
  return last;
}

}  // namespace fencil
