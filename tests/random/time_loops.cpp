#include "tests/random/time_loops.hpp"

#include "tests/lattice/meshes.hpp"
#include "tests/random/choices.hpp"
#include "tests/support/scramble.hpp"

namespace fencil::test {
namespace {

/// Form 0 leaves the loop to the steps of a run. Forms 0 and 1 count in a parameter `t`.
std::string as_loop(const std::string& body, int form, int rounds) {
  const std::string last = std::to_string(rounds);
  if (form > 1) return fill("for t in 1 .. $ {\n$}\n", {last, body});
  const std::string counted = body + "t <- t + 1;\n";
  return form == 0 ? counted : fill("while (t < $) {\n$}\n", {last, counted});
}

class LoopWriter : protected Choices, protected TimeLoop {
 public:
  const TimeLoop& loop() const { return *this; }

 protected:
  LoopWriter(uint64_t seed, bool is_steady) : Choices(seed, {}), is_steady_(is_steady) {}

  std::string moving(std::vector<std::string> steady, const std::vector<std::string>& others) {
    if (!is_steady_) steady.insert(steady.end(), others.begin(), others.end());
    return pick(steady);
  }

  bool is_steady_;
};

class CartesianWriter : public LoopWriter {
 public:
  CartesianWriter(uint64_t seed, bool is_steady) : LoopWriter(seed, is_steady) {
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
    const int form = below(4);
    if (form == 0) steps = rounds;
    body = as_loop(body, form, rounds);
    const std::string field = fill("$[$]", {type_, join(axes_)});
    text = fill(
        "$fencil f(a: $, b: $, c: $, history: $[T, $], trace: $[T, P], wavelet: $[T, P], "
        "at: int64[P], force: $[P], total: $, $: int64) {\n$}\n",
        {periodic, field, field, field, type_, join(axes_), type_, type_, type_, type_,
         form < 2 ? "t" : "unused", body});
  }

 private:
  const int rounds = 4 + below(12);

  std::string field() { return word({"a", "b", "c"}); }

  std::string box(bool may_move = true) {
    std::vector<std::string> ranges;
    for (const std::string& axis : axes_) {
      if (periodic_.contains(axis) && chance(70)) continue;
      ranges.push_back(
          fill("$: $ .. hi(a, $) - 3",
               {axis, may_move && !is_steady_ && chance(15) ? word({"3 + t % 2", "3 + t"}) : "3",
                axis}));
    }
    return fmt::format("({})", join(ranges));
  }

  std::string shifted(const std::string& value, bool is_near) {
    return fill("$[$ + $]", {value, pick(axes_),
                             is_near || chance(70) ? word({"1", "-1"})
                                                   : moving({"2", "-3"}, {"t % 3", "-t % 2"})});
  }

