// Random time loops give the same bits, and the same errors, whether their rounds run one by one or
// several at a time. Their bounds and time indices move. FENCIL_TEST_SEEDS=FIRST:COUNT picks
// others.
#include <doctest/doctest.h>

#include "tests/random/choices.hpp"
#include "tests/random/settings.hpp"
#include "tests/run/checks.hpp"
#include "tests/support/comparison.hpp"

namespace fencil::test {
namespace {

class TimeLoopWriter : Choices {
 public:
  explicit TimeLoopWriter(uint64_t seed) : Choices(seed, {}) {
    axes_.resize(pick<int>({1, 2, 2, 2, 3}));
    is_wide = axes_.size() == 2 && chance(30);
    extents = {{"I", axes_.size() == 1 ? 300 + below(300) : 24 + below(40)},
               {"J", is_wide             ? 256 + below(200)
                     : axes_.size() == 3 ? 16 + below(20)
                                         : 8 + below(8)},
               {"K", 7},
               {"T", rounds + (chance(10) ? -below(3) : 1)},
               {"P", 3}};
    is_wide = is_wide || axes_.size() == 3;
    cache_bytes = size_of(type_ == "float32" ? DType::Float32 : DType::Int64);
    for (const std::string& axis : axes_) cache_bytes *= extents.at(axis);
    cache_bytes /= pick<int>({24, 24, 48});
    std::string periodic;
    for (const std::string& axis : axes_) {
      if (chance(35)) periodic_.insert(axis);
      if (periodic_.contains(axis)) periodic += fill("periodic $;\n", {axis});
    }
    std::string body = sweep();
    for (int n = below(4); n > 0; --n) body = chance(50) ? body + statement() : statement() + body;
    const std::string last = std::to_string(rounds);
    const int form = below(4);
    if (form == 0) steps = rounds;
    if (form < 2) body += "t <- t + 1;\n";
    if (form == 1) body = fill("while (t < $) {\n$}\n", {last, body});
    if (form > 1) body = fill("for t in 1 .. $ {\n$}\n", {last, body});
    const std::string field = fill("$[$]", {type_, join(axes_)});
    text = fill(
        "$fencil f(a: $, b: $, c: $, history: $[T, $], trace: $[T, P], wavelet: $[T, P], "
        "at: int64[P], force: $[P], total: $, $: int64) {\n$}\n",
        {periodic, field, field, field, type_, join(axes_), type_, type_, type_, type_,
         form < 2 ? "t" : "unused", body});
  }

  const int rounds = 4 + below(12);
  int steps = 1;
  /// Whether the fields are too large for the interpreter to be quick.
  bool is_wide = false;
  std::map<std::string, int64_t> extents;
  /// A cache that two of the fields overflow.
  int64_t cache_bytes = 0;
  std::string text;

 private:
  std::string field() { return word({"a", "b", "c"}); }

  std::string box(bool may_move = true) {
    std::vector<std::string> ranges;
    for (const std::string& axis : axes_) {
      if (periodic_.contains(axis) && chance(70)) continue;
      ranges.push_back(
          fill("$: $ .. hi(a, $) - 3",
               {axis, may_move && chance(15) ? word({"3 + t % 2", "3 + t"}) : "3", axis}));
    }
    return fmt::format("({})", join(ranges));
  }

  std::string shifted(const std::string& value, bool is_near) {
    return fill("$[$ + $]",
                {value, pick(axes_),
                 is_near || chance(70) ? word({"1", "-1"}) : word({"2", "-3", "t % 3", "-t % 2"})});
  }

  std::string stencil(const std::string& of) {
    std::string sum = chance(20)
                          ? shifted(fill("($ * 3 - $)", {shifted(of, true), of}), true) + " - " + of
                          : shifted(of, false);
    for (int n = below(3); n > 0; --n)
      sum += fill(" $ $", {word({"+", "-"}), shifted(chance(70) ? of : field(), false)});
    return sum + word({"", "", " + " + type_ + "(t)", " - force[P = 1]", " + total",
                       " + wavelet[T = t, P = 0]"});
  }

  std::string sweep() {
    const std::string x = field();
    const std::string y = x == "a" ? "b" : word({"a", x == "b" ? "c" : "b"});
    const std::string set = box();
    switch (below(6)) {
      case 0: return fill("$ @ $ <- $;\n", {x, set, stencil(x)});
      case 1: return fill("{$, $} @ $ <- {$ - $, $};\n", {x, y, set, stencil(x), y, x});
      case 2: {
        const std::string old = fmt::format("old{}", ++serial_);
        return fill("$ = $;\n$ @ $ <- $;\n$ @ $ <- $;\n",
                    {old, x, x, set, stencil(y), y, box(), shifted(old, true)});
      }
      case 3: {
        const std::string form = "$ @ (I: $ .. hi(a, I) - 3 step 2) <- $[I - 1] + $[I + 1] - $;\n";
        return fill(form, {x, "3", x, x, y}) + fill(form, {x, "4", x, x, y});
      }
      default:
        return fill("$ @ $ <- $;\n$ @ $ <- $;\n", {x, set, stencil(y), y, box(), stencil(x)});
    }
  }

