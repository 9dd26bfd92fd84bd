#include "jit/emit/stores.hpp"

#include <llvm/IR/MDBuilder.h>

#include <algorithm>
#include <utility>

#include "jit/emit/stand_ins.hpp"

namespace fencil {
namespace {

using llvm::Value;

/// In bytes. There is no streaming store of a shorter vector.
constexpr unsigned kShortestStream = 16;

unsigned bytes_of(const Value* data) { return data->getType()->getPrimitiveSizeInBits() / 8; }

/// Emits the last steps of an address again, so that they become part of the store in this block.
Value* recomputed(llvm::IRBuilder<>& b, Value* address, const llvm::BasicBlock* from) {
  auto* step = llvm::dyn_cast<llvm::GetElementPtrInst>(address);
  if (!step || step->getParent() != from || address->getType()->isVectorTy()) return address;
  llvm::Instruction* copy = step->clone();
  copy->setOperand(0, recomputed(b, step->getPointerOperand(), from));
  return b.Insert(copy);
}

class StoreEmitter {
 public:
  StoreEmitter(llvm::IRBuilder<>& builder, Loops& loops, const Kernel& kernel,
               const TargetTraits& traits, std::vector<Write> writes)
      : b_(builder),
        loops_(loops),
        kernel_(kernel),
        traits_(traits),
        line_bytes_(traits.line_bytes),
        writes_(std::move(writes)) {}

  void run() {
    // The gaps of a set can get their old values again if the kernel reads them anyway, since then
    // no other thread may be writing to them.
    if (kernel_.delays_stores && loops_.legal() && !traits_.has_cheap_masks) {
      blend_all();
      return;
    }
    Value* mask = loops_.active();
    if (kernel_.delays_stores) {
      mask = previous(mask);
      delay_writes();
    }
    choose_streams();
    const auto [streams, ends_in_padding] = may_stream();
    loops_.enter(loops_.innermost());
    body_ = b_.GetInsertBlock();
    const auto is_by_lane = [](const Write& write) { return !write.lanes.empty(); };
    const bool branches = mask && (!traits_.has_cheap_masks || kernel_.reloads_stores() ||
                                   std::ranges::any_of(writes_, is_by_lane));
    Value* is_full = branches ? loops_.all_of(mask) : nullptr;
    if (streams || branches) after_ = block("stored");
    if (streams) side(streams, "streamed", [this] { stream_all(); });
    if (ends_in_padding) side(ends_in_padding, "padded", [&] { stream_last_line(mask); });
    if (branches) {
      side(is_full, "full", [&] {
        for (const Write& write : writes_) store(write, nullptr);
      });
    }
    for (const Write& write : writes_) store(write, mask);
    if (!after_) return;
    b_.CreateBr(after_);
    b_.SetInsertPoint(after_);
  }

 private:
  Value* previous(Value* now) {
    return loops_.previous(llvm::Constant::getNullValue(now->getType()), now);
  }

  void blend_all() {
    // A mask that is as wide as the values goes from one iteration to the next at no cost.
    loops_.enter(loops_.innermost());
    llvm::Type* wide =
        llvm::VectorType::getInteger(llvm::cast<llvm::VectorType>(writes_[0].data->getType()));
    Value* wide_legal = previous(b_.CreateSExt(loops_.legal(), wide));
    delay_writes();
    const auto [first, stop] = loops_.full_counters();
    loops_.enter(loops_.innermost());
    body_ = b_.GetInsertBlock();
    after_ = block("stored");
    Value* counter = b_.CreateSub(loops_.counter(kernel_.vector_axis), b_.getInt64(loops_.lanes()));
    side(loops_.lies_between(counter, first, stop), "full", [&] {
      for (const Write& write : writes_) blend(write, b_.CreateIsNeg(wide_legal));
    });
    Value* mask = b_.CreateAnd(b_.CreateIsNeg(wide_legal), loops_.in_range_at(counter));
    for (const Write& write : writes_) store(write, mask);
    b_.CreateBr(after_);
    b_.SetInsertPoint(after_);
  }

  void delay_writes() {
    for (Write& write : writes_) {
      // The first iteration stores no lane.
      Value* address =
          write.address->getType()->isVectorTy()
              ? previous(write.address)
              : loops_.previous(spare_memory(b_, write.data->getType()), write.address);
      write = {previous(write.data), address};
    }
  }

