#include "runtime/tools/profile/advice.hpp"

#include <span>

#include "frontend/support/remedy.hpp"
#include "frontend/support/source.hpp"
#include "runtime/tools/profile/figures.hpp"

namespace fencil {
namespace {

/// A share of a statement's time that is worth advice.
constexpr double kNotable = 0.2;
/// A division, a root or a math function takes at least as long as so many other operations.
constexpr double kCostOfDivision = 20;

/// The time that is spent beside the computation, or unevenly.
std::vector<std::string> overheads_of(const StatementProfile& s) {
  std::vector<std::string> advice;
  const auto share = [&](double ms) { return ratio(ms, s.time.total_ms); };
  // The elements on the seams would take their share on the lattice too.
  const double on_seams = 1 - ratio(s.colorized, s.elements);
  if (share(s.seam_ms) > std::max(kNotable, 1.5 * on_seams))
    advice.push_back(
        fmt::format("Seams take {} of its time, for {} of its elements. They are fewer on a finer "
                    "mesh, and if one statement reads fewer neighbors of neighbors.",
                    percent(share(s.seam_ms)), percent(on_seams)));
  if (share(s.copy_ms) > kNotable)
    advice.push_back(
        fmt::format("Copying takes {} of its time. Its plan says what is copied, and why.",
                    percent(share(s.copy_ms))));
  if (share(s.exchange_ms) > kNotable)
    advice.push_back(fmt::format(
        "Packing messages takes {} of its time. Fewer ranks with more threads would send less.",
        percent(share(s.exchange_ms))));
  if (share(s.wait_ms) > kNotable) {
    advice.push_back(
        fmt::format("Waiting for other ranks takes {} of its time. If neither this statement nor "
                    "one before it has a rank imbalance, the network is the limit.",
                    percent(share(s.wait_ms))));
  }
  if (imbalance(s.thread_ms) > 2 * kNotable)
    advice.emplace_back(
        "Some threads are mostly idle: it has too few tiles, or their cores are busy. Fewer "
        "threads may be as fast.");
  return advice;
}

/// The limit of the machine that the statement is near, if any.
std::string bound_of(const StatementProfile& s, const Limits& limits) {
  const double memory = memory_share(s, limits);
  const double plain = flop_share(s, limits) * (1 - s.costly_share);
  const double costly = flop_share(s, limits) * s.costly_share * kCostOfDivision;
  if (memory > 1.15)
    return "It is faster than memory, so its values come from a cache. Larger fields may take "
           "longer for each point.";
  if (memory > 0.6)
    return fmt::format(
        "It is bound by memory, at {} of the limit. To gain much it must move fewer bytes, with "
        "float32 or with fewer fields.",
        percent(memory));
  if (plain + costly <= 0.5) return {};
  if (plain >= costly) return "It is bound by arithmetic. float32 has twice the lanes.";
  return fmt::format(
      "It is bound by divisions, roots or math functions, which are {} of its operations. Multiply "
      "by stored inverses, and compute what is constant once, into a field.",
      percent(s.costly_share));
}

/// Empty unless the statement computes several values one after the other.
std::string slowest_kernels(const StatementProfile& s) {
  constexpr size_t kMostNamed = 3;
  const std::vector<KernelGroup> groups = kernel_groups(s);
  if (groups.size() < 2) return {};
  std::vector<std::string> parts;
  for (const KernelGroup& group : std::span(groups).first(std::min(groups.size(), kMostNamed))) {
    const std::string& text = group.slowest->text;
    parts.push_back(fmt::format("{} ({})", text == s.name ? "its result" : "`" + text + "`",
                                percent(group.share)));
  }
  return fmt::format("It runs as {} kernels, one after the other. Most of its time goes into {}.",
                     groups.size(), join(parts));
}

}  // namespace

std::vector<KernelGroup> kernel_groups(const StatementProfile& statement) {
  std::vector<KernelGroup> groups;
  for (const KernelProfile& kernel : statement.kernels) {
    if (kernel.time.calls == 0) continue;
    auto group = std::ranges::find_if(
        groups, [&](const KernelGroup& each) { return each.slowest->text == kernel.text; });
    if (group == groups.end()) group = groups.insert(group, {&kernel});
    if (kernel.time.total_ms > group->slowest->time.total_ms) group->slowest = &kernel;
    ++group->count;
    group->share += ratio(kernel.time.total_ms, statement.time.total_ms);
  }
  std::ranges::sort(groups, {},
                    [](const KernelGroup& each) { return std::pair(-each.share, each.slowest); });
  return groups;
}

std::vector<std::string> advice_for(const StatementProfile& s, const FencilProfile& fencil) {
  if (s.time.mean() < kBriefMs)
    return {
        "It is too brief for its rates to mean much. More points in a call would use the machine "
        "better."};
  if (s.time.calls == 1)
    return {"It has run only once, and a first call may touch new memory. Profile more steps."};
  std::vector<std::string> advice = overheads_of(s);
  if (const std::string bound = bound_of(s, fencil.limits); !bound.empty()) {
    advice.push_back(bound);
  } else if (!s.cause.empty()) {
    advice.push_back(s.cause);
  } else {
    const bool is_unexplained = advice.empty() && fencil.limits.gb_per_s > 0;
    if (const std::string kernels = slowest_kernels(s); !kernels.empty()) advice.push_back(kernels);
    if (is_unexplained) {
      advice.push_back(
          "It is near neither limit of the machine. " +
          (fencil.tuning_advice.empty() ? remedy(Remedy::TryTuning).text : fencil.tuning_advice));
    }
  }
  return advice;
}

}  // namespace fencil
