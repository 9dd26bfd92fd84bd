#include "frontend/elaborate/builtins.hpp"

#include <algorithm>
#include <limits>
#include <numbers>

#include "frontend/elaborate/iterate.hpp"
#include "frontend/elaborate/iterators.hpp"
#include "frontend/elaborate/lists.hpp"
#include "frontend/elaborate/moves.hpp"
#include "frontend/elaborate/numbers.hpp"
#include "frontend/elaborate/reductions.hpp"
#include "frontend/elaborate/scans.hpp"
#include "frontend/ir/extent.hpp"

namespace fencil::elaboration {
namespace {

using Kind = Value::Kind;
using Invoke = std::function<Value(Values)>;

/// The most moves of one iterator. Each shifted iterator has its own copy of the moves, so their
/// cost is quadratic.
constexpr size_t kMaxWalk = 1000;

size_t longest_walk(const Value& iterator) {
  size_t longest = iterator.moves.size();
  for (const Value& part : iterator.parts) longest = std::max(longest, longest_walk(part));
  return longest;
}

std::optional<DType> type_named(std::string_view name) {
  if (name == "int") return DType::Int64;
  return name == "float" ? DType::Float64 : dtype_named(name);
}

/// Returns the type that `value` names, or the type of `value` if it is a number.
DType type_of(Context& c, const Value& value) {
  if (value.is(Kind::Number) || value.is(Kind::Iterator)) return c.number(value).expr->dtype;
  const std::optional<DType> named =
      value.is(Kind::Function) ? type_named(value.callable->name) : std::nullopt;
  if (!named) c.mismatch("a type", value);
  return *named;
}

Value curried(std::string name, int arity, Invoke invoke) {
  return Value::function({std::move(name), arity, std::move(invoke)});
}

Extent extent_of(Context& c, const Value& value, const Value& along) {
  const AxisId axis = c.axis(along);
  const auto found = std::ranges::find(value.ranges, axis, &AxisRange::axis);
  if (found != value.ranges.end()) return {found->lb, found->ub};
  std::vector<Expr> reads;
  AxisSet axes;
  map_expressions(c.data(value), [&](Expr e) {
    axes |= e->axes;
    return reads.emplace_back(c.transparent(e));
  });
  const bool applies = axes.has(axis) || c.module.axes[axis].kind == AxisKind::Slot;
  const Extent extent = applies ? shared_extent(c.module, reads, axis) : Extent{};
  if (!extent) {
    c.refuse(fmt::format("{} has no bounds along {}", describe(c.module, c.data(value)),
                         c.module.axes[axis].name));
  }
  return extent;
}

Value map_tuples(Context& c, const Value& function, Values tuples, bool deep) {
  for (Value& tuple : tuples) tuple = tuple.is(Kind::Iterator) ? c.data(tuple) : tuple;
  if (tuples.empty()) c.refuse("there is no tuple to map over");
  for (const Value& tuple : tuples) {
    if (!tuple.is(Kind::Tuple)) c.mismatch("a tuple", tuple);
    if (tuple.parts.size() != tuples[0].parts.size())
      c.mismatch(describe(c.module, tuples[0]), tuple);
  }
  Values results;
  for (size_t i = 0; i < tuples[0].parts.size(); ++i) {
    Values parts(tuples.size());
    std::ranges::transform(tuples, parts.begin(),
                           [&](const Value& tuple) { return tuple.parts[i]; });
    results.push_back(deep && parts[0].is(Kind::Tuple) ? map_tuples(c, function, parts, deep)
                                                       : c.call(function, parts));
  }
  return c.tuple(std::move(results));
}

Value as_fieldop(Context& c, const Values& settings) {
  if (settings.empty() || settings.size() > 2)
    c.refuse("`as_fieldop` takes a stencil, and optionally a domain");
  if (settings.size() == 2 && !settings[1].is(Kind::Set)) c.mismatch("a domain", settings[1]);
  Value stencil = settings[0];
  if (!stencil.is(Kind::Function)) c.mismatch("a stencil", stencil);
  // Only a scan needs the domain. Any other stencil has the same value at a position whatever its
  // domain is.
  if (settings.size() == 2 && stencil.callable->over_levels) {
    const std::vector<AxisRange>& domain = settings[1].ranges;
    const auto levels = std::ranges::find(domain, c.module.vertical, &AxisRange::axis);
    if (levels != domain.end()) stencil = settings[0].callable->over_levels(*levels);
  }
  return curried("as_fieldop", kNone, [&c, stencil](Values fields) {
    for (Value& field : fields) field = c.data(std::move(field));
    return c.data(c.call(stencil, std::move(fields)));
  });
}

Value reduce_slots(Context& c, const Values& v) {
  Module& m = c.module;
  constexpr std::array ops = {Op::Add, Op::Min, Op::Max, Op::And, Op::Or};
  const auto* op = std::ranges::find_if(
      ops, [&](Op o) { return v[0].callable && v[0].callable->name == info_of(o).name; });
  if (op == ops.end()) c.mismatch("`plus`, `minimum`, `maximum`, `and_` or `or_`", v[0]);
  if (!v[1].is(Kind::Connectivity)) c.mismatch("a connectivity", v[1]);
  const int variable = m.new_variable();
  const Value slot = Value::number(m.var(variable, DType::Int64));
  Expr present = convert(c, c.number(c.call(v[2], {slot})), DType::Bool, "the condition");
  Value term = c.number(c.call(v[3], {slot}));
  if (*op == Op::And || *op == Op::Or) term.expr = convert(c, term, DType::Bool, "the term");
  const Op on_numbers = *op == Op::And ? Op::Min : *op;
  return fold_list(c, *op == Op::Or ? Op::Max : on_numbers,
                   Value::list(v[1].id, variable, present, term));
}

class Table {
 public:
  explicit Table(Context& context) : c_(context) {
    add_numbers();
    add_tuples();
    add_iterators();
    add_lists();
    add_domains();
  }

