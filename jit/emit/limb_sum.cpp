#include "jit/emit/limb_sum.hpp"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "jit/emit/skipped_block.hpp"

namespace fencil {

using llvm::Instruction;
using llvm::Value;

LimbSum::LimbSum(llvm::IRBuilder<>& builder, Loops& loops, const TargetTraits& traits,
                 int first_word)
    : b_(builder), loops_(loops), lanes_(traits.lanes(sizeof(double))), first_word_(first_word) {
  const auto variable = [&](llvm::Type* type) {
    llvm::BasicBlock& entry = loops.block(0)->getParent()->getEntryBlock();
    b_.SetInsertPoint(&entry, entry.begin());
    llvm::AllocaInst* made = b_.CreateAlloca(type);
    b_.CreateStore(llvm::Constant::getNullValue(type), made);
    return made;
  };
  llvm::Type* words = llvm::FixedVectorType::get(b_.getInt64Ty(), lanes_);
  limbs_ = {variable(words), variable(words)};
  faults_ = variable(words);
  vectors_ = variable(b_.getInt64Ty());
  loops.enter(0);
  for (int n = 0; n < 2; ++n) {
    Value* bits = loops.argument(first_word + SumWords::kRounders + n);
    rounders_[n] = b_.CreateVectorSplat(lanes_, b_.CreateBitCast(bits, b_.getDoubleTy()));
  }
  has_rounders_ = b_.CreateIsNotNull(loops.argument(first_word + SumWords::kRounders));
}

void LimbSum::accumulate(llvm::AllocaInst* variable, Instruction::BinaryOps op, Value* value) {
  b_.CreateStore(b_.CreateBinOp(op, b_.CreateLoad(value->getType(), variable), value), variable);
}

void LimbSum::add(Value* terms) {
  SkippedBlock block(b_, loops_, loops_.innermost(), has_rounders_, true, nullptr);
  loops_.enter(loops_.innermost());
  Value* zeros = llvm::Constant::getNullValue(terms->getType());
  terms = b_.CreateSelect(loops_.active(), terms, zeros);
  for (unsigned first = 0; first < loops_.lanes(); first += lanes_) {
    // Zeros fill up a vector that is shorter than a register.
    llvm::SmallVector<int> picked = llvm::createSequentialMask(first, lanes_, 0);
    for (int& lane : picked) lane = std::min<int>(lane, static_cast<int>(loops_.lanes()));
    Value* part = b_.CreateShuffleVector(terms, zeros, picked);
    add_register(b_.CreateFPCast(part, rounders_[0]->getType()));
  }
  block.close({});
}

void LimbSum::add_register(Value* terms) {
  const auto bits = [&](Value* reals) {
    return b_.CreateBitCast(reals, faults_->getAllocatedType());
  };
  const auto [upper, lower] = rounders_;
  Value* first = b_.CreateFAdd(terms, upper);
  Value* rest = b_.CreateFSub(terms, b_.CreateFSub(first, upper));
  Value* second = b_.CreateFAdd(rest, lower);
  accumulate(limbs_[0], Instruction::Add, bits(first));
  accumulate(limbs_[1], Instruction::Add, bits(second));
  // A term that is too large changes the sign or the exponent of the upper rounder.
  Value* changed = b_.CreateXor(bits(first), bits(upper));
  Value* is_cut = b_.CreateFCmpUNE(rest, b_.CreateFSub(second, lower));
  accumulate(faults_, Instruction::Or,
             b_.CreateOr(changed, b_.CreateSExt(is_cut, changed->getType())));
  accumulate(vectors_, Instruction::Add, b_.getInt64(1));
}

void LimbSum::finish(Instruction* end) {
  llvm::Function& function = *end->getFunction();
  b_.SetInsertPoint(end);
  const auto read = [&](llvm::AllocaInst* variable) {
    return b_.CreateLoad(variable->getAllocatedType(), variable);
  };
  const auto write = [&](int word, Value* value) {
    b_.CreateStore(value,
                   b_.CreateConstGEP1_64(b_.getInt64Ty(), function.getArg(0), first_word_ + word));
  };
  Value* count = b_.CreateMul(read(vectors_), b_.getInt64(lanes_));
  for (int n = 0; n < 2; ++n) {
    Value* rounder = loops_.argument(first_word_ + SumWords::kRounders + n);
    write(SumWords::kLimbs + n,
          b_.CreateSub(b_.CreateAddReduce(read(limbs_[n])), b_.CreateMul(count, rounder)));
  }
  constexpr int kFractionBits = 52;
  write(SumWords::kFaults, b_.CreateLShr(b_.CreateOrReduce(read(faults_)), kFractionBits));
  llvm::DominatorTree dominators(function);
  llvm::PromoteMemToReg({limbs_[0], limbs_[1], faults_, vectors_}, dominators);
}

}  // namespace fencil
