#include "tests/random/expressions.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace fencil::test {

ExpressionWriter::ExpressionWriter(uint64_t seed, ProgramKind kind, std::set<uint64_t> pruned)
    : Choices(seed, std::move(pruned)), kind_(kind) {
  types_ = kind.floats ? std::vector<string>{"float64", "float64", "float32"}
                       : std::vector<string>{"int64", "int32"};
  for (int n = 0; n < 3; ++n)
    types_.push_back(
        word({"int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"}));
  const bool wraps = chance(35);
  for (const string& axis : axes({})) {
    if (!wraps || chance(25)) continue;
    periodic_.insert(axis);
    functions_ += "periodic " + axis + ";\n";
  }
}

/// With a value for each `$`.
std::string ExpressionWriter::filled(const string& form, const string& type, const Place& at) {
  std::vector<string> operands(std::ranges::count(form, '$'));
  for (string& operand : operands) operand = value(type, at.deeper());
  return fill(form, operands);
}

std::vector<Link> ExpressionWriter::links(const string& from) const {
  std::vector<Link> all = {{"V2E", "Edge", 3}, {"V2C", "Cell", 3}, {"V2E2V", "Vertex", 3}};
  if (from == "Cell")
    all = {{"C2E", "Edge", 3}, {"C2V", "Vertex", 3}, {"C2E2C", "Cell", 3}, {"C2E2CO", "Cell", 4}};
  if (from == "Edge")
    all = {{"E2C", "Cell", 2}, {"E2V", "Vertex", 2}, {"E2C2E", "Edge", 4}, {"E2C2V", "Vertex", 4}};
  if (!kind_.triangles) all.resize(2);
  if (from == "Cell") all.push_back({"N", "Cell", 2});
  return all;
}

std::vector<std::string> ExpressionWriter::axes(const Place& at) const {
  std::vector<string> all;
  if (!kind_.on_mesh) all = {"I", "J"};
  if (at.levels) all.emplace_back("K");
  return all;
}

std::string ExpressionWriter::any_axis(const Place& at) {
  return kind_.on_mesh && (!at.levels || chance(40)) ? at.location : pick(axes(at));
}

std::string ExpressionWriter::leaf(const string& type, const Place& at) {
  if (chance(5))
    return fill("$($)",
                {type, word({"n", "total", number(-3, 9), "index(" + any_axis(at) + ")",
                             word({"flag", "lo(profile, K)", "get_domain_range(profile, K)[1]",
                                   kind_.floats ? word({"pi", "inf", "nan", "0.25"}) : "1"})})});
  if (kind_.on_mesh && chance(3)) return fill("$(w$[$])", {type, at.location, number(0, 1)});
  if (at.levels && chance(4)) return type + "(profile)";
  std::vector<Named> usable;
  for (const Named& named : names_) {
    const Place& its = named.place;
    if (its.location != at.location || (its.levels && !at.levels) || its.reach > at.reach) continue;
    usable.insert(usable.end(), named.name[0] == 't' ? 4 : 1, named);
  }
  const Named one = pick(usable);
  return one.type == type ? one.name : fill("$($)", {type, one.name});
}

std::string ExpressionWriter::condition(const Place& at) {
  if (chance(15)) {
    const string form = word(
        {"($ and $)", "($ or $)", "($ and not $)", "and_($, $)", "or_(not_($), $)", "xor_($, $)"});
    return fill(form, {value("bool", at.deeper()), value("bool", at.deeper())});
  }
  if (chance(15)) return fill("can_deref($)", {moved(pick(types_), at.guarded())});
  if (at.reach > 0 && !axes(at).empty() && chance(10))
    return fill("$[$ - 1]", {value("bool", at.deeper(1)), pick(axes(at))});
  if (kind_.floats && chance(10)) {
    const string type = types_[1 + below(2)];
    return filled(word({"isnan($)", "isinf($)", "isfinite($)"}), type, at);
  }
  const string form =
      chance(70)
          ? "($ " + word({"<", "<=", "==", "!=", ">", ">="}) + " $)"
          : word({"less", "less_equal", "eq", "not_eq", "greater", "greater_equal"}) + "($, $)";
  return filled(form, pick(types_), at);
}

