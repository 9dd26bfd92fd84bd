// Emits the addresses of a kernel's loads and stores, each term in the outermost loop possible.
//
// The strides of fields are constants, so neighbors, slots and colors differ by displacements
// alone.
#pragma once

#include "jit/emit/lane_patterns.hpp"
#include "jit/emit/wrapping.hpp"
#include "jit/plan/index_ranges.hpp"

namespace fencil {

class Addresses {
 public:
  /// An address in two parts. `base` is a pointer, or one per lane, and is computed at loop level
  /// `level`. `offset` is a constant number of bytes, which the load or store adds itself.
  struct Place {
    llvm::Value* base = nullptr;
    int level = 0;
    int64_t offset = 0;
  };

  /// The parts of addresses that have been emitted, so that addresses share their common terms.
  struct Emitted {
    std::map<std::pair<Buffer::Kind, FieldId>, Place> origins;
    std::map<std::pair<llvm::Value*, llvm::Value*>, Place> sums;
    std::map<std::tuple<Expr, Period, int64_t, int>, llvm::Value*> distances;
    std::map<Expr, std::optional<LanePattern>> patterns;
    std::map<std::pair<Expr, Cycle>, llvm::Value*> wrapped;
    std::map<std::pair<Expr, unsigned>, llvm::Value*> lanes;
    std::map<std::pair<std::vector<int64_t>, int64_t>, llvm::Value*> through_colors;
    /// The distances of prefetches, by index and stride.
    std::map<std::pair<llvm::Value*, llvm::Value*>, llvm::Value*> products;
  };

  /// `value` emits an index.
  Addresses(llvm::IRBuilder<>& builder, Loops& loops, const Module& module, const Nest& nest,
            const Kernel& kernel, std::function<llvm::Value*(Expr)> value)
      : b_(builder),
        loops_(loops),
        m_(module),
        nest_(nest),
        kernel_(kernel),
        value_(std::move(value)),
        ranges_(module, kernel.counters) {}

  /// How an access goes along its row. It reads at `first` plus `index`, after wrapping `index`
  /// into the field's `period` or else below the program's own `count`, if there is one.
  struct Along {
    Expr index = nullptr;
    Period period;
    Expr count = nullptr;
    int64_t first = 0;
  };
  /// For an access that runs_along() its row, and may also read up to `before` indices earlier.
  Along along(const Buffer& buffer, std::span<const Expr> indices, int64_t before = 0) const;
  /// Whether `e` is a remainder of counters, which needs at most one division for all lanes and
  /// neighbors.
  bool counts_around(Expr e) const;
  /// The indices below `count`, which is the divisor of such a remainder.
  Cycle cycle_of(Expr count);
  /// Emits `index`, wrapped into `cycle`.
  llvm::Value* wrapped(Expr index, Cycle cycle);

  /// Whether an access is a row, which means that its lanes are consecutive elements.
  bool is_row(const Buffer& buffer, std::span<const Expr> indices) const;
  /// Where lane 0 of a row would be if the vector loop's counter were 0.
  Place row(const Buffer& buffer, std::span<const Expr> indices);
  /// The index along the contiguous axis, if the lanes differ in that index alone. Otherwise null.
  Expr runs_along(const Buffer& buffer, std::span<const Expr> indices) const;
  /// The address of such an access with 0 for its index along the contiguous axis.
  Place start_of_row(const Buffer& buffer, std::span<const Expr> indices);
  /// The address of a row's lane 0 in the current iteration. If `advances` is not null, only its
  /// bits of the counter count.
  llvm::Value* current(Place row, DType dtype, llvm::Value* advances = nullptr);
  /// One address for a row or a scalar, and one per lane otherwise.
  llvm::Value* of(const Buffer& buffer, std::span<const Expr> indices);
  /// Whether the lanes of an access differ in just one index, which neither wraps nor rolls.
  bool has_one_stride(const Buffer& buffer, std::span<const Expr> indices) const;
  /// The address of one lane of such an access, which has `index` as that index.
  llvm::Value* of_lane(const Buffer& buffer, std::span<const Expr> indices, llvm::Value* index);
  /// The addresses that `of` gives for the lanes of an access that is no row, as scalars. Leaves
  /// the builder in the innermost loop that they depend on.
  std::vector<llvm::Value*> of_each_lane(const Buffer& buffer, std::span<const Expr> indices);
  /// Where the scalar is remembered that `e` has in one lane. It is null at first.
  llvm::Value*& lane_value(Expr e, unsigned lane) { return emitted_.lanes[{e, lane}]; }
  /// The pattern of lanes that lie close together along an input's contiguous axis. A row has one
  /// only if it wraps.
  std::optional<LanePattern> pattern(const Buffer& buffer, std::span<const Expr> indices);
  /// Leaves the builder in the innermost loop that the address depends on.
  llvm::Value* of(const Kernel::Prefetch& prefetch);

  /// Returns what has been emitted so far, and then forgets the parts that use `variable`.
  Emitted save(int variable);
  /// Forgets what has been emitted since save(), since that may lie in a block which is skipped.
  void restore(Emitted saved) { emitted_ = std::move(saved); }

 private:
  /// The index along dimension `d`, or a part of it.
  struct Term {
    size_t d = 0;
    Expr index = nullptr;
    Period period;
  };
  using Terms = std::vector<Term>;

  Term term_of(const Buffer& buffer, size_t d, Expr index) const;
  /// The period into which a read along `axis` has to wrap `index`, or up to `before` less than
  /// `index`. The result is false if the read does not wrap.
  Period period_of(const Buffer& buffer, AxisId axis, Expr index, int64_t before = 0) const;
  bool lies_in(Period period, Expr index, int64_t before = 0) const;
  bool steps_with_lanes(Expr index, std::vector<Expr>& terms) const;
  Place origin(const Buffer& buffer);
  /// The stride of dimension `d` in bytes, or 0 if the stride is only known at run time.
  int64_t constant_stride(const Buffer& buffer, size_t d) const;
  Place advance(Place from, const Buffer& buffer, Term term);
  Place locate(const Buffer& buffer, Terms terms);
  /// The bytes from index 0 of the first color's row to where a prefetch of several colors stands.
  llvm::Value* through_colors(const std::vector<int64_t>& colors, int64_t stride);
  llvm::Value* displaced(llvm::Value* base, int64_t bytes);

  llvm::IRBuilder<>& b_;
  Loops& loops_;
  const Module& m_;
  const Nest& nest_;
  const Kernel& kernel_;
  std::function<llvm::Value*(Expr)> value_;
  mutable IndexRanges ranges_;
  Emitted emitted_;
};

}  // namespace fencil