  /// A line that is still incomplete when the next stream is written goes to memory in halves,
  /// which takes several times as long. So with several streams, the first half waits for the
  /// second.
  void choose_streams() {
    const bool is_alone =
        kernel_.ends_in_vectors() && std::ranges::count(writes_, true, &Write::streams) == 1;
    for (Write& write : writes_) {
      const unsigned bytes = bytes_of(write.data);
      const bool is_half = kernel_.ends_in_vectors() && !is_alone && 2 * bytes == line_bytes_;
      write.streams = write.streams && write.row && kernel_.vector_axis != kNone &&
                      (is_half || bytes >= (is_alone ? kShortestStream : line_bytes_));
      if (write.streams && is_half) first_halves_[&write] = previous(write.data);
    }
  }

  /// Emits the test that the vector lies in lines which are aligned and get no ordinary stores, and
  /// the test that it follows those and is the last before some padding. Each is null if it never
  /// holds.
  std::pair<Value*, Value*> may_stream() {
    int64_t unit = 0;
    int level = 0;
    for (const Write& write : writes_) {
      if (!write.streams) continue;
      unit = std::max<int64_t>({unit, per_line(write), loops_.lanes()});
      level = std::max(level, write.row_level);
    }
    if (unit == 0) return {};
    loops_.enter(0);
    Value* first = b_.CreateAnd(b_.CreateAdd(loops_.first_lane(), b_.getInt64(unit - 1)), -unit);
    Value* stop = b_.CreateAnd(loops_.stop(kernel_.vector_axis), -unit);
    Value* count =
        b_.CreateSub(b_.CreateBinaryIntrinsic(llvm::Intrinsic::smax, stop, first), first);
    for (const Write& write : writes_) {
      if (!write.streams) continue;
      loops_.enter(0);
      count =
          b_.CreateSelect(b_.CreateIsNull(loops_.argument(write.mask_word)), count, b_.getInt64(0));
    }
    loops_.enter(level);
    Value* bits = b_.getInt64(0);
    for (const Write& write : writes_) {
      if (write.streams) bits = b_.CreateOr(b_.CreatePtrToInt(write.row, b_.getInt64Ty()), bits);
    }
    count = b_.CreateSelect(b_.CreateIsNull(b_.CreateAnd(bits, line_bytes_ - 1)), count,
                            b_.getInt64(0));
    // No counter has this distance from `first`.
    Value* never = b_.getInt64(INT64_MIN);
    Value* last = nullptr;
    if (const std::optional<int64_t> end = choose_padded(unit)) {
      Value* has_end = b_.CreateICmpEQ(loops_.stop(kernel_.vector_axis), b_.getInt64(*end));
      last = b_.CreateSelect(b_.CreateAnd(has_end, b_.CreateIsNotNull(count)), count, never);
    }
    loops_.enter(loops_.innermost());
    Value* done = b_.CreateSub(loops_.counter(kernel_.vector_axis), first);
    return {b_.CreateICmpULT(done, count), last ? b_.CreateICmpEQ(done, last) : nullptr};
  }

  int64_t per_line(const Write& write) const {
    return 8 * line_bytes_ / write.data->getType()->getScalarSizeInBits();
  }

  /// Leaves a padded end only to the writes whose last line is streamed, and returns it. That line
  /// must take its values from a single vector.
  std::optional<int64_t> choose_padded(int64_t unit) {
    const auto known = kernel_.counters.find(kernel_.vector_axis);
    const int64_t end = known == kernel_.counters.end() ? 0 : known->second.most + 1;
    const bool fits = kernel_.ends_in_vectors() && end % unit > 0 && end % unit <= loops_.lanes();
    std::optional<int64_t> chosen;
    for (Write& write : writes_) {
      if (!fits || !write.streams || per_line(write) != unit || write.padded_end != end)
        write.padded_end.reset();
      if (write.padded_end) chosen = end;
    }
    return chosen;
  }

  llvm::BasicBlock* block(const char* name) const {
    return llvm::BasicBlock::Create(b_.getContext(), name, b_.GetInsertBlock()->getParent());
  }

