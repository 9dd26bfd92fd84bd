// What the names of a session stand for. An input takes time for the names that it uses, however
// many others there are.
#pragma once

#include <set>

#include "runtime/run/fencil.hpp"
#include "runtime/tools/repl/name_table.hpp"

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
  // The tables below refer to the journal, so it comes first.
  Journal journal_;

 public:
  /// Undoes the changes to the scope that are made while it exists, unless keep() is called.
  class Trial {
   public:
    explicit Trial(Scope& scope);
    Trial(const Trial&) = delete;
    Trial& operator=(const Trial&) = delete;
    ~Trial();

    void keep() { is_kept_ = true; }

   private:
    Scope& scope_;
    size_t first_change_;
    std::string vertical_;
    std::set<std::string> periodic_;
    bool is_kept_ = false;
  };

  /// Returns the bounds that number `n` of a type should have along an axis, if they are known.
  using Bounds = std::function<std::optional<Range>(size_t n, const std::string& axis)>;

  std::shared_ptr<const Topology> topology = std::make_shared<Topology>();
  Contiguous layout = Contiguous::Vertical;
  std::string vertical = "K";
  std::set<std::string> periodic;
  NameTable<int64_t> sizes{journal_};
  NameTable<Variable> variables{journal_, std::bind_front(&Scope::note_axes, this)};
  NameTable<Declared<syntax::Definition>> definitions{journal_};
  NameTable<Declared<syntax::ConnectivityDeclaration>> connectivities{journal_};
  NameTable<Declared<syntax::Fencil>> fencils{journal_};
  /// Gets each fencil that has been declared and found right.
  std::function<void(const Fencil&)> on_checked;

  /// Adds all that a file declares, replacing declarations of the same names. `is_whole` means a
  /// loaded file, which has its own vertical and periodic axes. Throws Error, which may leave the
  /// scope half changed, so it belongs in a Trial.
  void declare(syntax::File file, bool is_whole);
  /// Sets a variable. Throws Error if the name stands for a definition.
  void set(const syntax::Name& name, Variable variable);

  /// A draft with an empty fencil, and all declarations but the definitions. The draft takes its
  /// source from `text`, and keeps the terms of `text` alive.
  Draft draft(const syntax::File& text, Span span) const;
  /// Passes to the draft the variables behind `names`, including the mesh's. A definition that uses
  /// a variable cannot stand at file level, so it becomes a statement of the draft.
  void use(Draft& draft, const std::vector<syntax::Name>& names);
  /// Adds to `file` the fencils that its first one calls, directly or not, as they are defined now,
  /// and their periodic axes. Throws Error if they scan along different axes.
  void add_callees(syntax::File& file) const;
  /// Elaborates `entry` of a draft's file, with the definitions that it needs. Throws Error.
  Fencil elaborated(const syntax::File& file, const std::string& entry = {}) const;
  /// The type of `term` at the end of the file's first fencil. Throws Error.
  TermType type_of(const syntax::File& file, const syntax::Term& term) const;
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
  /// Calls `work` with `file`, to which it adds the definitions that its fencils and `names` lead
  /// to.
  template <typename Work>
  auto with_definitions(syntax::File file, std::vector<std::string> names, const Work& work) const;
  void note_axes(const std::string& name, const Variable& variable, bool comes);
  bool scans(const syntax::Fencil& fencil) const;
  Fencil declaration(const syntax::Name& name, const syntax::Type& type) const;
  Range usual_bounds(const syntax::Name& name, const std::string& axis) const;
  const Variable& of_mesh(const syntax::Name& name, bool wants_integers);

  /// For each axis, the variables that have it: by name, and with the longest along it first.
  struct AxisUsers {
    std::multiset<std::string> by_name;
    std::multiset<std::pair<int64_t, std::string>> by_length;
  };
  std::map<std::string, AxisUsers> axes_;
  /// Every name that a definition has ever used. A definition of any other closes no circle.
  std::set<std::string> used_names_;
  /// The mesh's variables that have been used, by the arguments of of_mesh().
  std::map<std::pair<std::string, bool>, Variable> of_mesh_;
};

}  // namespace fencil::session
