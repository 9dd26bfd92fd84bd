// The totals of a fold whose target has axes.
//
// Each element of the target has a place, which counts through the target in the order of its
// memory. A worker keeps cells only for the pages of places that it has had a term for. So a few
// sources cost little in a large target, and workers with different rows share no page.
#pragma once

#include "runtime/run/cells.hpp"
#include "runtime/run/totals.hpp"

namespace fencil {

class FieldTotals final : public Totals {
 public:
  FieldTotals(Environment& environment, const Statement& fold, Scheduler* threads);

  void prepare(std::span<const ResolvedSet> resolved_sets) override;
  void clear() override;
  void add(const TermBlock& block, int worker) override;
  void conclude(Peers* peers) override;

  /// The totals of elements that other ranks own, by rank. If the target is not distributed, all
  /// totals are under kNone.
  std::map<int, std::string> letters();
  void take(const std::string& letter);
  /// Writes this rank's elements of the target.
  void store();

  /// What an element of the target is to be combined with.
  struct Update {
    /// The index along each dimension of the target, and the bytes from its `data`.
    std::array<int64_t, kMaxRank> indices;
    int64_t offset;
    Scalar total;
  };
  /// Takes the place of conclude() for a fold that starts from its own target, in one process.
  void for_each_update(const std::function<void(const Update&)>& visit);

 private:
  /// One axis of the target.
  struct Axis {
    AxisId id = kNone;
    /// The axis' position in the target's declaration, and among the bins or kNone.
    int dimension = 0;
    int bin = kNone;
    int64_t lo = 0;
    int64_t count = 0;
    /// The places from one index to the next.
    int64_t step = 0;
    /// For each index, its bytes from the start of the target, or kForeign on another rank.
    std::vector<int64_t> offsets;
    bool is_periodic = false;
    /// A location that the ranks divide has these instead of `offsets`, which would be as long as
    /// the whole mesh.
    Dimension stored;
    std::shared_ptr<const Owners> owners;

    int64_t offset_of(int64_t i) const {
      if (!owners) return offsets[i];
      const int32_t position = stored.numbering->position[i];
      return position >= 0 && contains(owners->numbers, i) ? stored.offset(position) : kForeign;
    }

    /// How many places lie before `index`, or kNone if the target lacks it.
    int64_t places_before(int64_t index) const {
      if (index >= lo && index < lo + count) return (index - lo) * step;
      return is_periodic ? (Period{lo, count}.wrap(index) - lo) * step : kNone;
    }
  };

  struct alignas(64) Pages {
    /// For each page, 1 more than its position in `used`, or 0.
    std::vector<int32_t> slots;
    std::vector<int64_t> used;
    std::vector<int64_t> words;
  };

  static constexpr int64_t kForeign = INT64_MIN;

  int64_t page_size() const { return int64_t{1} << page_bits_; }
  /// The cell of a place, whose page is added if it is new.
  Cells cell(Pages& pages, int64_t place) const;
  void add_scattered(const TermBlock& block, int64_t base, std::span<const Axis* const> varying,
                     Pages& pages) const;
  /// Moves all workers' cells of a page into those of one. The result has no words if none has any.
  Cells gathered(int64_t page);
  /// Ascending. The result lasts until the next call.
  std::span<const int64_t> used_pages();
  /// Calls `visit(n, indices, offset)` for the n-th of `count` places from `first` on. The indices
  /// count from 0.
  template <typename Visit>
  void for_each_place(int64_t first, int64_t count, const Visit& visit) const;
  /// Writes consecutive values to consecutive places. With a `step` of 0, there is only one value.
  void write(int64_t first, int64_t count, const std::byte* values, int step) const;
  /// Calls `visit` with an Update for each element of a page that has a term.
  template <typename Visit>
  void visit_updates(int64_t page, const Visit& visit);
  void store_page(int64_t page, Scalar start);
  int owner_of(const int64_t* indices) const;

  Environment& environment_;
  Scheduler* threads_;
  CellArithmetic arithmetic_;
  /// Whether the target is its own start value, so that elements with no term are left alone.
  bool is_in_place_;
  /// The dimensions that the members below were made for.
  std::vector<Dimension> shape_;
  /// Outermost first.
  std::vector<Axis> axes_;
  int64_t places_ = 0;
  int page_bits_ = 0;
  /// The words from one word of a cell to the next.
  int64_t stride_ = 0;
  std::vector<Pages> workers_;
  std::vector<int64_t> used_pages_;
};

}  // namespace fencil
