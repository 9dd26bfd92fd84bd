#include "frontend/color/colorize.hpp"

#include <algorithm>
#include <bit>
#include <map>

#include "frontend/ir/capture.hpp"

namespace fencil {
namespace {

class Colorizer {
 public:
  Colorizer(Module& module, const LookupTable& lookup, const ColorCounts& colors)
      : m_(module),
        lookup_(lookup),
        colors_(colors),
        axes_{m_.add_axis({m_.unused_axis_name("I")}), m_.add_axis({m_.unused_axis_name("J")})} {}

  LatticeAxes axes() const { return axes_; }

  void colorize_segment(Segment& segment, const std::string& fencil) {
    const AxisSet axes = AxisSet::of(m_.fields[segment.outputs[0].target].axes) | segment.ranged();
    const AxisId location = m_.location(axes);
    if (location == kNone || !on_lattice(location)) return;
    if (!std::ranges::all_of(segment.outputs,
                             [&](const Output& output) { return possible(output.value); }))
      return;

    std::vector<Output> outputs;
    for (auto [target, value, span] : segment.outputs) {
      const bool is_stencil = value->op == Op::Call || value->operands.empty();
      if (!is_stencil) value = outline(m_, fencil + "_" + m_.fields[target].name, value);
      for (int color = 0; color < colors_(axes); ++color)
        outputs.push_back({field(target, color), top_.colorize_expression(value, color)});
    }
    segment.outputs = std::move(outputs);
    segment.colorized = location;
    for (AxisRange& range : segment.set) {
      if (range.axis != location) range.axis = cartesian(range.axis);
    }
  }

 private:
  /// Colorizes the expressions of one function, or those outside all functions.
  class Body {
   public:
    /// `first` gives, for each parameter, the position of its color 0 in the expanded list.
    Body(Colorizer& owner, std::vector<int> first)
        : owner_(owner), m_(owner.m_), first_(std::move(first)) {}

    /// The value of `e` at the elements of one color.
    Expr colorize_expression(Expr e, int color) {
      if (m_.location(e->axes) == kNone) color = 0;
      const auto [entry, is_new] = done_.try_emplace({e->id, color});
      const SpanScope span(m_, e->span);
      if (is_new) entry->second = colorize_node(e, color);
      return entry->second;
    }

   private:
    Expr colorize_node(Expr e, int color) {
      switch (e->op) {
        case Op::Field:
        case Op::Arg: return colorize_reference(e, color);
        case Op::Lo:
        case Op::Hi:
          return e->attr == kNone || m_.axes[e->ref].kind == AxisKind::Location
                     ? e
                     : m_.bound(e->op, owner_.field(static_cast<FieldId>(e->attr), 0), e->ref);
        case Op::Index: return index(e->ref, color);
        case Op::Neighbor: return colorize_shift(e, color);
        case Op::Call: return colorize_call(e, color);
        default: return colorize_builtin(e, color);
      }
    }

    Expr colorize_reference(Expr e, int color) {
      if (e->op == Op::Field) return m_.field(owner_.field(e->ref, color));
      return m_.arg(first_[e->ref] + color, e->dtype, AxisSet::of(owner_.cartesian(e->axes)));
    }

    Expr colorize_builtin(Expr e, int color) {
      if (Expr known = owner_.known_from_states(e, color)) return known;
      std::vector<Expr> operands = e->operands;
      for (Expr& operand : operands) operand = colorize_expression(operand, color);
      if (e->op == Op::Where && m_.axes[e->ref].kind == AxisKind::Location) {
        return m_.choose(Op::If, m_.between(operands[0], index(e->ref, color), operands[1]),
                         operands[2], operands[3]);
      }
      // The planner would count the reads that a constant slot rules out.
      if (e->op == Op::Let && operands[0]->is_literal())
        return m_.substitute(operands[1], e->variable(), {{operands[0]}});
      const bool has_axis = e->op == Op::At || e->op == Op::Where;
      return m_.rebuild(e, has_axis ? owner_.cartesian(e->ref) : e->ref, std::move(operands));
    }

    Expr index(AxisId axis, int color) {
      if (m_.axes[axis].kind != AxisKind::Location) return m_.index(owner_.cartesian(axis));
      return m_.cast(m_.field(owner_.field(m_.numbering_field(axis, FieldRole::Number), color)),
                     DType::Int64);
    }

