#include "runtime/exec/wavefront.hpp"

namespace fencil {
namespace {

constexpr int64_t kSlabsPerWorker = 4;

}  // namespace

void Wavefront::run(Scheduler& scheduler, const Body& body) const {
  const int64_t wedge = reach * (statements - 1);
  // The wedges of two borders, and what they read, must not meet.
  const int64_t most = (stop - start) / std::max(2 * (wedge + reach), 2 * rows_per_step);
  const int64_t slabs = scheduler.workers() == 1
                            ? 1
                            : std::clamp<int64_t>(most, 1, kSlabsPerWorker * scheduler.workers());
  const auto border = [&](int64_t n) {
    return n == slabs ? stop : start + (stop - start) / slabs * n;
  };

  const auto slab = [&](const Box& tile, int worker) {
    const int64_t n = tile.start[0];
    for (int64_t front = border(n); front < border(n + 1) + wedge; front += rows_per_step) {
      for (int s = 0; s < statements; ++s) {
        const int64_t lag = s * reach;
        const int64_t first = std::max(front - lag, border(n) + (n > 0 ? lag : 0));
        const int64_t last =
            std::min(front + rows_per_step - lag, border(n + 1) - (n + 1 < slabs ? lag : 0));
        if (first < last) body(s, first, last, worker);
      }
    }
  };
  const auto between_slabs = [&](const Box& tile, int worker) {
    for (int s = 1; s < statements; ++s)
      body(s, border(tile.start[0]) - s * reach, border(tile.start[0]) + s * reach, worker);
  };
  scheduler.run({{1, {0}, {slabs}}, {1}}, std::cref(slab));
  if (wedge > 0) scheduler.run({{1, {1}, {slabs}}, {1}}, std::cref(between_slabs));
}

}  // namespace fencil
