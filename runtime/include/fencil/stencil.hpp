// Stencils in C++. fencil reads a file that includes this at run time, and never links it; a normal
// compiler or clangd only checks it. docs/cpp.md is the manual.
//
//   double lap(iterator<double> u) { return u(I - 1) + u(I + 1) - 2 * u; }
//
//   FENCIL void smooth(const field<double, I>& u, double alpha, field<double, I>& out) {
//     out[range(I, 1, hi(u, I) - 1)] = u + alpha * lap(u);
//   }
//
// An iterator stands at the position that is being computed, so a value that is read from one is a
// value at every position.
#pragma once
// NOLINTBEGIN: it is a language, whose conversions and operators mean what the manual says.

/// Marks a function as an entry point. It returns void; its parameters are fields and scalars.
#ifdef __fencil__
#define FENCIL [[clang::annotate("fencil")]]
#else
#define FENCIL
#endif

namespace fencil::fn {

/// Private. Each function stands for fencil text, in which %n is argument n, $n is that as a
/// target, and &n and |n are the arguments from n on, between commas or semicolons.
namespace builtin {
struct opaque {};
struct name : opaque {};

template <class R, class... A>
R term(const char*, const A&...) {
  __builtin_trap();
}
/// The same at every position.
template <class R, class... A>
R uniform(const char*, const A&...) {
  __builtin_trap();
}
/// Part of a statement.
template <class... A>
opaque phrase(const char*, const A&...) {
  __builtin_trap();
}
template <class... A>
void statement(const char*, const A&...) {
  __builtin_trap();
}
/// A lambda that is not generic. A stencil is one that runs at other positions too.
template <class F>
opaque function(const F&) {
  __builtin_trap();
}
template <class F>
opaque stencil(const F&) {
  __builtin_trap();
}

template <class T>
T decayed(T);
template <class T>
T some();
template <class A, class B>
inline constexpr bool same = false;
template <class A>
inline constexpr bool same<A, A> = true;
}  // namespace builtin

// ---- Axes and connectivities. Each has the name of its constant, at namespace scope. ------------

struct axis : builtin::name {};
/// The axis of scans, in place of K.
struct vertical_axis : axis {};
/// Makes axes periodic in all fencils of the file: `inline constexpr periodic_axes<I, J> box;`
template <const auto&... Axes>
struct periodic_axes : builtin::name {
  static_assert((__is_base_of(axis, decltype(builtin::decayed(Axes))) && ...),
                "only an axis can be periodic");
};

/// `I + 1`, `K - n` or `C2E[0]`.
struct move : builtin::opaque {};
inline move operator+(const axis& along, long by) {
  return builtin::term<move>("%0 + %1", along, by);
}
inline move operator-(const axis& along, long by) {
  return builtin::term<move>("%0 - %1", along, by);
}

struct neighborhood : builtin::name {
  move operator[](long slot) const { return builtin::term<move>("%0[%1]", *this, slot); }
};
/// A neighbor table that the caller supplies: `inline constexpr connectivity<Edge, Edge> E2E;`
template <const axis& From, const axis& To>
struct connectivity : neighborhood {};

inline constexpr axis I, J, K, Cell, Edge, Vertex;
inline constexpr neighborhood C2E, C2V, E2C, E2V, V2E, V2C, C2E2C, C2E2CO, E2C2E, E2C2EO, E2C2V,
    C2E2C2E, C2E2C2E2C, V2E2V;

/// The position along an axis.
inline long index(const axis& along) { return builtin::term<long>("index(%0)", along); }

// ---- Lists: a value for each neighbor that exists -----------------------------------------------

template <class T>
struct list : builtin::opaque {
  T operator[](long slot) const { return builtin::term<T>("list_get(%1, %0)", *this, slot); }
};

template <class F, class... T>
auto map_list(F f, list<T>... lists) {
  const auto each = [&](T... items) { return f(items...); };
  using R = decltype(each(builtin::some<T>()...));
  return builtin::term<list<R>>("map_list(%0)(&1)", builtin::function(each), lists...);
}

#define FENCIL_ON_LISTS(OP)                                 \
  template <class A, class B>                               \
  auto operator OP(list<A> a, list<B> b) {                  \
    return map_list([](A x, B y) { return x OP y; }, a, b); \
  }                                                         \
  template <class A, class B>                               \
  auto operator OP(list<A> a, B b) {                        \
    return map_list([&](A x) { return x OP b; }, a);        \
  }                                                         \
  template <class A, class B>                               \
  auto operator OP(A a, list<B> b) {                        \
    return map_list([&](B y) { return a OP y; }, b);        \
  }
FENCIL_ON_LISTS(+)
FENCIL_ON_LISTS(-)
FENCIL_ON_LISTS(*)
FENCIL_ON_LISTS(/)
#undef FENCIL_ON_LISTS

/// Small integers and bools are promoted first, as by `+`.
template <class T>
auto sum(list<T> terms) {
  using R = decltype(+builtin::some<T>());
  return builtin::term<R>("sum(cast_(%0, %1))", terms, R());
}
template <class T>
T min_over(list<T> terms) {
  return builtin::term<T>("min_over(%0)", terms);
}
template <class T>
T max_over(list<T> terms) {
  return builtin::term<T>("max_over(%0)", terms);
}

/// `reduce(f, init)(lists...)` calls `f(state, items...)` for each slot, in order.
template <class F, class State>
auto reduce(F f, State init) {
  return [=]<class... T>(list<T>... lists) {
    const auto step = [&](State state, T... items) { return f(state, items...); };
    static_assert(builtin::same<decltype(step(init, builtin::some<T>()...)), State>,
                  "the start value must have the type that the function returns");
    return builtin::term<State>("reduce(%0, %1)(&2)", builtin::function(step), init, lists...);
  };
}

// ---- Iterators ----------------------------------------------------------------------------------

template <class T>
struct iterator : builtin::opaque {
  using value_type = T;

