// Copies between fields, and into and out of messages.
#pragma once

#include "runtime/data/field.hpp"

namespace fencil {

/// Copies `box`, in storage positions, between fields of one type whose dimensions correspond.
void copy_box(const Field& to, const Field& from, const Box& box);

/// Exchanges the values of `box` between such fields.
void swap_box(const Field& a, const Field& b, const Box& box);

/// Copies this rank's slice of `to`. Every rank has to call it.
void copy_slice(const Field& to, const Field& from);
/// The same by index, so the two fields may store their elements in different orders.
void copy_own(const Field& to, const Field& from);
/// Copies a region of indices.
void copy_region(const Field& to, const Field& from, const Region& region);

/// pack() writes a region's values end to end, going through the dimensions in `order`, and
/// unpack() reads them back. Both return the end of the bytes.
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
  /// Reads a packing from the front of `bytes`, and advances `bytes` past it.
  static Packing decode(std::string_view& bytes);
};

/// A view of `array` as a part of `whole`. `start` counts from the first index of `whole`.
Field view_at(Array& array, const Field& whole, std::span<const int64_t> start);
/// The indices of `part`, whose start counts from the field's first index.
Box box_of(const Field& field, const Part& part);

/// How many bytes of a distributed field may be held a second time, on their way to or from a file.
int64_t transit_bytes(const Field& field);

}  // namespace fencil
