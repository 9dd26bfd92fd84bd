#include "frontend/print/printer.hpp"

#include <algorithm>

#include "frontend/elaborate/connectivities.hpp"
#include "frontend/ir/capture.hpp"
#include "frontend/ir/extent.hpp"
#include "frontend/print/expression_printer.hpp"
#include "frontend/support/deep_stack.hpp"
#include "frontend/text/lexer.hpp"

namespace fencil {
namespace {

constexpr size_t kLineWidth = 100;

std::string tuple_of(const std::vector<std::string>& words, const std::string& indent = {}) {
  if (words.size() == 1) return words[0];
  std::string line = "{" + join(words) + "}";
  if (indent.empty() || line.size() < kLineWidth / 2) return line;
  return fmt::format("{{\n{0}  {1}\n{0}}}", indent, join(words, ",\n  " + indent));
}

/// The result of a reduction is named by its text, which is no name.
std::string stem_of(const FieldDecl& field) {
  if (field.name.find('(') == std::string::npos && !field.name.empty()) return field.name;
  return field.role == FieldRole::Color ? fmt::format("total_{}", field.color) : "total";
}

class ProgramPrinter {
 public:
  explicit ProgramPrinter(const Program& program)
      : program_(program), m_(*program.module), globals_(m_) {
    for_each_statement(program.body, [&](const Statement& statement) {
      for (const FieldId target : targets_of(statement)) fields_.insert(target);
      if (statement.kind == Statement::Kind::Keep) fields_.insert(m_.fields[statement.target].of);
      collect(expressions_of(statement));
      colorized_ |= std::ranges::any_of(statement.segments,
                                        [](const Segment& s) { return s.colorized != kNone; });
    });
    for (const FieldId id : std::set(fields_)) {
      const FieldRole role = m_.fields[id].role;
      if (role == FieldRole::Temporary || role == FieldRole::Snapshot) collect_bounds(id);
    }
    for (const Parameter& parameter : program.parameters) globals_.reserve(parameter.name);
    for (const Parameter& parameter : program.parameters) {
      if (is_twin(parameter)) spelling_.fields[parameter.field] = globals_.fresh(parameter.name);
    }
    for (const FieldId id : fields_) {
      const FieldDecl& field = m_.fields[id];
      if (is_source_slot(id)) {
        spelling_.fields[id] = fmt::format("source_slot({})", m_.connectivities[field.of].name);
      } else if (!spelling_.fields.contains(id)) {
        spelling_.fields[id] = field.role == FieldRole::Parameter ? spelled(field.name)
                                                                  : globals_.fresh(stem_of(field));
      }
    }
    for (const FunctionId id : functions_)
      spelling_.functions[id] = globals_.fresh(m_.functions[id].name);
  }

  std::string run(const std::function<std::string(const Function&)>& comment) {
    declarations();
    for (const FunctionId id : functions_) {
      if (comment) {
        Function renamed = m_.functions[id];
        renamed.name = spelling_.functions[id];
        text_ += "# " + comment(renamed) + "\n";
      }
      function(id);
    }
    if (!text_.empty()) text_ += '\n';
    signature();
    declare_bare_axes();
    NamePool locals = globals_;
    block(program_.body, "  ", locals);
    return text_ + "}\n";
  }

 private:
  /// Whether a derivative has added the parameter, whose name then has a dot.
  bool is_twin(const Parameter& parameter) const {
    return parameter.field != kNone && m_.fields[parameter.field].of != kNone;
  }
  bool is_source_slot(FieldId id) const { return m_.fields[id].role == FieldRole::SourceSlot; }

  void collect(const std::vector<Expr>& roots) {
    for (Expr e : topological_order(roots)) {
      if (e->op == Op::Index) indexed_ |= AxisSet::of(e->ref);
      if (field_named_by(e) != kNone) fields_.insert(field_named_by(e));
      if (e->op == Op::Neighbor || e->op == Op::Reduce) connectivities_.insert(e->ref);
      if (e->op == Op::Call && called_.insert(e->ref).second) {
        collect({m_.functions[e->ref].body});
        functions_.push_back(e->ref);
      }
    }
  }

  void collect_bounds(FieldId id) {
    for (const AxisId axis : m_.axes_of_kind(m_.field(id)->axes, AxisKind::Cartesian)) {
      const Extent extent = extent_of_limit(m_, m_.field(id), axis);
      collect({extent.lo, extent.hi});
    }
  }

