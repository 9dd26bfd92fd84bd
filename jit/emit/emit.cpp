#include "jit/emit/emit.hpp"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/Module.h>

#include <algorithm>

#include "jit/emit/addresses.hpp"
#include "jit/emit/arithmetic.hpp"
#include "jit/emit/inner_loop.hpp"
#include "jit/emit/stores.hpp"
#include "jit/emit/wrapping.hpp"
#include "jit/plan/windows.hpp"

namespace fencil {
namespace {

using llvm::Value;

/// The kernel gets as many lanes as fill a register with the widest element that it loads or
/// stores. Indices do not count.
unsigned lanes_for(const Module& m, const Nest& nest, const Kernel& kernel, const Target& target) {
  int widest = 4;
  const auto count = [&](int buffer) {
    const FieldDecl& field = m.fields[nest.buffers[buffer].field];
    if (AxisSet::of(field.axes).has(kernel.vector_axis))
      widest = std::max(widest, size_of(field.dtype));
  };
  for (const auto& read : kernel.reads) count(read.first);
  for (const Kernel::Store& store : kernel.stores) count(store.buffer);
  // Each step of a scan or an `iterate` waits for the one before, so a small loop works on two
  // registers at once.
  constexpr size_t kFewStates = 4;
  std::vector<Expr> values(kernel.stores.size());
  std::ranges::transform(kernel.stores, values.begin(), &Kernel::Store::value);
  const auto is_small_loop = [&](Expr e) {
    return e->op == Op::Iterate && e->axes.has(kernel.vector_axis) && e->states() <= kFewStates;
  };
  const bool doubled =
      widest == 8 &&
      (kernel.is_scan() ? values.size() <= kFewStates
                        : std::ranges::any_of(topological_order(values), is_small_loop));
  return target.traits.lanes(widest) * (doubled ? 2 : 1);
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
    open_windows();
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
    emit_stores(b_, loops_, kernel_, target_.traits, std::move(writes));
    loops_.close();
    rim_.split();
  }

  const std::map<Value*, Span>& spans() const { return spans_; }

 private:
  using Place = Addresses::Place;

  /// One of the vectors of consecutive elements that a window's members are shuffled out of.
  struct Part {
    /// The vector is computed once before the loop, and not in each iteration.
    bool on_entry = false;
    /// Its distance, in elements, from the window's last member.
    int64_t shift = 0;
    /// How many positions before the loop's first index are needed too.
    int64_t width = 0;

    auto operator<=>(const Part&) const = default;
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
  /// Whether a load leaves out its mask, and may read the slack beyond the ends of its row.
  bool may_overrun(Expr e) const {
    return !target_.traits.has_cheap_masks && is_plain_row(e) &&
           inputs_.at(e->ref)->layout.has_slack;
  }
  Place row_of(Expr load) { return addresses_.row(*inputs_.at(load->ref), indices_of(load)); }
  llvm::Type* memory_type(DType dtype) const {
    return arithmetic_.type(dtype == DType::Bool ? DType::UInt8 : dtype);
  }

  Value* value(Expr e) {
    if (const auto found = values_.find(e); found != values_.end()) return found->second;
    Value* made = compute(e);
    if (e->span && target_.symbols) spans_[made] = e->span;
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
      case Op::Var:
        return (loops_.states.contains(e->ref) ? loops_.states.at(e->ref).values
                                               : states_)[e->attr];
      case Op::Get: return iterated((*e)[0])[e->ref];
      case Op::Index:
        loops_.enter(level_of(e));
        if (!is_vector(e)) return loops_.counter(e->ref);
        return b_.CreateAdd(b_.CreateVectorSplat(lanes_, loops_.counter(e->ref)),
                            loops_.lane_numbers());
      case Op::Load: return load(e);
      default: break;
    }
    if (counts_around(e)) return addresses_.wrapped((*e)[0], {0, (*e)[1]->attr});
    if (picks_address(e))
      return read(e, addresses_.current(picked_row(e), e->dtype),
                  picks_slack(e) ? nullptr : loops_.active());
    llvm::SmallVector<Value*, 3> operands;
    for (Expr operand : e->operands)
      operands.push_back(is_vector(e) ? in_lanes(operand) : value(operand));
    loops_.enter(level_of(e));
    return operation(e, operands);
  }

