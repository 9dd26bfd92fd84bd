#include "jit/emit/emit.hpp"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/Module.h>

#include <algorithm>

#include "jit/emit/inner_loop.hpp"
#include "jit/emit/lanes.hpp"
#include "jit/emit/limb_sum.hpp"
#include "jit/emit/loads.hpp"
#include "jit/emit/skipped_block.hpp"
#include "jit/emit/stores.hpp"
#include "jit/plan/skips.hpp"
#include "jit/plan/windows.hpp"

namespace fencil {
namespace {

using llvm::Value;

/// The condition on which all values of a costly kernel choose, if that is the same everywhere. The
/// kernel then has a function for each side. Otherwise the result is null.
Expr switch_of(const Kernel& kernel) {
  if (kernel.stores.empty() || kernel.cost < kWorthSkipping || kernel.paired != kNone ||
      !kernel.joined.empty())
    return nullptr;
  Expr first = kernel.stores[0].value;
  const auto chooses = [&](const Kernel::Store& store) {
    return store.value->op == Op::Select && (*store.value)[0] == (*first)[0];
  };
  return std::ranges::all_of(kernel.stores, chooses) && (*first)[0]->uniform() ? (*first)[0]
                                                                               : nullptr;
}

class Emitter {
 public:
  Emitter(llvm::Function& function, const Module& module, const Nest& nest, const Kernel& kernel,
          const Target& target, Rows rows)
      : m_(module),
        nest_(nest),
        kernel_(kernel),
        target_(target),
        rows_(rows),
        lanes_(lanes_for(module, nest, kernel, target.traits)),
        b_(function.getContext()),
        arithmetic_(b_, target),
        loops_(b_, function, nest, kernel, lanes_, rows),
        addresses_(b_, loops_, module, nest, kernel, [this](Expr e) { return value(e); }),
        loads_(b_, loops_, addresses_, arithmetic_, nest, kernel, target.traits, emit_value_) {}

  /// Makes the kernel leave its work to `other` unless `condition` holds.
  void run_only_if(Expr condition, llvm::Function& other) {
    SkippedBlock block(b_, loops_, 0, value(condition), false, nullptr);
    loops_.enter(0);
    llvm::Function& own = *b_.GetInsertBlock()->getParent();
    b_.CreateCall(&other, {own.getArg(0), own.getArg(1), own.getArg(2)});
    block.close_by_returning();
  }

  void run(std::span<const Kernel::Store> stores) {
    std::vector<Expr> values(stores.size());
    std::ranges::transform(stores, values.begin(), &Kernel::Store::value);
    loads_.prefetch_ahead();
    emit_all(kernel_.starts, {loops_.active()});
    for (Expr start : kernel_.starts) states_.push_back(loops_.carried(in_lanes(start)));
    open_windows(values);
    emit_all(values, {loops_.active()});
    std::vector<Write> writes;
    writes.reserve(values.size());
    for (const Kernel::Store& store : stores) writes.push_back(prepare(store));
    std::optional<LimbSum> sum;
    if (&kernel_ == &nest_.root() && nest_.sum_word != kNone) {
      sum.emplace(b_, loops_, target_.traits, nest_.sum_word);
      for (Expr term : std::span(values).last(nest_.terms().size())) sum->add(in_lanes(term));
    }
    for (size_t n = 0; n < states_.size(); ++n) loops_.carry(states_[n], in_lanes(values[n]));
    for (Kernel::Prefetch prefetch : kernel_.prefetches) {
      const DType dtype = m_.fields[nest_.buffers[prefetch.buffer].field].dtype;
      loads_.prefetch(prefetch, dtype);
      const auto row =
          std::ranges::find(prefetch.indices, kernel_.paired, &Kernel::Prefetch::Index::loop);
      if (rows_ == Rows::Single || row == prefetch.indices.end()) continue;
      ++row->offset;
      loads_.prefetch(prefetch, dtype);
    }
    const bool may_overlap = !target_.traits.has_cheap_masks && kernel_.is_repeatable &&
                             std::ranges::none_of(writes, &Write::streams);
    emit_stores(b_, loops_, kernel_, target_.traits, std::move(writes));
    loops_.close(may_overlap);
    llvm::Instruction* end = b_.GetInsertBlock()->getTerminator();
    loads_.rim().split(kernel_, has_costly_ends());
    if (sum) sum->finish(end);
  }