std::string ExpressionWriter::arithmetic(const string& type, const Place& at) {
  const bool is_float = type[0] == 'f';
  if (is_float && kind_.math && chance(40)) {
    if (chance(15)) return filled(word({"power($, $)", "arctan2($, $)", "hypot($, $)"}), type, at);
    return filled(
        word({"cbrt",  "exp",  "log",    "gamma",  "sin",    "cos",     "tan",     "sinh",
              "cosh",  "tanh", "arcsin", "arccos", "arctan", "arcsinh", "arccosh", "arctanh",
              "log10", "log2", "log1p",  "expm1",  "erf",    "erfc"}) +
            "($)",
        type, at);
  }
  if (chance(70))
    return filled(word({"($ + $)", "($ + $)", "($ - $)", "($ * $)", "($ * $ + $)", "($ / $)",
                        "minimum($, $)", "maximum($, -$)", "(abs($) - 2 * $)"}),
                  type, at);
  if (chance(25))
    return filled(is_float ? word({"sqrt($)", "fma($, $, $)"})
                           : word({"and_($, $)", "or_($, $)", "xor_($, $)"}),
                  type, at);
  return filled(word({"($ % $)", "floordiv($, $)", "fmod($, $)", "(floor($) + power($, 2))",
                      "(ceil($) - trunc($))", "(sign($) * round($))", "clip($, $, $)",
                      "plus($, neg($))", "minus($, multiplies($, +$))", "divides(mod($, 4), $)",
                      "floordiv($, 8)", "($ / 2 + $ % 3)"}),
                type, at);
}

/// The forms of GT4Py's iterator IR, and others that elaboration takes away.
std::string ExpressionWriter::functional(const string& type, const Place& at) {
  if (at.reach > 0 && !axes(at).empty() && chance(40)) {
    const string axis = pick(axes(at));
    const string operand = value(type, at.deeper(1));
    if (chance(30)) return fill("(let v = $ in v[$ + 1] - v)", {operand, axis});
    if (chance(30))
      return fill("let_here($, fn(v) -> (v * $)[$ + 1])",
                  {value(type, at.deeper()), operand, axis});
    const string form = word({"deref(lift($)($, $))", "as_fieldop($)($, $)"});
    return fill(form, {"fn(p, q) -> deref(shift(" + axis + ", -1)(p)) - deref(q)", operand,
                       leaf(type, at)});
  }
  return filled(
      word({"{$, $}[1]", "tuple_get(0, make_tuple($, $))", "map_tuple(minus)({$, $}, {$, $})[1]",
            "tree_map_tuple(neg)({$, {$, $}})[1][0]", "(fn(p, q) -> p * p - q)($, $)",
            "broadcast($, {K})"}),
      type, at);
}

std::string ExpressionWriter::converted(const string& type, const Place& at) {
  const string operand = value(chance(30) ? "bool" : pick(types_), at.deeper());
  if (chance(60)) return fill("$($)", {type, operand});
  if (chance(30))
    return fill("$($($))", {type, kind_.floats ? word({"int", "float"}) : "int", operand});
  return fill("$($, $)", {word({"cast_", "wrapping_cast"}), operand, type});
}

std::string ExpressionWriter::region(const Place& at) {
  const string axis = any_axis(at);
  if (chance(15)) return fill("($: 2 .. n + $)", {axis, number(3, 6)});
  const string side = fill("$ $ $", {axis, word({"<", ">=", "=="}), word({"4", "n + 4"})});
  return chance(20) ? fill("$ $ $ > 5", {side, word({"and", "or", "and not"}), any_axis(at)})
                    : side;
}

