#include "runtime/tools/profile/summary.hpp"

#include <numeric>

#include "frontend/support/remedy.hpp"
#include "frontend/support/source.hpp"

namespace fencil {
namespace {

/// Below this many milliseconds, starting threads and loops is much of a statement's time.
constexpr double kBrief = 0.05;
/// A share of a statement's time that is worth advice.
constexpr double kNotable = 0.2;
/// Of its operations. From here on, the costly ones take longer than the rest.
constexpr double kCostlyShare = 0.1;

double ratio(double a, double b) { return b > 0 ? a / b : 0; }
std::string percent(double share) { return fmt::format("{:.0f}%", 100 * share); }
double memory_share(const Cost& cost, const Limits& limits) {
  return ratio(cost.time.rate(cost.bytes), limits.gb_per_s);
}
double flop_share(const Cost& cost, const Limits& limits) {
  return ratio(cost.time.rate(cost.flops), limits.gflop_per_s);
}

/// By how much the largest exceeds the mean.
double imbalance(const std::vector<double>& ms) {
  const double sum = std::accumulate(ms.begin(), ms.end(), 0.0);
  return sum > 0 ? std::ranges::max(ms) * static_cast<double>(ms.size()) / sum - 1 : 0;
}

Cells row_of(const std::string& name, const Cost& cost, const Limits& limits) {
  const auto calls = static_cast<double>(cost.time.calls);
  const double share = std::max(memory_share(cost, limits), flop_share(cost, limits));
  return {name,
          cost.place.substr(cost.place.rfind('/') + 1),
          std::to_string(cost.time.calls),
          figure(cost.time.mean()),
          percent(ratio(cost.time.deviation(), cost.time.mean())),
          figure(ratio(cost.bytes, calls) / 1e6),
          figure(cost.time.rate(cost.bytes)),
          figure(cost.time.rate(cost.flops)),
          limits.gb_per_s > 0 ? percent(share) : "-"};
}

std::string parts_of(const StatementProfile& s) {
  std::vector<std::string> parts;
  for (const auto& [name, ms] : {std::pair("lattice", s.lattice_ms),
                                 {"seams", s.seam_ms},
                                 {"copies", s.copy_ms},
                                 {"exchange", s.exchange_ms},
                                 {"waiting", s.wait_ms}}) {
    if (ms > 0)
      parts.push_back(
          fmt::format("{} {} ms", name, figure(ratio(ms, s.time.total_ms) * s.time.mean())));
  }
  if (s.thread_ms.size() > 1 && !s.kernels.empty())
    parts.push_back("thread imbalance " + percent(imbalance(s.thread_ms)));
  if (s.rank_ms.size() > 1 && !s.kernels.empty())
    parts.push_back("rank imbalance " + percent(imbalance(s.rank_ms)));
  return parts.empty() ? "" : "Time: " + join(parts) + ".";
}

std::vector<std::string> advice_for(const StatementProfile& s, const FencilProfile& fencil) {
  const Limits& limits = fencil.limits;
  std::vector<std::string> advice;
  const auto share = [&](double ms) { return ratio(ms, s.time.total_ms); };
  if (s.time.mean() < kBrief)
    return {
        "It is too brief for its rates to mean much. More points in a call would use the machine "
        "better."};
  if (s.time.calls == 1)
    return {"It has run only once, and a first call may touch new memory. Profile more steps."};
  if (share(s.seam_ms) > kNotable)
    advice.push_back(
        fmt::format("Seams take {} of its time. They are fewer on a finer mesh, and with fewer "
                    "hops in one statement.",
                    percent(share(s.seam_ms))));
  if (share(s.copy_ms) > kNotable)
    advice.push_back(fmt::format("Copying takes {} of its time.", percent(share(s.copy_ms))));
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
  if (memory_share(s, limits) > 1.15) {
    advice.emplace_back(
        "It is faster than memory, so its fields come from a cache. Larger ones will be slower for "
        "each point.");
  } else if (memory_share(s, limits) > 0.6) {
    advice.emplace_back(
        "It is bound by memory. Only fewer bytes would help: float32, or `=` in place of a field "
        "that holds an intermediate.");
  } else if (flop_share(s, limits) > 0.5) {
    advice.emplace_back("It is bound by arithmetic. float32 has twice the lanes.");
  } else if (s.costly_share > kCostlyShare) {
    advice.push_back(
        fmt::format("{} of its operations are divisions, roots or math functions, which take ten "
                    "times as long as the others or more. "
                    "Multiply by stored inverses, and compute what is constant once, into a field.",
                    percent(s.costly_share)));
  } else if (advice.empty() && limits.gb_per_s > 0) {
    advice.push_back("It is near neither limit. " + (fencil.tuning_advice.empty()
                                                         ? remedy(Remedy::TryTuning).text
                                                         : fencil.tuning_advice));
  }
  return advice;
}

std::string calls_of(const Times& time) {
  if (time.calls < 2)
    return time.calls == 0 ? "No call" : fmt::format("1 call of {} ms", figure(time.total_ms));
  return fmt::format("{} calls: the first of {} ms, and then {} ms each ({} to {})", time.calls,
                     figure(time.first_ms), figure(time.mean()), figure(time.least_ms),
                     figure(time.most_ms));
}

/// Names that follow each other with one type share it.
std::string fields_of(const FencilProfile& fencil) {
  std::string text;
  for (auto each = fencil.arguments.begin(); each != fencil.arguments.end(); ++each) {
    const size_t colon = std::min(each->find(':'), each->size());
    const bool is_last = each + 1 == fencil.arguments.end();
    text += !is_last && each[1].ends_with(each->substr(colon)) ? each->substr(0, colon) + ", "
                                                               : *each + (is_last ? "." : "; ");
  }
  return text;
}

std::string compilation_of(const FencilProfile& fencil) {
  double total = 0;
  std::vector<std::string> parts;
  for (const auto& [name, ms] : fencil.passes) {
    total += ms;
    parts.push_back(fmt::format("{} {:.2f}", name, ms));
  }
  return fmt::format(
      "Compiling took {} ms: {}. Compilations: {}; cache hits: {} on disk, {} in memory.",
      figure(total), join(parts), fencil.compilations, fencil.disk_hits, fencil.memory_hits);
}

std::string heading_of(const StatementProfile& statement) {
  return statement.place.empty() ? statement.name : statement.place + ": " + statement.name;
}

}  // namespace

std::string figure(double value) {
  const double size = std::abs(value);
  if (size == 0 || !std::isfinite(size)) return "0";
  return fmt::format("{:.{}f}", value,
                     std::clamp(2 - static_cast<int>(std::floor(std::log10(size))), 0, 6));
}

std::string track_name(int caller, int worker) {
  const std::string own = worker < 0 ? "calls" : fmt::format("thread {}", worker);
  return caller == 0 ? own : fmt::format("{} of caller {}", own, caller);
}

std::vector<const FencilProfile*> by_time(const Profile& profile) {
  std::vector<const FencilProfile*> order(profile.fencils.size());
  std::iota(order.begin(), order.end(), profile.fencils.data());
  std::ranges::sort(order, {},
                    [](const FencilProfile* f) { return std::pair(-f->time.total_ms, f); });
  return order;
}

Summary overview(const Profile& profile) {
  if (profile.fencils.size() < 2) return {};
  double all_ms = 0;
  for (const FencilProfile& fencil : profile.fencils) all_ms += fencil.time.total_ms;
  Summary summary{.title = fmt::format("All programs, which took {} ms together", figure(all_ms)),
                  .table = {{"program", "line", "calls", "ms", "share", "GB/s", "of limit"}}};
  for (const FencilProfile* fencil : by_time(profile)) {
    const Times& time = fencil->time;
    summary.table.push_back({fencil->name, fencil->place.substr(fencil->place.rfind('/') + 1),
                             std::to_string(time.calls), figure(time.mean()),
                             percent(ratio(time.total_ms, all_ms)),
                             figure(time.rate(fencil->bytes)),
                             percent(std::max(memory_share(*fencil, fencil->limits),
                                              flop_share(*fencil, fencil->limits)))});
  }
  return summary;
}

std::vector<Remarks> plan_of(const FencilProfile& fencil) {
  std::vector<Remarks> remarks;
  if (!fencil.plan.empty()) remarks.push_back({fencil.name, fencil.plan});
  for (const StatementProfile& statement : fencil.statements) {
    if (statement.time.calls > 0) remarks.push_back({heading_of(statement), statement.plan});
  }
  return remarks;
}

Summary summarize(const FencilProfile& fencil, size_t ranks) {
  const Times& time = fencil.time;
  Summary summary{fmt::format("{} ({})", fencil.name, fencil.place)};
  if (!fencil.arguments.empty()) summary.facts.push_back(fields_of(fencil));
  summary.facts.push_back(calls_of(time) +
                          fmt::format(", on {}{} thread{}.",
                                      ranks > 1 ? fmt::format("{} ranks of ", ranks) : "",
                                      fencil.threads, fencil.threads == 1 ? "" : "s"));
  if (fencil.limits.gb_per_s > 0)
    summary.facts.back() +=
        fmt::format(" The measured limits are {} GB/s and {} GFLOP/s.",
                    figure(fencil.limits.gb_per_s), figure(fencil.limits.gflop_per_s));
  if (!fencil.passes.empty()) summary.facts.push_back(compilation_of(fencil));
  summary.facts.insert(summary.facts.end(), fencil.plan.begin(), fencil.plan.end());
  if (fencil.reorder_ms > 0)
    summary.facts.push_back(
        fmt::format("{} of the time goes to copying host arrays into lattice order and back. Owned "
                    "fields throughout would save that.",
                    percent(ratio(fencil.reorder_ms, time.total_ms))));
  for (const StatementProfile& statement : fencil.statements) {
    if (statement.time.calls == 0) continue;
    summary.table.push_back(row_of(statement.name, statement, fencil.limits));
    for (const KernelProfile& kernel : statement.kernels) {
      if (kernel.time.calls > 0)
        summary.table.push_back(row_of("  " + kernel.name, kernel, fencil.limits));
    }
    Remarks& remarks = summary.remarks.emplace_back(Remarks{heading_of(statement), statement.plan});
    if (const std::string parts = parts_of(statement); !parts.empty())
      remarks.sentences.insert(remarks.sentences.begin(), parts);
    if (statement.time.total_ms < time.total_ms / 20) continue;
    for (const std::string& advice : advice_for(statement, fencil))
      remarks.sentences.push_back("Advice: " + advice);
  }
  if (summary.remarks.size() > 1) summary.table.push_back(row_of("all", fencil, fencil.limits));
  if (!summary.table.empty())
    summary.table.insert(summary.table.begin(), {"statement, kernel", "line", "calls", "ms",
                                                 "spread", "MB", "GB/s", "GFLOP/s", "of limit"});
  return summary;
}

}  // namespace fencil
