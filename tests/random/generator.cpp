#include "tests/random/generator.hpp"

#include <fmt/format.h>

#include "frontend/support/source.hpp"
#include "tests/random/expressions.hpp"

namespace fencil::test {
namespace {

class Generator : public ExpressionWriter {
 public:
  Generator(uint64_t seed, ProgramKind kind, std::set<uint64_t> pruned = {})
      : ExpressionWriter(seed, kind, std::move(pruned)),
        locations_(kind.on_mesh ? std::vector<string>{"Cell", "Edge", "Vertex"}
                                : std::vector<string>{"I, J"}) {}

  string run() {
    string parameters = "n: int32, flag: bool, total: " + types_[0] + ", profile: " + types_[1] +
                        "[K]" + ", top: " + types_[1] + "[K]";
    for (const string& location : locations_) {
      for (int n = 0; n < (kind_.on_mesh ? 3 : 5); ++n) {
        const Named field{fmt::format("{}{}", static_cast<char>(location[0] | ' '), n),
                          chance(8) ? "bool" : pick(types_),
                          {location, n != 2, 0}};
        parameters += fmt::format(", {}: {}[{}{}]", field.name, field.type, location,
                                  field.place.levels ? ", K" : "");
        fields_.push_back(field);
      }
      if (kind_.on_mesh)
        parameters += fmt::format(", w{}: {}[{}, {}]", location, types_[0], location,
                                  links(location)[0].name);
    }
    const string location = pick(locations_);
    for (const int n : {0, 1})
      fields_.push_back({fmt::format("pair[{}]", n), types_[2 + n], {location, true, 0}});
    parameters += fill(", pair: {$, $}[$, K]", {types_[2], types_[3], location});
    names_ = parameters_ = fields_;
    signature_ = parameters;
    if (chance(10)) functions_ += "vertical K;\n";
    if (kind_.on_mesh) functions_ += "connectivity N: Cell -> Cell;\n";
    const string body = statements(kind_.large ? 2 + below(4) : 1 + chance(25), kNesting);
    return fmt::format("{}fencil random({}) {{\n{}}}\n", functions_, parameters, body);
  }

 private:
  /// How deep blocks and calls may be nested.
  static constexpr int kNesting = 3;

