// From the syntax tree to the typed core IR.
//
// The fencil is evaluated symbolically. That deduces the type and the location of every use of
// every function, and leaves no lambda, tuple, list, `lift` or `deref` behind. Each move becomes a
// node of its own, with the first move outermost.
#pragma once

#include <functional>

#include "frontend/ir/extent.hpp"
#include "frontend/ir/program.hpp"
#include "frontend/text/syntax.hpp"

namespace fencil {

/// A connectivity whose table is needed, and the locations that it joins.
struct TableRequest {
  std::string name;
  std::string from;
  std::string to;
  /// See Connectivity::is_transposed.
  bool is_transposed = false;
  /// A transposed table has at least so many rows, if no mesh says how many.
  int64_t rows = 0;

  auto operator<=>(const TableRequest&) const = default;
};

struct TableShape {
  int width = 0;
  /// Every element has a neighbor in the slots before this one.
  int first_gap = 0;
  /// One more than the table's largest entry.
  int64_t reach = 0;
};

/// Returns the shape of a table, or throws Error if there is no such table. The elaborator asks
/// once for each connectivity that the fencil uses.
using TableQuery = std::function<TableShape(const TableRequest&)>;

/// What is known about the argument of a parameter. `bounds` and `is_partial` go into its
/// FieldDecl.
struct ArgumentShape {
  std::vector<std::pair<int64_t, int64_t>> bounds;
  bool is_partial = false;
  /// Whether the argument reaches beyond the elements of its location.
  bool overhangs = false;
};

struct ElaborateOptions {
  /// The name of the fencil to elaborate, which may be empty if the file has only one that no
  /// other calls.
  std::string entry;
  TableQuery tables;
  /// Whether functions stay functions where they can. If false, every call is inlined.
  bool keep_functions = true;
  /// Pairs of fields that share memory, so that assigning one changes the other.
  std::vector<std::pair<FieldId, FieldId>> aliases;
  /// The shape of the argument for each field. Empty if the program is to run on any arguments.
  std::vector<ArgumentShape> shapes;
  /// Axes that are locations even if no connectivity names them.
  std::vector<std::string> locations;
  /// Gets the `neighbors` of a SlotPair, and throws Error unless the pair's tables agree. If this
  /// is not set, they are taken to agree.
  std::function<void(const std::string&)> require_same_slots;
  /// So many fields after those of the parameters are left for a pass that adds parameters.
  int spare_parameters = 0;
};

/// Translates one fencil of `file` to the core IR. The module's first fields are the parameters'
/// fields, in order. Throws Error.
Program elaborate(const syntax::File& file, const ElaborateOptions& options);

/// The type of a parameter that could hold a term's value.
struct TermType {
  /// The type, in which each number lists its own axes.
  syntax::Type type;
  /// For each number in the type, the extent at which it can be read along each bounded Cartesian
  /// axis.
  std::vector<std::map<std::string, Extent>> extents;
  /// A description of the value if no parameter could hold it, and otherwise empty.
  std::string other;
  /// The program whose module owns the expressions in `extents`.
  Program program;
};

/// Returns the type that `term` would have after the last statement of the fencil. Throws Error.
TermType type_of_term(const syntax::File& file, ElaborateOptions options, const syntax::Term& term);

}  // namespace fencil