  std::map<std::string, Value> entries;

 private:
  /// Hands the context to `invoke`, so that no builtin refers to this table.
  void add(const std::string& name, int arity, std::function<Value(Context&, Values&)> invoke) {
    entries[name] = Value::function(
        {name, arity, [&c = c_, f = std::move(invoke)](Values v) { return f(c, v); }, true});
  }

  void add_numbers() {
    for (const OpInfo& info : builtin_ops()) {
      add(std::string(info.name), info.arity,
          [op = info.op](Context& c, Values& v) { return apply_op(c, op, v); });
    }
    for (const char* name : {"bool", "int", "int8", "int16", "int32", "int64", "uint8", "uint16",
                             "uint32", "uint64", "float", "float32", "float64"}) {
      add(name, 1,
          [to = *type_named(name)](Context& c, Values& v) { return cast_value(c, v[0], to); });
    }
    for (const bool wraps : {false, true}) {
      add(wraps ? "wrapping_cast" : "cast_", 2,
          [wraps](Context& c, Values& v) { return cast_value(c, v[0], type_of(c, v[1]), wraps); });
    }
    add("round", kNone, round_value);
    add("clip", 3, clip);
    add("fma", 3, [](Context& c, Values& v) { return apply_op(c, Op::Fma, v); });
    add("if_", 3, [](Context& c, Values& v) { return choose(c, Op::If, v[0], v[1], v[2]); });
    add("select", 3, [](Context& c, Values& v) { return choose(c, Op::Select, v[0], v[1], v[2]); });
    entries["inf"] = Value::number(
        c_.module.literal(Scalar::of(DType::Float64, std::numeric_limits<double>::infinity())),
        true);
    entries["pi"] =
        Value::number(c_.module.literal(Scalar::of(DType::Float64, std::numbers::pi)), true);
    entries["nan"] = Value::number(c_.module.missing(DType::Float64), true);
  }

  void add_tuples() {
    add("make_tuple", kNone, [](Context& c, Values& v) {
      if (v.empty()) c.refuse("a tuple needs a component");
      return c.tuple(v);
    });
    add("tuple_get", 2, [](Context& c, Values& v) { return component_of(c, v[1], v[0]); });
    for (const bool deep : {false, true}) {
      const std::string name = deep ? "tree_map_tuple" : "map_tuple";
      add(name, 1, [=](Context& c, Values& v) {
        return curried(name, kNone, [&c, f = v[0], deep](Values tuples) {
          return map_tuples(c, f, std::move(tuples), deep);
        });
      });
    }
  }

  void add_iterators() {
    add("deref", 1, [](Context& c, Values& v) { return c.data(v[0]); });
    add("can_deref", 1, [](Context& c, Values& v) { return can_deref(c, v[0]); });
    add("shift", kNone, [](Context& c, Values& v) {
      return curried("shift", 1, [&c, moves = moves_from(c, v)](Values it) {
        Value moved = shift_iterator(c.module, moves, std::move(it[0]));
        if (longest_walk(moved) > kMaxWalk) {
          c.refuse(fmt::format("this iterator has been shifted more than {} times", kMaxWalk),
                   "add up the offsets, and shift once");
        }
        return moved;
      });
    });
    add("lift", 1, [](Context& c, Values& v) {
      return curried("lift", kNone,
                     [&c, f = v[0]](Values its) { return lift(c, f, std::move(its)); });
    });
    add("as_fieldop", kNone, as_fieldop);
    add("let_here", 2, [](Context& c, Values& v) { return let_here(c, v[0], v[1]); });
    add("iterate", kNone, make_iterate);
    add("scan", kNone, make_scan);
    add(kInferred, kNone, [](Context& c, Values&) -> Value {
      c.refuse("`inferred` can only be the range of a scan");
    });
  }