  const std::vector<Value*>& iterated(Expr e) {
    if (const auto found = iterated_.find(e); found != iterated_.end()) return found->second;
    InnerLoop loop(b_, loops_, e,
                   [this](Expr part, bool lanes) { return lanes ? in_lanes(part) : value(part); });
    const int variable = e->variable();
    const auto save = [&](auto& known) {
      auto before = known;
      std::erase_if(known, [&](const auto& entry) { return entry.first->uses(variable); });
      return before;
    };
    // Of what the rounds emit, only the values in outer levels outlive the loop.
    const auto restore = [&](auto& known, auto& before) {
      for (const auto& entry : known) {
        if (!entry.first->uses(variable) && loops_.level_of(entry.first) < loop.level())
          before.insert(entry);
      }
      known = std::move(before);
    };
    auto values = save(values_);
    auto spread = save(spread_);
    auto iterated = save(iterated_);
    Addresses::Emitted addresses = addresses_.save(variable);
    std::vector<Value*> last = loop.finish();
    restore(values_, values);
    restore(spread_, spread);
    restore(iterated_, iterated);
    addresses_.restore(std::move(addresses));
    rim_.forget_starts();
    return iterated_[e] = std::move(last);
  }

  Value* operation(Expr e, llvm::ArrayRef<Value*> operands) {
    return e->op == Op::Select ? b_.CreateSelect(operands[0], operands[1], operands[2])
                               : arithmetic_.emit(e, operands);
  }

