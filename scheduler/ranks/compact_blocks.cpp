#include "scheduler/ranks/compact_blocks.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace fencil {
namespace {

/// The index before which the work is nearest to `share` of all. `before` has the work before each.
int64_t index_at(const std::vector<double>& before, double share) {
  if (share >= 1) return std::ssize(before) - 1;
  const double wanted = before.back() * share;
  const auto next = std::ranges::lower_bound(before, wanted);
  const bool is_past = next != before.begin() && *next - wanted > wanted - next[-1];
  return next - before.begin() - (is_past ? 1 : 0);
}

class CompactScheduler final : public RankScheduler {
 public:
  explicit CompactScheduler(std::vector<FilledRow> rows) : rows_(std::move(rows)) {}

  BoxPartition cut(const Box& bounds, std::span<const int> /*dimensions*/,
                   int ranks) const override {
    std::vector<double> before = {0};
    double points = 0;
    for (const FilledRow& row : rows_) {
      before.push_back(before.back() + static_cast<double>(row.work));
      points += static_cast<double>(row.columns.size());
    }
    const double side = std::sqrt(points / ranks);
    const int64_t bands =
        std::clamp<int64_t>(std::llround(static_cast<double>(rows_.size()) / side), 1, ranks);
    BoxPartition partition;
    for (int64_t band = 0; band < bands; ++band) {
      const int64_t first = ranks * band / bands;
      const int64_t stop = ranks * (band + 1) / bands;
      Box box = bounds;
      box.start[0] = index_at(before, static_cast<double>(first) / ranks);
      box.stop[0] = index_at(before, static_cast<double>(stop) / ranks);
      const std::vector<double> left = work_by_column(box);
      const auto blocks = static_cast<double>(stop - first);
      for (int64_t block = 0; block < stop - first; ++block) {
        box.start[1] = index_at(left, static_cast<double>(block) / blocks);
        box.stop[1] = index_at(left, static_cast<double>(block + 1) / blocks);
        partition.boxes.push_back(box);
      }
    }
    return partition;
  }

 private:
  /// The work of a band before each of its columns.
  std::vector<double> work_by_column(const Box& band) const {
    std::vector<double> work(band.stop[1] + 2);
    for (const FilledRow& row : std::span(rows_).subspan(band.start[0], band.extent(0))) {
      const double each = static_cast<double>(row.work) / static_cast<double>(row.columns.size());
      work[row.columns.start + 1] += each;
      work[row.columns.stop + 1] -= each;
    }
    work.pop_back();
    std::partial_sum(work.begin(), work.end(), work.begin());
    // Rounding must not leave a column with less than no work.
    std::partial_sum(work.begin(), work.end(), work.begin(),
                     [](double sum, double own) { return sum + std::max(own, 0.0); });
    return work;
  }

  std::vector<FilledRow> rows_;
};

}  // namespace

std::unique_ptr<RankScheduler> make_compact_scheduler(std::vector<FilledRow> rows) {
  return std::make_unique<CompactScheduler>(std::move(rows));
}

int rank_at(const BoxPartition& blocks, int64_t row, int64_t column) {
  const auto found = std::ranges::partition_point(blocks.boxes, [&](const Box& box) {
    return box.stop[0] <= row || (box.start[0] <= row && box.stop[1] <= column);
  });
  return static_cast<int>(found - blocks.boxes.begin());
}

}  // namespace fencil
