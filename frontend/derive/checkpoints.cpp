#include "frontend/derive/checkpoints.hpp"

#include "frontend/ir/dead_stores.hpp"

namespace fencil::derive {
namespace {

class LoopReverser {
 public:
  LoopReverser(Module& m, const Statement& loop, const Replay& round, AxisId stack)
      : m_(m), loop_(loop), round_(round), stack_(stack) {}

  TwoWays run(const Derivative& limits) {
    const FieldSet state = find_state();
    TwoWays made;
    Body& forward = made.forward;
    set(forward, first_, counts() ? loop_.ranges[0].lb : m_.integer(0));
    set(forward, rounds_,
        counts() ? m_.apply(Op::Max, less(loop_.ranges[0].ub, loop_.ranges[0].lb), m_.integer(0))
                 : m_.integer(0));
    if (!state.empty()) start_stack(state, limits, forward);
    if (counts() && !state.empty()) {
      forward.push_back(first_sweep());
    } else {
      forward.push_back(loop_);
      if (!counts()) set(forward.back().then_body, rounds_, more(rounds_, 1));
    }

    Expr back = scalar("back");
    Expr last = less(more(rounds_, -1), back);
    Body round = state.empty() ? Body() : catch_up(last);
    Body replayed = round_.from(m_, checkpoint());
    if (counts()) replace_reads(m_, replayed, {{loop_.target, m_.apply(Op::Add, first_, last)}});
    append(round, std::move(replayed));
    if (!state.empty()) set(round, top_, more(top_, -1));
    made.backward = round_.resizes;
    made.backward.push_back(for_loop(m_, back->ref, {m_.integer(0), rounds_}, std::move(round)));
    return made;
  }

 private:
  bool counts() const { return loop_.kind == Statement::Kind::For; }
  Expr scalar(const char* name) { return m_.field(add_scalar(m_, name, DType::Int64)); }
  void set(Body& body, Expr scalar, Expr value) {
    body.push_back(assignment(m_, scalar->ref, value));
  }
  Expr more(Expr a, int64_t b) { return m_.apply(Op::Add, a, m_.integer(b)); }
  Expr less(Expr a, Expr b) { return m_.apply(Op::Sub, a, b); }

  /// The fields that the way back needs, and those that the rounds compute them from.
  FieldSet find_state() {
    FieldSet state = round_.needed_by(round_.body);
    for (size_t known = 0; std::exchange(known, state.size()) < state.size();) {
      advance_ = loop_.then_body;
      rename_fields(m_, advance_, round_.copies);
      FieldSet wanted;
      for (const FieldId field : state) wanted.insert(round_.copies.at(field));
      remove_dead_stores(m_, advance_, wanted);
      state.merge(round_.needed_by(advance_));
    }
    return state;
  }

  Expr bytes_of(const FieldSet& state) {
    Expr total = m_.integer(1);
    for (const FieldId field : state) {
      Expr bytes = m_.integer(size_of(m_.fields[field].dtype));
      for (const AxisId axis : m_.fields[field].axes) {
        const Extent range = extent_of_limit(m_, m_.field(field), axis);
        bytes = m_.apply(Op::Mul, bytes, less(range.hi, range.lo));
      }
      total = m_.apply(Op::Add, total, bytes);
    }
    return total;
  }

  void start_stack(const FieldSet& state, const Derivative& limits, Body& body) {
    Expr room = m_.apply(Op::Div, m_.integer(limits.checkpoint_bytes), bytes_of(state));
    room = m_.apply(Op::Min, room, m_.integer(limits.most_checkpoints));
    set(body, slots_,
        m_.apply(Op::Max, counts() ? m_.apply(Op::Min, room, rounds_) : room, m_.integer(2)));
    const Extent all = {m_.integer(0), slots_};
    starts_ = add_temporary(m_, {"starts", DType::Int64, {stack_}}, {{stack_, all}}, body);
    for (const FieldId field : state) {
      const FieldDecl& own = m_.fields[field];
      if (std::ssize(own.axes) == kMaxFieldRank) {
        fail_at(loop_.span, fmt::format("`{}` has {} axes, which leaves none for its checkpoints",
                                        own.name, kMaxFieldRank));
      }
      FieldDecl stacked{name_after(own, "_checkpoints"), own.dtype, own.axes};
      stacked.axes.push_back(stack_);
      Ranges bounds = bounds_of(m_, field);
      bounds[stack_] = all;
      stacks_[field] = add_temporary(m_, std::move(stacked), bounds, body);
    }
    set(body, top_, m_.integer(0));
    set(body, at_, m_.integer(0));
    append(body, save(false));
  }

