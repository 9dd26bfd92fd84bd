#include "jit/emit.hpp"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/Module.h>

#include <algorithm>

#include "jit/addresses.hpp"
#include "jit/arithmetic.hpp"
#include "jit/stores.hpp"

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
        loops_(b_, function, nest, kernel, lanes_),
        addresses_(b_, loops_, module, nest, kernel, [this](Expr e) { return value(e); }) {
    for (const auto& read : kernel.reads)
      inputs_[nest.buffers[read.first].field] = &nest.buffers[read.first];
  }

  void run() {
    for (Expr start : kernel_.starts) states_.push_back(loops_.carried(in_lanes(start)));
    find_windows();
    std::vector<Write> writes;
    writes.reserve(kernel_.stores.size());
    for (const Kernel::Store& store : kernel_.stores) writes.push_back(prepare(store));
    for (size_t n = 0; n < states_.size(); ++n)
      loops_.carry(states_[n], in_lanes(kernel_.stores[n].value));
    for (const Kernel::Prefetch& prefetch : kernel_.prefetches) fetch(prefetch);
    for (Expr load : kernel_.ahead) {
      Value* address = addresses_.of(*inputs_.at(load->ref), indices_of(load));
      if (!address->getType()->isVectorTy())
        fetch(address, is_vector(load) ? lanes_ * size_of(load->dtype) : 1);
    }
    emit_stores(b_, loops_, kernel_, target_, std::move(writes));
    loops_.close();
  }

  std::map<Value*, Span> spans() const {
    std::map<Value*, Span> found;
    for (const auto& [e, made] : values_) {
      if (e->span) found[made] = e->span;
    }
    return found;
  }

 private:
  using Place = Addresses::Place;

  /// A row that is read at several offsets along the lanes. It is loaded once, at the largest, and
  /// the others are put together from that vector and the one before.
  struct Window {
    Value* now = nullptr;
    Value* before = nullptr;
  };

  bool is_vector(Expr e) const { return loops_.is_vector(e); }
  int level_of(Expr e) const { return loops_.level_of(e); }
  static std::span<const Expr> indices_of(Expr load) {
    return std::span(load->operands).subspan(1);
  }
  bool is_plain_row(Expr e) const {
    return e->op == Op::Load && (*e)[0]->is(1) &&
           addresses_.is_row(*inputs_.at(e->ref), indices_of(e));
  }
  /// Before AVX-512 a masked load is slow, and cannot be an operand of arithmetic.
  bool may_overrun(Expr e) const {
    return target_.vector_bits < 512 && is_plain_row(e) && inputs_.at(e->ref)->layout.has_slack;
  }
  Place row_of(Expr load) { return addresses_.row(*inputs_.at(load->ref), indices_of(load)); }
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
      case Op::Hi: return loops_.stop(e->ref);
      case Op::Var: return states_[e->attr];
      case Op::Index:
        loops_.enter(level_of(e));
        if (!is_vector(e)) return loops_.counter(e->ref);
        return b_.CreateAdd(b_.CreateVectorSplat(lanes_, loops_.counter(e->ref)),
                            loops_.lane_numbers());
      case Op::Load: return load(e);
      default: break;
    }
    if (picks_address(e))
      return read(e, addresses_.current(picked_row(e), e->dtype),
                  picks_slack(e) ? nullptr : loops_.active());
    llvm::SmallVector<Value*, 3> operands;
    for (Expr operand : e->operands)
      operands.push_back(is_vector(e) ? in_lanes(operand) : value(operand));
    loops_.enter(level_of(e));
    return e->op == Op::Select ? b_.CreateSelect(operands[0], operands[1], operands[2])
                               : arithmetic_.emit(e, operands);
  }

  /// A choice between rows that is the same in all lanes is a choice of address, made outside the
  /// loop.
  bool picks_address(Expr e) const {
    if (e->op != Op::Select || !is_vector(e) || is_vector((*e)[0])) return false;
    return std::ranges::all_of(std::span(e->operands).last(2), [&](Expr side) {
      return is_plain_row(side) || picks_address(side);
    });
  }

  bool picks_slack(Expr e) const {
    return e->op == Op::Load ? may_overrun(e) : picks_slack((*e)[1]) && picks_slack((*e)[2]);
  }

  Place picked_row(Expr e) {
    if (e->op == Op::Load) return row_of(e);
    Value* condition = value((*e)[0]);
    const std::array sides = {picked_row((*e)[1]), picked_row((*e)[2])};
    const int level = std::max({level_of((*e)[0]), sides[0].level, sides[1].level});
    loops_.enter(level);
    Value* second =
        b_.CreateGEP(b_.getInt8Ty(), sides[1].base, b_.getInt64(sides[1].offset - sides[0].offset));
    return {b_.CreateSelect(condition, sides[0].base, second), level, sides[0].offset};
  }

  void find_windows() {
    const bool strided = &kernel_ == &nest_.root() && nest_.strided.has(kernel_.vector_axis);
    if (!kernel_.ends_in_vectors() || strided) return;
    std::vector<Expr> values(kernel_.stores.size());
    std::ranges::transform(kernel_.stores, values.begin(), &Kernel::Store::value);
    // By field, and the indices along its other axes.
    std::map<std::vector<int>, std::vector<std::pair<int64_t, Expr>>> rows;
    for (Expr e : topological_order(values)) {
      if (!is_plain_row(e) || e->dtype == DType::Bool) continue;
      std::vector<int> key = {e->ref};
      std::optional<int64_t> offset;
      for (Expr index : indices_of(e)) {
        if (!is_vector(index)) key.push_back(index->id);
        if (is_vector(index) && index->op == Op::Index) offset = 0;
        if (is_vector(index) && index->depth == 1 && (*index)[1]->is_literal())
          offset = (*index)[1]->attr;
      }
      if (offset && *offset > -int64_t{lanes_} && *offset < lanes_)
        rows[key].emplace_back(*offset, e);
    }
    for (const auto& entry : rows) {
      const auto [first, last] = std::ranges::minmax(entry.second);
      if (entry.second.size() < 2 || last.first - first.first > lanes_) continue;
      const Window window = open_window(last.second, last.first - first.first);
      for (const auto& [offset, load] : entry.second) {
        values_[load] = b_.CreateShuffleVector(
            window.before, window.now,
            llvm::createSequentialMask(lanes_ + offset - last.first, lanes_, 0));
      }
    }
  }

  Window open_window(Expr last, int64_t width) {
    const Place row = row_of(last);
    llvm::Type* type = llvm::FixedVectorType::get(memory_type(last->dtype), lanes_);
    const auto load = [&](Value* from, Value* mask) {
      return b_.CreateMaskedLoad(type, from, llvm::Align(size_of(last->dtype)), mask,
                                 llvm::Constant::getNullValue(type));
    };
    const std::array masks = {loops_.reaching(width, true), loops_.reaching(width, false)};
    loops_.enter(loops_.innermost() - 1);
    Value* entry = b_.CreateGEP(memory_type(last->dtype), row.base, loops_.entry_counter());
    Value* first =
        load(b_.CreateGEP(b_.getInt8Ty(), entry,
                          b_.getInt64(row.offset - int64_t{lanes_} * size_of(last->dtype))),
             masks[0]);
    Value* here = addresses_.current(row, last->dtype);
    Value* now = may_overrun(last) ? read(last, here, nullptr) : load(here, masks[1]);
    const Window window{now, loops_.previous(first, now)};
    loops_.enter(loops_.innermost());
    return window;
  }

  Value* load(Expr e) {
    const std::span<const Expr> indices = indices_of(e);
    Expr guard = (*e)[0];
    Value* from = addresses_.of(*inputs_.at(e->ref), indices);
    Value* mask = is_vector(e) ? in_lanes(guard) : value(guard);
    loops_.enter(level_of(e));
    if (!is_vector(e)) return read(e, from, guard->is(1) ? nullptr : mask);
    if (may_overrun(e)) return read(e, from, nullptr);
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
    if (is_vector(e)) type = llvm::FixedVectorType::get(type, lanes_);
    if (is_vector(e) && mask) {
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
    Value* address = addresses_.of(prefetch);
    const bool per_lane = std::ranges::count(prefetch.indices, kernel_.vector_axis,
                                             &Kernel::Prefetch::Index::loop) > 0;
    fetch(address,
          per_lane ? lanes_ * size_of(m_.fields[nest_.buffers[prefetch.buffer].field].dtype) : 1);
  }

  void fetch(Value* address, unsigned bytes) {
    for (unsigned byte = 0; byte < bytes; byte += kLineBytes) {
      // For reading, into the second-level cache, as data.
      b_.CreateIntrinsic(llvm::Intrinsic::prefetch, {b_.getPtrTy()},
                         {b_.CreateConstGEP1_64(b_.getInt8Ty(), address, byte), b_.getInt32(0),
                          b_.getInt32(2), b_.getInt32(1)});
    }
  }

  Write prepare(const Kernel::Store& store) {
    const Buffer& buffer = nest_.buffers[store.buffer];
    Write write{in_lanes(store.value), addresses_.of(buffer, store.indices), buffer.streams};
    loops_.enter(loops_.innermost());
    write.data = b_.CreateZExtOrBitCast(
        write.data, write.data->getType()->getWithNewType(memory_type(store.value->dtype)));
    return write;
  }

  const Module& m_;
  const Nest& nest_;
  const Kernel& kernel_;
  const Target& target_;
  unsigned lanes_;
  llvm::IRBuilder<> b_;
  Arithmetic arithmetic_;
  Loops loops_;
  Addresses addresses_;
  std::map<FieldId, const Buffer*> inputs_;
  std::vector<llvm::PHINode*> states_;
  std::unordered_map<Expr, Value*> values_;
  std::unordered_map<Expr, Value*> spread_;
};

}  // namespace

void emit_kernel(llvm::Module& output, const std::string& symbol, const Module& module,
                 const Nest& nest, const Kernel& kernel, const Target& target, LineTables* lines) {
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
  Emitter emitter(*function, module, nest, kernel, target);
  emitter.run();
  if (lines) lines->describe(*function, nest.span_of(kernel), emitter.spans());
}

}  // namespace fencil
