#include "jit/emit/loops.hpp"

#include <algorithm>

namespace fencil {

using llvm::BasicBlock;
using llvm::Value;

Loops::Loops(llvm::IRBuilder<>& builder, llvm::Function& function, const Nest& nest,
             const Kernel& kernel, unsigned lanes, Rows rows)
    : b_(builder), function_(function), nest_(nest), kernel_(kernel), lanes_(lanes), rows_(rows) {
  llvm::LLVMContext& context = function.getContext();
  b_.SetInsertPoint(BasicBlock::Create(context, "entry", &function));
  Value* any = b_.getTrue();
  for (int n = 0; n < std::ssize(kernel.loops); ++n) {
    loops_.push_back(bounds(n));
    any = b_.CreateAnd(b_.CreateICmpSLT(loops_[n].first, loops_[n].stop), any);
  }
  blocks_ = {BasicBlock::Create(context, "setup", &function)};
  BasicBlock* nothing = BasicBlock::Create(context, "empty", &function);
  b_.CreateCondBr(any, blocks_[0], nothing);
  b_.SetInsertPoint(nothing);
  b_.CreateRetVoid();

  for (int n = 0; n < innermost(); ++n) {
    Loop& loop = loops_[n];
    blocks_.push_back(BasicBlock::Create(context, "loop", &function));
    enter(0);
    Value* from = runs_backward(n) ? b_.CreateSub(loop.stop, b_.getInt64(1)) : loop.first;
    // Owned fields and buffers are aligned at index 0, so vectors start at multiples of their
    // length.
    if (loop.axis == kernel.vector_axis && !skips_gaps(loop)) {
      from = b_.CreateAnd(from, b_.getInt64(-int64_t{lanes}));
      if (loop.step) {
        Value* periods = b_.CreateMul(loop.step, b_.getInt64(lanes));
        loop.first_phase = b_.CreateURem(
            b_.CreateSub(b_.CreateAdd(loop.first_phase, periods), b_.CreateSub(loop.first, from)),
            loop.step);
      }
    }
    enter(n);
    b_.CreateBr(blocks_.back());
    b_.SetInsertPoint(blocks_.back());
    loop.counter = b_.CreatePHI(b_.getInt64Ty(), 2, "i");
    loop.counter->addIncoming(from, blocks_[n]);
    if (!skips_gaps(loop)) continue;
    loop.phase = b_.CreatePHI(b_.getInt64Ty(), 2, "phase");
    loop.phase->addIncoming(loop.first_phase, blocks_[n]);
  }
  heads_ = blocks_;
  if (kernel.vector_axis != kNone) mask_lanes(level_of(AxisSet::of(kernel.vector_axis)));
}

Value* Loops::read(int parameter, int word) {
  return b_.CreateLoad(b_.getInt64Ty(),
                       b_.CreateConstGEP1_64(b_.getInt64Ty(), function_.getArg(parameter), word));
}

Loops::Loop Loops::bounds(int n) {
  Loop loop{kernel_.loops[n], read(1, n), read(2, n)};
  if (const auto limit = kernel_.limits.find(loop.axis); limit != kernel_.limits.end()) {
    loop.first = b_.CreateBinaryIntrinsic(llvm::Intrinsic::smax, loop.first,
                                          b_.getInt64(limit->second.least));
    loop.stop = b_.CreateBinaryIntrinsic(llvm::Intrinsic::smin, loop.stop,
                                         b_.getInt64(limit->second.most + 1));
  }
  if (loop.axis == kernel_.paired) keep_to_rows(loop);
  if (&kernel_ != &nest_.root() || !nest_.strided.has(loop.axis)) return loop;
  Value* lb = read(0, nest_.set_word + 3 * n);
  loop.step = read(0, nest_.set_word + 3 * n + 1);
  loop.width = read(0, nest_.set_word + 3 * n + 2);
  loop.first = b_.CreateBinaryIntrinsic(llvm::Intrinsic::smax, loop.first, lb);
  loop.first_phase = b_.CreateURem(b_.CreateSub(loop.first, lb), loop.step);
  skip_gap(loop, loop.first, loop.first_phase);
  return loop;
}

void Loops::keep_to_rows(Loop& loop) {
  Value* border = b_.CreateSub(loop.stop, b_.CreateAnd(b_.CreateSub(loop.stop, loop.first), 1));
  for (const Kernel::Store& store : kernel_.stores) {
    const Buffer& buffer = nest_.buffers[store.buffer];
    if (buffer.streams)
      border = b_.CreateSelect(b_.CreateIsNull(read(0, buffer.word + 1)), loop.first, border);
  }
  if (rows_ == Rows::Pairs) {
    loop.stop = border;
  } else {
    loop.first = b_.CreateBinaryIntrinsic(llvm::Intrinsic::smax, loop.first, border);
  }
}

void Loops::skip_gap(const Loop& loop, Value*& index, Value*& phase) {
  Value* legal = b_.CreateICmpSLT(phase, loop.width);
  index = b_.CreateSelect(legal, index, b_.CreateAdd(index, b_.CreateSub(loop.step, phase)));
  phase = b_.CreateSelect(legal, phase, b_.getInt64(0));
}

Value* Loops::wrapped(Value* phase, Value* step) {
  return b_.CreateSelect(b_.CreateICmpSLT(phase, step), phase, b_.CreateSub(phase, step));
}

Value* Loops::reaching(int64_t before, bool on_entry) {
  Value*& mask = reaching_[{before, on_entry}];
  if (mask) return mask;
  const Loop& loop = vector_loop();
  enter(0);
  Value* first = b_.CreateSub(loop.first, b_.getInt64(before));
  Value* count = narrow(b_.CreateSub(loop.stop, first));
  const auto done_at = [&](Value* counter) {
    return b_.CreateAdd(narrow(b_.CreateSub(counter, first)),
                        b_.CreateTrunc(lane_numbers(), count->getType()));
  };
  if (on_entry)
    return mask =
               b_.CreateICmpULT(done_at(b_.CreateSub(entry_counter(), b_.getInt64(lanes_))), count);

  const int level = level_of(AxisSet::of(loop.axis));
  // In a loop with a rim, only the rim's body needs masks. The other should not have to count for
  // them.
  const auto wraps = [&](const auto& read) {
    return nest_.buffers[read.first].layout.periods.contains(loop.axis);
  };
  if (skips_gaps(loop) || std::ranges::any_of(kernel_.reads, wraps)) {
    enter(level);
    return mask = b_.CreateICmpULT(done_at(loop.counter), count);
  }
  llvm::PHINode* done = carried(done_at(entry_counter()), level);
  if (before == 0) lanes_done_ = done;
  enter(level);
  carries_.emplace(level, std::pair(done, b_.CreateAdd(done, narrow(b_.getInt64(lanes_)))));
  return mask = b_.CreateICmpULT(done, count);
}

std::vector<Value*> Loops::end_masks() const {
  std::vector<Value*> masks;
  for (const auto& [key, mask] : reaching_) {
    if (!key.second) masks.push_back(mask);
  }
  if (is_full_) masks.push_back(is_full_);
  return masks;
}

std::pair<Value*, Value*> Loops::full_counters() {
  enter(0);
  return {vector_loop().first, b_.CreateSub(vector_loop().stop, b_.getInt64(lanes_ - 1))};
}

Value* Loops::lies_between(Value* index, Value* first, Value* stop) {
  Value* count = nullptr;
  {
    const llvm::IRBuilderBase::InsertPointGuard guard(b_);
    enter(0);
    count = b_.CreateSub(b_.CreateBinaryIntrinsic(llvm::Intrinsic::smax, stop, first), first);
  }
  return b_.CreateICmpULT(b_.CreateSub(index, first), count);
}

Value* Loops::all_of(Value* mask) {
  return mask != active_ || vector_loop().step ? b_.CreateAndReduce(mask) : is_inside();
}

Value* Loops::is_inside() {
  const llvm::IRBuilderBase::InsertPointGuard guard(b_);
  const auto [first, stop] = full_counters();
  enter(level_of(AxisSet::of(kernel_.vector_axis)));
  return is_full_ = lies_between(vector_loop().counter, first, stop);
}

Value* Loops::in_range_at(Value* counter) {
  const Loop& loop = vector_loop();
  Value* count = narrow(b_.CreateSub(loop.stop, loop.first));
  return b_.CreateICmpULT(b_.CreateAdd(narrow(b_.CreateSub(counter, loop.first)),
                                       b_.CreateTrunc(lane_numbers(), count->getType())),
                          count);
}

Value* Loops::nearest_index(unsigned lane) {
  const Loop& loop = vector_loop();
  enter(0);
  Value* last = b_.CreateSub(loop.stop, b_.getInt64(1));
  enter(level_of(AxisSet::of(loop.axis)));
  Value* own = b_.CreateAdd(loop.counter, b_.getInt64(lane));
  Value* index = b_.CreateBinaryIntrinsic(llvm::Intrinsic::smin, own, last);
  index = b_.CreateBinaryIntrinsic(llvm::Intrinsic::smax, index, loop.first);
  nearest_indices_.emplace_back(index, own);
  return index;
}

Value* Loops::narrow(Value* wide) {
  return b_.CreateVectorSplat(lanes_, b_.CreateTrunc(wide, b_.getInt32Ty()));
}

llvm::PHINode* Loops::carried(Value* first, int level) {
  b_.SetInsertPoint(heads_[level], heads_[level]->begin());
  llvm::PHINode* value = b_.CreatePHI(first->getType(), 2);
  value->addIncoming(first, blocks_[level - 1]);
  return value;
}

Value* Loops::previous(Value* first, Value* now) {
  llvm::PHINode* value = carried(first);
  carry(value, now);
  return value;
}

void Loops::mask_lanes(int level) {
  const Loop& loop = loops_[level - 1];
  const auto spread = [&](Value* scalar) { return b_.CreateVectorSplat(lanes_, scalar); };
  active_ = reaching(0, false);
  if (!loop.step) return;
  enter(0);
  llvm::Type* small = llvm::FixedVectorType::get(b_.getInt32Ty(), lanes_);
  if (!skips_gaps(loop)) {
    // The phases of all lanes go round in one register.
    Value* period = narrow(loop.step);
    Value* legal = narrow(loop.width);
    Value* advance = narrow(b_.CreateURem(b_.getInt64(lanes_), loop.step));
    // Two independent additions make each iteration wait less for the one before.
    Value* back = b_.CreateSub(advance, period);
    llvm::PHINode* phases = carried(
        b_.CreateURem(b_.CreateAdd(narrow(loop.first_phase), b_.CreateTrunc(lane_numbers(), small)),
                      period),
        level);
    enter(level);
    Value* next = b_.CreateAdd(phases, advance);
    carries_.emplace(level,
                     std::pair(phases, b_.CreateBinaryIntrinsic(llvm::Intrinsic::umin, next,
                                                                b_.CreateAdd(phases, back))));
    legal_ = b_.CreateICmpSLT(phases, legal);
    active_ = b_.CreateAnd(active_, legal_);
    return;
  }
  Value* step = spread(loop.step);
  Value* width = spread(loop.width);
  // Each lane is divided, so 32 bits are used for speed. A step beyond the number of lanes can be
  // cut to that number, since neither changes a lane's number.
  Value* period = b_.CreateTrunc(
      b_.CreateBinaryIntrinsic(llvm::Intrinsic::smin, loop.step, b_.getInt64(lanes_)),
      b_.getInt32Ty());
  Value* lane_phases = b_.CreateZExt(
      b_.CreateURem(b_.CreateTrunc(lane_numbers(), small), spread(period)), step->getType());
  enter(level);
  active_ = b_.CreateAnd(
      active_,
      b_.CreateICmpSLT(wrapped(b_.CreateAdd(spread(loop.phase), lane_phases), step), width));
}

int Loops::level_of(AxisSet axes) const {
  int level = static_cast<int>(kernel_.loops.size());
  while (level > 0 && !axes.has(kernel_.loops[level - 1])) --level;
  return level;
}

int Loops::level_of(Expr e) const {
  int level = level_of(e->axes);
  for (const int variable : e->free)
    level = std::max(level, states.contains(variable) ? states.at(variable).level : innermost());
  return level;
}

const std::vector<Expr>& Loops::variables_in(Expr e) const {
  if (const auto found = variables_.find(e); found != variables_.end()) return found->second;
  std::vector<Expr> all;
  if (e->op == Op::Var) all = {e};
  for (Expr operand : e->operands) {
    if (operand->free.empty()) continue;
    for (Expr variable : variables_in(operand)) {
      if (e->uses(variable->ref) && std::ranges::count(all, variable) == 0) all.push_back(variable);
    }
  }
  return variables_[e] = std::move(all);
}

bool Loops::is_vector(Expr e) const {
  if (kernel_.vector_axis == kNone) return false;
  const auto has_lanes = [&](Expr variable) {
    return !states.contains(variable->ref) || states.at(variable->ref).is_vector[variable->attr];
  };
  return e->axes.has(kernel_.vector_axis) ||
         (!e->free.empty() && std::ranges::any_of(variables_in(e), has_lanes));
}

BasicBlock* Loops::split(int level) {
  BasicBlock* last = blocks_[level];
  llvm::Instruction* end = last->getTerminator();
  BasicBlock* rest = end ? last->splitBasicBlock(end, "rest")
                         : BasicBlock::Create(function_.getContext(), "rest", &function_);
  if (end) last->getTerminator()->eraseFromParent();
  b_.SetInsertPoint(last);
  return rest;
}

int Loops::push_level(BasicBlock* body) {
  blocks_.push_back(body);
  return static_cast<int>(blocks_.size() - 1);
}

void Loops::enter(int level) {
  if (llvm::Instruction* end = blocks_[level]->getTerminator()) {
    b_.SetInsertPoint(end);
  } else {
    b_.SetInsertPoint(blocks_[level]);
  }
}

llvm::Constant* Loops::lane_numbers() const {
  llvm::SmallVector<llvm::Constant*> numbers;
  for (unsigned lane = 0; lane < lanes_; ++lane) numbers.push_back(b_.getInt64(lane));
  return llvm::ConstantVector::get(numbers);
}

Value* Loops::argument(int word) {
  Value*& value = arguments_[word];
  if (!value) {
    const llvm::IRBuilderBase::InsertPointGuard guard(b_);
    // The last block of level 0 may be one that only the rounds of an Iterate pass through.
    b_.SetInsertPoint(heads_[0], heads_[0]->begin());
    value = read(0, word);
  }
  return value;
}

void Loops::close_overlapping() {
  const Loop& loop = loops_.back();
  BasicBlock* latch = b_.GetInsertBlock();
  enter(0);
  Value* last = b_.CreateSub(loop.stop, b_.getInt64(lanes_));
  loop.counter->setIncomingValue(0, loop.first);
  // Every vector now has the mask of the first.
  lanes_done_->replaceAllUsesWith(b_.CreateTrunc(lane_numbers(), lanes_done_->getType()));
  lanes_done_->eraseFromParent();

  BasicBlock* ragged = BasicBlock::Create(function_.getContext(), "ragged", &function_);
  after_innermost_ = BasicBlock::Create(function_.getContext(), "next", &function_);
  b_.SetInsertPoint(latch);
  Value* next = b_.CreateAnd(b_.CreateAdd(loop.counter, b_.getInt64(lanes_)), -int64_t{lanes_});
  loop.counter->addIncoming(next, latch);
  b_.CreateCondBr(b_.CreateICmpSLE(next, last), heads_.back(), ragged);
  b_.SetInsertPoint(ragged);
  loop.counter->addIncoming(last, ragged);
  b_.CreateCondBr(b_.CreateICmpSLT(loop.counter, last), heads_.back(), after_innermost_);
  b_.SetInsertPoint(after_innermost_);
}

void Loops::close(bool may_overlap) {
  // Any other value that the loop carries belongs to the vector just before.
  const bool overlaps = may_overlap && kernel_.ends_in_vectors() && !has_gaps() &&
                        !must_stay_aligned_ && lanes_done_ && carries_.count(innermost()) == 1;
  if (overlaps) close_overlapping();
  for (int n = innermost() - 1 - overlaps; n >= 0; --n) {
    const Loop& loop = loops_[n];
    for (auto [carry, end] = carries_.equal_range(n + 1); carry != end; ++carry)
      carry->second.first->addIncoming(carry->second.second, b_.GetInsertBlock());
    const unsigned rows = loop.axis == kernel_.paired && rows_ == Rows::Pairs ? 2 : 1;
    Value* advance = b_.getInt64(loop.axis == kernel_.vector_axis ? lanes_ : rows);
    Value* next = runs_backward(n) ? b_.CreateSub(loop.counter, advance)
                                   : b_.CreateAdd(loop.counter, advance);
    if (skips_gaps(loop)) {
      {
        const llvm::IRBuilderBase::InsertPointGuard guard(b_);
        enter(0);
        advance = b_.CreateURem(advance, loop.step);
      }
      Value* phase = wrapped(b_.CreateAdd(loop.phase, advance), loop.step);
      skip_gap(loop, next, phase);
      // The lanes are counted in 32 bits, which a long gap must not wrap.
      next = b_.CreateBinaryIntrinsic(llvm::Intrinsic::smin, next, loop.stop);
      loop.phase->addIncoming(phase, b_.GetInsertBlock());
    }
    loop.counter->addIncoming(next, b_.GetInsertBlock());
    // An iteration with no active lane makes the last of the delayed stores.
    const bool once_more = kernel_.delays_stores && loop.axis == kernel_.vector_axis;
    BasicBlock* after = BasicBlock::Create(function_.getContext(), "next", &function_);
    b_.CreateCondBr(runs_backward(n) ? b_.CreateICmpSGE(next, loop.first)
                                     : b_.CreateICmpSLT(once_more ? loop.counter : next, loop.stop),
                    heads_[n + 1], after);
    if (n + 1 == innermost()) after_innermost_ = after;
    b_.SetInsertPoint(after);
  }
  b_.CreateRetVoid();
}

}  // namespace fencil
