#include "runtime/engines/compiled/wavefront.hpp"

namespace fencil {
namespace {

/// Calls `visit` for the indices of `run`, which may go around the end of a periodic axis.
template <typename Visit>
void for_each_part(const WavefrontAxis& axis, Run run, const Visit& visit) {
  if (run.size() == 0) return;
  if (axis.period.size() == 0) {
    visit(run);
    return;
  }
  const Period period{axis.period.start, axis.period.size()};
  run = {period.wrap(run.start), period.wrap(run.start) + run.size()};
  visit(Run{run.start, std::min(run.stop, period.stop())});
  if (run.stop > period.stop()) visit(Run{period.first, run.stop - axis.period.size()});
}

class WavefrontRunner {
 public:
  WavefrontRunner(const WavefrontShape& shape, std::span<const Lag> lags, const WavefrontBody& body)
      : rows_(shape.axes[kRows]),
        columns_(shape.axes[kColumns]),
        slabs_(shape.slabs),
        lags_(lags),
        body_(body) {}

  void run_slab(int64_t n, int worker) const {
    const bool is_cut_below = n > 0 || rows_.wraps();
    const bool is_cut_above = n + 1 < slabs_ || rows_.wraps();
    const Run fronts = {border(n), border(n + 1) + (is_cut_above ? 0 : lags_.back()[kRows])};
    run_strips(fronts, worker, [&](int64_t lag) {
      return Run{border(n) + (is_cut_below ? lag : 0), border(n + 1) - (is_cut_above ? lag : 0)};
    });
  }

  /// The wedge between slab `n` and the next.
  void run_wedge(int64_t n, int worker) const {
    const int64_t middle = border(n + 1);
    run_strips({middle, middle + 2 * lags_.back()[kRows]}, worker,
               [&](int64_t lag) { return Run{middle - lag, middle + lag}; });
  }

 private:
  int64_t border(int64_t n) const {
    return n == slabs_ ? rows_.stop : rows_.start + rows_.extent() / slabs_ * n;
  }

  /// A front is a row plus its pass's lag. `rows_of` gives the rows of a pass from its lag.
  template <typename RowsOf>
  void run_strips(Run fronts, int worker, const RowsOf& rows_of) const {
    const int64_t end = columns_.stop + 2 * lags_.back()[kColumns];
    for (Run strip = {0, columns_.start & -columns_.granule}; strip.stop < end;) {
      strip = {strip.stop, strip.stop + columns_.step};
      if (strip.stop >= columns_.stop) strip.stop = end;
      for (int64_t front = fronts.start; front < fronts.stop; front += rows_.step) {
        for (size_t pass = 0; pass < lags_.size(); ++pass) {
          const int64_t lag = lags_[pass][kRows];
          run_patch(pass, common_part({front - lag, front + rows_.step - lag}, rows_of(lag)), strip,
                    worker);
        }
      }
    }
  }

  void run_patch(size_t pass, Run rows, Run strip, int worker) const {
    const int64_t lag = lags_[pass][kColumns];
    const int64_t skipped = columns_.wraps() ? lag : 0;
    const Run columns = common_part({strip.start - lag, strip.stop - lag},
                                    {columns_.start + skipped, columns_.stop + skipped});
    for_each_part(rows_, rows, [&](Run some_rows) {
      for_each_part(columns_, columns,
                    [&](Run some_columns) { body_(pass, {some_rows, some_columns}, worker); });
    });
  }

  const WavefrontAxis& rows_;
  const WavefrontAxis& columns_;
  int64_t slabs_;
  std::span<const Lag> lags_;
  const WavefrontBody& body_;
};

}  // namespace

void run_wavefront(const WavefrontShape& shape, std::span<const Lag> lags, Scheduler& scheduler,
                   const WavefrontBody& body) {
  const WavefrontRunner runner(shape, lags, body);
  scheduler.run({{1, {0}, {shape.slabs}}, {1}},
                [&runner](const Box& tile, int worker) { runner.run_slab(tile.start[0], worker); });
  if (lags.back()[kRows] == 0) return;
  const int64_t wedges = shape.axes[kRows].wraps() ? shape.slabs : shape.slabs - 1;
  scheduler.run({{1, {0}, {wedges}}, {1}}, [&runner](const Box& tile, int worker) {
    runner.run_wedge(tile.start[0], worker);
  });
}

}  // namespace fencil