  const std::map<Value*, Span>& spans() const { return spans_; }

 private:
  /// What has been emitted and can be used at the builder's place.
  struct Known {
    std::unordered_map<Expr, Value*> values;
    /// Scalars, copied to every lane.
    std::unordered_map<Expr, Value*> spread;
    /// The last state of each Iterate.
    std::unordered_map<Expr, std::vector<Value*>> iterated;
    std::map<std::pair<Expr, WindowPart>, Value*> parts;
  };

  /// Where some values are needed.
  struct Need {
    llvm::Value* lanes = nullptr;
    /// The variable of the Iterate in whose rounds they are needed, if any.
    int variable = kNone;
    /// The part of a window as which they are needed, if any.
    std::optional<WindowPart> part;
    /// The number of skipped blocks around them.
    int depth = 0;
  };

  bool is_vector(Expr e) const { return loops_.is_vector(e); }
  int level_of(Expr e) const { return loops_.level_of(e); }

  Value* value(Expr e) {
    if (const auto found = known_.values.find(e); found != known_.values.end())
      return found->second;
    Value* made = compute(e);
    if (e->span && target_.symbols) spans_[made] = e->span;
    for (const auto& [condition, holds] : kernel_.settled) {
      if (condition == e) loads_.rim().settle(made, holds);
    }
    return known_.values[e] = made;
  }

  /// The value in every lane, if the kernel has lanes.
  Value* in_lanes(Expr e) {
    Value* plain = value(e);
    if (is_vector(e) || kernel_.vector_axis == kNone) return plain;
    Value*& spread = known_.spread[e];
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
      case Op::Lo: return loops_.first(e->ref);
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
      case Op::Load: return loads_.load(e);
      default: break;
    }
    if (addresses_.counts_around(e))
      return addresses_.wrapped((*e)[0], addresses_.cycle_of((*e)[1]));
    if (loads_.picks_address(e)) return loads_.load(e);
    llvm::SmallVector<Value*, 3> operands;
    for (Expr operand : e->operands) {
      const bool is_mask = e->op == Op::Select && operands.empty() && is_vector(e);
      operands.push_back(is_mask ? mask_for(e) : is_vector(e) ? in_lanes(operand) : value(operand));
    }
    loops_.enter(level_of(e));
    return operation(e, operands);
  }

  /// The condition of a choice between vectors. Without registers for masks, a mask that comes from
  /// an outer loop would be packed there, and widened again in each iteration.
  Value* mask_for(Expr choice) {
    Expr condition = (*choice)[0];
    if (target_.traits.has_cheap_masks || level_of(condition) == level_of(choice) ||
        choice->dtype == DType::Bool)
      return in_lanes(condition);
    Value* plain = value(condition);
    loops_.enter(level_of(condition));
    Value* wide =
        b_.CreateSExt(plain, plain->getType()->getWithNewBitWidth(8 * size_of(choice->dtype)));
    if (!is_vector(condition)) wide = b_.CreateVectorSplat(lanes_, wide);
    loops_.enter(level_of(choice));
    return b_.CreateIsNeg(wide);
  }

  const std::vector<Value*>& iterated(Expr e) {
    if (const auto found = known_.iterated.find(e); found != known_.iterated.end())
      return found->second;
    InnerLoop loop(b_, loops_, e, emit_value_);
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
    auto values = save(known_.values);
    auto spread = save(known_.spread);
    auto iterated = save(known_.iterated);
    Addresses::Emitted addresses = addresses_.save(variable);
    std::vector<Value*> last = loop.finish(
        [&](std::span<const Expr> roots, Value* lanes) { emit_all(roots, {lanes, variable}); });
    restore(known_.values, values);
    restore(known_.spread, spread);
    restore(known_.iterated, iterated);
    addresses_.restore(std::move(addresses));
    loads_.rim().forget();
    return known_.iterated[e] = std::move(last);
  }

