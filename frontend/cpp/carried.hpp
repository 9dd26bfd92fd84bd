// The numbers that the rounds of a real loop hand on to each other. They are found by running a
// round again and again, with an unknown value for each number that has been seen to change.
#pragma once

#include "frontend/cpp/memory.hpp"

namespace fencil::cpp {

class Carried {
 public:
  /// The variables must hold the values from before the loop. `counter` is the loop's bit in
  /// Value::counters.
  Carried(Memory& memory, uint64_t counter) : memory_(memory), counter_(counter) {}

  /// Adds the numbers that differ between the variables and `after`, which a round has left in
  /// them. Says whether anything is new. Refuses a change to anything but a number.
  bool widen(const std::map<size_t, Value>& after);

  /// For each carried number, its type, whether it varies, and its counters.
  Values kinds() const;
  /// The values that the carried numbers have now, with 0 for one that is not set.
  Values values() const;
  /// Gives the carried numbers these values.
  void set(const Values& values);

 private:
  bool widen(Value& shape, const Value& before, const Value& after) const;

  Memory& memory_;
  uint64_t counter_;
  /// By cell. A carried part is a Number, and any other is Unset.
  std::map<size_t, Value> shapes_;
};

}  // namespace fencil::cpp