/// Choices with a costly side, which whole vectors do not take.
std::string ExpressionWriter::seldom_chosen(const string& type, const Place& at) {
  const string test = word({fill("int32($) % 16 == 3", {leaf("int32", at)}),
                            fill("index($) % 24 > 15", {any_axis(at)}), "not flag", "flag"});
  const string costly = fill("$ % $", {value(type, at.deeper()), leaf(type, at)});
  const string form =
      word({"(if c then x else y)", "(if not c then y else x * x - y)",
            "(let r = if c then {x + y, x * 2} else {y, y} in r[0] - r[1])",
            "(if c then (if c then x else y) % 7 + x else y)",
            "((if c then x else y) - (if y > 0 then x % 5 else y))",
            "(if c then (if y > 0 then x else x % 5) else y)", "(if c and x > 0 then y else -y)"});
  return fill("(let c = $ in let x = $ in let y = $ in $)", {test, costly, leaf(type, at), form});
}

std::string ExpressionWriter::chosen(const string& type, const Place& at) {
  if (chance(25)) return seldom_chosen(type, at);
  if (chance(45))
    return fill("concat_where($, $, $)",
                {region(at), value(type, at.deeper()), value(type, at.deeper())});
  const string form =
      word({"(if $ then $ else $)", "(if $ then $ else $)", "if_($, $, $)", "select($, $, $)"});
  return fill(form,
              {value("bool", at.deeper()), value(type, form[0] == 's' ? at.deeper() : at.guarded()),
               value(type, at.deeper())});
}

std::string ExpressionWriter::shifted(const string& type, const Place& at) {
  const string axis = pick(axes(at));
  const bool wraps = periodic_.contains(axis);
  const int farthest = wraps ? (chance(15) ? 90 : 4) : std::min(at.reach, 2);
  const int distance = farthest == 0 ? 0 : 1 + below(farthest);
  const string operand = value(type, at.deeper(wraps ? 0 : distance));
  if (distance > 0 && chance(10)) return fill("$[$ $ n]", {operand, axis, word({"+", "-"})});
  if (distance > 0 && chance(30))
    return fill("($[$ + $] - $[$ - $])",
                {operand, axis, std::to_string(distance), operand, axis, number(0, distance)});
  const string offset = std::to_string(chance(50) ? distance : -distance);
  if (chance(80)) return fill("$[$ + $]", {operand, axis, offset});
  return fill("deref(shift($, $)($))", {axis, offset, operand});
}

std::string ExpressionWriter::indexed(const string& type, const Place& at) {
  const string axis = chance(30) ? "K" : any_axis(at);
  Place there = at.deeper();
  there.levels = at.levels || axis == "K";
  const string operand = value(type, there);
  if (chance(40)) return fill("$[$ = $]", {operand, axis, word({"3", "n + 2"})});
  const string index = fill("int64($) % 13 - 2", {value("int32", at.deeper())});
  if (axis == "K" && !at.levels) return fill("$[K = $]", {operand, index});
  const string form = word({"$[$ = $]", "$[$ + $]", at.levels ? "$[K + 0, $ = $]" : "$[$ = $]"});
  return fill(form, {operand, axis, index});
}

/// At a multiple or a fraction of the index.
std::string ExpressionWriter::rescaled(const string& type, const Place& at) {
  const string axis = pick(axes(at));
  const string index = "index(" + axis + ")";
  const string operand = value(type, {at.location, at.levels, 0, at.depth - 1});
  const string stop = axis == "K" ? "hi(profile, K)" : "hi(i0, " + axis + ")";
  if (chance(20)) return fill("$[$ = $ - 1 - $]", {operand, axis, stop, index});
  if (chance(60)) {
    const string form = word({"$[$ = ($ + $) / $]", "$[$ = floordiv($ + $, $)]"});
    return fill(form, {operand, axis, index, number(0, 2), number(2, 4)});
  }
  const string scaled = fill("$ * $ $", {number(-2, 5), index, word({"- 3", "+ 0", "+ 9", "+ n"})});
  return fill("(if n > 0 then $[$ = $] else $)",
              {operand, axis, chance(30) ? "(" + scaled + ") / 2" : scaled, leaf(type, at)});
}