  Value* operation(Expr e, llvm::ArrayRef<Value*> operands) {
    return e->op == Op::Select ? b_.CreateSelect(operands[0], operands[1], operands[2])
                               : arithmetic_.emit(e, operands);
  }

  /// Emits `e`, and returns its value or the last states of an Iterate.
  std::vector<Value*> results_of(Expr e, const Need& need) {
    if (e->op == Op::Iterate) return iterated(e);
    return {need.part && is_vector(e) ? part_of(e, *need.part) : value(e)};
  }

  /// Emits `roots`, with a branch around each costly part that only some lanes need.
  void emit_all(std::span<const Expr> roots, const Need& need) {
    const std::vector<Skip> skips = emit_skips(roots, need);
    for (Expr root : roots) results_of(root, need);
    // A later user may need these values in other lanes.
    for (const Skip& skip : skips) {
      for (Expr output : skip.outputs) {
        known_.values.erase(output);
        known_.spread.erase(output);
        known_.iterated.erase(output);
      }
    }
  }

  /// Emits those parts alone.
  std::vector<Skip> emit_skips(std::span<const Expr> roots, const Need& need) {
    // Each depth looks at the values within it again.
    constexpr int kDeepest = 32;
    if (need.depth == kDeepest) return {};
    const auto is_given = [&](Expr e) {
      if (need.part)
        return !is_vector(e) || e->op == Op::Load || known_.parts.contains({e, *need.part});
      return known_.values.contains(e) || known_.iterated.contains(e) ||
             (need.variable != kNone && !e->uses(need.variable));
    };
    const int earlier = need.part && need.part->on_entry;
    std::vector<Skip> skips =
        find_skips(roots, {.is_given = is_given,
                           .level_of = [&](Expr e) { return level_of(e) - earlier; },
                           .computes_sides = [&](Expr e) { return !loads_.picks_address(e); }});
    for (const Skip& skip : skips) emit_skip(skip, need);
    return skips;
  }

  void emit_skip(const Skip& skip, Need need) {
    for (Expr input : skip.inputs) results_of(input, need);
    SkippedBlock block(b_, loops_, skip.level, results_of(skip.condition, need)[0], skip.holds,
                       need.lanes, skip.is_marginal);
    Known known = known_;
    Addresses::Emitted addresses = addresses_.save(kNone);
    need.lanes = block.lanes();
    ++need.depth;
    emit_all(skip.outputs, need);
    std::vector<Value*> results;
    for (Expr output : skip.outputs)
      std::ranges::copy(results_of(output, need), std::back_inserter(results));
    block.close(results);
    known_ = std::move(known);
    addresses_.restore(std::move(addresses));
    loads_.rim().forget();
    auto result = results.begin();
    for (Expr output : skip.outputs) {
      if (output->op == Op::Iterate) {
        std::copy_n(result, output->states(), std::back_inserter(known_.iterated[output]));
        std::advance(result, output->states());
      } else {
        (need.part ? known_.parts[{output, *need.part}] : known_.values[output]) = *result++;
      }
    }
  }

  /// Whether the ends of a row are worth a body of their own. They need masks for loads from a
  /// host's arrays, conditions for special levels, and clamped indices for loads lane by lane.
  bool has_costly_ends() const {
    // A longer body takes too long to compile twice.
    constexpr int kLongestBody = 160;
    const auto needs_mask = [&](const auto& read) {
      const Buffer& buffer = nest_.buffers[read.first];
      return !buffer.layout.has_slack && buffer.layout.contiguous &&
             buffer.layout.order.back() == kernel_.vector_axis;
    };
    // Elements from a list wait for memory anyway.
    if (!kernel_.ends_in_vectors() || kernel_.cost > kLongestBody || kernel_.has_listed_lanes())
      return false;
    return (!loops_.nearest_indices().empty() && kernel_.list == kNone) ||
           (!target_.traits.has_cheap_masks &&
            (!kernel_.settled.empty() || std::ranges::any_of(kernel_.reads, needs_mask)));
  }

