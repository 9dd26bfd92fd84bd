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
  /// The table's type, shape and strides. The `data` pointer may dangle.
  fencil_array form_{};
  /// The entries in the order of the table's memory, without the gaps between them.
  std::vector<char> entries_;
};

}  // namespace fencil::python
