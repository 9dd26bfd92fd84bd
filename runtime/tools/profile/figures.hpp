// The shares that reports derive from a profile, and how they write numbers.
#pragma once

#include <fmt/format.h>

#include <numeric>

#include "runtime/tools/profile/profile.hpp"

namespace fencil {

/// Below this many milliseconds, starting threads and loops is much of a statement's time.
inline constexpr double kBriefMs = 0.05;

/// Formats a number with three significant digits or more, and no exponent.
inline std::string figure(double value) {
  const double size = std::abs(value);
  if (size == 0 || !std::isfinite(size)) return "0";
  return fmt::format("{:.{}f}", value,
                     std::clamp(2 - static_cast<int>(std::floor(std::log10(size))), 0, 6));
}

inline double ratio(double a, double b) { return b > 0 ? a / b : 0; }
inline std::string percent(double share) { return fmt::format("{:.0f}%", 100 * share); }

inline double memory_share(const Cost& cost, const Limits& limits) {
  return ratio(cost.time.rate(cost.bytes), limits.gb_per_s);
}
inline double flop_share(const Cost& cost, const Limits& limits) {
  return ratio(cost.time.rate(cost.flops), limits.gflop_per_s);
}

/// By how much the largest exceeds the mean.
inline double imbalance(const std::vector<double>& ms) {
  const double sum = std::accumulate(ms.begin(), ms.end(), 0.0);
  return sum > 0 ? std::ranges::max(ms) * static_cast<double>(ms.size()) / sum - 1 : 0;
}

inline double total_ms(const Profile& profile) {
  double ms = 0;
  for (const FencilProfile& fencil : profile.fencils) ms += fencil.time.total_ms;
  return ms;
}

/// The place without its folders.
inline std::string short_place(const Cost& cost) {
  return cost.place.substr(cost.place.rfind('/') + 1);
}

}  // namespace fencil
