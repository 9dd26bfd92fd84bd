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

/// A null `mask` writes all lanes.
void write_each(llvm::IRBuilder<>& b, const std::vector<Write>& writes, Value* mask,
                const llvm::BasicBlock* body) {
  for (const auto& [data, address, streams, mask_word] : writes) {
    Value* to = recomputed(b, address, body);
    const llvm::Align alignment(data->getType()->getScalarSizeInBits() / 8);
    if (to->getType()->isVectorTy()) {
      b.CreateMaskedScatter(data, to, alignment, mask);
    } else if (mask) {
      b.CreateMaskedStore(data, to, alignment, mask);
    } else if (streams) {
      b.CreateAlignedStore(data, to, llvm::Align(bytes_of(data)))
          ->setMetadata(
              llvm::LLVMContext::MD_nontemporal,
              llvm::MDNode::get(b.getContext(), llvm::ConstantAsMetadata::get(b.getInt32(1))));
    } else {
      b.CreateAlignedStore(data, to, alignment);
    }
  }
}

/// Emits the test that the streaming stores of a full vector are aligned, and that their lines get
/// no ordinary stores. Returns null if no write streams.
Value* may_stream(llvm::IRBuilder<>& b, Loops& loops, const Kernel& kernel,
                  const std::vector<Write>& writes, unsigned line_bytes) {
  Value* all = nullptr;
  for (const Write& write : writes) {
    if (!write.streams) continue;
    Value* bits = nullptr;
    {
      const llvm::IRBuilderBase::InsertPointGuard guard(b);
      loops.enter(0);
      bits = b.CreateOr(loops.argument(write.mask_word), bytes_of(write.data) - 1);
    }
    Value* fits =
        b.CreateIsNull(b.CreateAnd(b.CreatePtrToInt(write.address, b.getInt64Ty()), bits));
    if (bytes_of(write.data) < line_bytes) {
      const int64_t per_line = 8 * line_bytes / write.data->getType()->getScalarSizeInBits();
      Value* first = nullptr;
      Value* stop = nullptr;
      {
        const llvm::IRBuilderBase::InsertPointGuard guard(b);
        loops.enter(0);
        first = b.CreateAnd(b.CreateAdd(loops.first_lane(), b.getInt64(per_line - 1)), -per_line);
        stop = b.CreateAnd(loops.stop(kernel.vector_axis), -per_line);
      }
      fits = b.CreateAnd(loops.lies_between(loops.counter(kernel.vector_axis), first, stop), fits);
    }
    all = all ? b.CreateAnd(all, fits) : fits;
  }
  return all;
}

}  // namespace

void emit_stores(llvm::IRBuilder<>& builder, Loops& loops, const Kernel& kernel,
                 const TargetTraits& traits, std::vector<Write> writes) {
  Value* mask = loops.active();
  if (kernel.delays_stores) {
    const auto previous = [&](Value* now) {
      return loops.previous(llvm::Constant::getNullValue(now->getType()), now);
    };
    mask = previous(mask);
    for (Write& write : writes) {
      // The first iteration stores no lane.
      Value* address =
          write.address->getType()->isVectorTy()
              ? previous(write.address)
              : loops.previous(spare_memory(builder, write.data->getType()), write.address);
      write = {previous(write.data), address};
    }
  }
  loops.enter(loops.innermost());
  // A line that is still incomplete when the next stream is written goes to memory in halves, which
  // takes several times as long.
  const unsigned line_bytes = traits.line_bytes;
  const bool one_stream =
      kernel.ends_in_vectors() && std::ranges::count(writes, true, &Write::streams) == 1;
  for (Write& write : writes) {
    write.streams = write.streams && !write.address->getType()->isVectorTy() &&
                    bytes_of(write.data) >= (one_stream ? kShortestStream : line_bytes);
  }
  // A streaming store has no mask, and on some CPUs a masked store is slow. In both cases, full
  // vectors take a branch of their own.
  if (!mask || (traits.has_cheap_masks && std::ranges::none_of(writes, &Write::streams))) {
    write_each(builder, writes, mask, nullptr);
    return;
  }
  const auto block = [&](const char* name) {
    return llvm::BasicBlock::Create(builder.getContext(), name,
                                    builder.GetInsertBlock()->getParent());
  };
  const llvm::BasicBlock* body = builder.GetInsertBlock();
  llvm::BasicBlock* full = block("full");
  llvm::BasicBlock* partial = block("partial");
  llvm::BasicBlock* after = block("stored");
  // The weights keep the rare side, and the masks that only it needs, out of the loop's way.
  builder.CreateCondBr(loops.all_of(mask), full, partial,
                       llvm::MDBuilder(builder.getContext()).createBranchWeights(16, 1));
  builder.SetInsertPoint(full);
  Value* streams = may_stream(builder, loops, kernel, writes, line_bytes);
  const auto finish = [&](llvm::BasicBlock* side, Value* lanes) {
    builder.SetInsertPoint(side);
    write_each(builder, writes, lanes, body);
    builder.CreateBr(after);
  };
  finish(partial, mask);
  if (streams) {
    llvm::BasicBlock* streamed = block("streamed");
    builder.SetInsertPoint(std::exchange(full, block("cached")));
    builder.CreateCondBr(streams, streamed, full);
    finish(streamed, nullptr);
    for (Write& write : writes) write.streams = false;
  }
  finish(full, nullptr);
  builder.SetInsertPoint(after);
}

}  // namespace fencil
