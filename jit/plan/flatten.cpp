#include "jit/plan/flatten.hpp"

#include <algorithm>

#include "frontend/support/hash.hpp"
#include "jit/plan/blocks.hpp"
#include "jit/plan/index_ranges.hpp"
#include "jit/plan/shared_work.hpp"
#include "jit/plan/wrapped_reads.hpp"

namespace fencil {
namespace {

/// Where an expression is evaluated, in terms of a kernel's loop counters.
struct Position {
  /// Along a location, a position in storage.
  std::map<AxisId, Expr> indices;
  /// The components of the variables of Let and Iterate nodes.
  std::map<int, std::vector<Expr>> variables;
  /// False where a neighbor on the way here is missing.
  Expr exists = nullptr;
  /// Cartesian axes whose index depends on data.
  AxisSet unchecked;
  bool guarded = false;
  Known known = Known::Fully;
  Path path;
};

class Flattener {
 public:
  /// `counters` has the range of each loop counter whose range is known.
  Flattener(NestBuilder& builder, Kernel kernel, Halos counters = {})
      : b_(builder),
        m_(builder.module),
        kernel_(std::move(kernel)),
        counters_(counters),
        ranges_(m_, counters, &builder.nest.uniforms) {
    // Code that depends on few ranges serves more shapes.
    std::erase_if(counters, [&](const auto& entry) {
      const bool is_column = kernel_.location != kNone && entry.first == kernel_.vector_axis;
      return !is_column && !m_.axes[entry.first].is_periodic;
    });
    kernel_.counters = std::move(counters);
  }

  Kernel& kernel() { return kernel_; }

  /// Adds the kernel to the nest, and returns its position there.
  int finish() {
    simplify_wrapped_reads(m_, kernel_, counters_, b_.nest.uniforms);
    guard_shared_work(m_, kernel_);
    return b_.add(std::move(kernel_));
  }

  Position start(bool guarded) {
    Position here{.exists = m_.boolean(true), .guarded = guarded};
    for (const AxisId axis : kernel_.loops) here.indices[axis] = m_.index(axis);
    if (kernel_.list != kNone) here.indices[kernel_.location] = read_list(kernel_.list);
    return here;
  }

  /// Computes `e` here, with no look at what is known already.
  Expr define(Expr e, const Position& at) {
    const SpanScope span(m_, e->span);
    switch (e->op) {
      case Op::Literal: return e;
      case Op::Lo:
      case Op::Hi: return b_.uniform(e);
      case Op::Var: return at.variables.contains(e->ref) ? at.variables.at(e->ref)[e->attr] : e;
      case Op::Index: return number(e->ref, at);
      case Op::Field: return read(e, at);
      case Op::Iterate: return iteration(e, at);
      case Op::Get:
        return (*e)[0]->op == Op::Scan ? scanned((*e)[0], e->ref, at)
                                       : iterated((*e)[0], e->ref, at);
      case Op::Shift:
      case Op::At: return m_.axes[e->ref].kind == AxisKind::Location ? jump(e, at) : move(e, at);
      case Op::Neighbor: return neighbor(e, at);
      case Op::Let: {
        Position inner = at;
        inner.variables[e->variable()] = {(*this)((*e)[0], at)};
        return (*this)((*e)[1], inner);
      }
      case Op::If: return branch(condition_of(e, at), (*e)[1], (*e)[2], at);
      case Op::Where: return branch(condition_of(e, at), (*e)[2], (*e)[3], at);
      default: break;
    }
    expect(is_pointwise(e->op) || e->op == Op::Select,
           "calls and reductions are gone before planning");
    std::vector<Expr> operands = e->operands;
    for (Expr& operand : operands) operand = (*this)(operand, at);
    // A quotient that is rounded down has the same pattern of lanes in every vector.
    if (e->op == Op::Div && operands[1]->is_literal() && is_from(operands[1], 1) &&
        is_from(operands[0], 0))
      return m_.apply(Op::FloorDiv, std::move(operands));
    return m_.rebuild(e, std::move(operands));
  }

