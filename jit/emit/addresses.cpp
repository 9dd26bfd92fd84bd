#include "jit/emit/addresses.hpp"

#include <algorithm>

#include "jit/plan/windows.hpp"
#include "jit/plan/wrapped_reads.hpp"

namespace fencil {
namespace {

using llvm::Value;

/// Addresses wrap, since a masked load may have any index.
int64_t plus_product(int64_t sum, int64_t a, int64_t b) {
  return static_cast<int64_t>(sum + static_cast<uint64_t>(a) * b);
}

}  // namespace

/// Whether `index` is the vector loop's counter plus terms that are the same in all lanes. The
/// terms are appended to `terms`.
bool Addresses::steps_with_lanes(Expr index, std::vector<Expr>& terms) const {
  if (index->op == Op::Index) return index->ref == kernel_.vector_axis;
  if (index->op != Op::Add || loops_.is_vector((*index)[0]) == loops_.is_vector((*index)[1]))
    return false;
  const bool left = loops_.is_vector((*index)[0]);
  terms.push_back((*index)[left ? 1 : 0]);
  return steps_with_lanes((*index)[left ? 0 : 1], terms);
}

Expr Addresses::runs_along(const Buffer& buffer, std::span<const Expr> indices) const {
  const std::vector<AxisId>& axes = m_.fields[buffer.field].axes;
  Expr along = nullptr;
  for (size_t d = 0; d < axes.size(); ++d) {
    if (loops_.is_vector(indices[d]) != (axes[d] == buffer.layout.order.back())) return nullptr;
    if (loops_.is_vector(indices[d])) along = indices[d];
  }
  return buffer.layout.contiguous ? along : nullptr;
}

bool Addresses::is_row(const Buffer& buffer, std::span<const Expr> indices) const {
  Expr along = runs_along(buffer, indices);
  std::vector<Expr> terms;
  return along && steps_with_lanes(along, terms) &&
         !period_of(buffer, buffer.layout.order.back(), along);
}

bool Addresses::lies_in(Period period, Expr index, int64_t before) const {
  const std::optional<Halo> range = ranges_.of(index);
  return range && range->least - before >= period.first && range->most < period.stop();
}

Period Addresses::period_of(const Buffer& buffer, AxisId axis, Expr index, int64_t before) const {
  const auto found = buffer.layout.periods.find(axis);
  const bool wraps = buffer.kind == Buffer::Kind::Input && found != buffer.layout.periods.end() &&
                     !lies_in(found->second, index, before);
  return wraps ? found->second : Period{};
}

Addresses::Term Addresses::term_of(const Buffer& buffer, size_t d, Expr index) const {
  return {d, index, period_of(buffer, m_.fields[buffer.field].axes[d], index)};
}

bool Addresses::counts_around(Expr e) const {
  if (e->op != Op::Mod || !as_wrapped_index(e)) return false;
  const std::optional<Halo> count = ranges_.of((*e)[1]);
  return count && count->least >= ((*e)[1]->is_literal() ? 1 : loops_.lanes()) &&
         (as_row_index((*e)[0]) || is_far_from_overflow(ranges_, (*e)[0]));
}

Cycle Addresses::cycle_of(Expr count) {
  return {value_(count), ranges_.of(count).value_or(Halo()).least};
}

Addresses::Along Addresses::along(const Buffer& buffer, std::span<const Expr> indices,
                                  int64_t before) const {
  Expr index = runs_along(buffer, indices);
  const AxisId axis = buffer.layout.order.back();
  const std::optional<WrappedIndex> own = as_wrapped_index(index);
  if (own && buffer.kind == Buffer::Kind::Input && !period_of(buffer, axis, index) &&
      counts_around(index->op == Op::Mod ? index : (*index)[0]))
    return {own->inner, {}, own->count, own->first};
  return {index, period_of(buffer, axis, index, before)};
}

Value* Addresses::wrapped(Expr index, Cycle cycle) {
  if (!cycle || lies_in(cycle.shortest, index)) return value_(index);
  // No reference into `emitted_` is kept, since an index that has an inner loop replaces it.
  const std::pair key(index, cycle);
  if (emitted_.wrapped.contains(key)) return emitted_.wrapped[key];
  const int level = loops_.level_of(index);
  // Neighbors share the division, as long as the sum is sure not to overflow.
  if (index->op == Op::Add && as_row_index(index)) {
    Value* start = wrapped((*index)[0], cycle);
    loops_.enter(level);
    return emitted_.wrapped[key] = step_around(b_, start, (*index)[1]->attr, cycle);
  }
  const bool is_counter = index->op == Op::Index;
  Value* plain = is_counter ? loops_.counter(index->ref) : value_(index);
  loops_.enter(level);
  Value* made = wrap_index(b_, plain, cycle);
  if (is_counter && loops_.is_vector(index)) made = lanes_around(b_, made, loops_.lanes(), cycle);
  return emitted_.wrapped[key] = made;
}

Addresses::Emitted Addresses::save(int variable) {
  Emitted saved = emitted_;
  std::erase_if(emitted_.distances,
                [&](const auto& entry) { return std::get<Expr>(entry.first)->uses(variable); });
  std::erase_if(emitted_.wrapped,
                [&](const auto& entry) { return entry.first.first->uses(variable); });
  std::erase_if(emitted_.patterns, [&](const auto& entry) { return entry.first->uses(variable); });
  std::erase_if(emitted_.lanes,
                [&](const auto& entry) { return entry.first.first->uses(variable); });
  return saved;
}

Addresses::Place Addresses::origin(const Buffer& buffer) {
  const FieldId whole = buffer.layout.part_of == kNone ? buffer.field : buffer.layout.part_of;
  const auto [entry, is_new] = emitted_.origins.try_emplace({buffer.kind, whole});
  if (is_new) {
    loops_.enter(0);
    entry->second = {b_.CreateIntToPtr(loops_.argument(buffer.word), b_.getPtrTy()), 0,
                     -buffer.layout.offset};
  }
  return {entry->second.base, 0, entry->second.offset + buffer.layout.offset};
}

int64_t Addresses::constant_stride(const Buffer& buffer, size_t d) const {
  const FieldDecl& field = m_.fields[buffer.field];
  if (buffer.layout.contiguous && field.axes[d] == buffer.layout.order.back())
    return size_of(field.dtype);
  return buffer.layout.strides.empty() ? 0 : buffer.layout.strides[d];
}

Addresses::Place Addresses::advance(Place from, const Buffer& buffer, Term term) {
  auto [d, index, period] = term;
  const int64_t stride = constant_stride(buffer, d);
  if (stride != 0 && !period && index->op == Op::Add && (*index)[1]->is_literal()) {
    from.offset = plus_product(from.offset, (*index)[1]->attr, stride);
    index = (*index)[0];
  }
  // A field that repeats along an axis has the stride 0.
  const bool repeats = stride == 0 && !buffer.layout.strides.empty();
  if (repeats && !loops_.is_vector(index)) return from;
  if (index->is(0) || (stride != 0 && index->is_literal()))
    return {from.base, from.level, plus_product(from.offset, period.wrap(index->attr), stride)};

  // The buffers of one kernel have the same strides if they are kept alike, and their elements have
  // the same size.
  const auto alike = std::ranges::find_if(nest_.buffers, [&](const Buffer& other) {
    return &other == &buffer ||
           (buffer.is_scratch() && other.producer == buffer.producer &&
            other.layout.order == buffer.layout.order && other.overwriting == buffer.overwriting &&
            size_of(m_.fields[other.field].dtype) == size_of(m_.fields[buffer.field].dtype));
  });
  const int stride_word = alike->word + 2 + static_cast<int>(d);
  const std::tuple key(index, period, stride, stride == 0 && !repeats ? stride_word : kNone);
  if (!emitted_.distances.contains(key)) {
    Value* distance = wrapped(index, Cycle(b_, period));
    const auto spread = [&](Value* word) {
      return loops_.is_vector(index) ? b_.CreateVectorSplat(loops_.lanes(), word) : word;
    };
    loops_.enter(loops_.level_of(index));
    if (buffer.is_scratch() && m_.fields[buffer.field].axes[d] == nest_.rolled)
      distance = b_.CreateAnd(distance, spread(loops_.argument(alike->word + 1)));
    emitted_.distances[key] = b_.CreateMul(
        distance,
        spread(stride == 0 && !repeats ? loops_.argument(stride_word) : b_.getInt64(stride)));
  }
  const auto [sum, is_new] = emitted_.sums.try_emplace({from.base, emitted_.distances[key]});
  if (is_new) {
    sum->second.level = std::max(from.level, loops_.level_of(index));
    loops_.enter(sum->second.level);
    sum->second.base = b_.CreateGEP(b_.getInt8Ty(), from.base, emitted_.distances[key]);
  }
  return {sum->second.base, sum->second.level, from.offset};
}

Addresses::Place Addresses::locate(const Buffer& buffer, Terms terms) {
  std::ranges::sort(terms, {}, [&](const Term& term) {
    return std::tuple(loops_.level_of(term.index), loops_.is_vector(term.index), term.d,
                      term.index->id);
  });
  Place at = origin(buffer);
  for (const Term& term : terms) at = advance(at, buffer, term);
  return at;
}

Value* Addresses::displaced(Value* base, int64_t bytes) {
  return bytes == 0 ? base : b_.CreateGEP(b_.getInt8Ty(), base, b_.getInt64(bytes));
}

Addresses::Place Addresses::row(const Buffer& buffer, std::span<const Expr> indices) {
  Terms terms;
  for (size_t d = 0; d < indices.size(); ++d) {
    std::vector<Expr> parts;
    if (!steps_with_lanes(indices[d], parts)) {
      terms.push_back(term_of(buffer, d, indices[d]));
      continue;
    }
    for (Expr part : parts) terms.push_back({d, part});
  }
  return locate(buffer, std::move(terms));
}

Addresses::Place Addresses::start_of_row(const Buffer& buffer, std::span<const Expr> indices) {
  Terms terms;
  for (size_t d = 0; d < indices.size(); ++d) {
    if (!loops_.is_vector(indices[d])) terms.push_back(term_of(buffer, d, indices[d]));
  }
  return locate(buffer, std::move(terms));
}

Value* Addresses::current(Place row, DType dtype, Value* advances) {
  loops_.enter(std::max(row.level, loops_.level_of(AxisSet::of(kernel_.vector_axis))));
  Value* counter = loops_.counter(kernel_.vector_axis);
  if (advances) counter = b_.CreateAnd(counter, advances);
  return displaced(b_.CreateGEP(b_.getIntNTy(8 * size_of(dtype)), row.base, counter), row.offset);
}

Value* Addresses::of(const Buffer& buffer, std::span<const Expr> indices) {
  if (is_row(buffer, indices)) return current(row(buffer, indices), m_.fields[buffer.field].dtype);
  Terms terms;
  for (size_t d = 0; d < indices.size(); ++d) terms.push_back(term_of(buffer, d, indices[d]));
  const Place at = locate(buffer, std::move(terms));
  loops_.enter(at.level);
  return displaced(at.base, at.offset);
}

bool Addresses::has_one_stride(const Buffer& buffer, std::span<const Expr> indices) const {
  const auto has_lanes = [&](Expr index) { return loops_.is_vector(index); };
  if (std::ranges::count_if(indices, has_lanes) != 1) return false;
  const size_t d = std::ranges::find_if(indices, has_lanes) - indices.begin();
  return constant_stride(buffer, d) != 0 && !term_of(buffer, d, indices[d]).period &&
         !(buffer.is_scratch() && m_.fields[buffer.field].axes[d] == nest_.rolled);
}

std::vector<Value*> Addresses::of_each_lane(const Buffer& buffer, std::span<const Expr> indices) {
  const auto along = std::ranges::find_if(indices, [&](Expr e) { return loops_.is_vector(e); });
  std::vector<Expr> terms;
  std::vector<Value*> lanes;
  if (!has_one_stride(buffer, indices) || loops_.has_gaps() || !steps_with_lanes(*along, terms)) {
    Value* all = of(buffer, indices);
    for (unsigned lane = 0; all->getType()->isVectorTy() && lane < loops_.lanes(); ++lane)
      lanes.push_back(b_.CreateExtractElement(all, lane));
    return lanes;
  }
  Value* index = loops_.counter(kernel_.vector_axis);
  for (Expr term : terms) {
    Value* offset = value_(term);
    loops_.enter(loops_.level_of(*along));
    index = b_.CreateAdd(index, offset);
  }
  Value* first = of_lane(buffer, indices, index);
  const int64_t stride = constant_stride(buffer, along - indices.begin());
  for (int64_t lane = 0; lane < loops_.lanes(); ++lane)
    lanes.push_back(displaced(first, lane * stride));
  return lanes;
}

Value* Addresses::of_lane(const Buffer& buffer, std::span<const Expr> indices, Value* index) {
  const Place row = start_of_row(buffer, indices);
  const size_t d =
      std::ranges::find_if(indices, [&](Expr each) { return loops_.is_vector(each); }) -
      indices.begin();
  loops_.enter(std::max(row.level, loops_.level_of(indices[d])));
  Value* distance = b_.CreateMul(index, b_.getInt64(constant_stride(buffer, d)));
  return displaced(b_.CreateGEP(b_.getInt8Ty(), row.base, distance), row.offset);
}

std::optional<LanePattern> Addresses::pattern(const Buffer& buffer, std::span<const Expr> indices) {
  if (buffer.kind != Buffer::Kind::Input || !runs_along(buffer, indices) || is_row(buffer, indices))
    return std::nullopt;
  Expr index = along(buffer, indices).index;
  if (!emitted_.patterns.contains(index))
    emitted_.patterns[index] = find_lane_pattern(b_, loops_, index, value_);
  return emitted_.patterns[index];
}

Value* Addresses::through_colors(const std::vector<int64_t>& colors, int64_t stride) {
  Value*& distance = emitted_.through_colors[{colors, stride}];
  if (distance) return distance;
  const int level = loops_.level_of(AxisSet::of(kernel_.vector_axis));
  const auto in_bytes = [&](Value* index, int64_t times) {
    return b_.CreateMul(index, b_.getInt64(times * stride));
  };
  const int64_t pace = 1 + std::ssize(colors);
  loops_.enter(0);
  Value* first = loops_.entry_counter();
  Value* width = b_.CreateSub(loops_.stop(kernel_.vector_axis), first);
  Value* start = in_bytes(first, 1 - pace);
  Value* origin = start;
  // Each color takes an equal share of the loop's indices.
  for (int64_t n = 1; n < pace; ++n) {
    loops_.enter(0);
    Value* turn =
        b_.CreateAdd(first, b_.CreateUDiv(b_.CreateMul(width, b_.getInt64(n)), b_.getInt64(pace)));
    Value* own = b_.CreateAdd(b_.CreateSub(start, in_bytes(width, n)), b_.getInt64(colors[n - 1]));
    loops_.enter(level);
    origin =
        b_.CreateSelect(b_.CreateICmpSLT(loops_.counter(kernel_.vector_axis), turn), origin, own);
  }
  return distance = b_.CreateAdd(origin, in_bytes(loops_.counter(kernel_.vector_axis), pace));
}

Value* Addresses::of(const Kernel::Prefetch& prefetch) {
  const Buffer& buffer = nest_.buffers[prefetch.buffer];
  Place at = origin(buffer);
  const auto stride_of = [&](size_t d) -> Value* {
    const int64_t stride = constant_stride(buffer, d);
    return stride == 0 && buffer.layout.strides.empty()
               ? loops_.argument(buffer.word + 2 + static_cast<int>(d))
               : b_.getInt64(stride);
  };
  const auto add = [&](Value* index, Value* stride, int level) {
    loops_.enter(level);
    Value*& distance = emitted_.products[{index, stride}];
    if (!distance) distance = b_.CreateMul(index, stride);
    Place& sum = emitted_.sums[{at.base, distance}];
    if (!sum.base) sum = {b_.CreateGEP(b_.getInt8Ty(), at.base, distance), level};
    at.base = sum.base;
  };
  for (size_t d = 0; d < prefetch.indices.size(); ++d) {
    const Kernel::Prefetch::Index& index = prefetch.indices[d];
    if (index.word != kNone) add(loops_.argument(index.word), stride_of(d), 0);
    if (const int64_t stride = constant_stride(buffer, d); stride != 0) {
      at.offset = plus_product(at.offset, index.offset, stride);
    } else if (index.offset != 0) {
      add(b_.getInt64(index.offset), stride_of(d), 0);
    }
  }
  for (int level = 1; level <= loops_.innermost(); ++level) {
    const auto index = std::ranges::find(prefetch.indices, kernel_.loops[level - 1],
                                         &Kernel::Prefetch::Index::loop);
    if (index == prefetch.indices.end()) continue;
    const size_t d = index - prefetch.indices.begin();
    const int64_t stride = constant_stride(buffer, d) * (index->in_vectors ? loops_.lanes() : 1);
    if (index->loop == kernel_.vector_axis && !prefetch.colors.empty()) {
      Value* distance = through_colors(prefetch.colors, stride);
      loops_.enter(level);
      at.base = b_.CreateGEP(b_.getInt8Ty(), at.base, distance);
    } else {
      Value* counter = loops_.counter(index->loop);
      loops_.enter(level);
      if (index->divisor > 1) counter = b_.CreateSDiv(counter, b_.getInt64(index->divisor));
      add(counter, stride != 0 ? b_.getInt64(stride) : stride_of(d), level);
    }
  }
  return displaced(at.base, at.offset);
}

}  // namespace fencil
