#include "runtime/tools/repl/builtin_help.hpp"

#include <fmt/format.h>

#include <array>

namespace fencil::session {
namespace {

struct Entry {
  /// The builtins, with a blank between two.
  std::string_view names;
  /// In both texts, {0} stands for the builtin's name.
  std::string_view example;
  std::string_view meaning;
};

constexpr auto kEntries = std::to_array<Entry>({
    {"plus minus multiplies divides mod", "{0}(a, b)",
     "plus, minus, multiplies, divides and mod are a + b, a - b, a * b, a / b and a % b."},
    {"neg", "neg(a)", "It is -a."},
    {"eq not_eq less less_equal greater greater_equal", "{0}(a, b)",
     "eq, not_eq, less, less_equal, greater and greater_equal are ==, !=, <, <=, > and >=."},
    {"and_ or_ xor_", "{0}(a, b)", "It combines two bools, or two integers bit by bit."},
    {"not_", "not_(a)", "It is `not a`."},
    {"floordiv", "floordiv(-7, 2)", "It divides and rounds down, so this is -4."},
    {"fmod", "fmod(-7, 2)", "It is the remainder with the sign of the first number, here -1."},
    {"power", "power(x, 1.5)", "It raises x to a power."},
    {"minimum maximum", "{0}(a, b)",
     "It is the {0} of two numbers at each position, and NaN if either is NaN.\nmin_over and "
     "max_over reduce over neighbors or along axes."},
    {"clip", "clip(x, low, high)", "It is x, but no less than low and no more than high."},
    {"abs", "abs(x)", "It is x without its sign."},
    {"sign", "sign(x)", "It is -1, 0 or 1, in the type of x."},
    {"floor ceil trunc", "{0}(x)", "floor rounds down, ceil up, and trunc towards zero."},
    {"round", "round(x), round(x, 2)",
     "It rounds to a whole number, or to so many decimals. A tie goes to the even one."},
    {"sqrt cbrt", "{0}(x)", "sqrt is the square root, and cbrt the cube root."},
    {"exp expm1", "{0}(x)", "exp is e to the power of x. expm1 is exp(x) - 1, also for a tiny x."},
    {"log log2 log10 log1p", "{0}(x)",
     "log is the natural logarithm, and log2 and log10 have those bases.\nlog1p is log(1 + x), "
     "also for a tiny x."},
    {"sin cos tan", "{0}(x)", "It takes an angle in radians."},
    {"arcsin arccos arctan", "{0}(x)", "It gives an angle in radians."},
    {"arctan2", "arctan2(y, x)", "It is the angle of the point (x, y), from -pi to pi."},
    {"hypot", "hypot(x, y)", "It is sqrt(x * x + y * y), without overflow on the way."},
    {"sinh cosh tanh arcsinh arccosh arctanh", "{0}(x)",
     "It is a hyperbolic function, or with `arc` the inverse of one."},
    {"gamma", "gamma(x)", "It is the gamma function, so gamma(5) is 24."},
    {"erf erfc", "{0}(x)", "erf is the error function, and erfc is 1 - erf(x)."},
    {"fma", "fma(a, b, c)", "It is a * b + c, rounded once."},
    {"isfinite isinf isnan", "{0}(x)",
     "isnan tests for NaN, isinf for an infinity, and isfinite for any other number."},
    {"pi inf nan", "{0}", "It is a float, which takes the type of the number that it meets."},
    {"bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float32 float64", "{0}(x)",
     "It converts x to {0}. A conversion to an integer truncates and saturates."},
    {"int float", "{0}(x)", "It is {0}64(x)."},
    {"cast_", "cast_(x, float32)", "It converts x to a type, or to the type of another number."},
    {"wrapping_cast", "wrapping_cast(n, int8)", "As cast_, but an integer keeps its low bits."},
    {"sum", "sum(flux[C2E]), sum(t * dz, K), sum(t, Cell, Band = band)",
     "It adds over neighbors, along axes, or into bins. Missing neighbors are left out."},
    {"min_over max_over", "{0}(t[C2E2C]), {0}(t, Cell, K)",
     "It is the extreme value over neighbors, or along axes."},
    {"index", "index(K), index(Cell)", "It is the position along an axis, as an int64."},
    {"lo hi", "{0}(u, K)",
     "lo is the first index of u along an axis, and hi is one past the last."},
    {"get_domain_range", "get_domain_range(u, K)", "It is {{lo(u, K), hi(u, K)}}."},
    {"scan", "scan(fn(total, x) -> total + x, true, 0)(u)",
     "It carries a state through the levels of each column, and gives the state at each level.\n"
     "This one is a running sum that starts from 0. With `false` it starts at the last level."},
    {"inferred", "scan(f, true, 0, inferred)(u)",
     "The scan then covers the levels at which it is read, as in GT4Py."},
    {"iterate", "iterate(fn(x) -> (x + a / x) / 2, fn(x) -> abs(x * x - a) < 1e-9, 50)(a)",
     "At each position it applies the first function until the second holds, at most 50 times."},
    {"if_", "if_(c, a, b)", "It is `if c then a else b`."},
    {"select", "select(c, a, b)", "As if_, but both a and b are read everywhere."},
    {"concat_where", "concat_where(K < 1, top, u[K - 1])",
     "It is the first value inside a region and the second outside. Each is read only there."},
    {"shift", "shift(I, 1)(u), shift(E2C, 0)(p)", "These are u[I + 1] and p[E2C[0]]."},
    {"deref", "deref(u)", "It is the value of u at this position, as is u itself."},
    {"can_deref", "can_deref(p[E2C[1]])", "It tells whether the neighbor, or the index, exists."},
    {"lift as_fieldop", "{0}(f)(u, v)", "It is f(u, v) at every position, and can be shifted."},
    {"broadcast", "broadcast(e, {{I, K}})",
     "It is e, since every value is repeated along the axes that it lacks."},
    {"neighbors", "neighbors(C2E, u)", "It is the list u[C2E]."},
    {"list_get", "list_get(0, list)", "It is list[0]."},
    {"map_list map_", "{0}(f)(a[C2E], w)", "It applies f to the lists slot by slot."},
    {"make_const_list", "make_const_list(e)", "It is e in every slot of the list that it meets."},
    {"reduce", "reduce(fn(total, x) -> total + x, 0)(u[C2E])",
     "It carries a state through the slots of lists, in their order, and gives the last state."},
    {"reduce_slots", "reduce_slots(plus, C2E, fn(s) -> s > 0, fn(s) -> u[C2E[s]])",
     "It combines the second function over the slots at which the first holds."},
    {"source_slot", "source_slot(C2E_transposed)",
     "It lists, for each cell that has an edge in its row of C2E, the slot in which it does."},
    {"make_tuple", "make_tuple(a, b)", "It is {{a, b}}."},
    {"tuple_get", "tuple_get(0, pair)", "It is pair[0]."},
    {"map_tuple tree_map_tuple", "{0}(f)(p, q)",
     "map_tuple applies f to each component of tuples, and tree_map_tuple to each innermost one."},
    {"named_range", "named_range(K, 1, 9)", "It is the index set (K: 1 .. 9)."},
    {"cartesian_domain unstructured_domain", "{0}(named_range(I, 0, 8), named_range(K, 1, 9))",
     "It is the index set (I: 0 .. 8, K: 1 .. 9)."},
    {"let_here", "let_here(u, fn(v) -> (w - v)[I + 1])",
     "v is the value of u at this position, wherever the body moves to."},
});

}  // namespace

std::optional<std::string> help_on_builtin(const std::string& name) {
  for (const auto& [names, example, meaning] : kEntries) {
    if (fmt::format(" {} ", names).find(" " + name + " ") == std::string::npos) continue;
    return fmt::format(fmt::runtime(fmt::format("  {}\n\n{}\n", example, meaning)), name);
  }
  return std::nullopt;
}

}  // namespace fencil::session