  void add_lists() {
    add("neighbors", 2, [](Context& c, Values& v) { return neighbors(c, v[0], v[1]); });
    add("make_const_list", 1, [](Context& c, Values& v) { return c.data(v[0]); });
    add("list_get", 2, [](Context& c, Values& v) {
      const Value list = c.data(v[1]);
      if (list.is(Kind::List)) return list_item(c, list, v[0]);
      c.integer(v[0], "a slot");
      return Value(list);
    });
    for (const char* name : {"map_list", "map_"}) {
      add(name, 1, [name](Context& c, Values& v) {
        return curried(name, kNone,
                       [&c, f = v[0]](Values lists) { return map_list(c, f, std::move(lists)); });
      });
    }
    add("reduce", 2, [](Context& c, Values& v) {
      return curried("reduce", kNone, [&c, v](Values lists) {
        return reduce_lists(c, v[0], v[1], std::move(lists));
      });
    });
    for (const auto& [name, op] :
         {std::pair("sum", Op::Add), {"min_over", Op::Min}, {"max_over", Op::Max}}) {
      add(name, kNone, [op](Context& c, Values& v) { return reduce_along(c, op, v); });
    }
    add("reduce_slots", 4, reduce_slots);
    add("source_slot", 1, [](Context& c, Values& v) {
      if (!v[0].is(Kind::Connectivity) || !c.module.connectivities[v[0].id].is_transposed)
        c.mismatch("a transposed connectivity, such as `C2E_transposed`", v[0]);
      return make_list(c, v[0].id, [&](Expr slot) {
        return Value::number(c.module.source_slot(v[0].id, slot));
      });
    });
  }

  void add_domains() {
    add("index", 1, [](Context& c, Values& v) {
      if (!v[0].is(Kind::Connectivity)) return Value::number(c.module.index(c.axis(v[0])));
      return make_list(c, v[0].id, [](Expr slot) { return Value::number(slot); });
    });
    add("lo", 2, [](Context& c, Values& v) { return Value::number(extent_of(c, v[0], v[1]).lo); });
    add("hi", 2, [](Context& c, Values& v) { return Value::number(extent_of(c, v[0], v[1]).hi); });
    add("get_domain_range", 2, [](Context& c, Values& v) {
      const Extent extent = extent_of(c, v[0], v[1]);
      return Value::tuple({Value::number(extent.lo), Value::number(extent.hi)});
    });
    add("named_range", 3, [](Context& c, Values& v) {
      Value set{Kind::Set};
      Expr one = c.module.integer(1);
      add_range(c, set,
                {c.axis(v[0]), c.uniform_integer(v[1], "a bound"),
                 c.uniform_integer(v[2], "a bound"), one, one});
      return set;
    });
    for (const char* name : {"cartesian_domain", "unstructured_domain"}) {
      add(name, kNone, [](Context& c, Values& v) {
        Value set{Kind::Set};
        for (const Value& part : v) {
          if (!part.is(Kind::Set)) c.mismatch("a `named_range`", part);
          for (const AxisRange& range : part.ranges) add_range(c, set, range);
        }
        return set;
      });
    }
    add("concat_where", 3, [](Context& c, Values& v) { return concat_where(c, v[0], v[1], v[2]); });
    // Every value is already the same all along the axes that it lacks.
    add("broadcast", 2, [](Context& c, Values& v) {
      for (const Value& axis : leaves_of(v[1])) c.axis(axis);
      return c.data(v[0]);
    });
  }

  Context& c_;
};

}  // namespace

std::map<std::string, Value> make_builtins(Context& context) { return Table(context).entries; }

std::vector<std::string> builtin_names() {
  Module scratch;
  Context context(scratch);
  std::vector<std::string> names;
  for (const auto& builtin : make_builtins(context)) names.push_back(builtin.first);
  return names;
}

void add_range(Context& context, Value& set, AxisRange range) {
  if (std::ranges::count(set.ranges, range.axis, &AxisRange::axis) > 0) {
    context.refuse(
        fmt::format("this index set names {} twice", context.module.axes[range.axis].name));
  }
  if (range.step->is_literal() && range.step->attr < 1) {
    context.refuse(fmt::format("a step must be at least 1, but this one is {}", range.step->attr));
  }
  set.ranges.push_back(range);
}

Value component_of(Context& context, Value tuple, Value position) {
  if (tuple.is(Kind::Iterator)) tuple = context.data(std::move(tuple));
  if (tuple.is(Kind::List)) {
    tuple.parts[0] = component_of(context, tuple.item(), std::move(position));
    return tuple;
  }
  if (!tuple.is(Kind::Tuple)) {
    context.refuse(fmt::format("only a tuple or a list has components, but this is {}",
                               describe(context.module, tuple)),
                   "to read at an index, name its axis: `u[K = 0]`");
  }
  Expr which = context.integer(std::move(position), "the position in a tuple");
  if (!which->is_literal()) context.refuse("the position in a tuple must be a constant");
  if (which->attr < 0 || which->attr >= std::ssize(tuple.parts)) {
    context.refuse(
        fmt::format("{} has no component {}", describe(context.module, tuple), which->attr),
        "components count from 0");
  }
  return tuple.parts[which->attr];
}

}  // namespace fencil::elaboration