  /// An index along each axis, for each P. Some lie outside the fields.
  std::string places() {
    std::vector<std::string> indices;
    indices.reserve(axes_.size());
    for (const std::string& axis : axes_)
      indices.push_back(
          fill("$ = $", {axis, word({"abs(at) * 5", "abs(at)", "at + t", "index(P) + 4", "5"})}));
    return join(indices);
  }

  std::string statement(bool may_nest = true) {
    const std::string x = field();
    const std::string axis = pick(axes_);
    switch (below(may_nest ? 11 : 9)) {
      case 0: return fill("$ @ ($: 0 .. 1) <- $[$ $];\n", {x, axis, x, axis, word({"+ 1", "= 2"})});
      case 1:
      case 2: return fill("$ <- $ + sum(wavelet[T = t], P, $);\n", {x, x, places()});
      case 3:
      case 4:
        return fill(
            "trace @ (T: t .. t + 1) <- ($ - $)[$];\n",
            {x, chance(50) ? field() : field() + "[" + axis + " + index(P) % 1]", places()});
      case 5: return fill("history @ (T: t .. t + 1) <- $;\n", {x});
      case 6:
        return word(
            {"force <- force + wavelet[T = t];\n", "total <- total + 2;\n", "at <- 3 - at;\n"});
      case 7:
      case 8: return sweep();
      case 9: return fill("if (t % 2 == 0) {\n$}\n", {statement(false)});
      default:
        return fill("if (t % 5 == 3) { $; }\n",
                    {word({fill("total <- fold(maximum, total) { $: $; }", {box(false), x}),
                           fill("$ @ (I: 0 .. 1) <- $[I = 20]", {x, x}),
                           fill("at <- at + int64($[$] > 0)", {x, places()})})});
    }
  }

  std::string type_ = word({"float32", "float64", "int64"});
  std::vector<std::string> axes_ = {"I", "J", "K"};
  std::set<std::string> periodic_;
  int serial_ = 0;
};

struct Ending {
  /// The fields are compared after an error too.
  Arrays arrays;
  std::string error;
  int64_t steps_done = 0;
  Counters counters;
};

Ending run_to_end(const Fencil& fencil, const Arrays& arguments, const Backend& backend,
                  int steps) {
  const std::vector<Field> fields = make_fields(fencil, arguments, backend);
  Executable call(fencil, fields,
                  backend.scheduler ? backend.scheduler : make_sequential_scheduler(),
                  backend.options);
  Ending ending;
  ending.error =
      refusal([&] { call.run(steps, [&](int64_t done) { CHECK(done == ++ending.steps_done); }); });
  for (FieldId id = 0; id < fencil.arguments(); ++id)
    ending.arrays[fencil.module().fields[id].name] = whole(fencil, fields[id]);
  ending.counters = call.counters();
  return ending;
}

}  // namespace

TEST_SUITE("random") {
  TEST_CASE("random time loops") {
    const Seeds range = seeds(60);
    uint64_t blocked = 0;
    for (uint64_t seed = range.first; seed < range.first + range.count; ++seed) {
      const TimeLoopWriter loop(seed);
      std::mt19937_64 random(seed);
      Backend backend = random_backend(random, false, true);
      backend.options.tuning.cache_bytes = loop.cache_bytes;
      Backend reference = loop.is_wide ? Backend{.options = backend.options} : interpreter();
      reference.options.tuning.time_blocking = false;
      INFO("seed ", seed, ": ", backend.name, "\n", loop.text);
      const Fencil fencil = load(loop.text);
      const Arrays arguments = random_arguments(fencil, loop.extents, seed);
      const Ending expected = run_to_end(fencil, arguments, reference, loop.steps);
      const Ending found = run_to_end(fencil, arguments, backend, loop.steps);
      CHECK(expected.counters.in_time_blocks == 0);
      CHECK(found.error == expected.error);
      CHECK(found.steps_done == expected.steps_done);
      CHECK(first_difference(expected.arrays, found.arrays) == "");
      blocked += found.counters.in_time_blocks > 0;
    }
    MESSAGE("programs: ", range.count, ", in time blocks: ", blocked);
    CHECK(blocked >= range.count / 3);
  }
}

}  // namespace fencil::test