  Expr operator()(Expr e, const Position& at) {
    if (e->is_literal()) return e;
    std::vector<int64_t> key = key_of(e, at);
    // A value that this kernel certainly reads elsewhere needs no mask here.
    if (const auto found = done_.find(key); found != done_.end()) return found->second;
    key.push_back(at.guarded);
    if (const auto found = done_.find(key); found != done_.end()) return found->second;
    if (!at.guarded) key.pop_back();
    return done_[std::move(key)] =
               is_staged(e, at) ? read_stage(e, 0, m_.boolean(true), at) : define(e, at);
  }

  /// Stores `value`, which is a part of `stage`, and returns the buffer. Where no reader needs the
  /// stage, the buffer gets zeros, so that the kernel can skip the work.
  int store(Expr stage, Expr value, const Position& at) {
    const auto tested = b_.stages.sides.find(stage);
    if (tested != b_.stages.sides.end() && at.known == Known::Fully) {
      Expr zero = m_.cast(m_.integer(0), value->dtype);
      for (auto side = tested->second.rbegin(); side != tested->second.rend(); ++side) {
        value = m_.choose(Op::Select, condition_of(side->choice, at), side->is_first ? value : zero,
                          side->is_first ? zero : value);
      }
    }
    return b_.store_scratch(kernel_, Buffer::Kind::Stage, value);
  }

  /// Makes this kernel the scan, which runs along its last loop, and returns a buffer for each
  /// state.
  std::vector<int> define_scan(Expr scan, Position at) {
    at.indices[scan->ref] = m_.index(kernel_.loops.back());
    at.unchecked = at.unchecked - AxisSet::of(scan->ref);
    at.variables.clear();
    kernel_.forward = scan->forward();
    kernel_.lb = (*scan)[0];
    kernel_.ub = (*scan)[1];
    for (Expr start : scan->starts()) kernel_.starts.push_back((*this)(start, at));
    std::vector<int> buffers;
    for (Expr next : scan->nexts()) buffers.push_back(store(scan, (*this)(next, at), at));
    return buffers;
  }

 private:
  bool is_staged(Expr e, const Position& at) const {
    // The group of this kernel has no number among the kernels yet.
    const auto group = b_.stages.group_of.find(e);
    return at.known == Known::Fully && group != b_.stages.group_of.end() &&
           group->second < std::ssize(b_.kernel_of);
  }

  std::vector<int64_t> key_of(Expr e, const Position& at) const {
    std::vector<int64_t> key = {e->id, static_cast<int64_t>(at.known),
                                static_cast<int64_t>((at.unchecked & e->axes).bits())};
    for (const AxisId axis : e->axes) key.push_back(at.indices.at(axis)->id);
    for (const int v : e->free)
      key.push_back(at.variables.contains(v) ? at.variables.at(v)[0]->id : kNone);
    key.push_back(exists(e->axes, at)->id);
    return key;
  }

  Expr exists(AxisSet axes, const Position& at) const {
    return m_.location(axes) == kNone ? m_.boolean(true) : at.exists;
  }

  bool needs_mask(AxisId axis, const Position& at) const {
    if (m_.axes[axis].kind == AxisKind::Location || b_.options.padded().has(axis)) return false;
    return at.guarded || at.unchecked.has(axis);
  }

  bool is_from(Expr e, int64_t least) {
    const std::optional<Halo> range = ranges_.of(e);
    return range && range->least >= least;
  }

  /// lb <= index < ub, without the tests that all of the kernel's positions pass.
  Expr between(Expr lb, Expr index, Expr ub) {
    if (const std::optional<Halo> at = ranges_.of(index)) {
      const Halo first = ranges_.of(lb).value_or(Halo{-kUnbounded, kUnbounded});
      const Halo stop = ranges_.of(ub).value_or(Halo{-kUnbounded, kUnbounded});
      if (at->most < first.least || at->least >= stop.most) return m_.boolean(false);
      if (at->least >= first.most) lb = m_.integer(-kUnbounded);
      if (at->most < stop.least) ub = m_.integer(kUnbounded);
    }
    return m_.between(b_.uniform(lb), index, b_.uniform(ub));
  }

  Expr within(Expr limit, AxisId axis, const Position& at) {
    const Extent extent = extent_of_limit(m_, limit, axis);
    return between(extent.lo, at.indices.at(axis), extent.hi);
  }

