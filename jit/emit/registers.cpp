#include "jit/emit/registers.hpp"

#include <llvm/Analysis/VectorUtils.h>

namespace fencil {

llvm::SmallVector<llvm::Value*> in_registers(llvm::IRBuilder<>& builder, llvm::Value* value,
                                             unsigned native) {
  const auto* type = llvm::dyn_cast<llvm::FixedVectorType>(value->getType());
  if (!type) return {builder.CreateVectorSplat(native, value)};
  const unsigned lanes = type->getNumElements();
  llvm::SmallVector<llvm::Value*> pieces;
  for (unsigned first = 0; first < lanes; first += native) {
    llvm::SmallVector<int> picked(native);
    for (unsigned i = 0; i < native; ++i) picked[i] = static_cast<int>((first + i) % lanes);
    pieces.push_back(builder.CreateShuffleVector(value, picked));
  }
  return pieces;
}

llvm::Value* from_registers(llvm::IRBuilder<>& builder, llvm::ArrayRef<llvm::Value*> pieces,
                            llvm::Type* type) {
  if (!type->isVectorTy()) return builder.CreateExtractElement(pieces[0], uint64_t{0});
  if (pieces.size() > 1) return llvm::concatenateVectors(builder, pieces);
  const unsigned lanes = llvm::cast<llvm::FixedVectorType>(type)->getNumElements();
  return builder.CreateShuffleVector(pieces[0], llvm::createSequentialMask(0, lanes, 0));
}

}  // namespace fencil
