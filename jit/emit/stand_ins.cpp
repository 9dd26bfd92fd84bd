#include "jit/emit/stand_ins.hpp"

#include <llvm/IR/Module.h>

namespace fencil {

llvm::Value* constant_row(llvm::IRBuilder<>& builder, llvm::Constant* element, size_t count) {
  llvm::Module& module = *builder.GetInsertBlock()->getModule();
  llvm::Constant* contents = llvm::ConstantArray::get(
      llvm::ArrayType::get(element->getType(), count), std::vector(count, element));
  for (llvm::GlobalVariable& known : module.globals()) {
    if (known.getInitializer() == contents) return &known;
  }
  // The module owns the variable.
  auto* made = new llvm::GlobalVariable(module, contents->getType(), true,
                                        llvm::GlobalValue::PrivateLinkage, contents, "stand_in");
  constexpr int kLongestRegister = 64;
  made->setAlignment(llvm::Align(kLongestRegister));
  return made;
}

llvm::Value* aim_load(llvm::IRBuilder<>& builder, llvm::Value* address, llvm::Value* mask) {
  // No kernel has a longer vector.
  constexpr unsigned kWords = 16;
  llvm::Value* any = mask->getType()->isVectorTy() ? builder.CreateOrReduce(mask) : mask;
  return builder.CreateSelect(any, address, constant_row(builder, builder.getInt64(0), kWords));
}

llvm::Value* spare_memory(llvm::IRBuilder<>& builder, llvm::Type* type) {
  const llvm::IRBuilderBase::InsertPointGuard guard(builder);
  builder.SetInsertPointPastAllocas(builder.GetInsertBlock()->getParent());
  llvm::AllocaInst* memory = builder.CreateAlloca(type, nullptr, "spare");
  // A larger alignment would cost the kernel a register for its frame.
  memory->setAlignment(llvm::Align(sizeof(int64_t)));
  return memory;
}

}  // namespace fencil
