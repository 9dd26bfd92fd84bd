#include "jit/emit/skipped_block.hpp"

namespace fencil {

SkippedBlock::SkippedBlock(llvm::IRBuilder<>& builder, Loops& loops, int level,
                           llvm::Value* condition, bool holds, llvm::Value* lanes)
    : b_(builder), loops_(loops), level_(level), lanes_(lanes) {
  loops_.enter(level);
  llvm::Value* is_needed = holds ? condition : b_.CreateNot(condition);
  if (is_needed->getType()->isVectorTy()) {
    lanes_ = b_.CreateAnd(lanes, is_needed);
    is_needed = b_.CreateOrReduce(lanes_);
  }
  after_ = loops_.split(level);
  before_ = b_.GetInsertBlock();
  auto* needed = llvm::BasicBlock::Create(b_.getContext(), "needed", after_->getParent(), after_);
  b_.CreateCondBr(is_needed, needed, after_);
  b_.SetInsertPoint(needed);
  b_.CreateBr(after_);
  loops_.append_to(level, needed);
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
