// The syntax tree of a source file: untyped, with names not yet resolved.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "frontend/ir/op.hpp"
#include "frontend/ir/scalar.hpp"
#include "frontend/support/source.hpp"

namespace fencil::syntax {

struct Name {
  std::string text;
  Span span;
};

struct Term {
  enum class Kind : uint8_t {
    Literal,   ///< `value`
    Name,      ///< names[0]
    Operator,  ///< `op` on the children
    Call,      ///< callee, arguments
    Bracket,   ///< operand, items
    Absolute,  ///< in a bracket or a call: names[0] = child
    Tuple,     ///< components
    Lambda,    ///< `names`; body
    Let,       ///< names[0]; value, body
    If,        ///< condition, a, b
    Set,       ///< an axis in `names` and four children for each: lb, ub, step, width
  };

  Kind kind = Kind::Literal;
  Span span;
  std::vector<Name> names;
  std::vector<const Term*> children;
  Op op = Op::Add;
  Scalar value;
};

/// A declared type: a scalar type or a tuple, with any axes.
struct Type {
  DType dtype = DType::Float64;
  std::vector<Type> components;
  /// The axes, which apply to every component of a tuple.
  std::vector<Name> axes;
};

struct Parameter {
  Name name;
  Type type;
};

/// A name with subscripts into its tuple, or a tuple of targets; either may have an index set.
struct Target {
  Name name;
  std::vector<int64_t> subscripts;
  std::vector<Target> components;
  const Term* set = nullptr;
  Span span;
};

struct Segment {
  /// The index set. It is null for `default`, and for a fold's segment that names no set.
  const Term* set = nullptr;
  const Term* value = nullptr;
  Span span;
};

struct Statement {
  enum class Kind : uint8_t { Define, Temporary, Assign, With, Fold, If, For, While, Call };

  Kind kind = Kind::Define;
  Span span;
  /// Also holds the name and the index set of a temporary, the counter of a `for`, and the name of
  /// the fencil that is called.
  Target target;
  /// The value that is assigned or named, a condition, or the start value of a fold.
  const Term* value = nullptr;
  Name fold_op;
  /// The type of a temporary.
  Type type;
  std::vector<Segment> segments;
  /// The first block of an `if`, or the block of a loop.
  std::vector<Statement> then_body;
  std::vector<Statement> else_body;
  /// The arguments of a call, or the two bounds of a `for`.
  std::vector<const Term*> arguments;
  /// The axes along which a fold's segments say where each term goes.
  std::vector<Name> bins;
};

/// A function (its term is a Lambda) or a constant.
struct Definition {
  Name name;
  const Term* term = nullptr;
};

struct ConnectivityDeclaration {
  Name name;
  Name from;
  Name to;
};

struct Fencil {
  Name name;
  std::vector<Parameter> parameters;
  std::vector<Statement> body;
};

/// All that a text declares, along with all that its imports declare.
struct File {
  std::shared_ptr<const Source> source;
  Name vertical = {"K", {}};
  std::vector<Name> periodic;
  /// Cartesian axes that exist in every fencil of the file, even if no parameter names them.
  std::vector<std::string> axes;
  std::vector<ConnectivityDeclaration> connectivities;
  std::vector<Definition> definitions;
  std::vector<Fencil> fencils;
  /// Owns the terms that the members above point to.
  std::shared_ptr<std::deque<Term>> terms = std::make_shared<std::deque<Term>>();

  /// The fencil that is meant when none is named: the only one that no other calls. Imported ones
  /// count only if the text has none of its own. It is null if there is no such fencil.
  const Fencil* default_fencil() const;
};

/// One thing that is typed at a prompt. A declaration, a definition or a fencil is in `file`, and
/// anything else is in `statement`. An expression is an assignment to a target with no name.
struct Item {
  File file;
  std::optional<Statement> statement;
  /// The file that an `import` names, with the span of the whole item. The file has not been read.
  std::optional<Name> import;
};

}  // namespace fencil::syntax