  std::string stencil(const std::string& of) {
    std::string sum = chance(20)
                          ? shifted(fill("($ * 3 - $)", {shifted(of, true), of}), true) + " - " + of
                          : shifted(of, false);
    for (int n = below(3); n > 0; --n)
      sum += fill(" $ $", {word({"+", "-"}), shifted(chance(70) ? of : field(), false)});
    return sum + moving({"", "", " + " + type_ + "(t)", " - force[P = 1]", " + total"},
                        {" + wavelet[T = t, P = 0]"});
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
    const int kind = below(may_nest ? 11 : 9);
    switch (is_steady_ && kind > 0 && kind < 7 ? 7 : kind) {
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

class MeshWriter : public LoopWriter {
 public:
  MeshWriter(uint64_t seed, bool is_steady, const Mesh& mesh) : LoopWriter(seed, is_steady) {
    const int rounds = 4 + below(8);
    extents = {{"K", pick<int>({4, 4, 9})}, {"T", rounds + 1}, {"P", 3}};
    is_wide = true;
    cache_bytes = mesh.count(Location::Cell) * extents.at("K") * 8 / pick<int>({16, 24});
    std::string body = sweep();
    for (int n = below(3); n > 0; --n) body = chance(50) ? body + statement() : statement() + body;
    const int form = below(4);
    if (form == 0) steps = rounds;
    text = fill(
        "connectivity N: Cell -> Cell;\nfencil f(a: $[Cell, K], b: $[Cell, K], e: $[Edge, K], v: "
        "$[Vertex, K], w: $[Edge], "
        "trace: $[T, P], wavelet: $[T, P], at: int64[P], total: $, $: int64) {\n$}\n",
        {type_, type_, type_, type_, type_, type_, type_, type_, form < 2 ? "t" : "unused",
         as_loop(body, form, rounds)});
  }

 private:
  std::string set() {
    return moving({"", "", "", "", " @ (K: 1 .. hi(a, K))", " @ (Cell: 7 .. hi(a, Cell) - 50)"},
                  {" @ (K: t % 2 .. 3)", " @ (Cell: t / 3 .. 900)"});
  }

  /// A value on the cells that reads the neighbors of `x`.
  std::string stencil(const std::string& x) {
    return word({fill("sum($[C2E2C]) - $", {x, x}), fill("sum((w * sum($[E2C]))[C2E])", {x}),
                 fill("$[C2E2C[1]] + $", {x, x}), fill("max_over(sum($[V2C])[C2V]) - $", {x, x}),
                 fill("$ + sum(scan(fn(s, y) -> y - s, true, $(0))($)[C2E2C])", {x, type_, x}),
                 fill("$[N[0]] + 1", {x})}) +
           word({"", "", " + " + type_ + "(t)", " - total"});
  }

  std::string sweep() {
    const std::string x = word({"a", "b"});
    const std::string y = x == "a" ? "b" : "a";
    switch (below(6)) {
      case 0: return fill("$$ <- $;\n", {x, set(), stencil(x)});
      case 1: return fill("{$, $}$ <- {$ - $, $};\n", {x, y, set(), stencil(x), y, x});
      case 2:
        return fill("e <- e + sum($[E2C]);\n$$ <- $ - sum((w * e)[C2E]);\n", {x, x, set(), x});
      case 3:
        return fill("{e, v} <- {sum($[E2C]), sum($[V2C])};\n$ <- sum(v[C2V]) - e[C2E[0]];\n",
                    {x, y, x});
      default: return fill("$$ <- $;\n$$ <- $;\n", {x, set(), stencil(y), y, set(), stencil(x)});
    }
  }

  std::string statement() {
    const std::string x = word({"a", "b"});
    const std::string cell = word({"abs(at) * 97", "abs(at) + t", "index(P) * 311"});
    switch (is_steady_ ? 2 + below(5) : below(7)) {
      case 0: return fill("$ <- $ + sum(wavelet[T = t], P, Cell = $, K = 1);\n", {x, x, cell});
      case 1: return fill("trace @ (T: t .. t + 1) <- $[Cell = $, K = 2];\n", {x, cell});
      case 2: return "total <- total + 2;\n";
      case 3: return fill("if (t % 5 == 3) { total <- max_over($, Cell, K); }\n", {x});
      case 4: return fill("if (t % 2 == 0) {\n$}\n", {sweep()});
      default: return sweep();
    }
  }

  std::string type_ = word({"float64", "int64"});
};

}  // namespace

TimeLoop random_time_loop(uint64_t seed, const TestMesh& setting, bool is_steady) {
  if (!setting.mesh) return CartesianWriter(seed, is_steady).loop();
  return MeshWriter(seed, is_steady, *setting.mesh).loop();
}

std::vector<TestMesh> time_loop_meshes() {
  const std::shared_ptr<const Mesh> sphere = Mesh::open("icosahedral:R3B3");
  const auto keep = [](int i, int j) { return i + j > 20 && (i != 30 || j != 17); };
  return {{Mesh::open("torus:70x50")},
          {scramble(*sphere, 1)},
          {scramble(*mesh_of(plane(builtin("triangles"), 60, 45, keep)), 2)},
          {scramble(*dual_of(*sphere), 3), false}};
}

}  // namespace fencil::test
