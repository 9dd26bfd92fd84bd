// The variables of the C++ program. Under a condition that is not constant both branches run, and
// each variable then holds a choice between the values that the two branches left in it.
#pragma once

#include <deque>
#include <map>

#include "frontend/cpp/emitter.hpp"

namespace fencil::cpp {

class Memory {
 public:
  using Branch = std::function<Value()>;

  explicit Memory(Emitter& emitter) : emitter_(emitter) {}

  /// The loops whose counters have picked an element of an array, a slot or an offset.
  uint64_t picking_counters = 0;

  /// Returns the place of a new variable.
  Value allocate(Value initial);
  static Value part_of(Value place, size_t index);
  /// Returns the place of an element in an array of `size` elements. An index outside the array is
  /// an error if it is constant, and otherwise selects the nearest element.
  Value element_of(const Value& place, const Value& index, size_t size);

  /// Returns the value at `place`. A scalar parameter gives the value that it has now, or with
  /// `as_target` the parameter itself.
  Value load(const Value& place, bool as_target = false);
  /// Moves out the object that was built at a temporary place. Refuses an object that refers to a
  /// part of itself.
  Value take(const Value& place);
  void store(const Value& place, const Value& value);

  /// Runs both branches, and merges their results and their changes to variables. A constant
  /// condition runs only one branch.
  Value branch(const Value& condition, const Branch& taken, const Branch& other);
  /// Runs the body of a function of the fencil text, and refuses any change to the variables
  /// outside it.
  Value isolated(const Branch& body);
  /// Writes a statement under the conditions of the branches that are being run.
  void statement(const std::string& text);
  /// Returns `value` under the conditions of the branches that are being run in the current
  /// function of the fencil text, and false elsewhere.
  Value where_reached(Value value);

  const Value& cell(size_t n) const { return cells_[n]; }
  void set_cell(size_t n, Value value);
  /// Runs `body` and undoes its changes. Returns the values that it gave to the older cells.
  std::map<size_t, Value> changes_of(const Branch& body);

  struct Savepoint {
    size_t arms = 0;
    size_t first_writable = 0;
    size_t first_own_arm = 0;
  };
  /// Starts to record changes, until commit() keeps them or roll_back() undoes them. The latter
  /// also works after an exception.
  Savepoint save();
  void commit();
  void roll_back(const Savepoint& saved);

 private:
  /// A branch that is being run. With a constant condition, it only records changes.
  struct Arm {
    Value condition;
    bool is_taken = false;
    /// The first cell that was allocated within this branch.
    size_t first_own = 0;
    /// The values that older cells held before this branch changed them.
    std::map<size_t, Value> before;
  };

  Value& find(const Value& place);
  /// Lets the current arm know the value that a cell has before it is changed.
  void remember(size_t cell, const Value& value);
  /// The conditions of the arms from `first` on.
  Values conditions(size_t first);
  Value current(Value value);
  void assign(Value& slot, const Value& value);
  /// Runs one branch and undoes its changes. Returns the values that the branch gave to the cells
  /// that it changed.
  std::map<size_t, Value> try_arm(const Value& condition, bool is_taken, const Branch& body,
                                  Value& result);

  Emitter& emitter_;
  std::deque<Value> cells_;
  std::vector<Arm> arms_;
  /// The first cell and the first arm of the current function of the fencil text.
  size_t first_writable_ = 0;
  size_t first_own_arm_ = 0;
};

}  // namespace fencil::cpp
