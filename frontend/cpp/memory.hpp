// The variables of the C++ program. Under a condition that is not constant both branches run, and
// each variable then holds a choice between what they have left in it.
#pragma once

#include <deque>
#include <map>

#include "frontend/cpp/emitter.hpp"

namespace fencil::cpp {

class Memory {
 public:
  using Branch = std::function<Value()>;

  explicit Memory(Emitter& emitter) : emitter_(emitter) {}

  /// Returns the place of a new variable.
  Value allocate(Value initial);
  static Value part_of(Value place, size_t index);
  /// An element of an array of `size`. One outside it is an error if the index is constant, and
  /// otherwise the nearest.
  Value element_of(const Value& place, const Value& index, size_t size);

  /// A scalar parameter is read now, unless it is to be a target.
  Value load(const Value& place, bool as_target = false);
  /// The object that has been built at a place, to be moved to its own.
  Value take(const Value& place);
  void store(const Value& place, const Value& value);

  /// Returns the merged results.
  Value branch(const Value& condition, const Branch& taken, const Branch& other);
  /// Runs the body of a function of the text, which cannot change the variables around it.
  Value isolated(const Branch& body);
  void statement(const std::string& text);

 private:
  struct Arm {
    Value condition;
    bool is_taken = false;
    /// The cells from here on were made in it.
    size_t first_own = 0;
    /// What the other cells held before it changed them.
    std::map<size_t, Value> before;
  };

  Value& find(const Value& place);
  Value current(Value value);
  void assign(Value& slot, const Value& value);
  /// Runs it, undoes it, and returns the cells as it left them.
  std::map<size_t, Value> try_arm(const Value& condition, bool is_taken, const Branch& body,
                                  Value& result);

  Emitter& emitter_;
  std::deque<Value> cells_;
  std::vector<Arm> arms_;
  size_t first_writable_ = 0;
};

}  // namespace fencil::cpp
