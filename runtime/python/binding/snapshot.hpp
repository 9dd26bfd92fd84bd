// What a table held at one time, to tell whether its owner has changed it in place since.
#pragma once

#include "arrays.hpp"

namespace fencil::python {

class Snapshot {
 public:
  /// `table` is an array with two axes, which messages call `name`.
  Snapshot(nb::handle table, std::string name);

  /// Whether `table` has the same type, shape and strides, and every entry is the same.
  bool matches(nb::handle table) const;

 private:
  std::string name_;
  /// Its `data` is not kept alive.
  fencil_array form_{};
  /// In the order in which the table has them in memory, without its gaps.
  std::vector<char> entries_;
};

}  // namespace fencil::python
