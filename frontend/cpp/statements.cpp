// Runs C++ statements. A jump sets a bool, and the statements after the jump run under the
// condition that no such bool is set.
#include <algorithm>

#include "frontend/cpp/interpreter.hpp"
#include "frontend/support/error.hpp"

namespace fencil::cpp {
namespace {

using clang::Stmt;
using llvm::dyn_cast;

[[noreturn]] void refuse_statement(const Stmt& statement) {
  if (llvm::isa<clang::GotoStmt, clang::IndirectGotoStmt>(statement))
    throw Refusal("a stencil cannot use `goto`", "use `if`, `break`, `continue` or `return`");
  if (llvm::isa<clang::CXXTryStmt>(statement))
    throw Refusal("a stencil cannot throw or catch", "return NaN, or assign a field of flags");
  if (llvm::isa<clang::SwitchCase>(statement))
    throw Refusal("a `case` must stand directly in its `switch`", "move it out of the inner block");
  if (llvm::isa<clang::AsmStmt>(statement))
    throw Refusal("a stencil cannot use assembly", "write it in C++; it is vectorized anyway");
  throw Refusal(
      fmt::format("a stencil cannot use this kind of statement ({})", statement.getStmtClassName()),
      "use `if`, `switch`, and loops");
}

/// Whether `code` uses a local variable of `function`, or of a function around it.
bool uses_locals(const Stmt* code, const clang::DeclContext& function) {
  if (!code) return false;
  const auto* name = dyn_cast<clang::DeclRefExpr>(code);
  const auto* variable = name ? dyn_cast<clang::VarDecl>(name->getDecl()) : nullptr;
  if (variable && variable->hasLocalStorage() && !variable->isConstexpr() &&
      name->isNonOdrUse() == clang::NOUR_None)
    return variable->getDeclContext()->Encloses(&function);
  return llvm::isa<clang::CXXThisExpr>(code) ||
         (name && llvm::isa<clang::BindingDecl>(name->getDecl())) ||
         std::ranges::any_of(code->children(),
                             [&](const Stmt* child) { return uses_locals(child, function); });
}

}  // namespace

Value Interpreter::has_left() {
  const Value in_loop =
      emitter_.either(memory_.load(frame().broke), memory_.load(frame().continued));
  return emitter_.either(memory_.load(frame().returned), in_loop);
}

void Interpreter::unless_left(const Work& work) {
  memory_.branch(
      has_left(), [] { return Value(); },
      [&] {
        for (const Value* flag : {&frame().returned, &frame().broke, &frame().continued})
          memory_.store(*flag, Value::boolean(false));
        work();
        return Value();
      });
}

void Interpreter::execute_all(llvm::ArrayRef<Stmt*> statements) {
  while (!statements.empty()) {
    execute(statements.front());
    statements = statements.drop_front();
    if (statements.empty() || has_left().is_always(false)) continue;
    unless_left([&] { execute_all(statements); });
    return;
  }
}

void Interpreter::declare(const clang::VarDecl& declared, std::optional<Value> initial) {
  locate(declared.getSourceRange());
  check_type(declared.getType());
  // A static variable is handled where it is used, as a constant or as an error.
  if (!declared.hasLocalStorage()) {
    if (uses_locals(declared.getInit(), *declared.getDeclContext()))
      throw Refusal("a static variable cannot start from a local one", "leave out `static`");
    return;
  }
  frame().variables[&declared] = {};
  if (!initial && declared.isConstexpr() && !is_handle(declared.getType())) {
    if (const clang::APValue* constant = declared.evaluateValue())
      initial = from_constant(*constant, declared.getType());
  }
  if (!initial)
    initial = declared.hasInit() ? evaluate(declared.getInit()) : blank(declared.getType(), false);
  if (initial->is(Value::Kind::Unset) && derives_from(declared.getType(), "name"))
    throw Refusal("an axis or a connectivity must be a constant at namespace scope",
                  "write `inline constexpr axis X;` outside the function");
  frame().variables[&declared] =
      declared.getType()->isReferenceType() ? *initial : memory_.allocate(*initial);
  const auto* whole = dyn_cast<clang::DecompositionDecl>(&declared);
  if (!whole) return;
  for (const clang::BindingDecl* binding : whole->bindings()) {
    if (const clang::VarDecl* holder = binding->getHoldingVar()) declare(*holder);
    const Value place = evaluate(binding->getBinding());
    frame().variables[binding] = place;
  }
}

void Interpreter::conditional(const clang::IfStmt& statement) {
  execute(statement.getInit());
  execute(statement.getConditionVariableDeclStmt());
  const Value condition = statement.isConsteval() ? Value::boolean(statement.isNegatedConsteval())
                                                  : evaluate(statement.getCond());
  memory_.branch(
      condition, [&] { return execute(statement.getThen()), Value(); },
      [&] { return execute(statement.getElse()), Value(); });
}

void Interpreter::choose_case(const clang::SwitchStmt& statement) {
  execute(statement.getInit());
  execute(statement.getConditionVariableDeclStmt());
  const Value chosen = evaluate(statement.getCond());
  const auto matches = [&](const clang::CaseStmt& label) {
    if (label.caseStmtIsGNURange())
      throw Refusal("a stencil cannot use a range of cases", "use `if`");
    return emitter_.compute(Op::Eq,
                            {chosen, emitter_.convert(evaluate(label.getLHS()), chosen.dtype)});
  };
  const auto* block = dyn_cast<clang::CompoundStmt>(statement.getBody());
  if (!block) throw Refusal("the body of a `switch` must be a block", "put braces around it");
  // Pair each label with its first statement. A case runs from there to the end of the switch,
  // unless a jump cuts it short.
  std::vector<Stmt*> body;
  std::vector<std::pair<const clang::SwitchCase*, size_t>> labels;
  for (Stmt* each : block->body()) {
    for (; llvm::isa<clang::SwitchCase>(each);
         each = llvm::cast<clang::SwitchCase>(each)->getSubStmt())
      labels.emplace_back(llvm::cast<clang::SwitchCase>(each), body.size());
    body.push_back(each);
  }
  size_t all_labels = 0;
  for (const auto* label = statement.getSwitchCaseList(); label; label = label->getNextSwitchCase())
    ++all_labels;
  if (all_labels != labels.size()) refuse_statement(*statement.getSwitchCaseList());
  const auto run_from = [&](size_t first) {
    // A variable that the jump passes is in scope, with no value.
    for (const Stmt* passed : llvm::ArrayRef(body).take_front(first)) {
      const auto* declaration = dyn_cast<clang::DeclStmt>(passed);
      for (const clang::Decl* each : declaration
                                         ? declaration->decls()
                                         : clang::DeclStmt::decl_const_range(nullptr, nullptr)) {
        if (const auto* local = dyn_cast<clang::VarDecl>(each))
          declare(*local, blank(local->getType(), false));
      }
    }
    execute_all(llvm::ArrayRef(body).drop_front(first));
    return Value();
  };
  const auto otherwise = std::ranges::find_if(
      labels, [](const auto& each) { return llvm::isa<clang::DefaultStmt>(each.first); });
  const auto try_from = [&](const auto& self, size_t n) -> Value {
    if (n == labels.size())
      return otherwise == labels.end() ? Value() : run_from(otherwise->second);
    const auto* label = dyn_cast<clang::CaseStmt>(labels[n].first);
    return memory_.branch(
        label ? matches(*label) : Value::boolean(false), [&] { return run_from(labels[n].second); },
        [&] { return self(self, n + 1); });
  };
  try_from(try_from, 0);
  memory_.store(frame().broke, Value::boolean(false));
}

void Interpreter::execute(const Stmt* statement) {
  if (!statement) return;
  if (const auto* e = dyn_cast<clang::Expr>(statement)) {
    evaluate(e);
    return;
  }
  locate(statement->getSourceRange());
  count_step();
  switch (statement->getStmtClass()) {
    case Stmt::NullStmtClass: break;
    case Stmt::CompoundStmtClass: {
      const auto* block = llvm::cast<clang::CompoundStmt>(statement);
      execute_all({block->body_begin(), block->body_end()});
      break;
    }
    case Stmt::AttributedStmtClass:
      execute(llvm::cast<clang::AttributedStmt>(statement)->getSubStmt());
      break;
    case Stmt::LabelStmtClass:
      execute(llvm::cast<clang::LabelStmt>(statement)->getSubStmt());
      break;
    case Stmt::DeclStmtClass:
      for (const clang::Decl* each : llvm::cast<clang::DeclStmt>(statement)->decls()) {
        if (const auto* local = dyn_cast<clang::VarDecl>(each)) declare(*local);
      }
      break;
    case Stmt::IfStmtClass: conditional(*llvm::cast<clang::IfStmt>(statement)); break;
    case Stmt::SwitchStmtClass: choose_case(*llvm::cast<clang::SwitchStmt>(statement)); break;
    case Stmt::ForStmtClass:
    case Stmt::WhileStmtClass:
    case Stmt::DoStmtClass:
    case Stmt::CXXForRangeStmtClass: execute_loop(*statement); break;
    case Stmt::BreakStmtClass: memory_.store(frame().broke, Value::boolean(true)); break;
    case Stmt::ContinueStmtClass: memory_.store(frame().continued, Value::boolean(true)); break;
    case Stmt::ReturnStmtClass:
      if (const clang::Expr* result = llvm::cast<clang::ReturnStmt>(statement)->getRetValue()) {
        const Value value = evaluate(result);
        memory_.store(frame().result, value);
      }
      memory_.store(frame().returned, Value::boolean(true));
      break;
    default: refuse_statement(*statement);
  }
}

}  // namespace fencil::cpp