/// At an index that the program wraps around by itself.
std::string ExpressionWriter::wrapped(const string& type, const Place& at) {
  const string axis = pick(axes(at));
  const string stop = axis == "K" ? "hi(profile, K)" : "hi(i0, " + axis + ")";
  const Place there{at.location, at.levels, 0, at.depth - 1};
  const string operand = chance(60) ? leaf(type, there) : value(type, there);
  const string distance = number(1, 3);
  if (chance(15)) {
    return fill("(let v = $ in concat_where($ < $, v[$ + ($ - $)], v[$ - $]))",
                {operand, axis, distance, axis, stop, chance(80) ? distance : "4", axis, distance});
  }
  if (chance(15)) {
    return fill("(let v = $ in if index($) == $ - 1 then v[$ = $] else v[$ + 1])",
                {operand, axis, stop, axis, word({"0", "0", "1"}), axis});
  }
  const string count =
      word({stop, stop, stop + " - 2", stop + " + 1", stop + " * n", stop + " - n", "n + 2"});
  const auto read = [&] {
    const string form = word({"v[$ = (index($) + $) % m]", "v[$ = (index($) + $) % m]",
                              "v[$ = fmod(index($) + m + $, m)]", "v[$ = (index($) + $) % m + 1]"});
    return fill(form, {axis, axis, chance(80) ? number(-5, 5) : word({"n", "40", "-n"})});
  };
  return fill("(let v = $ in let m = $ in $ - $ * $)", {operand, count, read(), read(), read()});
}

std::string ExpressionWriter::through_table(const string& type, const Place& at) {
  if (at.location != "Edge" && chance(12)) {
    const bool on_cells = at.location == "Cell";
    const string across =
        fill("$[$]", {value(type, at.on(at.location)), on_cells ? "C2E2C" : "V2E2V"});
    const string along = fill("$[$]", {value(type, at.on("Edge")), on_cells ? "C2E" : "V2E"});
    return fill(word({"sum($ * $)", "max_over($ - $)"}),
                chance(50) ? std::vector{across, along} : std::vector{along, across});
  }
  const Link link = pick(links(at.location));
  const string operand = value(type, at.on(link.to));
  const string list = fill("$[$]", {operand, link.name});
  const bool weighted = link.name == links(at.location)[0].name && chance(60);
  const string weights = weighted ? fill("$(w$)", {type, at.location}) : value(type, at.deeper());
  switch (below(14)) {
    case 11: {
      const Link onward = pick(links(link.to));
      const string far = fill("$[$]", {leaf(type, at.on(onward.to)), onward.name});
      return fill("let_here($, fn(own) -> sum(sum((own - $) * $)[$]))",
                  {value(type, at.deeper()), far, operand, link.name});
    }
    case 7:
      return fill("list_get($, neighbors($, $))", {number(0, link.slots - 1), link.name, operand});
    case 8: return fill("sum(map_(plus)($, make_const_list($)))", {list, leaf(type, at)});
    case 10: {
      const bool on_edges = at.location == "Edge";
      const string back =
          on_edges ? "C2E_transposed" : fill("E2$_transposed", {at.location.substr(0, 1)});
      return fill("sum($[$] * $(source_slot($) + 1))",
                  {value(type, at.on(on_edges ? "Cell" : "Edge")), back, type, back});
    }
    case 9:
      return fill("reduce_slots($, $, fn(s) -> s != 1, fn(s) -> $[$[s]])",
                  {word({"minimum", "maximum"}), link.name, operand, link.name});
    case 0: return fill("$($ - $)", {word({"max_over", "min_over"}), list, weights});
    case 1: return fill("reduce(fn(s, x) -> s * 2 - x, 1)($ * $)", {list, weights});
    case 2:
      // `n` keeps it from being a constant, which is refused outside the table.
      return fill("$[$[(int64($) + n) % 5 - 1]]",
                  {operand, link.name, value("int32", at.deeper())});
    case 3:
      return fill("sum(map_list(fn(x, s) -> x * $(s) + $)($, index($)))",
                  {type, leaf(type, at), list, link.name});
    case 4: {
      const Link onward = pick(links(link.to));
      return fill("sum(sum($[$][$] * $))",
                  {leaf(type, at.on(onward.to)), onward.name, link.name, weights});
    }
    case 5:
    case 6:
      return fill("($[$[$]] - $[$[0]])",
                  {operand, link.name, number(1, link.slots - 1), operand, link.name});
    default: return fill("sum($ * $)", {list, weights});
  }
}