    /// `color` is that of the shift itself, and the lookup table gives the color of its operand.
    Expr colorize_shift(Expr e, int color) {
      const LatticeMove move = owner_.lookup_of(e->ref)->moves[color][(*e)[0]->attr];
      if (move.color == kNone) return m_.missing(e->dtype);
      Expr moved = colorize_expression((*e)[1], move.color);
      if (move.dj != 0) moved = m_.shift(owner_.axes_.column, m_.integer(move.dj), moved);
      return move.di == 0 ? moved : m_.shift(owner_.axes_.row, m_.integer(move.di), moved);
    }

    Expr colorize_call(Expr e, int color) {
      std::vector<Expr> arguments;
      for (size_t i = 0; i < e->operands.size(); ++i) {
        const int colors = owner_.colors_(m_.functions[e->ref].parameters[i]->axes);
        for (int c = 0; c < colors; ++c) arguments.push_back(colorize_expression((*e)[i], c));
      }
      return m_.call(owner_.colorize_function(e->ref)[color], std::move(arguments));
    }

    Colorizer& owner_;
    Module& m_;
    std::vector<int> first_;
    std::map<std::pair<int, int>, Expr> done_;
  };

  bool on_lattice(AxisId location) const { return colors_.by_location.contains(location); }

  const ConnectivityLookup* lookup_of(ConnectivityId id) const {
    const Connectivity& link = m_.connectivities[id];
    const auto found = lookup_.connectivities.find(
        m_.connectivities[link.reorders == kNone ? id : link.reorders].name);
    return found == lookup_.connectivities.end() ? nullptr : &found->second;
  }

  bool possible(Expr e) {
    if (const auto found = possible_.find(e); found != possible_.end()) return found->second;
    const bool jumps = e->op == Op::At && m_.axes[e->ref].kind == AxisKind::Location;
    const AxisId location = m_.location(e->axes);
    return possible_[e] =
               !jumps && (location == kNone || on_lattice(location)) &&
               (e->op != Op::Neighbor || lookup_of(e->ref)) &&
               (e->op != Op::Call || possible(m_.functions[e->ref].body)) &&
               std::ranges::all_of(e->operands, [&](Expr operand) { return possible(operand); });
  }

  /// The slots of a sparse field become an ordinary axis.
  AxisId cartesian(AxisId axis) {
    if (m_.axes[axis].kind != AxisKind::Slot) return axis;
    const auto [entry, is_new] = slot_axes_.try_emplace(axis);
    if (is_new) {
      entry->second = m_.add_axis({m_.unused_axis_name(m_.axes[axis].name + "_slot"),
                                   AxisKind::Cartesian, m_.axes[axis].connectivity});
    }
    return entry->second;
  }

  template <typename Axes>
  std::vector<AxisId> cartesian(const Axes& axes) {
    std::vector<AxisId> mapped;
    for (const AxisId axis : axes) {
      if (m_.axes[axis].kind == AxisKind::Location) {
        mapped.insert(mapped.end(), {axes_.row, axes_.column});
      } else {
        mapped.push_back(cartesian(axis));
      }
    }
    return mapped;
  }

  FieldId field(FieldId id, int color) {
    const FieldDecl& whole = m_.fields[id];
    if (m_.location(AxisSet::of(whole.axes)) == kNone) return id;
    return m_.derived_field({fmt::format("{}_{}", whole.name, color), whole.dtype,
                             cartesian(whole.axes), FieldRole::Color, id, color});
  }

  /// The name for one color of `value`.
  std::string with_color(const std::string& name, Expr value, int color) const {
    return m_.location(value->axes) == kNone ? name : fmt::format("{}_{}", name, color);
  }

  /// Gives `colored` one parameter for each color of each parameter of `whole`. The result
  /// colorizes expressions that refer to these parameters.
  Body colorize_parameters(const Function& whole, Function& colored) {
    std::vector<int> first = {0};
    for (Expr parameter : whole.parameters)
      first.push_back(first.back() + colors_(parameter->axes));
    Body body(*this, std::move(first));
    for (size_t i = 0; i < whole.parameters.size(); ++i) {
      Expr parameter = whole.parameters[i];
      for (int color = 0; color < colors_(parameter->axes); ++color) {
        colored.parameter_names.push_back(with_color(whole.parameter_names[i], parameter, color));
        colored.parameters.push_back(body.colorize_expression(parameter, color));
      }
    }
    return body;
  }