  /// An axis whose only fields were removed as unused needs a field that names it.
  void declare_bare_axes() {
    AxisSet bare = m_.axes_of_kind(indexed_, AxisKind::Cartesian) - AxisSet::of(m_.vertical);
    for (const FieldId id : parameter_fields(program_.parameters))
      bare = bare - AxisSet::of(m_.fields[id].axes);
    for (const FieldId id : fields_) bare = bare - AxisSet::of(m_.fields[id].axes);
    for_each_statement(program_.body, [&](const Statement& statement) {
      for (const Segment& segment : statement.segments) bare = bare - segment.ranged();
    });
    for (const AxisId axis : bare) {
      text_ += fmt::format("  temporary {0}: bool[{1}] @ ({1}: 0 .. 0);\n",
                           globals_.fresh("unused"), m_.axes[axis].name);
    }
  }

  void declarations() {
    if (const std::string& vertical = m_.axes[m_.vertical].name; vertical != "K")
      text_ += "vertical " + vertical + ";\n";
    std::set<std::string> periodic;
    for (const Axis& axis : m_.axes) {
      if (axis.is_periodic) periodic.insert(axis.name);
    }
    if (!periodic.empty()) text_ += "periodic " + join({periodic.begin(), periodic.end()}) + ";\n";
    std::set<std::string> lines;
    for (size_t id = 0; id < m_.connectivities.size(); ++id) {
      const Connectivity& link = m_.connectivities[id];
      const std::pair ends = {m_.axes[link.from].name, m_.axes[link.to].name};
      const bool unused = link.reorders != kNone && !connectivities_.contains(static_cast<int>(id));
      const bool is_implied = link.is_transposed && link.reorders == kNone;
      if (unused || is_implied || elaboration::standard_connectivity(link.name) == ends) continue;
      lines.insert(fmt::format("connectivity {}: {} -> {};\n", link.name, ends.first, ends.second));
    }
    text_ += join({lines.begin(), lines.end()}, "");
  }

  void function(FunctionId id) {
    const Function& function = m_.functions[id];
    NamePool locals(m_);
    for (const auto& entry : spelling_.functions) locals.reserve(entry.second);
    spelling_.parameters.clear();
    for (const std::string& name : function.parameter_names)
      spelling_.parameters.push_back(locals.fresh(name));
    const std::string head =
        fmt::format("{}({}) =", spelling_.functions[id], join(spelling_.parameters));
    const std::string body =
        ExpressionPrinter(m_, spelling_, locals).with_lets(function.body, "\n  ");
    text_ += head +
             (head.size() + body.size() < kLineWidth && !body.starts_with("let ") ? " " : "\n  ") +
             body + ";\n";
  }

  std::string type(const Parameter& parameter) const {
    if (parameter.field != kNone) return print_type(m_, parameter.field);
    std::vector<std::string> parts(parameter.components.size());
    std::ranges::transform(parameter.components, parts.begin(),
                           [&](const Parameter& part) { return type(part); });
    return "{" + join(parts) + "}";
  }

  /// Prints the head of the fencil. Fields that a pass has added become parameters, and fields that
  /// colors have replaced are left out.
  void signature() {
    std::vector<std::string> parameters;
    for (const Parameter& parameter : program_.parameters) {
      const bool used = std::ranges::any_of(parameter_fields({parameter}),
                                            [&](FieldId id) { return fields_.contains(id); });
      if (used || !colorized_)
        parameters.push_back(
            (is_twin(parameter) ? spelling_.fields[parameter.field] : spelled(parameter.name)) +
            ": " + type(parameter));
    }
    std::vector<FieldId> added(fields_.begin(), fields_.end());
    std::erase_if(added, [&](FieldId id) {
      return m_.fields[id].role <= FieldRole::Snapshot || is_source_slot(id);
    });
    std::ranges::sort(added, {},
                      [&](FieldId id) { return std::pair(m_.whole_of(id), m_.fields[id].color); });
    for (const FieldId id : added)
      parameters.push_back(spelling_.fields[id] + ": " + print_type(m_, id));
    const bool fits = join(parameters).size() + program_.name.size() + 12 < kLineWidth;
    text_ += fmt::format("fencil {}({}) {{\n", spelled(program_.name),
                         fits ? join(parameters) : "\n    " + join(parameters, ",\n    "));
    temporaries();
  }

  /// Declares the fields that no statement declares.
  void temporaries() {
    const std::set<FieldId> taken = find_escaping(program_.body);
    std::set<FieldId> own = fields_;
    for_each_statement(program_.body, [&](const Statement& statement) {
      if (statement.kind == Statement::Kind::For) own.erase(statement.target);
    });
    NamePool names = globals_;
    ExpressionPrinter print(m_, spelling_, names);
    for (const FieldId id : own) {
      const FieldDecl& field = m_.fields[id];
      const bool is_kept =
          field.role == FieldRole::Snapshot && !escaping_.contains(id) && taken.contains(id);
      if (is_kept || field.is_resized ||
          (field.role != FieldRole::Temporary && field.role != FieldRole::Snapshot))
        continue;
      std::vector<AxisRange> bounds;
      for (const AxisId axis : m_.axes_of_kind(AxisSet::of(field.axes), AxisKind::Cartesian)) {
        const Extent extent = extent_of_limit(m_, m_.field(id), axis);
        bounds.push_back({axis, extent.lo, extent.hi});
      }
      declare(id, bounds, "  ", print);
    }
  }

