// Runs a fencil's C++ symbolically over Clang's tree, in which templates are instantiated and every
// conversion is explicit. Calls are inlined and loops unrolled. Any construct that the interpreter
// does not know is refused.
#pragma once

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclCXX.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/StmtCXX.h>

#include "frontend/cpp/memory.hpp"
#include "frontend/cpp/reader.hpp"

namespace fencil::cpp {

/// The virtual folder in which Clang finds the built-in headers.
inline constexpr std::string_view kBuiltInFolder = "/<fencil>";

class Interpreter {
 public:
  explicit Interpreter(clang::ASTContext& context) : context_(context) {}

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

  // entries.cpp
  void find_entries(const clang::DeclContext& scope, std::string& text);
  std::string entry(Function function);
  std::string type_text(clang::QualType type);
  Value named_handle(const clang::VarDecl& constant);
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
  void loop(const std::function<bool(int64_t)>& enters, const clang::Stmt* body,
            const clang::Expr* increment);
  void loop_over(const clang::CXXForRangeStmt& statement);
  bool holds(const clang::Stmt* declaration, const clang::Expr* condition);
  /// Returns the condition that a `return`, a `break` or a `continue` is under way.
  Value has_left();
  /// Runs `work` under the condition that no jump is under way.
  void unless_left(const Work& work);

  Frame& frame() { return frames_.back(); }

  clang::ASTContext& context_;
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
  int64_t steps_ = 0;
  int depth_ = 0;
};

}  // namespace fencil::cpp
