// What the names of a session stand for. Copies share the memory of their fields.
#pragma once

#include <set>

#include "runtime/run/fencil.hpp"

namespace fencil::session {

struct Variable {
  /// The type has no spans, since a variable outlives the text that declared it.
  syntax::Type type;
  /// There is one field for each number in the type.
  std::vector<Field> fields;
  std::shared_ptr<const Topology> topology;
};

/// A declaration, with the text that it points into.
template <typename T>
struct Declared {
  T item;
  std::shared_ptr<const syntax::File> file;
};

/// A file whose first fencil is being put together, and that fencil's arguments. Any other fencils
/// are there to be called.
struct Draft {
  syntax::File file;
  std::vector<Field> arguments;
  /// Whether the fencil's result is for a field of integers, which keeps the fill values of mesh
  /// variables.
  bool wants_integers = false;

  syntax::Fencil& fencil() { return file.fencils[0]; }
  bool has(const std::string& parameter) const;
  void pass(const syntax::Name& name, const Variable& variable);
};

class Scope {
 public:
  /// Returns the bounds that number `n` of a type should have along an axis, if they are known.
  using Bounds = std::function<std::optional<Range>(size_t n, const std::string& axis)>;

  std::shared_ptr<const Topology> topology = std::make_shared<Topology>();
  Contiguous layout = Contiguous::Vertical;
  std::string vertical = "K";
  std::set<std::string> periodic;
  std::map<std::string, int64_t> sizes;
  std::map<std::string, Variable> variables;
  std::map<std::string, Declared<syntax::Definition>> definitions;
  std::map<std::string, Declared<syntax::ConnectivityDeclaration>> connectivities;
  std::map<std::string, Declared<syntax::Fencil>> fencils;
  /// Gets each fencil that has been declared and found right.
  std::function<void(const Fencil&)> on_checked;

  /// Adds all that a file declares, replacing declarations of the same names. `is_whole` means a
  /// loaded file, which has its own vertical and periodic axes. Throws Error, which may leave the
  /// scope half changed.
  void declare(syntax::File file, bool is_whole);
  /// Sets a variable. Throws Error if the name stands for a definition.
  void set(const syntax::Name& name, Variable variable);

  /// A draft with all declarations and an empty fencil. The draft takes its source from `text`, and
  /// keeps the terms of `text` alive.
  Draft draft(const syntax::File& text, Span span) const;
  /// Passes to the draft the variables behind `names`, including the mesh's. A definition that uses
  /// a variable cannot stand at file level, so it becomes a statement of the draft.
  void use(Draft& draft, const std::vector<syntax::Name>& names);
  /// Adds to `file` the fencils that its first one calls, directly or not, as they are defined now,
  /// and their periodic axes. Throws Error if they scan along different axes.
  void add_callees(syntax::File& file) const;
  /// Elaborates the entry of `fencils` that has this name.
  Fencil fencil(const std::string& name) const;

  /// The variable, in the element order of the present mesh, or null if the name is no variable's.
  /// Throws Error.
  const Variable* find(const syntax::Name& name);
  /// A new variable of zeros. Its bounds come from the mesh, else from `bounds`, `sizes` or other
  /// variables.
  Variable allocate(const syntax::Name& name, const syntax::Type& type, const Bounds& bounds) const;
  /// Returns a variable with the array that `read` gives. `read` gets a fencil whose only parameter
  /// has this name and type.
  Variable read(const syntax::Name& name, const syntax::Type& type,
                const std::function<LazyArray(const Fencil&)>& read) const;
  bool is_of_mesh(const std::string& name) const;

 private:
  bool scans(const syntax::Fencil& fencil) const;
  Fencil declaration(const syntax::Name& name, const syntax::Type& type) const;
  Range usual_bounds(const syntax::Name& name, const std::string& axis) const;
  const Variable& of_mesh(const syntax::Name& name, bool wants_integers);

  /// The mesh's variables that have been used, by the arguments of of_mesh().
  std::map<std::pair<std::string, bool>, Variable> of_mesh_;
};

}  // namespace fencil::session