  void open_windows(std::span<const Expr> values) {
    const bool strided = &kernel_ == &nest_.root() && nest_.strided.has(kernel_.vector_axis);
    if (!kernel_.ends_in_vectors() || strided) return;
    const auto fits = [this](Expr e, int64_t stride) { return loads_.fits_window(e, stride); };
    std::vector<Window> windows = find_windows(values, kernel_.vector_axis, lanes_, fits);
    // Vectors shorter than a cache line seldom straddle two, so loads are quicker than shuffles.
    const TargetTraits& traits = target_.traits;
    drop_cheap_windows(windows, traits.vector_fills_line() ? traits.vector_registers : 0);
    std::map<WindowPart, std::vector<Expr>> by_part;
    for (const Window& window : windows) {
      for (const WindowPart part : parts_of(window)) by_part[part].push_back(window.last());
    }
    // The lanes before the first active one are needed too.
    Value* all_lanes = llvm::ConstantInt::getTrue(loops_.active()->getType());
    for (const auto& [part, roots] : by_part) emit_skips(roots, {.lanes = all_lanes, .part = part});
    for (const Window& window : windows) open_window(window);
  }

  /// The parts of an iteration, and then the one on entry if the window needs that.
  std::vector<WindowPart> parts_of(const Window& window) const {
    const int64_t lanes = lanes_;
    // The last part of an iteration ends with the last lane of the last member.
    const int64_t start = 1 - window.stride;
    std::vector<WindowPart> parts;
    parts.reserve(window.stride + 1);
    for (int64_t n = 0; n < window.stride; ++n)
      parts.push_back({false, start + n * lanes, window.width()});
    if (window.width() >= window.stride) parts.push_back({true, start - lanes, window.width()});
    return parts;
  }

  void open_window(const Window& window) {
    // The first is the last part of the iteration before.
    llvm::SmallVector<Value*> parts(1);
    for (const WindowPart part : parts_of(window)) {
      Value* made = part_of(window.last(), part);
      if (!part.on_entry) parts.push_back(made);
      parts[0] = part.on_entry ? loops_.previous(made, parts.back()) : made;
    }
    loops_.enter(loops_.innermost());
    Value* all = llvm::concatenateVectors(b_, parts);
    for (const auto& [offset, member] : window.members) {
      known_.values[member] = b_.CreateShuffleVector(
          all,
          llvm::createStrideMask(lanes_ + window.stride - 1 + offset - window.members.back().first,
                                 window.stride, lanes_));
    }
  }

  /// Emits `e` as `value` does, but each load within `e` reads the elements that `part` names.
  Value* part_of(Expr e, WindowPart part) {
    if (!is_vector(e)) return in_lanes(e);
    if (const auto found = known_.parts.find({e, part}); found != known_.parts.end())
      return found->second;
    if (e->op == Op::Load) return known_.parts[{e, part}] = loads_.load_part(e, part);
    llvm::SmallVector<Value*, 3> operands;
    for (Expr operand : e->operands) operands.push_back(part_of(operand, part));
    loops_.enter(loops_.innermost() - part.on_entry);
    return known_.parts[{e, part}] = operation(e, operands);
  }

  Write prepare(const Kernel::Store& store) {
    Expr e = store.value;
    const Buffer& buffer = nest_.buffers[store.buffer];
    Write write{in_lanes(e), addresses_.of(buffer, store.indices),
                buffer.streams && rows_ == Rows::Single, buffer.word + 1};
    if (write.streams && addresses_.is_row(buffer, store.indices)) {
      const Addresses::Place row = addresses_.row(buffer, store.indices);
      loops_.enter(row.level);
      write.row = b_.CreateGEP(b_.getInt8Ty(), row.base, b_.getInt64(row.offset));
      write.row_level = row.level;
      write.padded_end = buffer.layout.padded_end;
    }
    // Where gathers are slower than scalar loads, scatters are slower than scalar stores.
    if (write.address->getType()->isVectorTy() && !target_.traits.has_fast_gathers)
      write.lanes = addresses_.of_each_lane(buffer, store.indices);
    loops_.enter(loops_.innermost());
    write.data = b_.CreateZExtOrBitCast(
        write.data, write.data->getType()->getWithNewType(loads_.memory_type(e->dtype)));
    return write;
  }

