// Sanitizers do not see generated code. So fields are put against pages that fault, and every byte
// that is no element has all bits set, which is a NaN.
#pragma once

#include <random>

#include "runtime/data/field.hpp"

namespace fencil::test {

class FencedField {
 public:
  /// With the bounds of `like`, and no values yet. Unless it is a `hosts` array, it has the same
  /// strides, and no more slack than an owned field promises.
  FencedField(Field like, bool hosts, std::mt19937_64& random);

  const Field& field() const { return field_; }
  /// Whether all that is no element is as it was, but for the ends of padded rows. It overwrites
  /// the elements.
  bool check_padding() const;

 private:
  Field field_;
  std::shared_ptr<std::byte> pages_;
  std::span<std::byte> usable_;
};

}  // namespace fencil::test