  Place place_of(const Named& field, int reach = kMargin) {
    return {field.place.location, field.place.levels, reach, kind_.large ? 4 : 1 + below(3)};
  }
  string value_for(const Named& field, int reach = kMargin) {
    return value(field.type, place_of(field, reach));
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

  /// The same in GT4Py's words, along the vertical alone.
  string levels_of(const Named& field) {
    return fill("$(named_range(K, $, hi($, K) - $))",
                {word({"cartesian_domain", "unstructured_domain"}), number(0, 3), field.name,
                 number(0, 3)});
  }

  /// A loop in whose rounds the bounds along one axis move, starting with a single index.
  string moving_bound(const Named& target) {
    const string counter = fmt::format("m{}", ++serial_);
    const std::vector<string> all = axes(target.place);
    const string moving = chance(70) ? all.back() : pick(all);
    std::vector<string> ranges;
    for (const string& axis : all) {
      const string stop = fmt::format("hi({}, {}) - {}", target.name, axis, kMargin);
      ranges.push_back(axis == moving
                           ? fmt::format("{0}: {1} + {2} / 2 .. minimum({1} + 1 + {2}, {3})", axis,
                                         kMargin, counter, stop)
                           : fmt::format("{}: {} .. {}", axis, kMargin, stop));
    }
    return fill("for $ in 0 .. 4 { $ @ ($) <- $; }\n",
                {counter, target.name, join(ranges), value_for(target)});
  }

  /// These two may become one loop.
  string pair_of_statements(const Named& target) {
    const Named other = pick(fields_);
    const Place& at = target.place;
    const string set = index_set(target);
    const string first = fill("$ @ $ <- $;\n", {target.name, set, value_for(target)});
    if (other.place.location != at.location || other.place.levels != at.levels)
      return string(first);
    return first +
           fill("$ @ $ <- $($) + $;\n", {other.name, set, other.type, target.name,
                                         value(other.type, {at.location, at.levels, 1, 2})});
  }

  /// A stencil that is read at every second, third or fourth index, as in a multigrid.
  string coarsening(const Named& target) {
    const string axis = pick(axes(target.place));
    const string factor = number(2, 4);
    const string name = fmt::format("c{}", 10 + ++serial_);
    return fill(
        "$ = $;\n$ @ ($: 1 .. (hi($, $) - 2) / $) <- ($[$ - 1] + $ * $[$ + $])[$ = $ * index($) "
        "$];\n",
        {name, value_for(target, 0), target.name, axis, target.name, axis, factor, name, axis, name,
         name, axis, number(0, 2), axis, factor, axis, word({"- 1", "+ 0", "+ 1"})});
  }

  string fold(const Named& over) {
    const bool tests = chance(20);
    const string type = tests ? "bool" : types_[0];
    const string set = index_set(over, axes(over.place).empty() ? "0" : "");
    string segments = fill("$: $;", {set, value(type, place_of(over))});
    if (chance(20)) segments += fill(" $($);", {type, over.name});
    if (over.place.levels && chance(30)) segments += fill(" $;", {under_top(type, over.name)});
    if (tests)
      return fill("flag <- fold($) { $ };\n", {word({"and_, true", "or_, false"}), segments});
    // A product of floats depends on its order.
    return fill(
        "total <- fold($, 1) { $ };\n",
        {word({"plus", kind_.floats ? "plus" : "multiplies", "minimum", "maximum"}), segments});
  }

  /// The assignment's kernel may compute the fold's terms.
  string assignment_and_fold(const Named& target) {
    const bool is_whole = chance(50);
    const string set = is_whole ? "" : index_set(target);
    const string terms =
        fill("$($) * $($)", {types_[0], target.name, types_[0],
                             chance(50) ? field_at(target.place) : word({"3", "n", "total"})});
    return fill(
        "$$ <- $;\ntotal <- fold($, 1) { $$; };\n",
        {target.name, is_whole ? "" : " @ " + set, value_for(target, is_whole ? 0 : kMargin),
         word({"plus", "plus", "maximum"}), is_whole ? "" : set + ": ", terms});
  }

  string through_temporary(const Named& target) {
    const string name = fmt::format("held{}", ++serial_);
    return fill("temporary $: $;\n$ <- $;\nif (flag) { $ @ ($: 4 .. 7) <- $; }\n$ @ $ <- $;\n",
                {name, target.type, name, value_for(target), name,
                 target.place.levels ? "K"
                 : kind_.on_mesh     ? target.place.location
                                     : "J",
                 value_for(target), target.name, index_set(target), name});
  }

  static string type_of(const Named& field) {
    return fill("$[$$]", {field.type, field.place.location, field.place.levels ? ", K" : ""});
  }

  string loop(const Named& target, int nesting) {
    const string name = fmt::format("t{}", ++serial_);
    names_.push_back({name, "int64", {target.place.location, false, 0}});
    string body = statements(1 + below(2), nesting);
    if (target.place.levels && chance(30))
      body +=
          fill("$ @ (K: $ + 3 .. $ + 4) <- $;\n", {target.name, name, name, value_for(target, 0)});
    names_.pop_back();
    if (chance(60)) return fill("for $ in 0 .. $ {\n$}\n", {name, word({"2", "3", "n"}), body});
    const string also = chance(50) ? fill(" and max_over($ != 7, $)",
                                          {bounded(types_[0], {target.place.location, false, 0, 1}),
                                           target.place.location})
                                   : "";
    return fill("temporary $: int64;\n$ <- 0;\nwhile ($ < 2$) {\n$$ <- $ + 1;\n}\n",
                {name, name, name, also, body, name, name});
  }

  /// The temporary is a field like any other for the next few statements.
  string with_stored_temporary(const Named& like, int nesting) {
    const Named held{fmt::format("h{}", ++serial_), like.type, like.place};
    // The parameters share only the two levels of `top`.
    const string set = like.place.levels
                           ? fill(" @ (K: $ .. hi(profile, K))",
                                  {word({"0", "0", periodic_.contains("K") ? "0" : "n - n"})})
                           : "";
    string text = fill("temporary $: $$;\n$$ <- $;\n",
                       {held.name, type_of(like), set, held.name,
                        chance(30) ? " @ " + index_set(like) : "", value_for(like, 0)});
    fields_.push_back(held);
    names_.push_back(held);
    if (chance(40)) {
      text += fill("for round in 0 .. $ { {$, $} <- {$, $}; }\n",
                   {number(1, 4), like.name, held.name, value_for(like, 0), like.name});
    }
    text += statements(below(3), nesting);
    fields_.pop_back();
    names_.pop_back();
    return text + fill("$ <- $ $ $;\n",
                       {like.name, held.name, like.type == "bool" ? "or" : "+", like.name});
  }

  /// The fencil that is called has the same parameters. It may get one field twice.
  string call_of_fencil(int nesting) {
    const string name = fmt::format("g{}", ++serial_);
    const std::vector<Named> names = std::exchange(names_, parameters_);
    const std::vector<Named> fields = std::exchange(fields_, parameters_);
    const string body = statements(1 + below(2), nesting);
    names_ = names;
    fields_ = fields;
    functions_ += fill("fencil $($) {\n$}\n", {name, signature_, body});
    string arguments =
        word({"n", "n + 0"}) + ", flag, total, " + word({"profile", "2 * profile"}) + ", top";
    for (size_t n = 0; n + 2 < parameters_.size(); ++n) {
      const Named other = pick(fields_);
      arguments += ", " + (type_of(other) == type_of(parameters_[n]) ? other : parameters_[n]).name;
      if (kind_.on_mesh && n % 3 == 2) arguments += ", w" + parameters_[n].place.location;
    }
    return fill("$($, pair);\n", {name, arguments});
  }

  string add_into_bins(const Named& target) {
    const Place from{pick(locations_), target.place.levels && chance(70), 0, 2};
    const string bins = kind_.on_mesh ? fill("$ = $", {target.place.location, bin(from)})
                                      : fill("I = $, J = $", {bin(from), bin(from)});
    return fill("$ <- $($ $ sum($, $, $));\n",
                {target.name, target.type, target.name, word({"+", "-"}),
                 bounded(target.type == "bool" ? "int8" : target.type, from), from.location, bins});
  }

  string statement(int nesting) {
    const Named target = pick(fields_);
    if (nesting > 0 && chance(24)) {
      const int kind = below(3);
      if (kind == 0) return with_stored_temporary(target, nesting - 1);
      return kind == 1 ? loop(target, nesting - 1) : call_of_fencil(nesting - 1);
    }
    if (chance(4)) return add_into_bins(target);
    if (chance(6) && !axes(target.place).empty()) return assignment_and_fold(target);
    if (chance(6) && !axes(target.place).empty()) return moving_bound(target);
    const string& location = target.place.location;
    const int roll = below(100);
    if (roll < 10) return pair_of_statements(target);
    if (roll < 38)
      return fill("$ @ $ <- $;\n", {target.name, index_set(target), value_for(target)});
    if (roll < 44 && !axes(target.place).empty()) return coarsening(target);
    if (roll < 48) return through_temporary(target);
    if (roll < 56) {
      const Named other = pick(fields_);
      return fill("{$ @ $, $ @ $} <- {$, $};\n",
                  {target.name, index_set(target), other.name, index_set(other), value_for(target),
                   value_for(other)});
    }
    if (roll < 70) {
      const string rest = chance(50) ? fill("default: $;", {value_for(target, 0)}) : "";
      return fill("$ <- with { $: $; $: $; $ };\n",
                  {target.name, index_set(target, "0"), value_for(target), index_set(target, "1"),
                   value_for(target), rest});
    }
    if (roll < 82) return fold(target);
    if (roll < 88 && kind_.on_mesh) {
      const Link link = links(location)[0];
      return fill("w$$ <- $[$] + w$;\n",
                  {location, chance(30) ? " @ (" + link.name + ": 1 .. 2)" : "",
                   value(types_[0], {link.to, false, kMargin, 2}), link.name, location});
    }
    if (roll < 95 || nesting == 0) {
      const string set = target.place.levels && chance(40) ? " @ " + levels_of(target) : "";
      return fill("$$ <- $;\n", {target.name, set, value_for(target, 0)});
    }
    return fill("if ($) {\n$} else $ {\n$}\n",
                {word({"n > 0", "total < 2", "not flag"}), statements(1, nesting - 1),
                 word({"", "if (n == 1)"}), statements(1, nesting - 1)});
  }

  string statements(int count, int nesting) {
    const size_t visible = names_.size();
    string text;
    for (int n = 0; n < count; ++n) {
      while (chance(kind_.large ? 55 : 30)) {
        const Named named{fmt::format("t{}", ++serial_),
                          pick(types_),
                          {pick(locations_), chance(80), below(kMargin), 1 + below(2)}};
        text += fill("$ = $;\n", {named.name, value(named.type, named.place)});
        names_.push_back(named);
      }
      text += part([&](bool pruned) { return pruned ? string() : statement(nesting); });
    }
    names_.resize(visible);
    return text;
  }

  std::vector<string> locations_;
  /// The fields that statements may assign, and those among them that are parameters.
  std::vector<Named> fields_;
  std::vector<Named> parameters_;
  string signature_;
};

}  // namespace

std::string random_program(uint64_t seed, ProgramKind kind) { return Generator(seed, kind).run(); }

std::string shrunk_program(uint64_t seed, ProgramKind kind,
                           const std::function<bool(const std::string&)>& fails) {
  std::set<uint64_t> pruned;
  Generator best(seed, kind);
  std::string text = best.run();
  // Pruning a part leaves those before it in their places.
  for (size_t n = 0; n < best.parts.size();) {
    pruned.insert(best.parts[n]);
    Generator trial(seed, kind, pruned);
    std::string shorter = trial.run();
    if (shorter.size() < text.size() && fails(shorter)) {
      best = std::move(trial);
      text = std::move(shorter);
    } else {
      pruned.erase(best.parts[n++]);
    }
  }
  return text;
}

}  // namespace fencil::test
