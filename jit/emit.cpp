#include "jit/emit.hpp"

#include <llvm/IR/Module.h>

#include <algorithm>

#include "jit/arithmetic.hpp"
#include "jit/loops.hpp"

namespace fencil {
namespace {

using llvm::Value;

constexpr unsigned kLineBytes = 64;

/// As many as fill a register with the widest data that the kernel moves. Indices do not count.
unsigned lanes_for(const Module& m, const Nest& nest, const Kernel& kernel, const Target& target) {
  int widest = 4;
  const auto count = [&](int buffer) {
    const FieldDecl& field = m.fields[nest.buffers[buffer].field];
    if (AxisSet::of(field.axes).has(kernel.vector_axis))
      widest = std::max(widest, size_of(field.dtype));
  };
  for (const auto& read : kernel.reads) count(read.first);
  for (const Kernel::Store& store : kernel.stores) count(store.buffer);
  // Each step of a scan waits for the one before, so a small one takes two registers at once.
  const bool doubled = kernel.is_scan() && kernel.stores.size() <= 4 && widest == 8;
  return target.vector_bits / 8 / widest * (doubled ? 2 : 1);
}

class Emitter {
 public:
  Emitter(llvm::Function& function, const Module& module, const Nest& nest, const Kernel& kernel,
          const Target& target)
      : m_(module),
        nest_(nest),
        kernel_(kernel),
        target_(target),
        lanes_(lanes_for(module, nest, kernel, target)),
        b_(function.getContext()),
        arithmetic_(b_, target),
        loops_(b_, function, nest, kernel, lanes_) {
    for (const auto& read : kernel.reads)
      inputs_[nest.buffers[read.first].field] = &nest.buffers[read.first];
  }

  void run() {
    for (Expr start : kernel_.starts) {
      Value* first = in_lanes(start);
      llvm::BasicBlock* body = loops_.block(loops_.innermost());
      b_.SetInsertPoint(body, body->begin());
      states_.push_back(b_.CreatePHI(first->getType(), 2, "state"));
      states_.back()->addIncoming(first, loops_.block(loops_.innermost() - 1));
    }
    // Every load comes before the first store, since an output may be an input too.
    std::vector<Write> writes;
    for (const Kernel::Store& store : kernel_.stores) writes.push_back(prepare(store));
    for (const Kernel::Prefetch& prefetch : kernel_.prefetches) fetch(prefetch);
    loops_.enter(loops_.innermost());
    write_all(writes);
    for (size_t n = 0; n < states_.size(); ++n)
      states_[n]->addIncoming(in_lanes(kernel_.stores[n].value), b_.GetInsertBlock());
    loops_.close();
  }

 private:
  /// A value, and the level of the loops at which it is computed.
  struct Placed {
    Value* value = nullptr;
    int level = 0;
  };
  /// Consecutive elements: lane 0 is at `base` + the vector loop's counter + `offset`, in elements.
  struct Row {
    Placed base;
    int64_t offset = 0;
  };
  struct Write {
    Value* data;
    /// One address, or one per lane.
    Value* address;
    bool streams;
  };

  bool is_vector(Expr e) const {
    return kernel_.vector_axis != kNone && (e->axes.has(kernel_.vector_axis) || !e->free.empty());
  }
  int level_of(Expr e) const {
    return e->free.empty() ? loops_.level_of(e->axes) : loops_.innermost();
  }
  llvm::Type* memory_type(DType dtype) const {
    return arithmetic_.type(dtype == DType::Bool ? DType::UInt8 : dtype);
  }

  Value* value(Expr e) {
    if (const auto found = values_.find(e); found != values_.end()) return found->second;
    Value* made = compute(e);
    return values_[e] = made;
  }

  /// The value in every lane, if the kernel has lanes.
  Value* in_lanes(Expr e) {
    Value* plain = value(e);
    if (is_vector(e) || kernel_.vector_axis == kNone) return plain;
    Value*& spread = spread_[e];
    if (!spread) {
      loops_.enter(level_of(e));
      spread = b_.CreateVectorSplat(lanes_, plain);
    }
    return spread;
  }

  Value* compute(Expr e) {
    switch (e->op) {
      case Op::Literal: return arithmetic_.constant(e->literal());
      case Op::Arg: return loops_.argument(e->ref);
      case Op::Var: return states_[e->attr];
      case Op::Index:
        loops_.enter(level_of(e));
        if (!is_vector(e)) return loops_.counter(e->ref);
        return b_.CreateAdd(b_.CreateVectorSplat(lanes_, loops_.counter(e->ref)),
                            loops_.lane_numbers());
      case Op::Load: return load(e);
      default: break;
    }
    if (picks_address(e)) return read(e, address(picked_row(e), e->dtype), loops_.active());
    llvm::SmallVector<Value*, 3> operands;
    for (Expr operand : e->operands)
      operands.push_back(is_vector(e) ? in_lanes(operand) : value(operand));
    loops_.enter(level_of(e));
    return e->op == Op::Select ? b_.CreateSelect(operands[0], operands[1], operands[2])
                               : arithmetic_.emit(e, operands);
  }