  /// The state at the top of the stack.
  std::map<FieldId, Expr> checkpoint() {
    std::map<FieldId, Expr> values;
    for (const auto& [field, stacked] : stacks_)
      values[field] = m_.at(stack_, top_, read_of(m_, stacked));
    return values;
  }

  Body save(bool of_copies) {
    const AxisRange top = {stack_, top_, more(top_, 1), m_.integer(1), m_.integer(1)};
    Body body = {assignment(m_, starts_, at_)};
    for (const auto& [field, stacked] : stacks_) {
      body.push_back(copy_of(m_, stacked, field));
      if (of_copies)
        body.back().segments[0].outputs[0].value = read_of(m_, round_.copies.at(field));
    }
    for (Statement& statement : body) statement.segments[0].set.push_back(top);
    return body;
  }

  Body push(bool of_copies) {
    Body body;
    set(body, top_, more(top_, 1));
    append(body, save(of_copies));
    return body;
  }

  /// How many rounds lie before the next checkpoint, if those up to `end` are still to be reversed.
  Expr next_stride(Expr end) {
    Expr length = less(end, at_);
    // The last slot is for the round that is being reversed.
    Expr free = m_.apply(Op::Max, less(more(slots_, -1), top_), m_.integer(1));
    // The state is r, and the rounds that can be reversed if each is computed r + 1 times.
    const int variable = m_.new_variable();
    Expr repeats = more(m_.var(variable, DType::Int64, 0), 1);
    Expr reach = m_.var(variable, DType::Int64, 1);
    Expr further =
        m_.apply(Op::Div, m_.apply(Op::Mul, reach, m_.apply(Op::Add, free, repeats)), repeats);
    Expr found = m_.iterate(variable, length, m_.apply(Op::Ge, further, length),
                            {{m_.integer(0), m_.integer(1)}}, {{repeats, further}});
    Expr with_one_less = m_.apply(Op::Div, m_.apply(Op::Mul, m_.get(found, 1), free),
                                  m_.apply(Op::Add, free, m_.get(found, 0)));
    return m_.apply(Op::Max, m_.apply(Op::Min, m_.get(found, 1), less(length, with_one_less)),
                    m_.integer(1));
  }

  Body stride(Expr end, FieldId counter, Body block) {
    Body body;
    set(body, stride_, next_stride(end));
    Expr from = m_.apply(Op::Add, first_, at_);
    body.push_back(
        for_loop(m_, counter, {from, m_.apply(Op::Add, from, stride_)}, std::move(block)));
    set(body, at_, m_.apply(Op::Add, at_, stride_));
    return body;
  }

  /// Runs all rounds on the fencil's own fields, and leaves the first checkpoints.
  Statement first_sweep() {
    Expr goes_on = m_.apply(Op::Lt, at_, rounds_);
    Body body = stride(rounds_, loop_.target, loop_.then_body);
    body.push_back(conditional(m_, Statement::Kind::If, goes_on, push(false)));
    return conditional(m_, Statement::Kind::While, goes_on, std::move(body));
  }

  /// Goes on from the top of the stack until that has the state before `round`.
  Body catch_up(Expr round) {
    Expr is_behind = m_.apply(Op::Lt, at_, round);
    Expr counter = scalar("again");
    if (counts()) replace_reads(m_, advance_, {{loop_.target, counter}});
    Body onward = stride(more(round, 1), counter->ref, advance_);
    append(onward, push(true));
    Body restart = round_.restore(m_, checkpoint());
    restart.push_back(conditional(m_, Statement::Kind::While, is_behind, std::move(onward)));
    Body body;
    set(body, at_, m_.at(stack_, top_, m_.field(starts_)));
    body.push_back(conditional(m_, Statement::Kind::If, is_behind, std::move(restart)));
    return body;
  }

  Module& m_;
  const Statement& loop_;
  const Replay& round_;
  AxisId stack_;
  /// The part of the block that computes the state, on the copies.
  Body advance_;
  /// The first value of the counter, and the number of rounds.
  Expr first_ = scalar("first");
  Expr rounds_ = scalar("rounds");
  /// The size of the stack, and the slot at its top.
  Expr slots_ = scalar("slots");
  Expr top_ = scalar("top");
  /// How many rounds lie behind the state that is being advanced.
  Expr at_ = scalar("at");
  Expr stride_ = scalar("stride");
  /// For each slot, how many rounds lie behind its state.
  FieldId starts_ = kNone;
  std::map<FieldId, FieldId> stacks_;
};

}  // namespace

TwoWays reverse_loop(Module& m, const Statement& loop, const Replay& round, AxisId stack,
                     const Derivative& limits) {
  return LoopReverser(m, loop, round, stack).run(limits);
}

}  // namespace fencil::derive
