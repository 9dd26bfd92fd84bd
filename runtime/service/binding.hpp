// What a host has given for one parameter.
#pragma once

#include "runtime/field.hpp"

namespace fencil {

struct Binding {
  enum class Kind : uint8_t { None, Value, Array, Owned };

  Kind kind = Kind::None;
  /// Of an Array: as the host has it, by element number and with its halo.
  Field field;
  bool read_only = false;
  bool frozen = false;
  /// Of an Array that is one rank's part of a field: the indices that are not halo.
  std::optional<Box> own;
  /// The host has not given it: it is the place for a scalar output.
  bool is_automatic = false;
};

/// By parameter; a component of a tuple is "pair[0]".
using Bindings = std::map<std::string, Binding, std::less<>>;

/// The same memory, but it does not keep that alive.
inline Field borrowed(Field field) {
  if (field.owner) field.owner = std::shared_ptr<void>(std::shared_ptr<void>(), field.owner.get());
  return field;
}

}  // namespace fencil