  /// Even an empty set is printed, since a temporary with a set always has memory.
  void declare(FieldId id, const std::vector<AxisRange>& bounds, const std::string& indent,
               ExpressionPrinter& print) {
    std::vector<std::string> ranges;
    ranges.reserve(bounds.size());
    for (const AxisId axis : m_.fields[id].axes) {
      const auto range = std::ranges::find(bounds, axis, &AxisRange::axis);
      if (range != bounds.end()) ranges.push_back(print.range(axis, range->lb, range->ub));
    }
    text_ += fmt::format("{}temporary {}: {} @ ({});\n", indent, spelling_.fields[id],
                         print_type(m_, id), join(ranges));
  }

  /// Finds the snapshots that are read after the block in which they are taken. They are printed as
  /// temporaries, since a name ends with its block. Returns all snapshots that `body` takes.
  std::set<FieldId> find_escaping(const std::vector<Statement>& body) {
    std::set<FieldId> ended;
    std::set<FieldId> taken;
    const auto note_reads = [&](const Statement& statement) {
      for (Expr e : topological_order(expressions_of(statement))) {
        if (e->op == Op::Field && ended.contains(e->ref)) escaping_.insert(e->ref);
      }
    };
    for (const Statement& statement : body) {
      if (statement.kind == Statement::Kind::Keep) taken.insert(statement.target);
      if (!ended.empty()) for_each_statement(std::vector{statement}, note_reads);
      ended.merge(find_escaping(statement.then_body));
      ended.merge(find_escaping(statement.else_body));
    }
    taken.merge(ended);
    return taken;
  }

  void block(const std::vector<Statement>& body, const std::string& indent, NamePool& names) {
    for (const Statement& statement : body) {
      ExpressionPrinter print(m_, spelling_, names);
      std::vector<Expr> roots = expressions_of(statement);
      // A name would keep the values from before the loop.
      if (statement.kind == Statement::Kind::While) roots.clear();
      for (const auto& [name, value] : print.share(roots))
        text_ += fmt::format("{}{} = {};\n", indent, name, value);
      switch (statement.kind) {
        case Statement::Kind::Assign: assignment(statement, indent, print); break;
        case Statement::Kind::Fold: fold(statement, indent, print); break;
        case Statement::Kind::Keep:
          text_ += fmt::format("{}{} {} {};\n", indent, spelling_.fields[statement.target],
                               escaping_.contains(statement.target) ? "<-" : "=",
                               spelling_.fields[m_.fields[statement.target].of]);
          break;
        case Statement::Kind::Resize:
          declare(statement.target, statement.ranges, indent, print);
          break;
        case Statement::Kind::Swap:
          text_ += fmt::format("{0}{{{1}, {2}}} @ {3} <- {{{2}, {1}}};  # swaps their memory\n",
                               indent, spelling_.fields[statement.target],
                               spelling_.fields[statement.partner], set({statement.ranges}, print));
          break;
        case Statement::Kind::Fetch:
          text_ += fmt::format("{}{} <- {}[{} = {}];  # from the owners\n", indent,
                               spelling_.fields[statement.target], print(statement.value),
                               m_.axes[m_.location(statement.value->axes)].name,
                               print(statement.elements));
          break;
        case Statement::Kind::For:
        case Statement::Kind::While:
          text_ += fmt::format("{}{} {{\n", indent, loop_head(statement, print));
          block(statement.then_body, indent + "  ", names);
          text_ += indent + "}\n";
          break;
        case Statement::Kind::If:
          text_ += fmt::format("{}if ({}) {{\n", indent, print(statement.value));
          block(statement.then_body, indent + "  ", names);
          if (!statement.else_body.empty()) text_ += indent + "} else {\n";
          block(statement.else_body, indent + "  ", names);
          text_ += indent + "}\n";
      }
    }
  }

  std::string loop_head(const Statement& loop, ExpressionPrinter& print) {
    if (loop.kind == Statement::Kind::While)
      return "while (" + print.with_lets(loop.value, " ") + ")";
    const std::string first = print.index(loop.ranges[0].lb, 1);
    return fmt::format("for {} in {} .. {}", spelling_.fields[loop.target], first,
                       print.index(loop.ranges[0].ub, 1));
  }

