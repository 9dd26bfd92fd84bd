#include "tests/random/generator.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <random>
#include <vector>

namespace fencil::test {
namespace {

using std::string;

/// What an expression may depend on.
struct Place {
  /// "Cell", "Edge", "Vertex" or "I, J".
  string location;
  bool levels = true;
  /// How far it may still shift along a Cartesian axis.
  int reach = kMargin;
  int depth = 4;

  Place deeper(int moved = 0) const { return {location, levels, reach - moved, depth - 1}; }
  Place on(const string& other) const { return {other, levels, reach, depth - 1}; }
  /// Under a guard, reads may leave their fields.
  Place guarded() const { return {location, levels, reach + 3, depth - 1}; }
};

struct Named {
  string name;
  string type;
  Place place;
};

struct Link {
  string name;
  string to;
  int slots;
};

/// Random numbers are drawn within braces, which fix their order, so a seed means the same with
/// every compiler.
class Generator {
 public:
  Generator(uint64_t seed, ProgramKind kind) : random_(seed), kind_(kind) {
    types_ = kind.floats
                 ? std::vector<string>{"float64", "float64", "float32", "int32", "int64", "uint8"}
                 : std::vector<string>{"int64", "int32", "int16", "uint8", "uint64"};
    locations_ =
        kind.on_mesh ? std::vector<string>{"Cell", "Edge", "Vertex"} : std::vector<string>{"I, J"};
  }

  string run() {
    string parameters = "n: int32, total: " + types_[0] + ", profile: " + types_[1] + "[K]";
    for (const string& location : locations_) {
      for (int n = 0; n < (kind_.on_mesh ? 3 : 6); ++n) {
        const Named field{fmt::format("{}{}", static_cast<char>(location[0] | ' '), n),
                          pick(types_),
                          {location, n != 2, 0}};
        parameters += fmt::format(", {}: {}[{}{}]", field.name, field.type, location,
                                  field.place.levels ? ", K" : "");
        fields_.push_back(field);
      }
      if (kind_.on_mesh)
        parameters += fmt::format(", w{}: {}[{}, {}]", location, types_[0], location,
                                  links(location)[0].name);
    }
    names_ = fields_;
    const string body = statements(2 + below(4), true);
    return fmt::format("{}fencil random({}) {{\n{}}}\n", functions_, parameters, body);
  }

 private:
  int below(size_t n) { return static_cast<int>(random_() % n); }
  bool chance(int percent) { return below(100) < percent; }
  template <typename T>
  T pick(const std::vector<T>& from) {
    return from[below(from.size())];
  }
  string word(const std::vector<string>& from) { return pick(from); }

  /// Replaces each `$` of `form` by the next of `parts`.
  static string fill(const string& form, const std::vector<string>& parts) {
    string text;
    size_t next = 0;
    for (const char c : form) text += c == '$' ? parts.at(next++) : string(1, c);
    return text;
  }

  std::vector<Link> links(const string& from) const {
    std::vector<Link> all = {{"V2E", "Edge", 3}, {"V2C", "Cell", 3}, {"V2E2V", "Vertex", 3}};
    if (from == "Cell")
      all = {{"C2E", "Edge", 3}, {"C2V", "Vertex", 3}, {"C2E2C", "Cell", 3}, {"C2E2CO", "Cell", 4}};
    if (from == "Edge")
      all = {
          {"E2C", "Cell", 2}, {"E2V", "Vertex", 2}, {"E2C2E", "Edge", 4}, {"E2C2V", "Vertex", 4}};
    if (!kind_.triangles) all.resize(2);
    return all;
  }

  std::vector<string> axes(const Place& at) const {
    std::vector<string> all;
    if (!kind_.on_mesh) all = {"I", "J"};
    if (at.levels) all.emplace_back("K");
    return all;
  }
  string any_axis(const Place& at) {
    return kind_.on_mesh && (!at.levels || chance(40)) ? at.location : pick(axes(at));
  }
  string number(int least, int most) { return std::to_string(least + below(most - least + 1)); }

  string leaf(const string& type, const Place& at) {
    if (chance(5))
      return fill("$($)",
                  {type, word({"n", "total", number(-3, 9), "index(" + any_axis(at) + ")"})});
    if (at.levels && chance(4)) return type + "(profile)";
    std::vector<Named> usable;
    for (const Named& named : names_) {
      const Place& its = named.place;
      if (its.location != at.location || (its.levels && !at.levels) || its.reach > at.reach)
        continue;
      usable.insert(usable.end(), named.name[0] == 't' ? 4 : 1, named);
    }
    const Named chosen = pick(usable);
    return chosen.type == type ? chosen.name : fill("$($)", {type, chosen.name});
  }

