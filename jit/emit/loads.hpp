// Emits the loads and prefetches of a kernel, each in the quickest form that its indices allow: a
// row, a few rows and a shuffle, or a gather.
//
// A load whose guard fails in all lanes may have any address, so it aims at a stand-in instead.
#pragma once

#include "jit/emit/lane_loads.hpp"

namespace fencil {

/// One of the vectors of consecutive elements that a window's members are shuffled out of.
struct WindowPart {
  /// The vector is computed once before the loop, and not in each iteration.
  bool on_entry = false;
  /// Its distance, in elements, from the window's last member.
  int64_t shift = 0;
  /// How many positions before the loop's first index are needed too.
  int64_t width = 0;

  auto operator<=>(const WindowPart&) const = default;
};

class Loads {
 public:
  Loads(llvm::IRBuilder<>& builder, Loops& loops, Addresses& addresses, Arithmetic& arithmetic,
        const Nest& nest, const Kernel& kernel, const TargetTraits& traits, EmitValue emit);

  /// Whether `e` is a choice between rows that is the same in all lanes. That is one load, whose
  /// address is chosen outside the vector loop.
  bool picks_address(Expr e) const;
  /// `e` is a Load, or picks an address.
  llvm::Value* load(Expr e);

  /// Whether a load may be part of a window, given the stride of its index.
  bool fits_window(Expr load, int64_t stride) const;
  llvm::Value* load_part(Expr load, WindowPart part);

  void prefetch(const Kernel::Prefetch& prefetch, DType dtype);
  /// Fetches what the loads of Kernel::ahead would read.
  void prefetch_ahead();

  /// The type of an element in memory.
  llvm::Type* memory_type(DType dtype) const {
    return arithmetic_.type(dtype == DType::Bool ? DType::UInt8 : dtype);
  }
  Rim& rim() { return rim_; }

 private:
  /// A row that has been chosen among others, or missing values in place of a row.
  struct Pick {
    Addresses::Place row;
    /// All bits are set if the address advances with the lanes, and none if it stays at one vector
    /// of missing values. This is null if it always advances.
    llvm::Value* advances = nullptr;
  };

  const Buffer& buffer_of(Expr load) const { return *inputs_.at(load->ref); }
  /// Whether `e` is a row that is either present in all lanes or missing in all.
  bool is_whole_row(Expr e) const;
  /// Whether a pick leaves out its mask, and may read the slack beyond the ends of its row.
  bool may_overrun(Expr e) const;
  /// Whether the field's slack covers a load of `vectors` vectors at both ends of the loop.
  bool has_slack_for(Expr load, int64_t vectors) const;
  /// Whether a row with a guard in each lane may lie far outside its field.
  bool may_stray(Expr load) const;

  Pick missing_row(DType dtype);
  Pick pick(Expr e);
  /// With `gathers`, lanes that lie apart are loaded by one instruction.
  llvm::Value* load_masked(Expr e, bool gathers);
  /// A gather by scalar loads, with no branch. Lanes outside `mask` get `missing`.
  llvm::Value* read_lanes(llvm::Value* from, llvm::Value* mask, llvm::Constant* missing);
  /// The stretch of a load's row that starts at index 0. `before` is as for Addresses::along().
  Stretch stretch_of(Expr load, int64_t before = 0);
  llvm::Value* read_pattern(Expr e, const LanePattern& pattern);
  llvm::Value* read(Expr e, llvm::Value* from, llvm::Value* mask, bool gathers = false);
  llvm::Constant* missing_in_memory(DType dtype) const;
  void prefetch(Expr load);
  void fetch(llvm::Value* address, unsigned bytes);

  llvm::IRBuilder<>& b_;
  Loops& loops_;
  Addresses& addresses_;
  Arithmetic& arithmetic_;
  const Kernel& kernel_;
  const TargetTraits& traits_;
  EmitValue emit_;
  unsigned lanes_;
  Rim rim_{b_, loops_};
  std::map<FieldId, const Buffer*> inputs_;
  LaneLoads lane_loads_{b_, loops_, addresses_, arithmetic_, inputs_, emit_};
  /// The multiples of the vector loop's counter at which strided windows start.
  std::map<std::pair<llvm::Value*, int64_t>, llvm::Value*> scaled_;
};

}  // namespace fencil