std::string ExpressionWriter::moved(const string& type, const Place& at) {
  if (chance(15)) return indexed(type, at);
  if (!axes(at).empty() && chance(12)) return rescaled(type, at);
  if (!axes(at).empty() && chance(10)) return wrapped(type, at);
  return kind_.on_mesh && (!at.levels || chance(70)) ? through_table(type, at) : shifted(type, at);
}

std::string ExpressionWriter::under_top(const string& type, const string& field) {
  if (periodic_.contains("K")) return fill("($(top[K = index(K)]) + $($))", {type, type, field});
  return fill(word({"concat_where(K < 2, $(top), $($))", "concat_where(K <= n, $(top), $($))",
                    "(if K == 0 then $(top) else $($))"}),
              {type, type, field});
}

std::string ExpressionWriter::scan(const string& type, const Place& at) {
  const string direction = word({"true", "false"});
  const string argument = fill(
      "$ + $",
      {value(type, at.deeper()), chance(30) ? under_top(type, "profile") : type + "(profile)"});
  const string range =
      chance(30) ? word({fmt::format(", (K: {0} .. hi(profile, K) - {0})", at.reach), ", inferred"})
                 : "";
  if (chance(15))
    return fill("scan(fn(s, x) -> iterate(fn(z) -> z / 2 + s, fn(z) -> z < x, 3)(s), $, $(1)$)($)",
                {direction, type, range, argument});
  if (chance(25)) {
    return fill(
        "scan(fn(s, x, y) -> x + (if $ > 6 then y % 3 + y % 5 - s else s / 2) - y, $, 1$)($, $)",
        {word({"s", "y"}), direction, range, argument, leaf(type, at)});
  }
  if (chance(60))
    return fill("scan(fn(s, x) -> s / 2 + x, $, 1$)($)", {direction, range, argument});
  return fill("scan(fn(s, x, y) -> {s[1] + x, if x < y then s[0] else y}, $, {0, $}$)($, $)[$]",
              {direction, leaf(type, {at.location, false, at.reach}), range, argument,
               value(type, at.deeper()), number(0, 1)});
}

std::string ExpressionWriter::moved_by_state(const string& type, const Place& at,
                                             const string& number, const string& index) {
  if (!kind_.on_mesh) return fill("$[I = $, J = 7 - ($)]", {leaf(type, at), index, index});
  const Link link = pick(links(at.location));
  const string operand = value(type, at.on(link.to));
  return chance(50) ? fill("$[$[$]]", {operand, link.name, index})
                    : fill("sum($[$] * $)", {operand, link.name, number});
}

