// Copies between fields, and into and out of messages.
#pragma once

#include "runtime/field.hpp"

namespace fencil {

/// Copies `box`, in storage positions, between fields of one type whose dimensions correspond.
void copy_box(const Field& to, const Field& from, const Box& box);

/// The same for all that this rank owns. Every rank has to call it.
void copy_slice(const Field& to, const Field& from);
/// The same for a region of indices.
void copy_region(const Field& to, const Field& from, const Region& region);

/// Lays a region of indices end to end, going through the dimensions in `order`. Both return where
/// the bytes end.
std::byte* pack(const Field& field, const Region& region, std::span<const int> order,
                std::byte* bytes);
const std::byte* unpack(const Field& field, const Region& region, std::span<const int> order,
                        const std::byte* bytes);

/// A region, and the order of its dimensions in a message. Ranks may store a field in different
/// orders.
struct Packing {
  std::vector<int> order;
  Region region;

  void encode(std::string& bytes) const;
  /// Takes it off the front of `bytes`.
  static Packing decode(std::string_view& bytes);
};

/// A view of `array` as the part of `whole` that begins at `start`, counted from its first index.
Field view_at(Array& array, const Field& whole, std::span<const int64_t> start);
/// The indices of a part that is counted in the same way.
Box box_of(const Field& field, const Part& part);

/// How much of a distributed field may be held a second time, on its way to or from a file.
int64_t transit_bytes(const Field& field);

}  // namespace fencil
