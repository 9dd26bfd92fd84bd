#include "runtime/tools/repl/jobs.hpp"

#include <algorithm>

#include "frontend/elaborate/assigned_names.hpp"
#include "frontend/print/printer.hpp"
#include "frontend/text/free_names.hpp"
#include "runtime/data/field_copy.hpp"
#include "runtime/run/evaluator.hpp"
#include "runtime/run/labelled_fields.hpp"
#include "runtime/tools/files/expressions.hpp"
#include "runtime/tools/files/first_reads.hpp"
#include "runtime/tools/files/input_arrays.hpp"
#include "runtime/tools/repl/keywords.hpp"
#include "runtime/tools/repl/typed_blocks.hpp"

namespace fencil::session {
namespace {

using syntax::Term;
using Names = std::vector<syntax::Name>;
using Kind = syntax::Statement::Kind;

size_t numbers_in(const syntax::Type& type) {
  size_t count = type.components.empty() ? 1 : 0;
  for (const syntax::Type& component : type.components) count += numbers_in(component);
  return count;
}

std::optional<Range> bounds_in(const Inspection& found, size_t n, const std::string& axis) {
  if (n >= found.bounds.size() || !found.bounds[n].contains(axis)) return std::nullopt;
  return found.bounds[n].at(axis);
}

/// The name of a component's variable: "p" for "p[0]".
std::string whole_name(const std::string& name) { return name.substr(0, name.find('[')); }

/// The name and the value of the variable or the component that a term names, if it names one.
std::optional<std::pair<std::string, Variable>> named_by(Scope& scope, const Term& term) {
  if (term.kind == Term::Kind::Name) {
    const Variable* variable = scope.find(term.names[0]);
    return variable ? std::optional(std::pair(term.names[0].text, *variable)) : std::nullopt;
  }
  if (term.kind != Term::Kind::Bracket || term.children.size() != 2 ||
      term.children[1]->kind != Term::Kind::Literal)
    return std::nullopt;
  const auto tuple = named_by(scope, *term.children[0]);
  const int64_t n = term.children[1]->value.bits;
  if (!tuple || n < 0 || n >= std::ssize(tuple->second.type.components)) return std::nullopt;
  const auto& [type, fields, topology] = tuple->second;
  auto first = fields.begin();
  for (const syntax::Type& before : std::span(type.components).first(n))
    first += numbers_in(before);
  Variable part{type.components[n], {first, first + numbers_in(type.components[n])}, topology};
  part.type.axes.insert(part.type.axes.begin(), type.axes.begin(), type.axes.end());
  return std::pair(fmt::format("{}[{}]", tuple->first, n), part);
}

bool is_output_of(const Fencil& fencil, size_t parameter) {
  return std::ranges::any_of(parameter_fields({fencil.program().parameters[parameter]}),
                             [&](FieldId id) { return fencil.is_output(id); });
}

/// The bounds along `axis` of the first of the fields that has that axis.
std::optional<Range> bounds_among(const std::vector<Field>& fields, const std::string& axis) {
  for (const Field& field : fields) {
    const auto d = std::ranges::find(field.dimensions, axis, &Dimension::axis);
    if (d != field.dimensions.end()) return Range{d->lo, d->lo + d->count()};
  }
  return std::nullopt;
}

[[noreturn]] void refuse_second_meaning(const syntax::Name& name) {
  fail_at(name.span, fmt::format("`{}` has had two meanings in this input", name.text),
          "give the new one another name");
}

/// `name`, changed so that no parameter of the draft has the same name.
syntax::Name unused(const Draft& draft, syntax::Name name) {
  while (draft.has(name.text)) name.text += "'";
  return name;
}

/// As inspect(), for a draft that has been passed all that the term uses.
Inspection inspect_within(const Scope& scope, const Draft& draft, const Term& term) {
  const Topology& topology = *scope.topology;
  syntax::File file = draft.file;
  scope.add_callees(file);
  Inspection found{scope.type_of(file, term)};
  std::map<std::string, int64_t> counts;
  for (const Location location : kLocations) {
    if (topology.mesh()) counts[std::string(name_of(location))] = topology.mesh()->count(location);
  }
  Environment environment(*found.type.program.module, topology, draft.arguments, counts);
  for (const std::map<std::string, Extent>& extents : found.type.extents) {
    std::map<std::string, Range>& own = found.bounds.emplace_back();
    for (const auto& [axis, extent] : extents) {
      own[axis] = {fencil::evaluate(environment, extent.lo).bits,
                   fencil::evaluate(environment, extent.hi).bits};
      for (Expr e : topological_order({{extent.lo, extent.hi}})) {
        if (e->op == Op::Field)
          found.steering.insert(whole_name(environment.module().fields[e->ref].name));
      }
    }
  }
  return found;
}

/// Small integers and bools are summed in 64 bits.
Inspection inspect_fold(const Scope& scope, Draft draft, const syntax::Statement& fold) {
  DType dtype = DType::Bool;
  for (const syntax::Segment& segment : fold.segments) {
    for (const syntax::Name& axis :
         segment.set&& segment.set->kind == Term::Kind::Set ? segment.set->names : Names())
      draft.file.axes.push_back(axis.text);
    dtype = promote(dtype, inspect_within(scope, draft, *segment.value).type.type.dtype);
  }
  const DType start = inspect_within(scope, draft, *fold.value).type.type.dtype;
  const bool grows = fold.fold_op.text == "plus" || fold.fold_op.text == "multiplies";
  if (!is_float(dtype) && (is_float(start) || (grows && dtype != DType::UInt64)))
    dtype = is_float(start) ? DType::Float64 : DType::Int64;
  return {{.type = {dtype}}};
}

bool binds(std::span<const syntax::Statement> locals, const std::string& name) {
  return std::ranges::any_of(
      locals, [&](const syntax::Statement& each) { return each.target.name.text == name; });
}

}  // namespace

Inspection inspect(Scope& scope, Draft& draft, const Term& term) {
  scope.use(draft, free_names(term));
  return inspect_within(scope, draft, term);
}

const Term* JobMaker::call_in(const syntax::Item& item) const {
  if (!item.statement || item.statement->kind != Kind::Assign) return nullptr;
  const syntax::Target& target = item.statement->target;
  const Term* term = item.statement->value;
  const bool calls = target.name.text.empty() && target.components.empty() &&
                     term->kind == Term::Kind::Call &&
                     term->children[0]->kind == Term::Kind::Name &&
                     scope_.fencils.contains(term->children[0]->names[0].text);
  return calls ? term : nullptr;
}

std::vector<Job> JobMaker::jobs_for(std::vector<syntax::Item> items) {
  std::vector<Job> jobs;
  for (auto first = items.begin(), last = first; first != items.end(); first = last) {
    last = std::find_if(first, items.end(),
                        [&](const syntax::Item& item) { return !item.statement || call_in(item); });
    if (last != first) {
      jobs.push_back(statements({first, last}));
    } else if (first->statement) {
      jobs.push_back(call(first->file, *call_in(*last++)));
    } else if (first->import) {
      fail_at(first->import->span, "an import cannot be part of a command", "type it by itself");
    } else {
      scope_.declare(last++->file, false);
    }
  }
  for (const auto& [argument, variable] : computed_from_) {
    if (jobs.size() > 1 && assigned_.contains(variable))
      fail_at(
          argument,
          fmt::format("this argument is computed only once, but the input changes `{}`", variable),
          "assign it to a variable of the parameter's type, and pass that");
  }
  return jobs;
}

void JobMaker::add_variable(const syntax::Name& name, const Variable& variable) {
  scope_.set(name, variable);
  can_repeat_ = can_repeat_ && !passed_.contains(name.text);
}

/// An undefined name may be the argument for an output. This refuses one that the fencil reads
/// first.
void JobMaker::refuse_unknown_input(const Job& job, size_t parameter,
                                    const syntax::Name& name) const {
  const Module& m = job.fencil.module();
  const Parameter& declared = job.fencil.program().parameters[parameter];
  const std::set<FieldId> read = read_before_written(job.fencil);
  for (const FieldId id : parameter_fields({declared})) {
    // Only a scalar output starts at 0 whether it is read or not.
    if (!read.contains(id) || (m.fields[id].axes.empty() && job.fencil.is_output(id))) continue;
    std::vector<std::string> known;
    known.reserve(scope_.variables.size());
    for (const auto& entry : scope_.variables) known.push_back(entry.first);
    const std::string guess = suggest(name.text, known);
    fail_at(
        name.span,
        fmt::format("`{}` is not defined, and `{}` reads its parameter `{}` before it writes it",
                    name.text, job.fencil.program().name, m.fields[id].name),
        fmt::format("{}to start from zeros, create it with `:field {}: {}`",
                    guess.empty() ? "" : guess + "\nnote: ", name.text,
                    declared.field == kNone ? "TYPE" : print_type(m, id) + " = 0"));
  }
}

void JobMaker::create(Draft& draft, syntax::Target& target, const syntax::Type& type,
                      const Inspection& found, size_t& next, const Locals& locals) {
  if (!target.components.empty() && target.components.size() == type.components.size()) {
    for (size_t n = 0; n < type.components.size(); ++n)
      create(draft, target.components[n], type.components[n], found, next, locals);
    return;
  }
  const size_t first = std::exchange(next, next + numbers_in(type));
  if (!target.components.empty() || scope_.variables.contains(target.name.text) ||
      binds(locals, target.name.text))
    return;
  const std::string typed = target.name.text;
  const syntax::Name name{typed.empty() ? kAnswer : typed, target.name.span};
  for (const std::string& scalar : found.steering) {
    if (assigned_.contains(scalar))
      fail_at(name.span,
              fmt::format("the bounds of `{}` depend on `{}`, which this input assigns", name.text,
                          scalar),
              "create it first with `:field`");
  }
  Variable made = scope_.allocate(name, type, [&](size_t n, const std::string& axis) {
    return bounds_in(found, first + n, axis);
  });
  for (Field& field : made.fields) inherit_labels(field, draft.arguments);
  target.name = unused(draft, name);
  draft.pass(target.name, made);
  created_[target.name.text] = typed;
  add_variable(name, made);
}

void JobMaker::create_targets(Draft& draft, syntax::Statement& statement, const Locals& locals) {
  const Names written = names_in({&statement, 1}).written;
  const auto fresh = std::ranges::find_if(written, [&](const syntax::Name& name) {
    return !scope_.variables.contains(name.text) && !binds(locals, name.text);
  });
  if (fresh == written.end()) return;
  if (statement.kind == Kind::With || statement.target.set ||
      !statement.target.subscripts.empty()) {
    fail_at(fresh->span, "a part can only be assigned of a field that exists",
            fmt::format("create it first, as in `:field {}: float64[I, J]`",
                        fresh->text.empty() ? "u" : fresh->text));
  }
  Draft here = draft;
  std::ranges::copy(locals, std::back_inserter(here.fencil().body));
  const Inspection found = statement.kind == Kind::Fold
                               ? inspect_fold(scope_, here, statement)
                               : inspect_within(scope_, here, *statement.value);
  if (!found.type.other.empty())
    fail_at(statement.value->span,
            fmt::format("this is {}, which no field can hold", found.type.other));
  size_t next = 0;
  create(draft, statement.target, found.type.type, found, next, locals);
}

void JobMaker::create_outputs(Draft& draft, const syntax::Statement& call, const Locals& locals) {
  if (!scope_.fencils.contains(call.target.name.text)) return;
  const Job job{scope_.fencil(call.target.name.text)};
  const std::vector<syntax::Parameter>& parameters = job.fencil.file().fencils[0].parameters;
  std::vector<Field> others;
  for (const Term* argument : call.arguments) {
    if (const auto held = named_by(scope_, *argument))
      std::ranges::copy(held->second.fields, std::back_inserter(others));
  }
  for (size_t p = 0; p < std::min(parameters.size(), call.arguments.size()); ++p) {
    const std::optional<syntax::Target> target = elaboration::as_target(*call.arguments[p]);
    if (!target || !is_output_of(job.fencil, p) || binds(locals, target->name.text)) continue;
    const syntax::Name& name = target->name;
    assigned_.insert(name.text);
    if (scope_.is_of_mesh(name.text) && !scope_.variables.contains(name.text))
      refuse_second_meaning(name);
    if (scope_.variables.contains(name.text) || !target->subscripts.empty()) continue;
    refuse_unknown_input(job, p, name);
    Variable made = scope_.allocate(
        name, parameters[p].type,
        [&](size_t /*n*/, const std::string& axis) { return bounds_among(others, axis); });
    for (Field& field : made.fields) inherit_labels(field, others);
    draft.pass(name, made);
    created_[name.text] = name.text;
    add_variable(name, made);
  }
}

void JobMaker::create_in(Draft& draft, syntax::Statement& statement, Locals locals) {
  if (statement.kind == Kind::Call) create_outputs(draft, statement, locals);
  if (statement.kind == Kind::Assign || statement.kind == Kind::With ||
      statement.kind == Kind::Fold)
    create_targets(draft, statement, locals);
  if (statement.kind == Kind::For) locals.push_back(first_count(statement, *draft.file.terms));
  for (std::vector<syntax::Statement>* block : {&statement.then_body, &statement.else_body}) {
    Locals inside = locals;
    for (syntax::Statement& inner : *block) {
      create_in(draft, inner, inside);
      if (inner.kind == Kind::Define || inner.kind == Kind::Temporary) inside.push_back(inner);
    }
  }
}

void JobMaker::complete_calls(syntax::Statement& statement, std::deque<Term>& terms) const {
  const syntax::Name& callee = statement.target.name;
  if (statement.kind == Kind::Call && scope_.fencils.contains(callee.text)) {
    const auto& parameters = scope_.fencils.at(callee.text).item.parameters;
    statement.arguments = in_declared_order(callee, parameters, statement.arguments, terms);
  }
  for (std::vector<syntax::Statement>* block : {&statement.then_body, &statement.else_body}) {
    for (syntax::Statement& inner : *block) complete_calls(inner, terms);
  }
}

Job JobMaker::statements(std::span<syntax::Item> items) {
  Draft draft = scope_.draft(items[0].file, items[0].statement->span);
  created_.clear();
  for (syntax::Item& item : items) {
    syntax::Statement& statement = *item.statement;
    complete_calls(statement, *draft.file.terms);
    auto [read, written, called] = names_in({&statement, 1});
    std::ranges::copy_if(written, std::back_inserter(read), [&](const syntax::Name& name) {
      return scope_.variables.contains(name.text);
    });
    for (const syntax::Name& name : read) {
      const auto is_renamed = [&](const auto& entry) {
        return entry.first != name.text &&
               (entry.second.empty() ? kAnswer : entry.second) == name.text;
      };
      if (std::ranges::any_of(created_, is_renamed)) refuse_second_meaning(name);
    }
    const auto known = std::ssize(draft.fencil().body);
    scope_.use(draft, read);
    for (const syntax::Parameter& used : draft.fencil().parameters) {
      if (!created_.contains(used.name.text)) passed_.insert(used.name.text);
    }
    define_anew(statement, {draft.fencil().body.begin() + known, draft.fencil().body.end()},
                *draft.file.terms);
    // Within a block, a write may come before any of the reads.
    const bool has_block = !statement.then_body.empty() || !statement.else_body.empty();
    for (const syntax::Name& name : has_block ? written : Names()) {
      if (draft.has(name.text) && !scope_.variables.contains(name.text))
        refuse_second_meaning(name);
      assigned_.insert(name.text);
    }
    create_in(draft, statement, {});
    draft.fencil().body.push_back(statement);
    for (const syntax::Name& name : written)
      assigned_.insert(name.text.empty() ? kAnswer : name.text);
  }
  scope_.add_callees(draft.file);
  const std::string entry = draft.fencil().name.text;
  Job job{scope_.elaborated(draft.file, entry), std::move(draft.arguments)};
  for (const Parameter& parameter : job.fencil.program().parameters) {
    const bool is_created = created_.contains(parameter.name);
    job.names.push_back(is_created ? created_[parameter.name] : parameter.name);
    for (const FieldId id : parameter_fields({parameter}))
      job.overwrites = job.overwrites || (!is_created && job.fencil.is_output(id));
  }
  return job;
}

Variable JobMaker::evaluate(syntax::File file, const Term& term, const syntax::Name& name,
                            const syntax::Type& type, const Scope::Bounds& bounds) {
  Draft draft = scope_.draft(file, term.span);
  const std::function<void(const syntax::Type&)> introduce = [&](const syntax::Type& part) {
    for (const syntax::Name& axis : part.axes) draft.file.axes.push_back(axis.text);
    std::ranges::for_each(part.components, introduce);
  };
  introduce(type);
  draft.wants_integers = type.components.empty() && !is_float(type.dtype);
  const Inspection found = inspect(scope_, draft, term);
  for (const syntax::Parameter& used : draft.fencil().parameters)
    computed_from_.emplace_back(term.span, used.name.text);
  Variable made = scope_.allocate(name, type, [&](size_t n, const std::string& axis) {
    return bounds_in(found, n, axis) ? bounds_in(found, n, axis) : bounds(n, axis);
  });
  for (Field& field : made.fields) inherit_labels(field, draft.arguments);
  // The term may mean a definition by the same name.
  const syntax::Name target =
      unused(draft, {name.text + (scope_.definitions.contains(name.text) ? "'" : ""), term.span});
  draft.pass(target, made);
  const Term* value = type.components.empty() ? rounded_to(type.dtype, &term, file) : &term;
  draft.fencil().body.push_back(
      {Kind::Assign, term.span, {.name = target, .span = term.span}, value});
  run_({scope_.elaborated(draft.file), std::move(draft.arguments)});
  return made;
}

Job JobMaker::call(const syntax::File& file, const Term& call) {
  const std::string& callee = call.children[0]->names[0].text;
  const std::vector<syntax::Parameter>& parameters = scope_.fencils.at(callee).item.parameters;
  const std::vector<const Term*> arguments = in_declared_order(
      call.children[0]->names[0], parameters, std::span(call.children).subspan(1), *file.terms);
  if (arguments.size() > parameters.size())
    fail_at(call.span, fmt::format("`{}` takes {} arguments, but gets {}", callee,
                                   parameters.size(), arguments.size()));
  Job job{scope_.fencil(callee)};
  std::vector<std::optional<Variable>> values(parameters.size());
  const Scope::Bounds of_others = [&](size_t /*n*/,
                                      const std::string& axis) -> std::optional<Range> {
    for (const std::optional<Variable>& value : values) {
      if (const auto found = value ? bounds_among(value->fields, axis) : std::nullopt) return found;
    }
    return std::nullopt;
  };
  job.names.resize(parameters.size());
  // Variables come first and new outputs last, since each takes its bounds from those before.
  enum Source : uint8_t { Held, Computed, New };
  for (const Source turn : {Held, Computed, New}) {
    for (size_t p = 0; p < parameters.size(); ++p) {
      if (values[p]) continue;
      const auto& [declared, type] = parameters[p];
      const syntax::Name own{declared.text, call.children[0]->span};
      const Term& term = *arguments[p];
      const syntax::Name name = term.kind == Term::Kind::Name ? term.names[0] : syntax::Name{};
      const bool is_output = is_output_of(job.fencil, p);
      const auto held = named_by(scope_, term);
      const bool is_scalar = type.axes.empty() && type.components.empty();
      const bool is_free = !held && !name.text.empty() && !scope_.definitions.contains(name.text);
      const auto from_mesh = [&](const Fencil& fencil) {
        return read_mesh_variable(fencil, 0, name.text);
      };
      const bool converts = held && held->second.type.dtype != type.dtype &&
                            (is_scalar || (type.components.empty() && is_float(type.dtype) &&
                                           !is_float(held->second.type.dtype)));
      if (held && (is_output || !converts)) {
        std::tie(job.names[p], values[p]) = *held;
        job.overwrites = job.overwrites || is_output;
      } else if (is_free && (is_output || scope_.is_of_mesh(name.text))) {
        if (turn == Held && !scope_.is_of_mesh(name.text)) refuse_unknown_input(job, p, name);
        if (turn != (is_output ? New : Computed)) continue;
        values[p] = scope_.is_of_mesh(name.text) ? scope_.read(name, type, from_mesh)
                                                 : scope_.allocate(name, type, of_others);
        for (const std::optional<Variable>& other : values) {
          for (Field& field : values[p]->fields)
            inherit_labels(field, other ? other->fields : std::vector<Field>());
        }
        if (is_output) add_variable(name, *values[p]);
        job.names[p] = name.text;
      } else if (turn == Computed) {
        if (is_output && term.kind == Term::Kind::Bracket)
          fail_at(term.span, fmt::format("`{}` is an output, and this is no variable", own.text),
                  "pass a whole field, or a component of a tuple");
        values[p] = evaluate(file, term, own, type, of_others);
        job.names[p] = own.text;
        continue;
      }
      if (values[p]) passed_.insert(whole_name(job.names[p]));
      if (is_output && values[p]) assigned_.insert(whole_name(job.names[p]));
    }
  }
  for (size_t p = 0; p < parameters.size(); ++p) {
    if (values[p]->fields.size() != numbers_in(parameters[p].type))
      fail_at(call.span, fmt::format("`{}` does not have the components of the parameter `{}`",
                                     job.names[p], parameters[p].name.text));
    job.arguments.insert(job.arguments.end(), values[p]->fields.begin(), values[p]->fields.end());
  }
  return job;
}

void label_outputs(const Job& job, Scope& scope) {
  renew_inherited_labels(job.fencil, job.arguments);
  std::set<const std::byte*> written;
  for (FieldId id = 0; id < job.fencil.arguments(); ++id) {
    if (job.fencil.is_output(id)) written.insert(job.arguments[id].data);
  }
  for (const std::string& typed : job.names) {
    const std::string name = typed.empty() ? kAnswer : whole_name(typed);
    if (!scope.variables.contains(name)) continue;
    Variable variable = scope.variables.at(name);
    for (Field& field : variable.fields) {
      if (written.contains(field.data)) inherit_labels(field, job.arguments);
    }
    scope.variables.set(name, std::move(variable));
  }
}

std::vector<Job> on_copies(std::vector<Job> jobs) {
  std::map<const std::byte*, Field> copies;
  for (const Job& job : jobs) {
    for (FieldId id = 0; id < job.fencil.arguments(); ++id) {
      const Field& field = job.arguments[id];
      if (job.fencil.is_output(id) && !copies.contains(field.data))
        copy_slice(copies[field.data] = field.blank_copy(), field);
    }
  }
  for (Job& job : jobs) {
    job.overwrites = false;
    for (Field& field : job.arguments) {
      if (copies.contains(field.data)) field = copies.at(field.data);
    }
  }
  return jobs;
}

}  // namespace fencil::session