/// A value that depends on the state of a loop, which is a `number` and an int64 `counter`.
std::string ExpressionWriter::of_state(const string& type, const Place& at, const string& number,
                                       const string& counter) {
  const string index =
      word({counter, counter + " + n", fill("int64($) % 13 - 2", {number}), "9 - 3 * " + counter});
  switch (below(at.depth > 0 ? 8 : 2)) {
    case 0: return fill("$ / 2 + $", {number, value(type, at.deeper())});
    case 1: return fill("$ * $ - $($)", {number, leaf(type, at), type, counter});
    case 2:
    case 3:
      return fill(word({"$[$ = $] - $", "$[$ + ($)] + $"}),
                  {value(type, at.deeper()), any_axis(at), index, number});
    case 4: return moved_by_state(type, at, number, index);
    case 5:
      return fill(word({"(if $ < $ then $ else $)", "(if $ < $ then ($) % 5 else $)"}),
                  {number, value(type, at.deeper()), of_state(type, at.deeper(), number, counter),
                   value(type, at.deeper())});
    default: return loop_from(type, at.deeper(), number, counter);
  }
}

/// An `iterate` that may depend on the state of one around it.
std::string ExpressionWriter::loop_from(const string& type, const Place& at, const string& start,
                                        const string& first) {
  const string state = fmt::format("z{}", ++serial_);
  const string own = state + "[0]";
  const string counter = state + "[1]";
  const string next = fill("$ - $", {of_state(type, at, own, counter), word({"1", start})});
  string done = fill("$ > $", {chance(30) ? of_state(type, at.deeper(), own, counter) : own,
                               value(type, at.deeper())});
  if (chance(30)) done = word({"false", value("bool", at.deeper()), done + " or flag"});
  string most = word({"2", "4", "n + 2", "0", fill("$ % 5 - 1", {value("int32", at.deeper())})});
  if (chance(25)) {
    most = "1000000000000";
    done = fill("$ or $ > $ + 2", {done, counter, first});
  }
  const string loop = fill("iterate(fn($) -> {$, $ + 1}, fn($) -> $, $)({$, int64($)})",
                           {state, next, counter, state, done, most, start, first});
  return chance(70) ? loop + "[0]" : fill("(let r = $ in r[0] + $(r[1]))", {loop, type});
}

std::string ExpressionWriter::iteration(const string& type, const Place& at) {
  if (kind_.on_mesh && chance(20)) {
    const Link link = pick(links(at.location));
    return fill("sum(iterate(fn(z) -> z / 2 - $, fn(z) -> z < 1, 3)($[$]))",
                {leaf(type, at), value(type, at.on(link.to)), link.name});
  }
  return loop_from(type, at, chance(20) ? type + "(1)" : value(type, at.deeper()), "0");
}

std::string ExpressionWriter::call(const string& type, const Place& at) {
  const string name = fmt::format("f{}", ++serial_);
  const Place inner{at.location, at.levels, at.reach / 2, at.depth - 1};
  const string step = axes(at).empty() || inner.reach == 0 ? "" : "[" + pick(axes(at)) + " + 1]";
  const Link link = kind_.on_mesh ? pick(links(at.location)) : Link{"", at.location, 0};
  functions_ += fill("$(a, b) = $ * 3 - b$ + b;\n", {name, kind_.on_mesh ? "sum(a)" : "a", step});
  const string first =
      value(type, inner.on(link.to)) + (kind_.on_mesh ? "[" + link.name + "]" : "");
  return fill("$($, $)", {name, first, value(type, inner)});
}

std::string ExpressionWriter::value(const string& type, const Place& at) {
  return part([&](bool pruned) {
    if (pruned || at.depth <= 0 || chance(12)) return leaf(type, at);
    if (type == "bool") return condition(at);
    const int roll = below(100);
    if (roll < 4) return reduced(type, at);
    if (roll < 28) return arithmetic(type, at);
    if (roll < 63) return moved(type, at);
    if (roll < 74) return chosen(type, at);
    if (roll < 79) return iteration(type, at);
    if (roll < 85 && at.levels) return scan(type, at);
    if (roll < 89) return call(type, at);
    return roll < 95 ? functional(type, at) : converted(type, at);
  });
}

}  // namespace fencil::test
