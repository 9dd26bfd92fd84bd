// What expressions refer to: axes, connectivities and fields. Passes add to these tables and never
// change an entry, so an id means the same in every version of a program.
#pragma once

#include <bit>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "frontend/ir/dtype.hpp"

namespace fencil {

using AxisId = int;
using ConnectivityId = int;
using FieldId = int;

inline constexpr int kNone = -1;
inline constexpr int kMaxAxes = 64;
inline constexpr int kMaxFieldRank = 7;

class AxisSet {
 public:
  AxisSet() = default;
  static AxisSet of(AxisId axis) { return AxisSet(uint64_t{1} << axis); }
  static AxisSet of(const std::vector<AxisId>& axes) {
    AxisSet set;
    for (const AxisId axis : axes) set |= of(axis);
    return set;
  }

  bool has(AxisId axis) const { return axis != kNone && (bits_ >> axis & 1); }
  bool empty() const { return bits_ == 0; }
  int size() const { return std::popcount(bits_); }
  uint64_t bits() const { return bits_; }
  AxisSet operator|(AxisSet other) const { return AxisSet(bits_ | other.bits_); }
  AxisSet operator&(AxisSet other) const { return AxisSet(bits_ & other.bits_); }
  AxisSet operator-(AxisSet other) const { return AxisSet(bits_ & ~other.bits_); }
  AxisSet& operator|=(AxisSet other) { return *this = *this | other; }
  auto operator<=>(const AxisSet&) const = default;

  // A set is its own iterator, over ascending ids.
  AxisSet begin() const { return *this; }
  static AxisSet end() { return {}; }
  AxisId operator*() const { return std::countr_zero(bits_); }
  void operator++() { bits_ &= bits_ - 1; }

 private:
  explicit AxisSet(uint64_t bits) : bits_(bits) {}
  uint64_t bits_ = 0;
};

enum class AxisKind : uint8_t {
  Cartesian,  ///< each field has its own bounds
  Location,   ///< the elements of a mesh, or an end of a declared connectivity
  Slot,       ///< the neighbors of a connectivity
};

struct Axis {
  std::string name;
  AxisKind kind = AxisKind::Cartesian;
  /// For a slot axis, the connectivity whose width gives its bounds. The Cartesian axis that
  /// colorization makes of a slot axis has one too.
  ConnectivityId connectivity = kNone;
  /// For a location, whether some partial field reaches beyond its elements, so that any read along
  /// the location may miss.
  bool is_open = false;
  /// For a Cartesian axis, whether moves along it wrap around the bounds of the fields.
  bool is_periodic = false;
};

struct Connectivity {
  std::string name;
  AxisId from = kNone;
  AxisId to = kNone;
  AxisId slots = kNone;
  int width = 0;
  /// Every element has a neighbor in the slots before this one.
  int first_gap = 0;
  FieldId table = kNone;
  /// The original connectivity, if this one is a copy with each row put in lattice order; otherwise
  /// kNone.
  ConnectivityId reorders = kNone;
  /// Whether the table leads back along another one, whose name this one's has before a suffix.
  bool is_transposed = false;
};

enum class FieldRole : uint8_t {
  Parameter,
  Temporary,    ///< the fencil's own: a temporary, a loop's counter or the result of a reduction
  Snapshot,     ///< earlier values of field `of`, which a name still refers to
  Table,        ///< the table of connectivity `of`, in storage positions
  LatticeSlot,  ///< per element, the lattice slot behind each slot of connectivity `of`
  FileSlot,     ///< the inverse of LatticeSlot
  SourceSlot,   ///< per slot of the transposed connectivity `of`, the slot that it leads back along
  Number,       ///< the element number at each storage position of location `of`
  Position,     ///< the inverse of Number
  Color,        ///< the elements of field `of` that have one color
  Scratch,      ///< a buffer that belongs to a plan
  Term,         ///< the target in a fold's segments, whose loops do not follow the real target
};

/// A field of scalars; one with no axes is a single scalar. A tuple is a field per component.
struct FieldDecl {
  /// In `bounds`, for an axis of a temporary whose bounds are not known before it runs.
  static constexpr std::pair<int64_t, int64_t> kUnknownBounds = {1, 0};

  std::string name;
  DType dtype = DType::Float64;
  std::vector<AxisId> axes;
  FieldRole role = FieldRole::Parameter;
  /// The field, connectivity or location from which this field is derived; see FieldRole. A
  /// parameter that a derivative has added has the parameter whose bounds it must share.
  int of = kNone;
  int color = 0;
  /// The bounds along each axis if the program is made for these bounds alone, and otherwise empty.
  std::vector<std::pair<int64_t, int64_t>> bounds;
  /// Whether the field has bounds of its own along its location, as it does along a Cartesian axis.
  bool is_partial = false;
  /// Whether the bounds of a temporary depend on scalars, so that a Resize statement sets them.
  bool is_resized = false;
  /// The axes along which the result of a reduction does not bound the expressions that read it.
  AxisSet unbounded;
};

struct Symbols {
  std::deque<Axis> axes;
  std::deque<Connectivity> connectivities;
  std::deque<FieldDecl> fields;
  AxisId vertical = kNone;

  AxisId add_axis(Axis axis);
  /// Adds a connectivity and the field of its table. Also adds a slot axis, unless `connectivity`
  /// has one.
  ConnectivityId add_connectivity(Connectivity connectivity);
  FieldId add_field(FieldDecl field);
  /// Returns the field with the same `role`, `of` and `color` as `field`, and adds it if it is new.
  FieldId derived_field(FieldDecl field);
  /// The Number or Position field of a location.
  FieldId numbering_field(AxisId location, FieldRole role);

  std::optional<AxisId> find_axis(std::string_view name) const;
  std::optional<ConnectivityId> find_connectivity(std::string_view name) const;
  /// Returns `name`, with underscores added until no axis has that name.
  std::string unused_axis_name(std::string name) const;

  AxisSet axes_of_kind(AxisSet among, AxisKind kind) const;
  /// Returns the location axis in `among`, or kNone.
  AxisId location(AxisSet among) const;
  /// Returns the field from which a snapshot or a color takes its bounds along `axis`. Any other
  /// field owns its bounds.
  FieldId bounds_owner(FieldId field, AxisId axis) const;
  /// Returns the field that `field` is a snapshot or a color of, or else `field` itself.
  FieldId origin_of(FieldId field) const;
  /// The field that `field` is one color of, or else `field` itself.
  FieldId whole_of(FieldId field) const {
    return fields[field].role == FieldRole::Color ? fields[field].of : field;
  }
  /// Returns a field's bounds along `axis`, if the axis is Cartesian and FieldDecl::bounds has
  /// them.
  std::optional<std::pair<int64_t, int64_t>> known_bounds(FieldId field, AxisId axis) const;
};

}  // namespace fencil
