#include "runtime/tools/repl/scope.hpp"

#include <algorithm>
#include <set>

#include "frontend/elaborate/builtins.hpp"
#include "frontend/elaborate/connectivities.hpp"
#include "frontend/support/deep_stack.hpp"
#include "frontend/text/free_names.hpp"
#include "runtime/tools/files/expressions.hpp"
#include "runtime/tools/files/input_arrays.hpp"
#include "runtime/tools/repl/typed_blocks.hpp"

namespace fencil::session {
namespace {

syntax::Type without_spans(syntax::Type type) {
  for (syntax::Name& axis : type.axes) axis.span = {};
  for (syntax::Type& component : type.components) component = without_spans(component);
  return type;
}

}  // namespace

bool Draft::has(const std::string& parameter) const {
  return std::ranges::any_of(file.fencils[0].parameters,
                             [&](const syntax::Parameter& p) { return p.name.text == parameter; });
}

void Draft::pass(const syntax::Name& name, const Variable& variable) {
  fencil().parameters.push_back({name, variable.type});
  arguments.insert(arguments.end(), variable.fields.begin(), variable.fields.end());
}

Scope::Trial::Trial(Scope& scope)
    : scope_(scope),
      first_change_(scope.journal_.undo.size()),
      vertical_(scope.vertical),
      periodic_(scope.periodic) {
  ++scope.journal_.trials;
}

Scope::Trial::~Trial() {
  Journal& journal = scope_.journal_;
  if (!is_kept_) {
    for (; journal.undo.size() > first_change_; journal.undo.pop_back()) journal.undo.back()();
    scope_.vertical = std::move(vertical_);
    scope_.periodic = std::move(periodic_);
  }
  if (--journal.trials == 0) journal.undo.clear();
}

void Scope::note_axes(const std::string& name, const Variable& variable, bool comes) {
  const auto note = [&](auto& users, const auto& user) {
    comes ? users.insert(user) : users.erase(users.find(user));
  };
  for (const Field& field : variable.fields) {
    for (const Dimension& d : field.dimensions) {
      AxisUsers& users = axes_[d.axis];
      note(users.by_name, name);
      note(users.by_length, std::pair(-d.count(), name));
      if (users.by_name.empty()) axes_.erase(d.axis);
    }
  }
}

template <typename Work>
auto Scope::with_definitions(syntax::File file, std::vector<std::string> names,
                             const Work& work) const {
  for (const syntax::Fencil& each : file.fencils) add_mentions(each.body, names);
  std::set<std::string> needed;
  while (!names.empty()) {
    const auto found = definitions.find(names.back());
    names.pop_back();
    if (found == definitions.end() || !needed.insert(found->first).second) continue;
    add_mentions(found->second.item.term, names);
  }
  for (const std::string& name : needed) file.definitions.push_back(definitions.at(name).item);
  try {
    return work(file);
  } catch (const MissingTable&) {
    throw;
  } catch (const Error&) {
    // The message may suggest any definition for a name that is misspelled.
    file.definitions.clear();
    for (const auto& entry : definitions) file.definitions.push_back(entry.second.item);
    return work(file);
  }
}

Fencil Scope::elaborated(const syntax::File& file, const std::string& entry) const {
  return with_definitions(
      file, {}, [&](const syntax::File& whole) { return Fencil(whole, entry, topology); });
}

TermType Scope::type_of(const syntax::File& file, const syntax::Term& term) const {
  std::vector<std::string> names;
  add_mentions(&term, names);
  const auto shape = [&](const TableRequest& request) { return topology->shape(request); };
  return with_definitions(file, std::move(names), [&](const syntax::File& whole) {
    return type_of_term(whole, {.entry = whole.fencils[0].name.text, .tables = shape}, term);
  });
}

void Scope::declare(syntax::File file, bool is_whole) {
  if (file.vertical.span && !is_whole) vertical = file.vertical.text;
  if (!is_whole) {
    file.vertical.text = vertical;
    for (const std::string& axis : periodic) file.periodic.push_back({axis});
    for (const syntax::Name& axis : file.periodic) periodic.insert(axis.text);
  }
  const auto owner = std::make_shared<const syntax::File>(std::move(file));
  for (const syntax::Definition& each : owner->definitions) {
    if (variables.contains(each.name.text)) {
      fail_at(each.name.span,
              fmt::format("`{}` holds data, and `=` only gives a name to an expression",
                          each.name.text),
              fmt::format("to assign it, write `{0} <- ...`; `:delete {0}` frees the name",
                          each.name.text));
    }
    definitions.set(each.name.text, {each, owner});
    for (const syntax::Name& used : free_names(*each.term)) used_names_.insert(used.text);
    fencils.erase(each.name.text);
  }
  for (const auto& each : owner->connectivities) connectivities.set(each.name.text, {each, owner});
  for (const syntax::Fencil& each : owner->fencils) fencils.set(each.name.text, {each, owner});
  // This finds definitions that are recursive, and axes that cannot be periodic.
  syntax::File all = draft(*owner, {}).file;
  all.periodic = owner->periodic;
  std::vector<std::string> suspects;
  for (const syntax::Definition& each : owner->definitions) {
    if (used_names_.contains(each.name.text)) suspects.push_back(each.name.text);
  }
  with_definitions(all, suspects, [](const syntax::File& whole) { return elaborate(whole, {}); });
  for (const syntax::Fencil& each : owner->fencils) {
    try {
      on_checked(fencil(each.name.text));
    } catch (const MissingTable&) {
      // The mesh may come later.
      continue;
    }
  }
}

void Scope::set(const syntax::Name& name, Variable variable) {
  if (definitions.contains(name.text)) {
    fail_at(
        name.span, fmt::format("`{}` names an expression, so it cannot hold data", name.text),
        fmt::format("`{0} = ...` defines it anew, and `:delete {0}` frees the name", name.text));
  }
  variables.set(name.text, std::move(variable));
}

Draft Scope::draft(const syntax::File& text, Span span) const {
  syntax::File file{.source = text.source,
                    .vertical = {vertical},
                    .fencils = {{{fencils.contains("input") ? "input'" : "input", span}}},
                    .terms = text.terms};
  for (const auto& entry : connectivities) file.connectivities.push_back(entry.second.item);
  for (const std::string& axis : periodic) file.periodic.push_back({axis});
  for (const auto& entry : sizes) file.axes.push_back(entry.first);
  // The axes come in the order in which the variables, sorted by name, first have them.
  std::set<std::string> first_users;
  for (const auto& entry : axes_) first_users.insert(*entry.second.by_name.begin());
  for (const std::string& name : first_users) {
    for (const Field& field : variables.at(name).fields) {
      for (const Dimension& d : field.dimensions) {
        if (!elaboration::standard_connectivity(d.axis) && !connectivities.contains(d.axis))
          file.axes.push_back(d.axis);
      }
    }
  }
  return {std::move(file)};
}

void Scope::use(Draft& draft, const std::vector<syntax::Name>& names) {
  std::map<std::string, bool> uses_data;
  const std::function<bool(const syntax::Name&)> visit = [&](const syntax::Name& name) {
    if (uses_data.contains(name.text)) return uses_data[name.text];
    if (!definitions.contains(name.text)) {
      const Variable* variable = find(name);
      if (!variable && is_of_mesh(name.text)) variable = &of_mesh(name, draft.wants_integers);
      if (!variable && fencils.contains(name.text) &&
          std::ranges::count(elaboration::builtin_names(), name.text) == 0)
        fail_at(name.span, fmt::format("`{}` is a fencil, which has no value", name.text),
                "call it by itself; it assigns its arguments");
      if (variable && !draft.has(name.text)) draft.pass(name, *variable);
      return uses_data[name.text] = variable != nullptr;
    }
    const syntax::Definition& definition = definitions.at(name.text).item;
    bool any = false;
    make_room(0);
    for (const syntax::Name& inner : free_names(*definition.term)) any = visit(inner) || any;
    if (any) {
      draft.fencil().body.push_back({syntax::Statement::Kind::Define,
                                     definition.name.span,
                                     {definition.name},
                                     definition.term});
    }
    return uses_data[name.text] = any;
  };
  with_deep_stack(0, [&] { std::ranges::for_each(names, visit); });
}

Fencil Scope::fencil(const std::string& name) const {
  const auto& [item, owner] = fencils.at(name);
  syntax::File file = draft(*owner, {}).file;
  file.axes.clear();
  file.vertical = owner->vertical;
  file.periodic = owner->periodic;
  file.fencils = {item};
  add_callees(file);
  return elaborated(file, name);
}

bool Scope::scans(const syntax::Fencil& fencil) const {
  std::set<std::string> seen;
  for (std::vector<syntax::Name> open = names_in(fencil.body).read; !open.empty();) {
    const std::string name = open.back().text;
    open.pop_back();
    if (seen.insert(name).second && definitions.contains(name))
      std::ranges::copy(free_names(*definitions.at(name).item.term), std::back_inserter(open));
  }
  return seen.contains("scan");
}

void Scope::add_callees(syntax::File& file) const {
  file.fencils.resize(1);
  std::set<std::string> added = {file.fencils[0].name.text};
  // A program has one vertical axis, which is that of its scans.
  bool is_settled = scans(file.fencils[0]);
  for (size_t n = 0; n < file.fencils.size(); ++n) {
    for (const syntax::Name& call : names_in(file.fencils[n].body).called) {
      if (!added.insert(call.text).second) continue;
      if (!fencils.contains(call.text)) {
        // The elaborator refuses this call, and looks among all fencils for the one that was meant.
        for (const auto& entry : fencils) file.fencils.push_back(entry.second.item);
        return;
      }
      const auto& [callee, owner] = fencils.at(call.text);
      file.fencils.push_back(callee);
      std::ranges::copy(owner->periodic, std::back_inserter(file.periodic));
      if (!scans(callee)) continue;
      if (std::exchange(is_settled, true) && owner->vertical.text != file.vertical.text)
        fail_at(call.span,
                fmt::format("`{}` scans along {}, and another part of this program along {}",
                            call.text, owner->vertical.text, file.vertical.text),
                "declare the same `vertical` for both, or call it by itself");
      file.vertical = owner->vertical;
    }
  }
}

bool Scope::is_of_mesh(const std::string& name) const {
  return topology->mesh() && std::ranges::count(topology->mesh()->variable_names(), name) > 0;
}

const Variable& Scope::of_mesh(const syntax::Name& name, bool wants_integers) {
  std::erase_if(of_mesh_, [&](const auto& entry) { return entry.second.topology != topology; });
  const std::pair key(name.text, wants_integers);
  if (of_mesh_.contains(key)) return of_mesh_.at(key);
  const OpenVariable open = open_for_expression(*topology->mesh(), name.text, wants_integers);
  Variable made =
      read(name, type_of_variable(*topology, draft({}, name.span).file, name, open),
           [&](const Fencil& fencil) { return fit(fencil, 0, open, "the mesh's " + name.text); });
  return of_mesh_[key] = std::move(made);
}

const Variable* Scope::find(const syntax::Name& name) {
  const auto found = variables.find(name.text);
  if (found == variables.end()) return nullptr;
  const Variable& old = found->second;
  const auto is_on_mesh = [](const Field& field) {
    return std::ranges::any_of(
        field.dimensions, [](const Dimension& d) { return location_named(d.axis).has_value(); });
  };
  if (old.topology == topology || std::ranges::none_of(old.fields, is_on_mesh)) return &old;
  const auto refuse = [&](const std::string& cause) {
    fail_at(name.span, fmt::format("`{}` {}", name.text, cause),
            fmt::format("open its mesh again, or `:delete {}`", name.text));
  };
  const Mesh* mesh = old.topology->mesh();
  std::error_code ignored;
  if (mesh && mesh->name() != topology->mesh()->name() &&
      !std::filesystem::equivalent(mesh->name(), topology->mesh()->name(), ignored))
    refuse("lives on the mesh " + mesh->name());
  Variable moved = allocate(name, old.type, [&](size_t n, const std::string& axis) {
    const Dimension& d = *std::ranges::find(old.fields[n].dimensions, axis, &Dimension::axis);
    return Range{d.lo, d.lo + d.count()};
  });
  for (size_t n = 0; n < old.fields.size(); ++n) {
    if (moved.fields[n].counts() != old.fields[n].counts()) refuse("does not fit this mesh");
    moved.fields[n].assign(old.fields[n].as_array());
    moved.fields[n].labels = old.fields[n].labels;
  }
  variables.set(name.text, std::move(moved));
  return &variables.at(name.text);
}

Fencil Scope::declaration(const syntax::Name& name, const syntax::Type& type) const {
  Draft blank = draft({}, name.span);
  blank.fencil().parameters = {{name, type}};
  return {std::move(blank.file), {}, topology};
}

Range Scope::usual_bounds(const syntax::Name& name, const std::string& axis) const {
  if (sizes.contains(axis)) return {0, sizes.at(axis)};
  if (axes_.contains(axis)) {
    const auto& [minus_count, widest] = *axes_.at(axis).by_length.begin();
    for (const Field& field : variables.at(widest).fields) {
      for (const Dimension& d : field.dimensions) {
        if (d.axis == axis && d.count() == -minus_count) return {d.lo, d.lo + d.count()};
      }
    }
  }
  fail_at(name.span, fmt::format("nothing gives the size of `{}` along {}", name.text, axis),
          location_named(axis) ? "open a mesh, as in `:mesh icosahedral:R2B4`"
                               : fmt::format("give one, as in `:size {}=10`", axis));
}

Variable Scope::allocate(const syntax::Name& name, const syntax::Type& type,
                         const Bounds& bounds) const {
  const Fencil fencil = declaration(name, type);
  const Module& m = fencil.module();
  Variable variable{without_spans(type), {}, topology};
  for (FieldId id = 0; id < fencil.arguments(); ++id) {
    Box box;
    for (const AxisId axis : m.fields[id].axes) {
      const std::optional<int64_t> fixed = fencil.fixed_extent(axis);
      std::optional<Range> range = fixed ? Range{0, *fixed} : bounds(id, m.axes[axis].name);
      if (!range) range = usual_bounds(name, m.axes[axis].name);
      if (range->lb < -Range::kLimit / 4 || range->ub > Range::kLimit / 4)
        fail_at(name.span,
                fmt::format("`{}` would have no end along {}", name.text, m.axes[axis].name));
      box.start[box.rank] = range->lb;
      box.stop[box.rank++] = std::max(range->lb, range->ub);
    }
    variable.fields.push_back(fencil.allocate(id, box, layout, false));
  }
  return variable;
}

Variable Scope::read(const syntax::Name& name, const syntax::Type& type,
                     const std::function<LazyArray(const Fencil&)>& read) const {
  if (!type.components.empty()) fail("`{}` is a tuple, and a file holds one field", name.text);
  const Fencil fencil = declaration(name, type);
  LazyArray array = read(fencil);
  for (const auto& [other, variable] : variables) {
    const Field& field = variable.fields[0];
    if (other == name.text || !field.labels) continue;
    try {
      array = aligned({name.text, array}, {{{other, field.as_array()}}},
                      [](const auto&) { return true; });
    } catch (const Error&) {
      // The two lie at different points, which is an error only once they meet.
      continue;
    }
  }
  return {without_spans(type), {fencil.load(0, array, layout)}, topology};
}

}  // namespace fencil::session