  const Module& m_;
  const Nest& nest_;
  const Kernel& kernel_;
  const Target& target_;
  Rows rows_;
  unsigned lanes_;
  llvm::IRBuilder<> b_;
  Arithmetic arithmetic_;
  Loops loops_;
  Addresses addresses_;
  EmitValue emit_value_ = [this](Expr e, bool lanes) { return lanes ? in_lanes(e) : value(e); };
  Loads loads_;
  std::vector<llvm::PHINode*> states_;
  Known known_;
  std::map<Value*, Span> spans_;
};

llvm::Function& declare_kernel(llvm::Module& output, const std::string& symbol,
                               const Target& target) {
  llvm::LLVMContext& context = output.getContext();
  llvm::Type* pointer = llvm::PointerType::getUnqual(context);
  llvm::Function* function = llvm::Function::Create(
      llvm::FunctionType::get(llvm::Type::getVoidTy(context), {pointer, pointer, pointer}, false),
      llvm::Function::ExternalLinkage, symbol, output);
  function->setDoesNotThrow();
  const std::string vector_bits = std::to_string(8 * target.traits.vector_bytes);
  function->addFnAttr("prefer-vector-width", vector_bits);
  function->addFnAttr("min-legal-vector-width", vector_bits);
  if (target.instructions == InstructionSet::Sve) {
    // With a known length, LLVM keeps ordinary vectors in SVE's registers.
    const unsigned scale = target.traits.vector_bytes / 16;
    function->addFnAttr(llvm::Attribute::getWithVScaleRangeArgs(context, scale, scale));
  }
  for (const auto& [n, name] :
       {std::pair(0, "arguments"), std::pair(1, "start"), std::pair(2, "stop")})
    function->getArg(n)->setName(name);
  return *function;
}

void call_before_returning(llvm::Function& caller, llvm::Function& callee) {
  for (llvm::BasicBlock& block : caller) {
    if (!llvm::isa<llvm::ReturnInst>(block.getTerminator())) continue;
    llvm::IRBuilder<>(block.getTerminator())
        .CreateCall(&callee, {caller.getArg(0), caller.getArg(1), caller.getArg(2)})
        ->setTailCall();
  }
}

}  // namespace

void emit_kernel(llvm::Module& output, const std::string& symbol, const Module& module,
                 const Nest& nest, const Kernel& kernel, const Target& target, LineTables* lines) {
  Expr condition = switch_of(kernel);
  // `other` has the second side of the condition, or the rows that are in no pair.
  const auto emit = [&](llvm::Function& function, Rows rows, llvm::Function* other) {
    std::vector<Kernel::Store> stores = kernel.all_stores();
    if (rows == Rows::Pairs) std::ranges::copy(kernel.second_row, std::back_inserter(stores));
    for (Kernel::Store& store : stores)
      store.value = condition ? (*store.value)[other ? 1 : 2] : store.value;
    Emitter emitter(function, module, nest, kernel, target, rows);
    if (condition && other) emitter.run_only_if(condition, *other);
    emitter.run(stores);
    if (rows == Rows::Pairs) call_before_returning(function, *other);
    if (lines) lines->describe(function, nest.span_of(kernel), emitter.spans());
  };
  llvm::Function& function = declare_kernel(output, symbol, target);
  const bool has_pairs = kernel.paired != kNone;
  llvm::Function* other = nullptr;
  if (condition || has_pairs) {
    other = &declare_kernel(output, symbol + (has_pairs ? ".single" : ".else"), target);
    emit(*other, Rows::Single, nullptr);
  }
  emit(function, has_pairs ? Rows::Pairs : Rows::Single, other);
}

}  // namespace fencil