  T operator*() const { return builtin::term<T>("deref(%0)", *this); }
  operator T() const { return **this; }
  /// The value after these moves, taken from left to right.
  template <class... Moves>
  T operator()(move first, Moves... rest) const {
    return builtin::term<T>("deref(shift(&1)(%0))", *this, first, move(rest)...);
  }
  /// The values at all neighbors.
  list<T> operator()(const neighborhood& table) const {
    return builtin::term<list<T>>("neighbors(%1, %0)", *this, table);
  }
};

template <class T>
T deref(const iterator<T>& it) {
  return *it;
}
template <class T>
bool can_deref(const iterator<T>& it) {
  return builtin::term<bool>("can_deref(%0)", it);
}
/// `shift(it, I, 1, C2E, 0)`, or `shift(it, I + 1, C2E[0])`.
template <class T, class... Moves>
iterator<T> shift(const iterator<T>& it, const Moves&... moves) {
  return builtin::term<iterator<T>>("shift(&1)(%0)", it, moves...);
}
template <class T>
list<T> neighbors(const neighborhood& table, const iterator<T>& it) {
  return it(table);
}
/// The value at an absolute index.
template <class T>
T at(const iterator<T>& it, const axis& along, long where) {
  return builtin::term<T>("%0[%1 = %2]", it, along, where);
}

/// A field's bounds; `hi` is not included.
template <class T>
long lo(const iterator<T>& it, const axis& along) {
  return builtin::uniform<long>("lo(%0, %1)", it, along);
}
template <class T>
long hi(const iterator<T>& it, const axis& along) {
  return builtin::uniform<long>("hi(%0, %1)", it, along);
}

/// `lift(f)(iterators...)` is an iterator over the values of `f(iterators...)`.
template <class F>
auto lift(F f) {
  return [=]<class... T>(const iterator<T>&... its) {
    const auto body = [&](iterator<T>... moved) { return f(moved...); };
    using R = decltype(body(its...));
    static_assert(
        !requires {
          typename R::value_type;
          body(its...).operator*();
        }, "a stencil returns a value: dereference this iterator");
    return builtin::term<iterator<R>>("lift(%0)(&1)", builtin::stencil(body), its...);
  };
}

// ---- Index sets ---------------------------------------------------------------------------------

struct index_set : builtin::opaque {};

/// Each `i` with `lb <= i < ub` and `(i - lb) % step < width`.
inline index_set range(const axis& along, long lb, long ub, long step = 1, long width = 1) {
  return builtin::uniform<index_set>("(%0: %1 .. %2 step %3 width %4)", along, lb, ub, step, width);
}
/// The product of ranges. An axis that is left out is taken whole.
template <class... Ranges>
index_set domain(const Ranges&... ranges) {
  return builtin::uniform<index_set>("cartesian_domain(&0)", index_set(ranges)...);
}

// ---- Scans --------------------------------------------------------------------------------------

inline constexpr bool forward = true, backward = false;

/// `scan(f, forward, init)(iterators...)` is an iterator over the states of a vertical recurrence,
/// in which `f(state, iterators...)` gives the next. A fourth argument is its range of levels.
template <class F, class State, class... Levels>
auto scan(F f, bool is_forward, State init, Levels... levels) {
  return [=]<class... T>(const iterator<T>&... its) {
    const auto step = [&](State state, iterator<T>... moved) { return f(state, moved...); };
    static_assert(builtin::same<decltype(step(init, its...)), State>,
                  "the start value must have the type that the function returns");
    const auto recurrence = builtin::term<builtin::opaque>("scan(&0)", builtin::stencil(step),
                                                           is_forward, init, index_set(levels)...);
    return builtin::term<iterator<State>>("%0(&1)", recurrence, its...);
  };
}

// ---- Fields and statements, each of which reads the values from before it -----------------------

namespace builtin {
template <class T, bool Sparse>
struct element {
  using type = T;
};
template <class T>
struct element<T, true> {
  using type = list<T>;
};
constexpr bool is_sparse(const axis&) { return false; }
constexpr bool is_sparse(const neighborhood&) { return true; }
template <class T, const auto&... Axes>
using element_of = typename element<T, (is_sparse(Axes) || ...)>::type;
}  // namespace builtin

/// A parameter, such as `field<double, Edge, K>`. With a connectivity among its axes it holds
/// lists. A copy is the same field; an iterator that is made from it keeps the values that it has
/// then.
template <class T, const auto&... Axes>
struct field : iterator<builtin::element_of<T, Axes...>> {
  using value_type = builtin::element_of<T, Axes...>;

