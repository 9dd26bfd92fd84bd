// Runs a fencil's C++ symbolically over Clang's tree, in which templates are instantiated and every
// conversion is explicit. Calls are inlined. Any construct that the interpreter
// does not know is refused.
#pragma once

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclCXX.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/StmtCXX.h>

#include <set>

#include "frontend/cpp/carried.hpp"
#include "frontend/cpp/reader.hpp"

namespace fencil::cpp {

/// The virtual folder in which Clang finds the built-in headers.
inline constexpr std::string_view kBuiltInFolder = "/<fencil>";

class Interpreter {
 public:
  Interpreter(clang::ASTContext& context, MakeRoom make_room)
      : context_(context), make_room_(make_room) {}

  /// Translates every function that is marked FENCIL. A refusal becomes one of Clang's diagnostics.
  Translation translate();

 private:
  using Function = const clang::FunctionDecl*;
  using Work = std::function<void()>;

  struct Frame {
    Function function = nullptr;
    clang::SourceRange call_site;
    /// The place of `*this`, or of the closure.
    Value self;
    /// The place of each variable. A reference has the place that it is bound to.
    std::map<const clang::ValueDecl*, Value> variables;
    /// For each range-based loop over an array, the element at which its hidden pointer stands.
    std::map<const clang::ValueDecl*, Value> cursors;
    /// The places of the result, and of three bools that say whether a `return`, a `break` or a
    /// `continue` is under way.
    Value result, returned, broke, continued;
  };

  struct Loop {
    const clang::Stmt* body = nullptr;
    const clang::Expr* condition = nullptr;
    /// The variable that the condition declares, if any.
    const clang::VarDecl* variable = nullptr;
    const clang::Expr* increment = nullptr;
    /// The places of the numbers that the head of a `for` declares.
    Values counters;
    bool is_do = false;
    /// For a range-based loop, which is always unrolled. Declares the variable for the given
    /// element, and says whether the element exists.
    std::function<bool(int64_t)> enters_element;
  };

  /// What trial rounds have shown about a loop.
  struct Survey {
    Carried carried;
    bool has_statements = false;
    bool has_stencils = false;
    /// Whether a value that would be constant in the unrolled loop picks something.
    bool picks = false;
    /// Whether the body leaves Loop::counters as they are.
    bool keeps_counters = false;
    /// Whether the state or the end of the loop varies with the position.
    bool varies = false;
  };

  // entries.cpp
  void find_entries(const clang::DeclContext& scope, std::string& text);
  std::string entry(Function function);
  std::string type_text(clang::QualType type);
  Value named_handle(const clang::VarDecl& constant);
  bool is_vertical(const Value& axis) const;
  bool is_built_in(clang::SourceLocation where) const;
  /// Makes `range` the current mark, unless it lies in a built-in header.
  void locate(clang::SourceRange range);
  void report(const Refusal& refusal);
  /// Returns `text` with the origins that its marks stand for.
  Translation finish(std::string text) const;

  // types.cpp
  /// Whether `declared` is in the namespace fencil::fn of <fencil/stencil.hpp>.
  static bool is_in_header(const clang::Decl& declared);
  static bool derives_from(clang::QualType type, std::string_view name);
  static bool is_handle(clang::QualType type) { return derives_from(type, "opaque"); }
  DType dtype_of(clang::QualType type) const;
  void check_type(clang::QualType type) const;
  /// Returns the types of a record's bases and members, or of an array's elements.
  std::vector<clang::QualType> parts_of(clang::QualType type) const;
  static size_t position_of(const clang::FieldDecl& member);
  Value blank(clang::QualType type, bool zeroed) const;
  std::optional<Value> from_constant(const clang::APValue& constant, clang::QualType type) const;
  std::optional<Value> fold(const clang::Expr& e) const;
  /// Returns `handle` as a value of `type`: a number, a handle, or a record of its components.
  Value typed(const Value& handle, clang::QualType type);