  // Addresses.

  /// If `index` is the vector loop's counter plus terms that are the same in all lanes, collects
  /// those.
  bool steps_with_lanes(Expr index, std::vector<Expr>& terms) const {
    if (index->op == Op::Index) return index->ref == kernel_.vector_axis;
    if (index->op != Op::Add || is_vector((*index)[0]) == is_vector((*index)[1])) return false;
    const bool left = is_vector((*index)[0]);
    terms.push_back((*index)[left ? 1 : 0]);
    return steps_with_lanes((*index)[left ? 0 : 1], terms);
  }

  bool is_row(const Buffer& buffer, std::span<const Expr> indices) const {
    const std::vector<AxisId>& axes = m_.fields[buffer.field].axes;
    std::vector<Expr> terms;
    for (size_t d = 0; d < axes.size(); ++d) {
      if (axes[d] == buffer.layout.order.back() ? !steps_with_lanes(indices[d], terms)
                                                : is_vector(indices[d]))
        return false;
    }
    return buffer.layout.contiguous;
  }

  /// Moves an address by an index along dimension `d`. Addresses that start alike share that work.
  Placed advance(Placed from, const Buffer& buffer, size_t d, Expr index) {
    if (index->is(0)) return from;
    const auto [entry, is_new] = addresses_.try_emplace({from.value, d, index});
    if (!is_new) return entry->second;
    const FieldDecl& field = m_.fields[buffer.field];
    Value* distance = value(index);
    const auto word = [&](int n) {
      Value* argument = loops_.argument(buffer.word + n);
      return is_vector(index) ? b_.CreateVectorSplat(lanes_, argument) : argument;
    };
    loops_.enter(level_of(index));
    if (buffer.is_scratch() && field.axes[d] == nest_.rolled)
      distance = b_.CreateAnd(distance, word(1));
    const bool unit = buffer.layout.contiguous && field.axes[d] == buffer.layout.order.back();
    if (!unit) distance = b_.CreateMul(distance, word(2 + static_cast<int>(d)));
    const int level = std::max(from.level, level_of(index));
    loops_.enter(level);
    return entry->second = {
               b_.CreateGEP(unit ? memory_type(field.dtype) : b_.getInt8Ty(), from.value, distance),
               level};
  }

  /// Adds the terms, each an index along a dimension, from the outermost loop inward.
  Placed locate(const Buffer& buffer, std::vector<std::pair<size_t, Expr>> terms) {
    Value*& origin = origins_[&buffer];
    if (!origin) {
      loops_.enter(0);
      origin = b_.CreateIntToPtr(loops_.argument(buffer.word), b_.getPtrTy());
    }
    std::ranges::sort(terms, {}, [&](const auto& term) {
      return std::tuple(level_of(term.second), is_vector(term.second), term.first, term.second->id);
    });
    Placed at{origin};
    for (const auto& [d, index] : terms) at = advance(at, buffer, d, index);
    return at;
  }

  Row row(const Buffer& buffer, std::span<const Expr> indices) {
    std::vector<std::pair<size_t, Expr>> terms;
    uint64_t offset = 0;
    for (size_t d = 0; d < indices.size(); ++d) {
      std::vector<Expr> parts;
      if (!is_vector(indices[d])) terms.emplace_back(d, indices[d]);
      if (is_vector(indices[d])) steps_with_lanes(indices[d], parts);
      for (Expr part : parts) {
        if (part->is_literal()) offset += part->attr;
        if (!part->is_literal()) terms.emplace_back(d, part);
      }
    }
    return {locate(buffer, std::move(terms)), static_cast<int64_t>(offset)};
  }

  Value* address(Row of, DType dtype) {
    loops_.enter(std::max(of.base.level, loops_.level_of(AxisSet::of(kernel_.vector_axis))));
    Value* first =
        b_.CreateGEP(memory_type(dtype), of.base.value, loops_.counter(kernel_.vector_axis));
    return b_.CreateGEP(memory_type(dtype), first, b_.getInt64(of.offset));
  }

  /// One address for a row or for a scalar, and one per lane otherwise.
  Value* address(const Buffer& buffer, std::span<const Expr> indices) {
    if (is_row(buffer, indices))
      return address(row(buffer, indices), m_.fields[buffer.field].dtype);
    std::vector<std::pair<size_t, Expr>> terms;
    for (size_t d = 0; d < indices.size(); ++d) terms.emplace_back(d, indices[d]);
    return locate(buffer, std::move(terms)).value;
  }