  field(const field&) = default;
  void operator=(const value_type& value) { builtin::statement("$0 <- %1;", *this, value); }
  void operator=(const field& other) { *this = *other; }
  void operator+=(const auto& x) { *this = **this + x; }
  void operator-=(const auto& x) { *this = **this - x; }
  void operator*=(const auto& x) { *this = **this * x; }
  void operator/=(const auto& x) { *this = **this / x; }

  struct part {
    field target;
    index_set set;
    void operator=(const value_type& value) {
      builtin::statement("$0 @ %1 <- %2;", target, set, value);
    }
    void operator=(const part&) = delete;
  };
  /// To assign an index set, and leave the rest.
  part operator[](const index_set& set) { return {*this, set}; }
};

template <class V>
struct segment {
  builtin::opaque where;
  V value;

  template <class T>
  builtin::opaque as() const {
    const T converted = value;
    return builtin::phrase("%0: %1", where, converted);
  }
};
template <class V>
segment<V> on(const index_set& set, V value) {
  return {set, value};
}
/// The segment of a with-loop that covers what the others leave.
template <class V>
segment<V> otherwise(V value) {
  return {builtin::phrase("default"), value};
}

/// One statement that assigns several index sets, which must not overlap.
template <class T, const auto&... Axes, class... V>
void with(field<T, Axes...>& target, const segment<V>&... segments) {
  using Element = typename field<T, Axes...>::value_type;
  builtin::statement("$0 <- with { |1 };", target, segments.template as<Element>()...);
}

struct fold_op : builtin::name {};
inline constexpr fold_op plus, multiplies, minimum, maximum, and_, or_;

/// Combines `init` with the segments' values at all their positions, into a scalar parameter.
template <class T, class... V>
void fold(T& target, const fold_op& op, decltype(builtin::decayed(target)) init,
          const segment<V>&... segments) {
  builtin::statement("$0 <- fold(%1, %2) { |3 };", target, op, init, segments.template as<T>()...);
}

}  // namespace fencil::fn
// NOLINTEND
