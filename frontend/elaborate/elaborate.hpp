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

struct TableRequest {
  std::string name;
  std::string from;
  std::string to;
};

struct TableShape {
  int width = 0;
  /// No element lacks a neighbor.
  bool complete = false;
  /// One more than its largest entry.
  int64_t reach = 0;
};

/// Asked once for each connectivity that the fencil uses. Throws Error if there is no table.
using TableQuery = std::function<TableShape(const TableRequest&)>;

/// What is known of the argument of a parameter, for its FieldDecl.
struct ArgumentShape {
  std::vector<std::pair<int64_t, int64_t>> bounds;
  bool is_partial = false;
  /// It reaches beyond the elements of its location.
  bool overhangs = false;
};

struct ElaborateOptions {
  /// May be empty if the file has one fencil.
  std::string entry;
  TableQuery tables;
  /// Off, every call is inlined.
  bool keep_functions = true;
  /// Pairs of fields that share memory, so that assigning one changes the other.
  std::vector<std::pair<FieldId, FieldId>> aliases;
  /// By field. Empty if the program is to run on any arguments.
  std::vector<ArgumentShape> shapes;
  /// These are locations even if no connectivity names them.
  std::vector<std::string> locations;
};

/// Throws Error. The first fields of the module are those of the parameters, in order.
Program elaborate(const syntax::File& file, const ElaborateOptions& options);

/// The parameter that could hold a term's value.
struct TermType {
  /// Each number in it names its own axes.
  syntax::Type type;
  /// For each number, by Cartesian axis: where it can be read, if that is bounded.
  std::vector<std::map<std::string, Extent>> extents;
  /// If no parameter could, what it is.
  std::string other;
  /// Owns the extents.
  Program program;
};

/// Of a term that follows the statements of the fencil. Throws Error.
TermType type_of_term(const syntax::File& file, ElaborateOptions options, const syntax::Term& term);

}  // namespace fencil