  /// A choice between rows that is the same in all lanes is a choice of address, made outside the
  /// loop.
  bool picks_address(Expr e) const {
    if (e->op != Op::Select || !is_vector(e) || is_vector((*e)[0])) return false;
    return std::ranges::all_of(std::span(e->operands).last(2), [&](Expr side) {
      if (side->op != Op::Load) return picks_address(side);
      return (*side)[0]->is(1) &&
             is_row(*inputs_.at(side->ref), std::span(side->operands).subspan(1));
    });
  }

  Row picked_row(Expr e) {
    if (e->op == Op::Load) return row(*inputs_.at(e->ref), std::span(e->operands).subspan(1));
    Value* condition = value((*e)[0]);
    const std::array sides = {picked_row((*e)[1]), picked_row((*e)[2])};
    const int level = std::max({level_of((*e)[0]), sides[0].base.level, sides[1].base.level});
    loops_.enter(level);
    Value* second = b_.CreateGEP(memory_type(e->dtype), sides[1].base.value,
                                 b_.getInt64(sides[1].offset - sides[0].offset));
    return {{b_.CreateSelect(condition, sides[0].base.value, second), level}, sides[0].offset};
  }

  // Loads and stores.

  Value* load(Expr e) {
    const Buffer& buffer = *inputs_.at(e->ref);
    const std::span<const Expr> indices = std::span(e->operands).subspan(1);
    Expr guard = (*e)[0];
    Value* from = address(buffer, indices);
    Value* mask = is_vector(e) ? in_lanes(guard) : value(guard);
    loops_.enter(level_of(e));
    if (!is_vector(e)) return read(e, from, guard->is(1) ? nullptr : mask);
    if (std::ranges::none_of(indices, [&](Expr index) { return is_vector(index); }))
      from = b_.CreateVectorSplat(lanes_, from);
    return read(e, from, guard->is(1) ? loops_.active() : b_.CreateAnd(loops_.active(), mask));
  }

  Value* read(Expr e, Value* from, Value* mask) {
    loops_.enter(level_of(e));
    llvm::Type* type = memory_type(e->dtype);
    llvm::Constant* missing =
        arithmetic_.constant(Scalar::missing(e->dtype == DType::Bool ? DType::UInt8 : e->dtype));
    const llvm::Align alignment(size_of(e->dtype));
    Value* data = nullptr;
    if (is_vector(e)) {
      type = llvm::FixedVectorType::get(type, lanes_);
      // Lanes that are merely inactive may hold anything, and zero is free.
      Value* otherwise = mask == loops_.active() ? llvm::Constant::getNullValue(type)
                                                 : b_.CreateVectorSplat(lanes_, missing);
      data = from->getType()->isVectorTy()
                 ? b_.CreateMaskedGather(type, from, alignment, mask, otherwise)
                 : b_.CreateMaskedLoad(type, from, alignment, mask, otherwise);
    } else if (mask) {
      // The arguments are a safe place to read in vain.
      Value* safe = b_.CreateSelect(mask, from, b_.GetInsertBlock()->getParent()->getArg(0));
      data = b_.CreateSelect(mask, b_.CreateAlignedLoad(type, safe, alignment), missing);
    } else {
      data = b_.CreateAlignedLoad(type, from, alignment);
    }
    return e->dtype == DType::Bool ? b_.CreateIsNotNull(data) : data;
  }

  void fetch(const Kernel::Prefetch& prefetch) {
    const Buffer& buffer = nest_.buffers[prefetch.buffer];
    const int size = size_of(m_.fields[buffer.field].dtype);
    Value* address = locate(buffer, {}).value;
    for (int level = 1; level <= loops_.innermost(); ++level) {
      const auto index = std::ranges::find(prefetch.indices, kernel_.loops[level - 1],
                                           &Kernel::Prefetch::Index::loop);
      const auto d = static_cast<int>(index - prefetch.indices.begin());
      Value* stride = index->loop == buffer.layout.order.back()
                          ? b_.getInt64(int64_t{size} * (index->in_vectors ? lanes_ : 1))
                          : loops_.argument(buffer.word + 2 + d);
      loops_.enter(level);
      Value* at = loops_.counter(index->loop);
      if (index->loop == nest_.rolled)
        at = b_.CreateAdd(b_.CreateAdd(at, b_.getInt64(index->offset)),
                          loops_.argument(nest_.step_word));
      address = b_.CreateGEP(b_.getInt8Ty(), address, b_.CreateMul(at, stride));
    }
    for (unsigned byte = 0; byte < lanes_ * size; byte += kLineBytes) {
      // For reading, into the second-level cache, as data.
      b_.CreateIntrinsic(llvm::Intrinsic::prefetch, {b_.getPtrTy()},
                         {b_.CreateConstGEP1_64(b_.getInt8Ty(), address, byte), b_.getInt32(0),
                          b_.getInt32(2), b_.getInt32(1)});
    }
  }