  /// Emits the stores of `emit` where `condition` holds, and leaves the builder on the other side.
  void side(Value* condition, const char* name, const std::function<void()>& emit) {
    llvm::BasicBlock* taken = block(name);
    llvm::BasicBlock* otherwise = block("otherwise");
    // The weights keep the rare side, and the masks that only it needs, out of the loop's way.
    b_.CreateCondBr(condition, taken, otherwise,
                    llvm::MDBuilder(b_.getContext()).createBranchWeights(16, 1));
    b_.SetInsertPoint(taken);
    emit();
    b_.CreateBr(after_);
    b_.SetInsertPoint(otherwise);
  }

  static llvm::Align alignment_of(const Value* data) {
    return llvm::Align(data->getType()->getScalarSizeInBits() / 8);
  }

  Value* address_of(const Write& write) {
    return b_.GetInsertBlock() == body_ ? write.address : recomputed(b_, write.address, body_);
  }

  /// A null `mask` writes all lanes.
  void store(const Write& write, Value* mask) {
    Value* to = address_of(write);
    if (!mask && !write.lanes.empty()) {
      for (unsigned lane = 0; lane < loops_.lanes(); ++lane) {
        b_.CreateAlignedStore(b_.CreateExtractElement(write.data, lane),
                              recomputed(b_, write.lanes[lane], body_), alignment_of(write.data));
      }
    } else if (to->getType()->isVectorTy()) {
      b_.CreateMaskedScatter(write.data, to, alignment_of(write.data), mask);
    } else if (mask) {
      b_.CreateMaskedStore(write.data, to, alignment_of(write.data), mask);
    } else {
      b_.CreateAlignedStore(write.data, to, alignment_of(write.data));
    }
  }

  void blend(Write write, Value* mask) {
    if (!write.address->getType()->isVectorTy()) {
      Value* old =
          b_.CreateAlignedLoad(write.data->getType(), write.address, alignment_of(write.data));
      write.data = b_.CreateSelect(std::exchange(mask, nullptr), write.data, old);
    }
    store(write, mask);
  }

  void stream(Value* data, Value* to) {
    b_.CreateAlignedStore(data, to, llvm::Align(std::min(bytes_of(data), line_bytes_)))
        ->setMetadata(
            llvm::LLVMContext::MD_nontemporal,
            llvm::MDNode::get(b_.getContext(), llvm::ConstantAsMetadata::get(b_.getInt32(1))));
  }

  void stream_all() {
    for (const Write& write : writes_) {
      if (first_halves_.contains(&write)) continue;
      write.streams ? stream(write.data, address_of(write)) : store(write, nullptr);
    }
    if (first_halves_.empty()) return;
    llvm::BasicBlock* second = block("second_half");
    b_.CreateCondBr(
        b_.CreateIsNull(b_.CreateAnd(loops_.counter(kernel_.vector_axis), loops_.lanes())), after_,
        second);
    b_.SetInsertPoint(second);
    for (const auto& [write, first_half] : first_halves_) {
      Value* to = address_of(*write);
      stream(first_half, b_.CreateGEP(first_half->getType(), to, b_.getInt64(-1)));
      stream(write->data, to);
    }
  }

  void stream_last_line(Value* mask) {
    for (const Write& write : writes_) {
      if (!write.padded_end) {
        store(write, mask);
        continue;
      }
      llvm::Type* type = write.data->getType();
      Value* zeros = llvm::Constant::getNullValue(type);
      Value* to = address_of(write);
      stream(b_.CreateSelect(mask, write.data, zeros), to);
      for (unsigned n = 1; n < line_bytes_ / bytes_of(write.data); ++n)
        stream(zeros, b_.CreateConstGEP1_64(type, to, n));
    }
  }

  llvm::IRBuilder<>& b_;
  Loops& loops_;
  const Kernel& kernel_;
  const TargetTraits& traits_;
  unsigned line_bytes_;
  std::vector<Write> writes_;
  /// For a write that streams two vectors at a time, its data in the iteration before.
  std::map<const Write*, Value*> first_halves_;
  /// The block that has computed the addresses, and the one in which the sides meet again.
  const llvm::BasicBlock* body_ = nullptr;
  llvm::BasicBlock* after_ = nullptr;
};

}  // namespace

void emit_stores(llvm::IRBuilder<>& builder, Loops& loops, const Kernel& kernel,
                 const TargetTraits& traits, std::vector<Write> writes) {
  StoreEmitter(builder, loops, kernel, traits, std::move(writes)).run();
}

}  // namespace fencil
