// Writes the expressions of a random program.
#pragma once

#include "tests/random/choices.hpp"
#include "tests/random/generator.hpp"

namespace fencil::test {

/// What an expression may depend on.
struct Place {
  /// "Cell", "Edge", "Vertex" or "I, J".
  std::string location;
  bool levels = true;
  /// How far it may still shift along a Cartesian axis.
  int reach = kMargin;
  int depth = 4;

  Place deeper(int moved = 0) const { return {location, levels, reach - moved, depth - 1}; }
  Place on(const std::string& other) const { return {other, levels, reach, depth - 1}; }
  /// Under a guard, reads may leave their fields.
  Place guarded() const { return {location, levels, reach + 3, depth - 1}; }
};

struct Named {
  std::string name;
  std::string type;
  Place place;
};

struct Link {
  std::string name;
  std::string to;
  int slots;
};

class ExpressionWriter : public Choices {
 public:
  ExpressionWriter(uint64_t seed, ProgramKind kind, std::set<uint64_t> pruned);

 protected:
  using string = std::string;

  std::vector<Link> links(const string& from) const;
  std::vector<string> axes(const Place& at) const;
  string value(const string& type, const Place& at);
  string condition(const Place& at);
  /// `field`, but for its first levels, which come from the short field `top`.
  string under_top(const string& type, const string& field);

  /// A parameter that has all the axes of a place.
  static string field_at(const Place& at);
  /// A value that has bounds along all the axes of its place.
  string bounded(const string& type, const Place& at);
  /// An index from data, which is sometimes outside the fields.
  string bin(const Place& at);

  ProgramKind kind_;
  /// Of numbers. The first is the widest.
  std::vector<string> types_;
  /// The fields, and the named expressions in scope. A place's reach is how far the name's value
  /// shifts.
  std::vector<Named> names_;
  string functions_;
  std::set<string> periodic_;
  int serial_ = 0;

 private:
  string any_axis(const Place& at);
  string filled(const string& form, const string& type, const Place& at);
  string leaf(const string& type, const Place& at);
  string arithmetic(const string& type, const Place& at);
  string functional(const string& type, const Place& at);
  string converted(const string& type, const Place& at);
  string chosen(const string& type, const Place& at);
  string seldom_chosen(const string& type, const Place& at);
  string region(const Place& at);
  string shifted(const string& type, const Place& at);
  string indexed(const string& type, const Place& at);
  string rescaled(const string& type, const Place& at);
  string wrapped(const string& type, const Place& at);
  string through_table(const string& type, const Place& at);
  string moved(const string& type, const Place& at);
  string scan(const string& type, const Place& at);
  string moved_by_state(const string& type, const Place& at, const string& number,
                        const string& index);
  string of_state(const string& type, const Place& at, const string& number, const string& counter);
  string loop_from(const string& type, const Place& at, const string& start, const string& first);
  string iteration(const string& type, const Place& at);
  string call(const string& type, const Place& at);
  string reduced(const string& type, const Place& at);
};

}  // namespace fencil::test
