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
    const Run fronts = {border(n), border(n + 1) + (has_wedges() ? 0 : lags_.back()[kRows])};
    run_strips(fronts, worker, [&](int64_t lag) {
      const int64_t left_out = has_wedges() ? lag : 0;
      return Run{border(n) + left_out, border(n + 1) - left_out};
    });
  }

  /// The wedge between slab `n` and the next. That of the last slab lies at both ends of the rows.
  void run_wedge(int64_t n, int worker) const {
    run_wedge_at(border(n + 1), worker);
    if (n + 1 == slabs_ && !rows_.wraps()) run_wedge_at(border(0), worker);
  }

  bool has_wedges() const { return lags_.back()[kRows] > 0 && (slabs_ > 1 || rows_.wraps()); }

 private:
  void run_wedge_at(int64_t middle, int worker) const {
    run_strips({middle, middle + 2 * lags_.back()[kRows]}, worker, [&](int64_t lag) {
      const Run rows = {middle - lag, middle + lag};
      return rows_.wraps() ? rows : common_part(rows, {rows_.start, rows_.stop});
    });
  }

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
  if (!runner.has_wedges()) return;
  scheduler.run({{1, {0}, {shape.slabs}}, {1}}, [&runner](const Box& tile, int worker) {
    runner.run_wedge(tile.start[0], worker);
  });
}

}  // namespace fencil