  Expr load_index(FieldId field, Expr mask, std::vector<Expr> indices) {
    b_.input(field);
    return m_.cast(m_.load(field, mask, indices), DType::Int64);
  }

  Expr read_list(int buffer) {
    return load_index(b_.nest.buffers[buffer].field, m_.boolean(true),
                      {m_.index(kernel_.location)});
  }

  Expr number(AxisId axis, const Position& at) {
    if (!b_.options.numbered.has(axis)) return at.indices.at(axis);
    return load_index(m_.numbering_field(axis, FieldRole::Number), at.exists,
                      {at.indices.at(axis)});
  }

  Expr read(Expr field, const Position& at) {
    Expr mask = exists(field->axes, at);
    const int buffer = b_.input(field->ref);
    std::vector<Expr> indices;
    for (const AxisId axis : m_.fields[field->ref].axes) {
      indices.push_back(
          stored_index(b_, kernel_, b_.nest.buffers[buffer].layout, axis, at.indices));
      if (m_.axes[axis].is_periodic) {
        if (!b_.nest.buffers[buffer].layout.periods.at(axis)) mask = m_.boolean(false);
        continue;
      }
      const bool may_lack = m_.axes[axis].is_open || (m_.fields[field->ref].is_partial &&
                                                      m_.axes[axis].kind == AxisKind::Location);
      if (may_lack || needs_mask(axis, at)) mask = m_.apply(Op::And, mask, within(field, axis, at));
    }
    return m_.load(field->ref, mask, indices);
  }

  /// `choice` is an If or a Where.
  Expr condition_of(Expr choice, const Position& at) {
    if (choice->op == Op::If) return (*this)((*choice)[0], at);
    // Elements count from 0.
    const bool is_first = m_.axes[choice->ref].kind == AxisKind::Location && (*choice)[0]->is(0);
    return between(is_first ? m_.integer(-kUnbounded) : (*choice)[0], number(choice->ref, at),
                   (*choice)[1]);
  }

  Expr branch(Expr condition, Expr a, Expr b, Position at) {
    at.guarded = true;
    if (condition->is_literal()) return (*this)(condition->attr ? a : b, at);
    Expr taken = (*this)(a, at);
    return m_.choose(Op::Select, condition, taken, (*this)(b, at));
  }

  Expr or_missing(Expr condition, Expr value) {
    if (value->op == Op::Load && (*value)[0] == condition) return value;
    if (value->dtype == DType::Bool) return m_.apply(Op::And, condition, value);
    return m_.choose(Op::Select, condition, value, m_.missing(value->dtype));
  }

  Expr amount(Expr move, const Position& at) {
    return move->data_dependent() ? (*this)((*move)[0], at) : b_.uniform((*move)[0]);
  }

  /// Offsets that are the same everywhere are added in one order, with the constant last. So two
  /// ways to a position give one expression, and a chain of moves does not grow exponentially.
  Expr shifted(Expr index, Expr by) {
    Expr last = index->op == Op::Add ? (*index)[1] : nullptr;
    const bool goes_first = last && last->axes.empty() && by->axes.empty() && !by->is_literal() &&
                            (last->is_literal() || by->id < last->id);
    return goes_first ? m_.apply(Op::Add, shifted((*index)[0], by), last)
                      : m_.apply(Op::Add, index, by);
  }

  Expr move(Expr e, Position at) {
    const AxisId axis = e->ref;
    Expr index = amount(e, at);
    if (e->op == Op::Shift) index = shifted(at.indices.at(axis), index);
    if (e->op == Op::At) at.unchecked = at.unchecked - AxisSet::of(axis);
    if (e->data_dependent()) at.unchecked |= AxisSet::of(axis);
    at.indices[axis] = index;
    at.known = after_move(m_, at.known, e);

    Expr value = (*this)((*e)[1], at);
    if (!needs_mask(axis, at) || (*e)[1]->op == Op::Field) return value;
    Position certain = at;
    certain.guarded = false;
    if (!at.unchecked.has(axis) && done_.contains(key_of((*e)[1], certain))) return value;
    Expr inside = m_.boolean(true);
    for (Expr limit : b_.limits((*e)[1], axis))
      inside = m_.apply(Op::And, inside, within(limit, axis, at));
    return or_missing(inside, value);
  }