  /// Whether `e` is a remainder of the vector loop's counter, which needs one division for all
  /// lanes.
  bool counts_around(Expr e) const {
    return e->op == Op::Mod && is_vector(e) && as_row_index((*e)[0]) && (*e)[1]->is_literal() &&
           (*e)[1]->attr > 0 && (*e)[1]->attr < kUnbounded;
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

  void open_windows() {
    const bool strided = &kernel_ == &nest_.root() && nest_.strided.has(kernel_.vector_axis);
    if (!kernel_.ends_in_vectors() || strided) return;
    const auto is_row = [this](Expr e, int64_t stride) {
      const Buffer& buffer = *inputs_.at(e->ref);
      // The loads of a strided window have no masks, so they need slack.
      return (*e)[0]->is(1) && addresses_.runs_along(buffer, indices_of(e)) &&
             (stride == 1 || (buffer.kind == Buffer::Kind::Input && has_slack_for(e, stride)));
    };
    for (const Window& window : find_windows(kernel_, lanes_, is_row)) open_window(window);
  }

  /// Whether the field's slack covers a load of `vectors` vectors at both ends of the loop, so that
  /// the load needs no mask. A loop that delays its stores runs one iteration past its end.
  bool has_slack_for(Expr load, int64_t vectors) const {
    return inputs_.at(load->ref)->layout.has_slack &&
           (2 * vectors + 1) * lanes_ * size_of(load->dtype) <= kSlackBytes;
  }

  void open_window(const Window& window) {
    const int64_t lanes = lanes_;
    // The last part ends with the last lane of the last member.
    const int64_t start = 1 - window.stride;
    llvm::SmallVector<Value*> parts(1);
    for (int64_t n = 0; n < window.stride; ++n)
      parts.push_back(part_of(window.last(), {false, start + n * lanes, window.width()}));
    parts[0] = window.width() < window.stride
                   ? parts.back()
                   : loops_.previous(part_of(window.last(), {true, start - lanes, window.width()}),
                                     parts.back());
    loops_.enter(loops_.innermost());
    Value* all = llvm::concatenateVectors(b_, parts);
    for (const auto& [offset, member] : window.members) {
      values_[member] = b_.CreateShuffleVector(
          all, llvm::createStrideMask(lanes - start + offset - window.members.back().first,
                                      window.stride, lanes_));
    }
  }

  /// Emits `e` as `value` does, but each load within `e` reads the elements that `part` names.
  Value* part_of(Expr e, Part part) {
    if (!is_vector(e)) return in_lanes(e);
    if (const auto found = parts_.find({e, part}); found != parts_.end()) return found->second;
    if (e->op == Op::Load) return parts_[{e, part}] = load_part(e, part);
    llvm::SmallVector<Value*, 3> operands;
    for (Expr operand : e->operands) operands.push_back(part_of(operand, part));
    loops_.enter(loops_.innermost() - part.on_entry);
    return parts_[{e, part}] = operation(e, operands);
  }

  /// The stretch of a load's row that starts at index 0. `before` is as for Addresses::period_of().
  Stretch stretch_of(Expr load, int64_t before = 0) {
    const Buffer& buffer = *inputs_.at(load->ref);
    Expr along = addresses_.runs_along(buffer, indices_of(load));
    const Place row = addresses_.start_of_row(buffer, indices_of(load));
    return {.element = memory_type(load->dtype),
            .row = row.base,
            .displacement = row.offset,
            .period = addresses_.period_of(buffer, buffer.layout.order.back(), along, before)};
  }

  Value* load_part(Expr e, Part part) {
    const Buffer& buffer = *inputs_.at(e->ref);
    const RowIndex index =
        as_row_index(addresses_.runs_along(buffer, indices_of(e))).value_or(RowIndex());
    Stretch stretch = stretch_of(e, part.width);
    const bool overruns =
        !part.on_entry && !target_.traits.has_cheap_masks && buffer.layout.has_slack;
    Value* mask = index.stride == 1 && (stretch.period || !overruns)
                      ? loops_.reaching(part.width, part.on_entry)
                      : nullptr;
    stretch.base = part.on_entry ? loops_.entry_counter() : loops_.counter(kernel_.vector_axis);
    stretch.offset = index.offset + part.shift;
    stretch.level = part.on_entry ? 0 : loops_.innermost();
    if (index.stride > 1) {
      Value*& scaled = scaled_[{stretch.base, index.stride}];
      loops_.enter(stretch.level);
      if (!scaled) scaled = b_.CreateMul(stretch.base, b_.getInt64(index.stride));
      stretch.base = scaled;
    }
    loops_.enter(loops_.innermost() - part.on_entry);
    return rim_.load(stretch, mask, buffer.layout.has_slack);
  }

  Value* load(Expr e) {
    const std::span<const Expr> indices = indices_of(e);
    Expr guard = (*e)[0];
    if (const auto found = addresses_.pattern(*inputs_.at(e->ref), indices))
      return read_pattern(e, *found);
    Value* from = addresses_.of(*inputs_.at(e->ref), indices);
    Value* mask = is_vector(e) ? in_lanes(guard) : value(guard);
    loops_.enter(level_of(e));
    if (!is_vector(e)) return read(e, from, guard->is(1) ? nullptr : mask);
    if (may_overrun(e)) return read(e, from, nullptr);
    if (std::ranges::none_of(indices, [&](Expr index) { return is_vector(index); }))
      from = b_.CreateVectorSplat(lanes_, from);
    return read(e, from, guard->is(1) ? loops_.active() : b_.CreateAnd(loops_.active(), mask));
  }

  Value* read_pattern(Expr e, const LanePattern& pattern) {
    Expr guard = (*e)[0];
    Stretch stretch = stretch_of(e);
    stretch.base = pattern.base;
    stretch.level = level_of(addresses_.runs_along(*inputs_.at(e->ref), indices_of(e)));
    Value* inside = in_lanes(guard);
    loops_.enter(level_of(e));
    const bool is_safe = guard->is(1) && has_slack_for(e, pattern.vectors());
    Value* mask = is_safe && !stretch.period ? nullptr : b_.CreateAnd(loops_.active(), inside);
    Value* data = load_lane_pattern(b_, pattern, mask, [&](int64_t offset, Value* needed) {
      stretch.offset = offset;
      return rim_.load(stretch, needed, is_safe);
    });
    if (e->dtype == DType::Bool) data = b_.CreateIsNotNull(data);
    if (guard->is(1)) return data;
    return b_.CreateSelect(
        inside, data,
        b_.CreateVectorSplat(lanes_, arithmetic_.constant(Scalar::missing(e->dtype))));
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
      // A scalar load has no mask. When its guard fails, it reads the kernel's arguments instead.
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
    for (unsigned byte = 0; byte < bytes; byte += target_.traits.line_bytes) {
      // The three constants ask for a read, into the second-level cache, of data.
      b_.CreateIntrinsic(llvm::Intrinsic::prefetch, {b_.getPtrTy()},
                         {b_.CreateConstGEP1_64(b_.getInt8Ty(), address, byte), b_.getInt32(0),
                          b_.getInt32(2), b_.getInt32(1)});
    }
  }

  Write prepare(const Kernel::Store& store) {
    const Buffer& buffer = nest_.buffers[store.buffer];
    Write write{in_lanes(store.value), addresses_.of(buffer, store.indices), buffer.streams,
                buffer.word + 1};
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
  Rim rim_{b_, loops_};
  std::map<FieldId, const Buffer*> inputs_;
  std::vector<llvm::PHINode*> states_;
  std::unordered_map<Expr, Value*> values_;
  std::unordered_map<Expr, Value*> spread_;
  /// The last state of each Iterate.
  std::unordered_map<Expr, std::vector<Value*>> iterated_;
  std::map<std::pair<Expr, Part>, Value*> parts_;
  /// The multiples of the vector loop's counter at which strided windows start.
  std::map<std::pair<Value*, int64_t>, Value*> scaled_;
  std::map<Value*, Span> spans_;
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
  const std::string vector_bits = std::to_string(8 * target.traits.vector_bytes);
  function->addFnAttr("prefer-vector-width", vector_bits);
  function->addFnAttr("min-legal-vector-width", vector_bits);
  for (const auto& [n, name] :
       {std::pair(0, "arguments"), std::pair(1, "start"), std::pair(2, "stop")})
    function->getArg(n)->setName(name);
  Emitter emitter(*function, module, nest, kernel, target);
  emitter.run();
  if (lines) lines->describe(*function, nest.span_of(kernel), emitter.spans());
}

}  // namespace fencil
