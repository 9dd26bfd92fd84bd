// Runs C++ loops. A loop is unrolled for as long as its rounds are known. Once its condition or a
// jump depends on data, the rest becomes a real loop, unless constant counters serve it better.
#include <algorithm>
#include <utility>

#include "frontend/cpp/interpreter.hpp"
#include "frontend/support/error.hpp"
#include "frontend/support/source.hpp"

namespace fencil::cpp {
namespace {

using llvm::dyn_cast;

constexpr int64_t kMostUnrolled = 4096;
/// The head of a real loop is followed for so many rounds, to find a limit for them.
constexpr int64_t kMostCounted = 1024;

Values with_first(const Value& first, Values rest) {
  rest.insert(rest.begin(), first);
  return rest;
}

}  // namespace

void Interpreter::execute_loop(const clang::Stmt& statement) {
  const size_t mark = emitter_.mark;
  Loop loop;
  if (const auto* counted = dyn_cast<clang::ForStmt>(&statement)) {
    execute(counted->getInit());
    loop = {counted->getBody(), counted->getCond(), counted->getConditionVariable(),
            counted->getInc()};
    if (const auto* head = llvm::dyn_cast_or_null<clang::DeclStmt>(counted->getInit())) {
      for (const clang::Decl* each : head->decls()) {
        const auto* local = dyn_cast<clang::VarDecl>(each);
        if (local && local->hasLocalStorage() && local->getType()->isArithmeticType())
          loop.counters.push_back(frame().variables.at(local));
      }
    }
  } else if (const auto* plain = dyn_cast<clang::WhileStmt>(&statement)) {
    loop = {plain->getBody(), plain->getCond(), plain->getConditionVariable()};
  } else if (const auto* late = dyn_cast<clang::DoStmt>(&statement)) {
    loop = {.body = late->getBody(), .condition = late->getCond(), .is_do = true};
  } else {
    loop = loop_over(llvm::cast<clang::CXXForRangeStmt>(statement));
  }
  emitter_.mark = mark;
  bool may_restart = false;
  if (long_loops_.contains(loop.body) ||
      !attempt([&] { unroll(loop, may_restart); }, may_restart)) {
    const Value entering = enters(loop, 0);
    emitter_.mark = mark;
    if (entering.is_always(false)) return;
    Survey found = survey(loop, entering);
    repeat(loop, entering, found);
  }
  memory_.store(frame().broke, Value::boolean(false));
}

Interpreter::Loop Interpreter::loop_over(const clang::CXXForRangeStmt& statement) {
  execute(statement.getInit());
  const auto* range = llvm::cast<clang::VarDecl>(statement.getRangeStmt()->getSingleDecl());
  const auto* braces =
      dyn_cast<clang::CXXStdInitializerListExpr>(range->getInit()->IgnoreImplicit());
  if (!braces) declare(*range);
  Value array = braces ? evaluate(braces->getSubExpr()) : frame().variables.at(range);
  clang::QualType type =
      braces ? braces->getSubExpr()->getType() : range->getType().getNonReferenceType();
  if (const auto* record = type->getAsCXXRecordDecl();
      record && record->isInStdNamespace() && record->getName() == "array") {
    array = Memory::part_of(array, 0);
    type = parts_of(type)[0];
  }
  if (!type->isArrayType())
    throw Refusal("a stencil can loop only over an array",
                  "count with an integer, or use `reduce` on a list");
  const auto size = std::ssize(parts_of(type));
  const auto* begin = llvm::cast<clang::VarDecl>(statement.getBeginStmt()->getSingleDecl());
  return {.body = statement.getBody(), .enters_element = [=, this, &statement](int64_t n) {
            if (n == size) return false;
            frame().cursors[begin] = Memory::part_of(array, n);
            execute(statement.getLoopVarStmt());
            return true;
          }};
}

Interpreter::Work Interpreter::savepoint() {
  return [this, text = emitter_.save(), cells = memory_.save(), frames = frames_.size(),
          variables = frame().variables, initializing = initializing_, depth = depth_,
          surveys = surveys_] {
    emitter_.roll_back(text);
    memory_.roll_back(cells);
    frames_.resize(frames);
    frame().variables = variables;
    initializing_ = initializing;
    depth_ = depth;
    surveys_ = surveys;
  };
}

bool Interpreter::attempt(const Work& work, const bool& has_other_way) {
  const Work undo = savepoint();
  try {
    work();
  } catch (const Refusal&) {
    if (!has_other_way) throw;
    undo();
    return false;
  }
  memory_.commit();
  return true;
}

void Interpreter::rehearse(const Work& work) {
  const Work undo = savepoint();
  work();
  undo();
}

Value Interpreter::enters(const Loop& loop, int64_t n) {
  if (loop.enters_element) return Value::boolean(loop.enters_element(n));
  if (n > 0 && loop.increment) evaluate(loop.increment);
  if (!loop.condition || (n == 0 && loop.is_do)) return Value::boolean(true);
  if (loop.variable) declare(*loop.variable);
  return evaluate(loop.condition);
}

void Interpreter::unroll(const Loop& loop, bool& may_restart) {
  const size_t mark = emitter_.mark;
  const auto goes_on_as_real_loop = [&](const Value& entering) {
    bool is_real = false;
    const auto try_real = [&] {
      Survey found = survey(loop, entering);
      // The state of an `iterate` cannot be shifted, and so cannot enter a `lift`.
      may_restart = found.picks || (found.has_stencils && !found.has_statements);
      if (!may_restart) repeat(loop, entering, found);
      is_real = !may_restart;
    };
    return attempt(try_real, true) && is_real;
  };
  // Later rounds are nested under the condition that this round has not left the loop. Under that
  // condition the counter is still a constant.
  const auto run_from = [&](const auto& self, int64_t n, int jumps) -> void {
    for (bool asks = jumps == 1 && !loop.enters_element;; ++n) {
      const Value entering = enters(loop, n);
      emitter_.mark = mark;
      if (entering.is_always(false)) return;
      if (!entering.constant) {
        Survey found = survey(loop, entering);
        repeat(loop, entering, found);
        return;
      }
      if (std::exchange(asks, false) && goes_on_as_real_loop(entering)) return;
      if (n == kMostUnrolled) {
        may_restart = !loop.enters_element;
        if (may_restart) long_loops_.insert(loop.body);
        throw Refusal(fmt::format("this loop has over {} elements", kMostUnrolled),
                      "a loop over a field is a statement or a `scan`");
      }
      execute(loop.body);
      memory_.store(frame().continued, Value::boolean(false));
      if (!has_left().is_always(false)) break;
    }
    unless_left([&] { self(self, n + 1, jumps + 1); });
  };
  run_from(run_from, 0, 0);
}

Value Interpreter::run_round(const Loop& loop, Survey& survey) {
  const size_t mark = emitter_.mark;
  const auto counters = [&] {
    Values values;
    for (const Value& place : loop.counters) values.push_back(memory_.load(place));
    return values;
  };
  // No round follows a `return`.
  memory_.store(frame().returned, Value::boolean(false));
  const Values before = counters();
  execute(loop.body);
  emitter_.mark = mark;
  memory_.store(frame().continued, Value::boolean(false));
  survey.keeps_counters = counters() == before;
  Values advanced;
  const auto ask = [&] {
    const Value place = loop.variable ? frame().variables.at(loop.variable) : Value();
    Value condition = enters(loop, 1);
    advanced = counters();
    // The next round looks for the condition's variable where this round has found it.
    if (loop.variable && loop.variable->getType()->isReferenceType())
      throw Refusal("the condition of this loop cannot declare a reference", "declare a value");
    if (loop.variable)
      memory_.store(place, memory_.load(std::exchange(frame().variables.at(loop.variable), place)));
    return condition;
  };
  Value going = memory_.branch(has_left(), [] { return Value::boolean(false); }, ask);
  // The counters end with the loop, so they may advance even after a jump. That keeps them the same
  // at all positions.
  for (size_t n = 0; n < advanced.size() && !survey.has_statements; ++n)
    memory_.store(loop.counters[n], advanced[n]);
  memory_.store(frame().broke, Value::boolean(false));
  emitter_.mark = mark;
  return going;
}

void Interpreter::set_unknown(Carried& carried) {
  Values unknowns;
  for (const Value& kind : carried.kinds()) {
    unknowns.push_back(emitter_.number("unknown", kind.dtype, kind.varies));
    unknowns.back().counters = kind.counters;
  }
  carried.set(unknowns);
}

Interpreter::Survey Interpreter::survey(const Loop& loop, const Value& entering) {
  const uint64_t counter = uint64_t{1} << std::min(surveys_, 63);
  Survey found{Carried(memory_, counter)};
  const size_t statements = emitter_.statements;
  const int64_t stencils = stencils_;
  memory_.picking_counters &= ~counter;
  Value going;
  for (bool is_wider = true; is_wider;) {
    rehearse([&] {
      ++surveys_;
      set_unknown(found.carried);
      is_wider =
          found.carried.widen(memory_.changes_of([&] { return going = run_round(loop, found); }));
      found.has_statements = emitter_.statements > statements;
    });
  }
  if (going.is_always(true) && entering.constant)
    throw Refusal("this loop never ends", "give it a condition, a `break` or a `return`");
  found.has_stencils = stencils_ > stencils;
  found.picks = (memory_.picking_counters & counter) != 0;
  // Unrolling the loops whose counters bound this one would let this one be unrolled too.
  if (found.picks) memory_.picking_counters |= entering.counters;
  found.varies =
      entering.varies || going.varies || std::ranges::any_of(found.carried.kinds(), &Value::varies);
  return found;
}

std::optional<int64_t> Interpreter::most_rounds(const Loop& loop, Survey& survey) {
  if (!survey.keeps_counters || loop.counters.empty() || !loop.increment || surveys_ > 0)
    return std::nullopt;
  std::optional<int64_t> most;
  const auto count = [&] {
    Values starts;
    for (const Value& place : loop.counters) starts.push_back(memory_.load(place));
    for (int64_t n = 1; n <= kMostCounted && !most; ++n) {
      set_unknown(survey.carried);
      for (size_t i = 0; i < starts.size(); ++i) memory_.store(loop.counters[i], starts[i]);
      if (enters(loop, n).is_always(false)) most = n;
      for (size_t i = 0; i < starts.size(); ++i) starts[i] = memory_.load(loop.counters[i]);
      if (!starts[0].constant) return;
    }
  };
  // A counter that runs past its real end may be refused, as the index of an array.
  attempt([&] { rehearse(count); }, true);
  return most;
}

void Interpreter::repeat(const Loop& loop, const Value& entering, Survey& survey) {
  survey.has_statements ? repeat_statements(loop, entering, survey)
                        : repeat_values(loop, entering, survey);
}

void Interpreter::repeat_values(const Loop& loop, Value entering, Survey& survey) {
  const std::optional<int64_t> most = most_rounds(loop, survey);
  // A loop with no limit might not end at a position that does not reach it.
  if (!most) entering = memory_.where_reached(entering);
  const Values kinds = survey.carried.kinds();
  const auto set_from = [&](const Value& state, bool all_vary) {
    Values parts;
    for (const Value& kind : kinds) {
      parts.push_back(emitter_.number(fmt::format("{}[{}]", state.text, parts.size() + 1),
                                      kind.dtype, all_vary || kind.varies));
    }
    survey.carried.set(parts);
  };
  const Value step = emitter_.function(1, false, [&](const Values& state) {
    Values next;
    memory_.changes_of([&] {
      set_from(state[0], false);
      const Value going = run_round(loop, survey);
      next = with_first(going, survey.carried.values());
      return Value();
    });
    return Value::record(std::move(next));
  });
  const std::string start =
      emitter_.text_of(Value::record(with_first(entering, survey.carried.values())));
  const bool varies = survey.varies || entering.varies;
  set_from(emitter_.define(fmt::format("iterate({}, fn(s__) -> not s__[0], {})({})", step.text,
                                       most.value_or(INT64_MAX), start),
                           varies),
           varies);
}

void Interpreter::repeat_statements(const Loop& loop, const Value& entering, Survey& survey) {
  if (survey.varies) {
    throw Refusal(
        "this loop assigns a parameter, but its end or a variable that it changes varies with the "
        "position",
        "keep that variable in a field, and decide by a scalar, such as the result of a `fold`");
  }
  const Value going = emitter_.temporary(DType::Bool);
  Values state;
  for (const Value& kind : survey.carried.kinds()) state.push_back(emitter_.temporary(kind.dtype));
  const auto assignment = [&](const Value& condition) {
    return fmt::format(
        "{} <- {};", emitter_.text_of(Value::record(with_first(going, state))),
        emitter_.text_of(Value::record(with_first(condition, survey.carried.values()))));
  };
  emitter_.statement(going.text + " <- false;", {});
  memory_.statement(assignment(entering));
  survey.carried.set(state);
  emitter_.block("while (" + going.text + ")", [&] {
    memory_.changes_of([&] {
      emitter_.statement(assignment(run_round(loop, survey)), {});
      return Value();
    });
  });
}

}  // namespace fencil::cpp
