#include "jit/stores.hpp"

#include <algorithm>

namespace fencil {
namespace {

using llvm::Value;

unsigned bytes_of(const Value* data) { return data->getType()->getPrimitiveSizeInBits() / 8; }

/// With no mask, all lanes.
void write_each(llvm::IRBuilder<>& b, const std::vector<Write>& writes, Value* mask) {
  for (const auto& [data, to, streams] : writes) {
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

}  // namespace

void emit_stores(llvm::IRBuilder<>& builder, Loops& loops, const Kernel& kernel,
                 const Target& target, std::vector<Write> writes) {
  Value* mask = loops.active();
  if (kernel.delays_stores) {
    const auto previous = [&](Value* now) {
      return loops.previous(llvm::Constant::getNullValue(now->getType()), now);
    };
    mask = previous(mask);
    for (Write& write : writes) write = {previous(write.data), previous(write.address)};
  }
  loops.enter(loops.innermost());
  // A line that is still incomplete when the next stream is written goes to memory in halves, which
  // takes several times as long.
  const bool one_stream =
      kernel.ends_in_vectors() && std::ranges::count(writes, true, &Write::streams) == 1;
  for (Write& write : writes) {
    write.streams = write.streams && !write.address->getType()->isVectorTy() &&
                    bytes_of(write.data) >= (one_stream ? 16 : 64);
  }
  // A streaming store has no mask, and before AVX-512 a masked store is slow. Then full vectors
  // take a branch of their own.
  if (!mask || (target.vector_bits == 512 && std::ranges::none_of(writes, &Write::streams))) {
    write_each(builder, writes, mask);
    return;
  }
  Value* misaligned = builder.getInt64(0);
  for (const Write& write : writes) {
    if (!write.streams) continue;
    misaligned = builder.CreateOr(
        builder.CreateAnd(builder.CreatePtrToInt(write.address, builder.getInt64Ty()),
                          bytes_of(write.data) - 1),
        misaligned);
    if (bytes_of(write.data) >= 64) continue;
    // The same holds for a line of which an ordinary store writes the other half.
    Value* ends = builder.CreateOr(loops.first_lane(), loops.stop(kernel.vector_axis));
    misaligned = builder.CreateOr(
        builder.CreateAnd(ends, 512 / write.data->getType()->getScalarSizeInBits() - 1),
        misaligned);
  }
  const auto block = [&](const char* name) {
    return llvm::BasicBlock::Create(builder.getContext(), name,
                                    builder.GetInsertBlock()->getParent());
  };
  const std::array sides = {block("full"), block("partial")};
  llvm::BasicBlock* after = block("stored");
  builder.CreateCondBr(
      builder.CreateAnd(builder.CreateAndReduce(mask), builder.CreateIsNull(misaligned)), sides[0],
      sides[1]);
  for (const bool masked : {false, true}) {
    builder.SetInsertPoint(sides[masked]);
    write_each(builder, writes, masked ? mask : nullptr);
    builder.CreateBr(after);
  }
  builder.SetInsertPoint(after);
}

}  // namespace fencil