  /// Prints a segment's index set. The range along a colorized location is left out, since no index
  /// set can describe the lattice points that the range selects.
  static std::string set(const Segment& segment, ExpressionPrinter& print) {
    std::vector<std::string> ranges;
    for (const AxisRange& range : segment.set) {
      if (range.axis == segment.colorized) continue;
      ranges.push_back(print.range(range.axis, range.lb, range.ub));
      if (!range.step->is(1)) ranges.back() += " step " + print.index(range.step, 1);
      if (!range.width->is(1)) ranges.back() += " width " + print.index(range.width, 1);
    }
    return "(" + join(ranges) + ")";
  }

  /// Prints an output's value, as a list if it depends on the slot that is being written.
  std::string value(Expr e, ExpressionPrinter& print) {
    const AxisSet slots = m_.axes_of_kind(e->axes, AxisKind::Slot);
    return slots.empty() ? print(e) : print.over_slots(e, *slots);
  }

  void assignment(const Statement& statement, const std::string& indent, ExpressionPrinter& print) {
    struct Part {
      std::string targets;
      std::string set;
      std::string values;
    };
    size_t outputs = 0;
    for (const Segment& segment : statement.segments) outputs += segment.outputs.size();
    const bool with_loop =
        outputs > targets_of(statement).size() || statement.segments[0].is_default;
    std::vector<Part> parts;
    for (const Segment& segment : statement.segments) {
      std::vector<std::string> targets;
      std::vector<std::string> values;
      const std::string where = segment.is_default ? "default" : set(segment, print);
      for (const Output& output : segment.outputs) {
        targets.push_back(spelling_.fields[output.target]);
        values.push_back(value(output.value, print));
      }
      parts.push_back(
          {tuple_of(targets), where, tuple_of(values, with_loop ? indent + "  " : indent)});
    }
    std::vector<std::string> left;
    std::vector<std::string> right;
    for (const Part& part : parts) {
      if (!with_loop) {
        // A tuple of targets is one segment only if it has a set.
        const bool bare = part.set == "()" && part.targets[0] != '{';
        left.push_back(part.targets + (bare ? "" : " @ " + part.set));
        right.push_back(part.values);
        continue;
      }
      const size_t n = std::ranges::find(left, part.targets) - left.begin();
      if (n == left.size()) left.push_back(part.targets);
      right.resize(left.size());
      right[n] += fmt::format("{}  {}: {};\n", indent, part.set, part.values);
    }
    if (!with_loop)
      text_ += fmt::format("{}{} <- {};\n", indent, tuple_of(left), tuple_of(right, indent));
    for (size_t n = 0; with_loop && n < left.size(); ++n) {
      text_ += fmt::format("{0}{1} <- with {{\n{2}{0}}};\n", indent, left[n], right[n]);
    }
  }

  void fold(const Statement& statement, const std::string& indent, ExpressionPrinter& print) {
    std::vector<std::string> head = {std::string(info_of(statement.op).name),
                                     print(statement.value)};
    for (const AxisId axis : statement.bins) head.push_back(m_.axes[axis].name);
    text_ += fmt::format("{}{} <- fold({}) {{\n", indent, spelling_.fields[statement.target],
                         join(head));
    for (const Segment& segment : statement.segments) {
      const std::string where = set(segment, print);
      // A colorized segment has each of its outputs once for each color.
      const size_t colors = segment.outputs.size() / (1 + statement.bins.size());
      for (size_t color = 0; color < colors; ++color) {
        std::vector<std::string> values;
        for (size_t n = color; n < segment.outputs.size(); n += colors)
          values.push_back(print(segment.outputs[n].value));
        text_ += fmt::format("{}  {}: {};\n", indent, where, tuple_of(values));
      }
    }
    text_ += indent + "};\n";
  }

  const Program& program_;
  Module& m_;
  NamePool globals_;
  Spelling spelling_;
  std::set<FieldId> fields_;
  /// The axes whose index the program asks for.
  AxisSet indexed_;
  std::set<ConnectivityId> connectivities_;
  std::set<FunctionId> called_;
  /// The functions to print, each after the functions that it calls.
  std::vector<FunctionId> functions_;
  bool colorized_ = false;
  std::set<FieldId> escaping_;
  std::string text_;
};

}  // namespace

std::string print(const Program& program,
                  const std::function<std::string(const Function&)>& comment) {
  std::string text;
  with_deep_stack(program.module->depth(),
                  [&] { text = ProgramPrinter(close_functions(program)).run(comment); });
  return text;
}

std::string print_type(const Module& module, FieldId field) {
  const FieldDecl& declared = module.fields[field];
  std::vector<std::string> axes(declared.axes.size());
  std::ranges::transform(declared.axes, axes.begin(),
                         [&](AxisId axis) { return module.axes[axis].name; });
  return std::string(name_of(declared.dtype)) + (axes.empty() ? "" : "[" + join(axes) + "]");
}

}  // namespace fencil