  Expr is_element(AxisId location, Expr index) {
    return m_.between(m_.integer(0), index, b_.uniform(m_.bound(Op::Hi, kNone, location)));
  }

  Expr jump(Expr e, Position at) {
    const AxisId location = e->ref;
    Expr index = amount(e, at);
    at.exists = m_.axes[location].is_open ? m_.boolean(true) : is_element(location, index);
    if (b_.options.numbered.has(location)) {
      index = load_index(m_.numbering_field(location, FieldRole::Position), at.exists, {index});
      // A rank of a decomposed mesh lacks most elements.
      at.exists = m_.apply(Op::And, at.exists, m_.apply(Op::Ge, index, m_.integer(0)));
    }
    at.indices[location] = index;
    at.known = Known::Not;
    return or_missing(at.exists, (*this)((*e)[1], at));
  }

  Expr neighbor(Expr e, Position at) {
    const Connectivity& link = m_.connectivities[e->ref];
    Expr before = at.exists;
    Expr slot = (*this)((*e)[0], at);
    at.exists = m_.apply(Op::And, before, m_.between(m_.integer(0), slot, m_.integer(link.width)));
    if (m_.axes[link.from].is_open)
      at.exists = m_.apply(Op::And, at.exists, is_element(link.from, at.indices.at(link.from)));
    at.known = after_move(m_, at.known, e);
    at.path.emplace_back(e->ref, static_cast<int>(slot->attr));
    const bool is_listed = !b_.options.listed.empty() && at.known != Known::Not &&
                           kernel_.vector_axis == kernel_.location;
    Expr entry = is_listed ? read_gather(kNone, at.path)
                           : load_index(link.table, at.exists, {at.indices.at(link.from), slot});
    if ((slot->is_literal() ? slot->attr : link.width - 1) >= link.first_gap)
      at.exists = m_.apply(Op::And, at.exists, m_.apply(Op::Ge, entry, m_.integer(0)));
    at.indices[link.to] = entry;
    Expr value = (*this)((*e)[1], at);
    // If an earlier neighbor is missing, the move to that neighbor discards this value.
    return at.exists == before ? value : or_missing(at.exists, value);
  }

  /// The position in the stage's list of the element at `at`.
  Expr listed(int group, const Position& at) {
    if (b_.stages.groups[group].home != group) return m_.index(kernel_.location);
    return read_gather(b_.kernel_of[group], at.path);
  }

  Expr read_gather(int producer, const Path& path) {
    const auto [entry, is_new] = gathers_.try_emplace({producer, path});
    if (is_new) {
      entry->second = b_.scratch(Buffer::Kind::Indices, DType::Int32, {kernel_.location});
      kernel_.gathers.push_back({entry->second, producer, path});
    }
    return read_list(entry->second);
  }

  Expr read_stage(Expr stage, int component, Expr mask, const Position& at) {
    const FieldId field = b_.readable(b_.buffers_of.at(stage)[component], kernel_);
    std::vector<Expr> indices;
    for (const AxisId axis : m_.fields[field].axes) {
      const bool is_location = m_.axes[axis].kind == AxisKind::Location;
      indices.push_back(is_location ? listed(b_.stages.group_of.at(stage), at)
                                    : at.indices.at(axis));
    }
    return m_.load(field, m_.apply(Op::And, exists(stage->axes, at), mask), indices);
  }

  /// The components of the variable that a kernel has for the state of `loop`.
  std::vector<Expr> state_of(Expr loop) {
    std::vector<Expr> state;
    for (Expr start : loop->starts())
      state.push_back(m_.var(b_.variable_of(loop), start->dtype, static_cast<int>(state.size())));
    return state;
  }

