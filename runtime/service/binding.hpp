// What a host has given for one parameter.
#pragma once

#include "runtime/data/field.hpp"

namespace fencil {

struct Binding {
  enum class Kind : uint8_t { None, Value, Array, Owned };

  Kind kind = Kind::None;
  /// The argument's memory. An Array is described as the host has it: by element number, and with
  /// its halo.
  Field field;
  bool read_only = false;
  bool frozen = false;
  /// The indices that are not halo, if the argument is an Array with one rank's part of a field.
  std::optional<Box> own;
  /// Whether the runtime has made this binding, to hold a scalar output that the host did not bind.
  bool is_automatic = false;
};

/// Bindings by the parameter's name. A component of a tuple is named like "pair[0]".
using Bindings = std::map<std::string, Binding, std::less<>>;

/// Returns a handle to the same memory that does not keep the memory alive.
inline Field borrowed(Field field) {
  if (field.owner) field.owner = std::shared_ptr<void>(std::shared_ptr<void>(), field.owner.get());
  return field;
}

}  // namespace fencil