  string condition(const Place& at) {
    if (chance(15))
      return fill("($ $ $)",
                  {condition(at.deeper()), word({"and", "or", "and not"}), condition(at.deeper())});
    if (chance(15)) return fill("can_deref($)", {moved(pick(types_), at.guarded())});
    const string type = pick(types_);
    return fill("($ $ $)", {value(type, at.deeper()), word({"<", "<=", "==", "!=", ">"}),
                            value(type, at.deeper())});
  }

  string arithmetic(const string& type, const Place& at) {
    const string form =
        word({"($ + $)", "($ + $)", "($ - $)", "($ * $)", "($ * $ + $)", "($ / $)", "minimum($, $)",
              "maximum($, -$)", "(abs($) - 2 * $)",
              word({"($ % $)", "floordiv($, $)", "fmod($, $)", "(floor($) + power($, 2))"})});
    std::vector<string> parts(std::ranges::count(form, '$'));
    for (string& part : parts) part = value(type, at.deeper());
    return fill(form, parts);
  }

  string shifted(const string& type, const Place& at) {
    const string axis = pick(axes(at));
    const int distance = at.reach == 0 ? 0 : 1 + below(std::min(at.reach, 2));
    const string operand = value(type, at.deeper(distance));
    if (distance > 0 && chance(10)) return fill("$[$ $ n]", {operand, axis, word({"+", "-"})});
    if (distance > 0 && chance(30))
      return fill("($[$ + $] - $[$ - $])",
                  {operand, axis, std::to_string(distance), operand, axis, number(0, distance)});
    const string offset = std::to_string(chance(50) ? distance : -distance);
    if (chance(80)) return fill("$[$ + $]", {operand, axis, offset});
    return fill("deref(shift($, $)($))", {axis, offset, operand});
  }

