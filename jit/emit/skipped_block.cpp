#include "jit/emit/skipped_block.hpp"

#include "jit/emit/stand_ins.hpp"

namespace fencil {

SkippedBlock::SkippedBlock(llvm::IRBuilder<>& builder, Loops& loops, int level,
                           llvm::Value* condition, bool holds, llvm::Value* lanes, bool lingers)
    : b_(builder), loops_(loops), level_(level), lanes_(lanes) {
  loops_.enter(level);
  llvm::Value* is_needed = holds ? condition : b_.CreateNot(condition);
  if (is_needed->getType()->isVectorTy()) {
    lanes_ = b_.CreateAnd(lanes, is_needed);
    is_needed = b_.CreateOrReduce(lanes_);
  }
  if (lingers) is_needed = lingering(is_needed);
  after_ = loops_.split(level);
  before_ = b_.GetInsertBlock();
  auto* needed = llvm::BasicBlock::Create(b_.getContext(), "needed", after_->getParent(), after_);
  b_.CreateCondBr(is_needed, needed, after_);
  b_.SetInsertPoint(needed);
  b_.CreateBr(after_);
  loops_.append_to(level, needed);
}

llvm::Value* SkippedBlock::lingering(llvm::Value* is_needed) {
  constexpr int kTimes = 4;
  // The history has a bit for each of the last few times.
  llvm::Value* history = spare_memory(b_, b_.getInt32Ty());
  {
    const llvm::IRBuilderBase::InsertPointGuard guard(b_);
    b_.SetInsertPointPastAllocas(b_.GetInsertBlock()->getParent());
    b_.CreateStore(b_.getInt32(0), history);
  }
  llvm::Value* bits = b_.CreateOr(b_.CreateShl(b_.CreateLoad(b_.getInt32Ty(), history), 1),
                                  b_.CreateZExt(is_needed, b_.getInt32Ty()));
  b_.CreateStore(bits, history);
  return b_.CreateIsNotNull(b_.CreateAnd(bits, (1 << kTimes) - 1));
}

void SkippedBlock::close_by_returning() {
  loops_.enter(level_);
  llvm::BasicBlock* last = b_.GetInsertBlock();
  last->getTerminator()->eraseFromParent();
  b_.SetInsertPoint(last);
  b_.CreateRetVoid();
  loops_.append_to(level_, after_);
}

void SkippedBlock::close(std::span<llvm::Value*> results) {
  loops_.enter(level_);
  llvm::BasicBlock* last = b_.GetInsertBlock();
  loops_.append_to(level_, after_);
  b_.SetInsertPoint(after_, after_->begin());
  for (llvm::Value*& result : results) {
    llvm::PHINode* merged = b_.CreatePHI(result->getType(), 2);
    merged->addIncoming(llvm::Constant::getNullValue(result->getType()), before_);
    merged->addIncoming(result, last);
    result = merged;
  }
}

}  // namespace fencil
