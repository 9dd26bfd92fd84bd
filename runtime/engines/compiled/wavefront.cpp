#include "runtime/engines/compiled/wavefront.hpp"

namespace fencil {

void run_wavefront(const WavefrontSchedule& wave, Scheduler& scheduler, const WavefrontBody& body) {
  const int64_t wedge = wave.lag(wave.statements - 1);
  const auto border = [&](int64_t n) {
    return n == wave.slabs ? wave.stop : wave.start + (wave.stop - wave.start) / wave.slabs * n;
  };

  const auto slab = [&](const Box& tile, int worker) {
    const int64_t n = tile.start[0];
    for (int64_t front = border(n); front < border(n + 1) + wedge; front += wave.rows_per_step) {
      for (int s = 0; s < wave.statements; ++s) {
        const int64_t lag = wave.lag(s);
        const int64_t first = std::max(front - lag, border(n) + (n > 0 || wave.wraps ? lag : 0));
        const int64_t last = std::min(front + wave.rows_per_step - lag,
                                      border(n + 1) - (n + 1 < wave.slabs || wave.wraps ? lag : 0));
        if (first < last) body(s, first, last, worker);
      }
    }
  };
  const auto between_slabs = [&](const Box& tile, int worker) {
    const int64_t n = tile.start[0];
    for (int s = 1; s < wave.statements; ++s) {
      if (n == 0) body(s, wave.stop - wave.lag(s), wave.stop, worker);
      body(s, border(n) - (n > 0 ? wave.lag(s) : 0), border(n) + wave.lag(s), worker);
    }
  };
  scheduler.run({{1, {0}, {wave.slabs}}, {1}}, std::cref(slab));
  if (wedge > 0)
    scheduler.run({{1, {wave.wraps ? 0 : 1}, {wave.slabs}}, {1}}, std::cref(between_slabs));
}

}  // namespace fencil