  static unsigned bytes_of(const Value* data) {
    return data->getType()->getPrimitiveSizeInBits() / 8;
  }

  Write prepare(const Kernel::Store& store) {
    const Buffer& buffer = nest_.buffers[store.buffer];
    Write write{in_lanes(store.value), address(buffer, store.indices), false};
    loops_.enter(loops_.innermost());
    write.data = b_.CreateZExtOrBitCast(
        write.data, write.data->getType()->getWithNewType(memory_type(store.value->dtype)));
    write.streams =
        buffer.streams && !write.address->getType()->isVectorTy() && bytes_of(write.data) >= 16;
    return write;
  }

  void write_each(const std::vector<Write>& writes, bool masked) {
    for (const auto& [data, to, streams] : writes) {
      const llvm::Align alignment(data->getType()->getScalarSizeInBits() / 8);
      if (to->getType()->isVectorTy()) {
        b_.CreateMaskedScatter(data, to, alignment, masked ? loops_.active() : nullptr);
      } else if (masked) {
        b_.CreateMaskedStore(data, to, alignment, loops_.active());
      } else if (streams) {
        b_.CreateAlignedStore(data, to, llvm::Align(bytes_of(data)))
            ->setMetadata(
                llvm::LLVMContext::MD_nontemporal,
                llvm::MDNode::get(b_.getContext(), llvm::ConstantAsMetadata::get(b_.getInt32(1))));
      } else {
        b_.CreateAlignedStore(data, to, alignment);
      }
    }
  }

  /// A streaming store has no mask and must be aligned, and before AVX-512 a masked store is slow.
  /// So full vectors take a branch of their own.
  void write_all(const std::vector<Write>& writes) {
    if (kernel_.vector_axis == kNone ||
        (target_.vector_bits == 512 && std::ranges::none_of(writes, &Write::streams))) {
      write_each(writes, kernel_.vector_axis != kNone);
      return;
    }
    Value* misaligned = b_.getInt64(0);
    for (const Write& write : writes) {
      if (write.streams)
        misaligned = b_.CreateOr(b_.CreateAnd(b_.CreatePtrToInt(write.address, b_.getInt64Ty()),
                                              bytes_of(write.data) - 1),
                                 misaligned);
    }
    const auto block = [&](const char* name) {
      return llvm::BasicBlock::Create(b_.getContext(), name, b_.GetInsertBlock()->getParent());
    };
    const std::array sides = {block("full"), block("partial")};
    llvm::BasicBlock* after = block("stored");
    b_.CreateCondBr(b_.CreateAnd(b_.CreateAndReduce(loops_.active()), b_.CreateIsNull(misaligned)),
                    sides[0], sides[1]);
    for (const bool masked : {false, true}) {
      b_.SetInsertPoint(sides[masked]);
      write_each(writes, masked);
      b_.CreateBr(after);
    }
    b_.SetInsertPoint(after);
  }

  const Module& m_;
  const Nest& nest_;
  const Kernel& kernel_;
  const Target& target_;
  unsigned lanes_;
  llvm::IRBuilder<> b_;
  Arithmetic arithmetic_;
  Loops loops_;
  std::map<FieldId, const Buffer*> inputs_;
  std::vector<llvm::PHINode*> states_;
  std::unordered_map<Expr, Value*> values_;
  std::unordered_map<Expr, Value*> spread_;
  std::map<const Buffer*, Value*> origins_;
  std::map<std::tuple<Value*, size_t, Expr>, Placed> addresses_;
};

}  // namespace

void emit_kernel(llvm::Module& output, const std::string& symbol, const Module& module,
                 const Nest& nest, const Kernel& kernel, const Target& target) {
  llvm::LLVMContext& context = output.getContext();
  llvm::Type* pointer = llvm::PointerType::getUnqual(context);
  llvm::Function* function = llvm::Function::Create(
      llvm::FunctionType::get(llvm::Type::getVoidTy(context), {pointer, pointer, pointer}, false),
      llvm::Function::ExternalLinkage, symbol, output);
  function->setDoesNotThrow();
  function->addFnAttr("prefer-vector-width", std::to_string(target.vector_bits));
  function->addFnAttr("min-legal-vector-width", std::to_string(target.vector_bits));
  for (const auto& [n, name] :
       {std::pair(0, "arguments"), std::pair(1, "start"), std::pair(2, "stop")})
    function->getArg(n)->setName(name);
  Emitter(*function, module, nest, kernel, target).run();
}

}  // namespace fencil