  Expr iteration(Expr e, Position at) {
    const int variable = b_.variable_of(e);
    const std::vector<Expr> state = state_of(e);
    std::vector<Expr> operands(e->operands.size());
    Expr most = (*this)((*e)[0], at);
    for (size_t i = 2; i < 2 + state.size(); ++i) operands[i] = (*this)((*e)[i], at);
    at.variables[e->variable()] = state;
    operands[1] = (*this)((*e)[1], at);
    // The first question is also asked before the loop. A vector that is done from the start then
    // skips all that only the rounds need.
    Expr is_done =
        m_.substitute(operands[1], variable, std::span(operands).subspan(2, state.size()));
    operands[0] = m_.choose(Op::Select, is_done, m_.integer(0), most);
    at.guarded = true;
    for (size_t i = 2 + state.size(); i < operands.size(); ++i) operands[i] = (*this)((*e)[i], at);
    return m_.iterate_as(variable, std::move(operands));
  }

  Expr iterated(Expr loop, int component, const Position& at) {
    return is_staged(loop, at) ? read_stage(loop, component, m_.boolean(true), at)
                               : m_.get((*this)(loop, at), component);
  }

  Expr scanned(Expr scan, int component, const Position& at) {
    Expr mask = needs_mask(scan->ref, at) ? within(scan, scan->ref, at) : m_.boolean(true);
    if (at.known != Known::Not) return read_stage(scan, component, mask, at);

    // The column depends on data, so the scan is run for each position of this kernel, through its
    // moves.
    Position column = at;
    column.indices[scan->ref] = m_.integer(0);
    if (std::ranges::any_of(way_to(scan, column), [](Expr e) { return !e->free.empty(); }))
      return scanned_in_place(scan, component, at);
    std::vector<int64_t> key = key_of(scan, column);
    key.push_back(at.guarded);
    if (!moved_scans_.contains(key)) moved_scans_[key] = add_moved_scan(scan, column);
    const auto& [buffers, axis] = moved_scans_[key];
    const FieldId field = b_.readable(buffers[component], kernel_);
    std::vector<Expr> indices;
    for (const AxisId a : m_.fields[field].axes)
      indices.push_back(a == axis ? at.indices.at(scan->ref) : m_.index(a));
    return m_.load(field, mask, indices);
  }

  /// The expressions that lead to a column of a scan.
  std::vector<Expr> way_to(Expr scan, const Position& column) const {
    std::vector<Expr> way = {exists(scan->axes, column)};
    for (const AxisId axis : scan->axes) way.push_back(column.indices.at(axis));
    return way;
  }

  /// The state of a loop chooses the column, so no earlier kernel can have computed it. The scan
  /// becomes an inner loop, which runs up to the level that is read.
  Expr scanned_in_place(Expr scan, int component, Position at) {
    const AxisId axis = scan->ref;
    Expr inside = m_.apply(Op::And, exists(scan->axes, at), within(scan, axis, at));
    Expr wanted = at.indices.at(axis);
    Expr first = scan->forward() ? b_.uniform((*scan)[0])
                                 : m_.apply(Op::Add, b_.uniform((*scan)[1]), m_.integer(-1));
    Expr distance =
        scan->forward() ? m_.apply(Op::Sub, wanted, first) : m_.apply(Op::Sub, first, wanted);
    std::vector<Expr> operands = {
        m_.choose(Op::Select, inside, m_.apply(Op::Add, distance, m_.integer(1)), m_.integer(0)),
        m_.boolean(false)};

    const int variable = b_.variable_of(scan);
    Expr level = m_.var(variable, DType::Int64, static_cast<int>(scan->states()));
    at.indices[axis] = level;
    at.guarded = true;
    at.variables = {{scan->variable(), state_of(scan)}};
    for (Expr start : scan->starts()) operands.push_back((*this)(start, at));
    operands.push_back(first);
    for (Expr next : scan->nexts()) operands.push_back((*this)(next, at));
    operands.push_back(m_.apply(Op::Add, level, m_.integer(scan->forward() ? 1 : -1)));
    return or_missing(inside, m_.get(m_.iterate_as(variable, std::move(operands)), component));
  }