  /// The tuple of functions that replaces a function, with one for each color of the result.
  const std::vector<FunctionId>& colorize_function(FunctionId id) {
    const auto [entry, is_new] = tuples_.try_emplace(id);
    if (!is_new) return entry->second;
    const Function& whole = m_.functions[id];
    Function colored;
    Body body = colorize_parameters(whole, colored);
    for (int color = 0; color < colors_(whole.body->axes); ++color) {
      colored.name = with_color(whole.name, whole.body, color);
      colored.body = body.colorize_expression(whole.body, color);
      entry->second.push_back(m_.add_function(colored));
    }
    return entry->second;
  }

  /// If `e` reads a slot state, returns a bit for each value that the state takes on this color.
  /// Otherwise returns 0.
  uint64_t states_of(Expr e, int color) const {
    if (e->op != Op::At || (*e)[1]->op != Op::Field) return 0;
    const FieldDecl& state = m_.fields[(*e)[1]->ref];
    if (state.role == FieldRole::SourceSlot) return source_slots_of(state.of, (*e)[0], color);
    if (!(*e)[0]->is_literal() ||
        (state.role != FieldRole::LatticeSlot && state.role != FieldRole::FileSlot))
      return 0;
    const std::vector<uint64_t>& by_file_slot = lookup_of(state.of)->lattice_slots[color];
    if (state.role == FieldRole::LatticeSlot) return by_file_slot[(*e)[0]->attr];
    uint64_t states = 0;
    for (size_t slot = 0; slot < by_file_slot.size(); ++slot)
      states |= (by_file_slot[slot] >> (*e)[0]->attr & 1) << slot;
    return states;
  }

  /// The same for the slot of the original table that `slot` of a transposed one leads back along.
  uint64_t source_slots_of(ConnectivityId transposed, Expr slot, int color) const {
    const ConnectivityLookup* table = lookup_of(transposed);
    if (!table) return 0;
    const std::vector<uint64_t>& by_lattice_slot = table->source_slots[color];
    // A reordered sum asks for the file's slot that a lattice slot stands for.
    Expr state = slot->op == Op::Cast && (*slot)[0]->op == Op::At ? (*(*slot)[0])[1] : nullptr;
    const bool is_reordered = state && state->op == Op::Field &&
                              m_.fields[state->ref].role == FieldRole::FileSlot &&
                              m_.fields[state->ref].of == transposed;
    if (is_reordered) slot = (*(*slot)[0])[0];
    if (!slot->is_literal() || slot->attr < 0 || slot->attr >= std::ssize(by_lattice_slot))
      return 0;
    if (is_reordered || table->lattice_slots.empty()) return by_lattice_slot[slot->attr];
    uint64_t sources = 0;
    for (size_t k = 0; k < by_lattice_slot.size(); ++k)
      sources |= table->lattice_slots[color][slot->attr] >> k & 1 ? by_lattice_slot[k] : 0;
    return sources;
  }

  /// If `e` reads or tests a slot state, and all elements of this color give the same answer,
  /// returns that answer as a literal. Otherwise returns null.
  Expr known_from_states(Expr e, int color) {
    if (const uint64_t states = states_of(e, color); std::has_single_bit(states)) {
      return m_.literal({e->dtype, std::countr_zero(states)});
    }
    const uint64_t states = e->op == Op::Le ? states_of((*e)[0], color) : 0;
    if (states == 0) return nullptr;
    if (static_cast<int>(std::bit_width(states)) - 1 <= (*e)[1]->attr) return m_.boolean(true);
    return std::countr_zero(states) > (*e)[1]->attr ? m_.boolean(false) : nullptr;
  }

  Module& m_;
  const LookupTable& lookup_;
  const ColorCounts& colors_;
  LatticeAxes axes_;
  Body top_{*this, {}};
  std::map<Expr, bool> possible_;
  std::map<AxisId, AxisId> slot_axes_;
  std::map<FunctionId, std::vector<FunctionId>> tuples_;
};

}  // namespace

Program colorize(Program program, const LookupTable& lookup, const ColorCounts& colors,
                 LatticeAxes& axes, const std::function<bool(const Segment&)>& is_wanted) {
  Colorizer colorizer(*program.module, lookup, colors);
  axes = colorizer.axes();
  for_each_statement(program.body, [&](Statement& statement) {
    for (Segment& segment : statement.segments) {
      if (!is_wanted || is_wanted(segment)) colorizer.colorize_segment(segment, program.name);
    }
  });
  return program;
}

}  // namespace fencil
