// Emits the addresses of a kernel's loads and stores, each part in the outermost loop that it can
// be in.
//
// The strides of fields are constants, so neighbors, slots and colors differ by displacements
// alone.
#pragma once

#include "jit/lane_patterns.hpp"

namespace fencil {

class Addresses {
 public:
  /// A pointer, or one per lane, that is computed at `level`; and bytes to be added where it is
  /// used.
  struct Place {
    llvm::Value* base = nullptr;
    int level = 0;
    int64_t offset = 0;
  };

  /// `value` emits an index.
  Addresses(llvm::IRBuilder<>& builder, Loops& loops, const Module& module, const Nest& nest,
            const Kernel& kernel, std::function<llvm::Value*(Expr)> value)
      : b_(builder),
        loops_(loops),
        m_(module),
        nest_(nest),
        kernel_(kernel),
        value_(std::move(value)) {}

  /// Whether the lanes are consecutive elements.
  bool is_row(const Buffer& buffer, std::span<const Expr> indices) const;
  /// Of a row: where its lane 0 would be if the vector loop's counter were 0.
  Place row(const Buffer& buffer, std::span<const Expr> indices);
  /// If all lanes lie in one contiguous row: their index along it.
  Expr runs_along(const Buffer& buffer, std::span<const Expr> indices) const;
  /// Index 0 of that row.
  Place start_of_row(const Buffer& buffer, std::span<const Expr> indices);
  /// Lane 0 of a row, for the counter's value now.
  llvm::Value* current(Place row, DType dtype);
  /// One address for a row or a scalar, and one per lane otherwise.
  llvm::Value* of(const Buffer& buffer, std::span<const Expr> indices);
  /// If the lanes lie close together in one row of an input: how, and the address of the first.
  std::optional<std::pair<LanePattern, llvm::Value*>> pattern(const Buffer& buffer,
                                                              std::span<const Expr> indices);
  /// Leaves the builder in the innermost loop that the address depends on.
  llvm::Value* of(const Kernel::Prefetch& prefetch);

 private:
  using Terms = std::vector<std::pair<size_t, Expr>>;

  bool steps_with_lanes(Expr index, std::vector<Expr>& terms) const;
  Place origin(const Buffer& buffer);
  /// 0 if it is only known at run time.
  int64_t constant_stride(const Buffer& buffer, size_t d) const;
  Place advance(Place from, const Buffer& buffer, size_t d, Expr index);
  Place locate(const Buffer& buffer, Terms terms);
  llvm::Value* displaced(llvm::Value* base, int64_t bytes);

  llvm::IRBuilder<>& b_;
  Loops& loops_;
  const Module& m_;
  const Nest& nest_;
  const Kernel& kernel_;
  std::function<llvm::Value*(Expr)> value_;
  std::map<std::pair<Buffer::Kind, FieldId>, Place> origins_;
  /// Addresses that start alike share that work, and so do equal distances.
  std::map<std::pair<llvm::Value*, llvm::Value*>, Place> sums_;
  std::map<std::tuple<Expr, int64_t, int>, llvm::Value*> distances_;
};

}  // namespace fencil