  string indexed(const string& type, const Place& at) {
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

  string through_table(const string& type, const Place& at) {
    const Link link = pick(links(at.location));
    const string operand = value(type, at.on(link.to));
    const string list = fill("$[$]", {operand, link.name});
    const bool weighted = link.name == links(at.location)[0].name && chance(60);
    const string weights = weighted ? fill("$(w$)", {type, at.location}) : value(type, at.deeper());
    switch (below(10)) {
      case 0: return fill("$($ - $)", {word({"max_over", "min_over"}), list, weights});
      case 1: return fill("reduce(fn(s, x) -> s * 2 - x, 1)($ * $)", {list, weights});
      case 2:
        return fill("$[$[int64($) % 5 - 1]]", {operand, link.name, value("int32", at.deeper())});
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

  string moved(const string& type, const Place& at) {
    if (chance(15)) return indexed(type, at);
    return kind_.on_mesh && (!at.levels || chance(70)) ? through_table(type, at)
                                                       : shifted(type, at);
  }

  string scan(const string& type, const Place& at) {
    const string direction = word({"true", "false"});
    const string argument = fill("$ + $(profile)", {value(type, at.deeper()), type});
    const string range =
        chance(20) ? fmt::format(", (K: {0} .. hi(profile, K) - {0})", at.reach) : "";
    if (chance(60))
      return fill("scan(fn(s, x) -> s / 2 + x, $, 1$)($)", {direction, range, argument});
    return fill("scan(fn(s, x, y) -> {s[1] + x, if x < y then s[0] else y}, $, {0, $}$)($, $)[$]",
                {direction, leaf(type, {at.location, false, at.reach}), range, argument,
                 value(type, at.deeper()), number(0, 1)});
  }

  string call(const string& type, const Place& at) {
    const string name = fmt::format("f{}", ++serial_);
    const Place inner{at.location, at.levels, at.reach / 2, at.depth - 1};
    const string step = axes(at).empty() || inner.reach == 0 ? "" : "[" + pick(axes(at)) + " + 1]";
    const Link link = kind_.on_mesh ? pick(links(at.location)) : Link{"", at.location, 0};
    functions_ += fill("$(a, b) = $ * 3 - b$ + b;\n", {name, kind_.on_mesh ? "sum(a)" : "a", step});
    const string first =
        value(type, inner.on(link.to)) + (kind_.on_mesh ? "[" + link.name + "]" : "");
    return fill("$($, $)", {name, first, value(type, inner)});
  }

  string value(const string& type, const Place& at) {
    if (at.depth <= 0 || chance(12)) return leaf(type, at);
    const int roll = below(100);
    if (roll < 32) return arithmetic(type, at);
    if (roll < 70) return moved(type, at);
    if (roll < 77)
      return fill("(if $ then $ else $)",
                  {condition(at.deeper()), value(type, at.guarded()), value(type, at.deeper())});
    if (roll < 83)
      return fill("concat_where($ $ $, $, $)",
                  {any_axis(at), word({"<", ">=", "=="}), word({"4", "n + 4"}),
                   value(type, at.deeper()), value(type, at.deeper())});
    if (roll < 90 && at.levels) return scan(type, at);
    if (roll < 95) return call(type, at);
    return fill("$($)",
                {type, chance(30) ? condition(at.deeper()) : value(pick(types_), at.deeper())});
  }

  /// Sets with different phases, from "0" to "2", do not overlap.
  string index_set(const Named& field, const string& phase = {}) {
    std::vector<string> all = axes(field.place);
    if (kind_.on_mesh && (!phase.empty() || chance(30)))
      all.insert(all.begin(), field.place.location);
    string text;
    for (const string& axis : all) {
      string stride = chance(20)
                          ? fill(" step $ width $", {word({"2", "3", "n + 4", "19"}), number(1, 2)})
                          : "";
      string lb = axis == field.place.location ? number(0, 40) : std::to_string(kMargin);
      if (text.empty() && !phase.empty()) {
        lb = fmt::format("{} + {}", kMargin, phase);
        stride = " step 3";
      }
      text += fmt::format("{}{}: {} .. hi({}, {}) - {}{}", text.empty() ? "" : ", ", axis, lb,
                          field.name, axis, kMargin, stride);
    }
    return "(" + text + ")";
  }

  string statement(bool may_branch) {
    const Named target = pick(fields_);
    const Place at{target.place.location, target.place.levels};
    const int roll = below(100);
    if (roll < 12) {
      // These two may become one loop.
      const Named other = pick(fields_);
      const string set = index_set(target);
      const string first = fill("$ @ $ <- $;\n", {target.name, set, value(target.type, at)});
      if (other.place.location != at.location || other.place.levels != at.levels)
        return string(first);
      return first +
             fill("$ @ $ <- $($) + $;\n", {other.name, set, other.type, target.name,
                                           value(other.type, {at.location, at.levels, 1, 2})});
    }
    if (roll < 45)
      return fill("$ @ $ <- $;\n", {target.name, index_set(target), value(target.type, at)});
    if (roll < 55) {
      const Named other = pick(fields_);
      return fill(
          "{$ @ $, $ @ $} <- {$, $};\n",
          {target.name, index_set(target), other.name, index_set(other), value(target.type, at),
           value(other.type, {other.place.location, other.place.levels})});
    }
    if (roll < 72) {
      const string rest =
          chance(50) ? fill("default: $;", {value(target.type, {at.location, at.levels, 0, 2})})
                     : "";
      return fill("$ <- with { $: $; $: $; $ };\n",
                  {target.name, index_set(target, "0"), value(target.type, at),
                   index_set(target, "1"), value(target.type, at), rest});
    }
    if (roll < 84)
      return fill("total <- fold($, 1) { $: $; };\n", {word({"plus", "plus", "minimum", "maximum"}),
                                                       index_set(target), value(types_[0], at)});
    if (roll < 90 && kind_.on_mesh) {
      const Link link = links(at.location)[0];
      return fill(
          "w$ <- $[$] + w$;\n",
          {at.location, value(types_[0], {link.to, false, kMargin, 2}), link.name, at.location});
    }
    if (roll < 95 || !may_branch)
      return fill("$ <- $;\n", {target.name, value(target.type, {at.location, at.levels, 0})});
    return fill("if ($) {\n$} else {\n$}\n",
                {word({"n > 0", "total < 2"}), statements(1, false), statements(1, false)});
  }

  string statements(int count, bool may_branch) {
    const size_t visible = names_.size();
    string text;
    for (int n = 0; n < count; ++n) {
      while (chance(55)) {
        const Named named{fmt::format("t{}", ++serial_),
                          pick(types_),
                          {pick(locations_), chance(80), below(kMargin), 1 + below(2)}};
        text += fill("$ = $;\n", {named.name, value(named.type, named.place)});
        names_.push_back(named);
      }
      text += statement(may_branch);
    }
    names_.resize(visible);
    return text;
  }

  std::mt19937_64 random_;
  ProgramKind kind_;
  std::vector<string> types_;
  std::vector<string> locations_;
  std::vector<Named> fields_;
  /// The fields, and the named expressions in scope. A place's reach is how far the name's value
  /// shifts.
  std::vector<Named> names_;
  string functions_;
  int serial_ = 0;
};

}  // namespace

std::string random_program(uint64_t seed, ProgramKind kind) { return Generator(seed, kind).run(); }

}  // namespace fencil::test