  // expressions.cpp. Evaluating a glvalue gives a place.
  Value evaluate(const clang::Expr* e);
  void count_step();
  Value dispatch(const clang::Expr& e);
  /// Like evaluate(), but a glvalue is loaded from its place.
  Value value_of(const clang::Expr* e);
  Value variable(const clang::ValueDecl& declared);
  std::optional<Value> captured(const clang::ValueDecl* declared);
  Value member(const Value& object, const clang::FieldDecl& field);
  Value cast(const clang::CastExpr& e);
  Value unary(const clang::UnaryOperator& e);
  Value binary(const clang::BinaryOperator& e);
  Value arithmetic(clang::BinaryOperatorKind op, const Value& a, const Value& b);
  Value aggregate(clang::QualType type, llvm::ArrayRef<clang::Expr*> parts,
                  const clang::Expr* filler);

  // calls.cpp
  Value call(const clang::CallExpr& e);
  Value construct(const clang::CXXConstructExpr& e);
  Value invoke(Function function, Value self, const Values& arguments);
  void initialize_members(const clang::CXXConstructorDecl& constructor);
  Value builtin(const clang::CallExpr& e, const std::string& name);
  Value as_function(const clang::Expr& lambda, bool is_stencil);
  /// Fills in a builtin's pattern from the arguments in `places`. `%n` is argument n, and `$n` is
  /// argument n as a target. `&n` and `|n` are the arguments from n on, joined by commas and by
  /// semicolons.
  std::string expand(std::string_view pattern, const Values& places, bool is_uniform, bool& varies);

  // statements.cpp
  void execute(const clang::Stmt* statement);
  void execute_all(llvm::ArrayRef<clang::Stmt*> statements);
  void declare(const clang::VarDecl& declared, std::optional<Value> initial = std::nullopt);
  void conditional(const clang::IfStmt& statement);
  void choose_case(const clang::SwitchStmt& statement);
  /// Returns the condition that a `return`, a `break` or a `continue` is under way.
  Value has_left();
  /// Runs `work` under the condition that no jump is under way.
  void unless_left(const Work& work);

  // loops.cpp
  /// Runs a `for`, a `while` or a `do`.
  void execute_loop(const clang::Stmt& statement);
  Loop loop_over(const clang::CXXForRangeStmt& statement);
  /// Runs `work`. If that is refused while `has_other_way` holds, everything is undone and the
  /// result is false.
  bool attempt(const Work& work, const bool& has_other_way);
  /// Runs `work`, and then undoes everything.
  void rehearse(const Work& work);
  /// Returns a function that undoes all that happens from now on. Unless it is used,
  /// Memory::commit() must be.
  Work savepoint();
  /// Runs what stands between two rounds, and returns the condition for round `n`.
  Value enters(const Loop& loop, int64_t n);
  /// Unrolls the loop for as long as its rounds are known, and makes a real loop of the rest.
  /// `may_restart` says whether a real loop from the start could mend a refusal.
  void unroll(const Loop& loop, bool& may_restart);
  /// Runs one round, and returns the condition for another.
  Value run_round(const Loop& loop, Survey& survey);
  Survey survey(const Loop& loop, const Value& entering);
  void set_unknown(Carried& carried);
  std::optional<int64_t> most_rounds(const Loop& loop, Survey& survey);
  /// Writes the remaining rounds as an `iterate`, or as a `while` if they have statements.
  void repeat(const Loop& loop, const Value& entering, Survey& survey);
  void repeat_values(const Loop& loop, Value entering, Survey& survey);
  void repeat_statements(const Loop& loop, const Value& entering, Survey& survey);

  Frame& frame() { return frames_.back(); }

  clang::ASTContext& context_;
  MakeRoom make_room_;
  Emitter emitter_;
  Memory memory_{emitter_};
  std::deque<Frame> frames_;
  /// For each mark, the innermost part of the user's own code that was being run.
  std::vector<clang::SourceRange> marks_{1};
  std::map<std::pair<clang::SourceLocation, clang::SourceLocation>, size_t> mark_numbers_;
  /// The object that `this` means in a default member initializer, if it differs from the frame's.
  std::optional<Value> initializing_;
  std::map<const clang::ValueDecl*, Value> constants_;
  /// The declarations of axes and connectivities, by name.
  std::map<std::string, std::string> declarations_;
  /// The bodies of the loops that have proved too long to unroll.
  std::set<const clang::Stmt*> long_loops_;
  /// How many surveys of loops are under way.
  int surveys_ = 0;
  /// How many functions of a `lift` or a `scan` have been run.
  int64_t stencils_ = 0;
  int64_t steps_ = 0;
  int depth_ = 0;
};

}  // namespace fencil::cpp