  std::pair<std::vector<int>, AxisId> add_moved_scan(Expr scan, const Position& column) {
    AxisSet axes;
    for (Expr e : way_to(scan, column)) axes |= e->axes;
    const AxisId axis = b_.spare_axis(axes);
    Flattener inner(b_, b_.kernel_over(axes | AxisSet::of(axis), axis));
    inner.kernel_.home = kernel_.home;
    inner.kernel_.reasons = {{StageReason::Kind::Scan, scan->span}};
    // The way to the column may have loads from blocks, which rely on this kernel's cuts.
    const AxisId cut = kernel_.location != kNone ? kernel_.location : b_.options.lattice.column;
    if (!kernel_.cuts.empty() && axes.has(cut)) inner.kernel_.cuts = kernel_.cuts;
    std::vector<int> buffers = inner.define_scan(scan, column);
    inner.finish();
    return {std::move(buffers), axis};
  }

  NestBuilder& b_;
  Module& m_;
  Kernel kernel_;
  Halos counters_;
  IndexRanges ranges_;
  std::unordered_map<std::vector<int64_t>, Expr, WordsHash> done_;
  std::map<std::pair<int, Path>, int> gathers_;
  std::map<std::vector<int64_t>, std::pair<std::vector<int>, AxisId>> moved_scans_;
};

/// Until the nest is complete, Kernel::home holds a group.
Kernel kernel_of_group(NestBuilder& builder, int group, AxisSet axes, AxisId scan_axis) {
  Kernel kernel = builder.kernel_over(axes, scan_axis);
  kernel.home = builder.stages.groups[group].home;
  const bool follows_root = kernel.home + 1 == std::ssize(builder.stages.groups);
  if (kernel.location != kNone &&
      (!follows_root || builder.options.listed.has(kernel.location) ||
       (builder.options.numbered.has(kernel.location) && !builder.options.in_runs))) {
    kernel.list = builder.list_of(kernel.home, kernel.location);
  }
  return kernel;
}

}  // namespace

void add_stage_kernel(NestBuilder& builder, int group) {
  const StageGroup& stages = builder.stages.groups[group];
  Expr first = stages.nodes[0];
  const SpanScope span(builder.module, first->span);
  const bool is_across = first->op == Op::Scan || stages.is_across;
  Flattener flatten(
      builder,
      kernel_of_group(builder, group, first->axes, is_across ? builder.module.vertical : kNone),
      stages.levels ? Halos{{builder.module.vertical, *stages.levels}} : Halos());
  flatten.kernel().reasons = stages.reasons;
  if (std::ranges::count(stages.guarded, false) == 0 && stages.levels && first->op != Op::Scan)
    flatten.kernel().limits[builder.module.vertical] = *stages.levels;
  for (size_t node = 0; node < stages.nodes.size(); ++node) {
    Expr stage = stages.nodes[node];
    const Position start = flatten.start(stages.guarded[node]);
    std::vector<int>& buffers = builder.buffers_of[stage];
    if (stage->op == Op::Scan) {
      buffers = flatten.define_scan(stage, start);
      continue;
    }
    Expr value = flatten(stage, start);
    const auto store = [&](Expr part) { buffers.push_back(flatten.store(stage, part, start)); };
    if (stage->op != Op::Iterate) store(value);
    for (size_t n = 0; stage->op == Op::Iterate && n < stage->states(); ++n)
      store(builder.module.get(value, static_cast<int>(n)));
  }
  builder.kernel_of.push_back(flatten.finish());
}

void add_root_kernel(NestBuilder& builder, const Segment& segment, AxisSet axes) {
  Flattener flatten(
      builder,
      kernel_of_group(builder, static_cast<int>(builder.stages.groups.size() - 1), axes, kNone),
      counters_of(builder.module, segment));
  const Position start = flatten.start(false);
  for (const Output& output : segment.outputs) {
    Expr value = flatten(output.value, start);
    if (flatten.kernel().stores.size() + builder.options.terms >= segment.outputs.size()) {
      builder.store_scratch(flatten.kernel(), Buffer::Kind::Terms, value);
      continue;
    }
    Kernel::Store store{builder.output(output.target), {}, value};
    for (const AxisId axis : builder.module.fields[output.target].axes)
      store.indices.push_back(stored_index(builder, flatten.kernel(),
                                           builder.nest.buffers[store.buffer].layout, axis,
                                           start.indices));
    flatten.kernel().stores.push_back(std::move(store));
  }
  builder.kernel_of.push_back(flatten.finish());
}

}  // namespace fencil
