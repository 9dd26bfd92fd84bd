#include "runtime/tools/profile/summary.hpp"

#include <map>

#include "frontend/support/source.hpp"
#include "runtime/tools/profile/advice.hpp"

namespace fencil {
namespace {

/// The slowest statements get advice, and so do a few more if they take this share of all the time.
constexpr double kWorthAdvice = 0.05;
constexpr size_t kFewestAdvised = 3;
constexpr size_t kMostAdvised = 6;
/// A table of more rows than this ends with one row for all that take less than a hundredth.
constexpr size_t kFewRows = 8;

template <typename T>
std::vector<const T*> slowest_first(const std::vector<T>& all) {
  std::vector<const T*> order(all.size());
  std::iota(order.begin(), order.end(), all.data());
  std::ranges::sort(order, {}, [](const T* each) { return std::pair(-each->time.total_ms, each); });
  return order;
}

/// `limits_of` gives the limits for each of `costs`.
template <typename T>
TextTable time_table(const char* what, const std::vector<T>& costs, double all_ms,
                     const auto& limits_of) {
  TextTable table = {{what, "line", "share", "calls", "ms", "GB/s", "GFLOP/s", "of limit"}};
  std::vector<const T*> order = slowest_first(costs);
  std::erase_if(order, [](const T* cost) { return cost->time.calls == 0; });
  size_t shown = 0;
  for (const T* cost : order) {
    const Times& time = cost->time;
    if (shown >= kFewRows && shown + 1 < order.size() && time.total_ms < all_ms / 100) break;
    const Limits limits = limits_of(*cost);
    const double of_limit = std::max(memory_share(*cost, limits), flop_share(*cost, limits));
    table.push_back({cost->name, short_place(*cost), percent(ratio(time.total_ms, all_ms)),
                     std::to_string(time.calls), figure(time.mean()),
                     figure(time.rate(cost->bytes)), figure(time.rate(cost->flops)),
                     limits.gb_per_s > 0 && cost->bytes > 0 ? percent(of_limit) : "-"});
    ++shown;
  }
  double rest_ms = 0;
  for (const T* cost : std::span(order).subspan(shown)) rest_ms += cost->time.total_ms;
  if (shown < order.size()) {
    table.push_back(
        {fmt::format("{} more", order.size() - shown), "", percent(ratio(rest_ms, all_ms))});
    table.back().resize(table[0].size());
  }
  return shown == 0 ? TextTable() : table;
}

TextTable statement_table(const FencilProfile& fencil) {
  return time_table("statement", fencil.statements, fencil.time.total_ms,
                    [&](const Cost& /*statement*/) { return fencil.limits; });
}

TextTable kernel_table(const StatementProfile& statement) {
  TextTable table;
  for (const auto& [slowest, count, share] : kernel_groups(statement)) {
    if (table.empty()) table.push_back({"computes", "line", "share", "ms", "symbol"});
    table.push_back({slowest->text, short_place(*slowest), percent(share),
                     figure(share * statement.time.mean()),
                     slowest->name + (count > 1 ? fmt::format(" and {} more", count - 1) : "")});
  }
  return table;
}

std::string time_of(const StatementProfile& s) {
  std::string text = fmt::format("A call takes {} ms", figure(s.time.mean()));
  if (s.time.mean() < kBriefMs) return text + ".";
  if (s.time.calls > 2)
    text += fmt::format(" (spread {})", percent(ratio(s.time.deviation(), s.time.mean())));
  if (s.bytes > 0)
    text += fmt::format(", and must move {} MB",
                        figure(s.bytes / static_cast<double>(s.time.calls) / 1e6));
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
  return text + (parts.empty() ? "." : ". Of that time: " + join(parts) + ".");
}

std::string calls_of(const FencilProfile& fencil, size_t ranks) {
  const Times& time = fencil.time;
  const std::string threads =
      fmt::format("{}{} thread{}", ranks > 1 ? fmt::format("{} ranks of ", ranks) : "",
                  fencil.threads, fencil.threads == 1 ? "" : "s");
  if (time.calls == 0) return "It has not been called.";
  std::string text =
      time.calls == 1
          ? fmt::format("Its one call took {} ms on {}.", figure(time.total_ms), threads)
          : fmt::format(
                "A call takes {} ms on {} ({} to {}). The first of the {} calls took {} ms.",
                figure(time.mean()), threads, figure(time.least_ms), figure(time.most_ms),
                time.calls, figure(time.first_ms));
  if (fencil.limits.gb_per_s <= 0) return text;
  return text + fmt::format(" The machine's limits are {} GB/s and {} GFLOP/s.",
                            figure(fencil.limits.gb_per_s), figure(fencil.limits.gflop_per_s));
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
  for (const PassTime& pass : fencil.passes) total += pass.ms;
  std::vector<std::string> parts;
  for (const auto& [name, ms] : fencil.passes) {
    if (ms >= total / 20) parts.push_back(fmt::format("{} {} ms", name, figure(ms)));
  }
  return fmt::format(
      "Compiling took {} ms, most of it in these steps: {}. Compilations: {}; cache hits: {} on "
      "disk, {} in memory.",
      figure(total), join(parts), fencil.compilations, fencil.disk_hits, fencil.memory_hits);
}

std::string heading_of(const Cost& cost) {
  return cost.place.empty() ? cost.name : cost.place + ": " + cost.name;
}

std::string title_of(const FencilProfile& fencil) {
  return fmt::format("{} ({})", fencil.name, fencil.place);
}

std::vector<Remarks> advice_in(const Profile& profile) {
  const double all_ms = total_ms(profile);
  std::multimap<double, Remarks, std::greater<>> by_share;
  const auto add = [&](const Cost& program, const Cost& cost, double ms,
                       std::vector<std::string> sentences) {
    const double share = ratio(ms, all_ms);
    if (sentences.empty()) return;
    const bool names_program = profile.fencils.size() > 1 && &cost != &program;
    by_share.emplace(
        share, Remarks{fmt::format("{} of the time: {} ({}{})", percent(share), cost.name,
                                   short_place(cost), names_program ? ", in " + program.name : ""),
                       std::move(sentences)});
  };
  for (const FencilProfile& fencil : profile.fencils) {
    if (fencil.reorder_ms > 0) {
      add(fencil, fencil, fencil.reorder_ms,
          {"This time goes to copying host arrays into lattice order and back. Owned fields "
           "throughout would save that."});
    }
    for (const StatementProfile& statement : fencil.statements) {
      if (statement.time.total_ms > all_ms / 100)
        add(fencil, statement, statement.time.total_ms, advice_for(statement, fencil));
    }
  }
  std::vector<Remarks> advice;
  for (auto& [share, remarks] : by_share) {
    if (advice.size() < (share < kWorthAdvice ? kFewestAdvised : kMostAdvised))
      advice.push_back(std::move(remarks));
  }
  return advice;
}

}  // namespace

std::string track_name(int caller, int worker) {
  const std::string own = worker < 0 ? "calls" : fmt::format("thread {}", worker);
  return caller == 0 ? own : fmt::format("{} of caller {}", own, caller);
}

std::vector<Section> opening_of(const Profile& profile) {
  std::vector<Section> sections;
  if (profile.fencils.size() == 1) {
    const FencilProfile& fencil = profile.fencils[0];
    sections.push_back({"Where the time goes in " + title_of(fencil),
                        {calls_of(fencil, profile.ranks.size())},
                        statement_table(fencil)});
  } else if (!profile.fencils.empty()) {
    const double all_ms = total_ms(profile);
    sections.push_back(
        {"Where the time goes",
         {fmt::format("{} programs took {} ms together.", profile.fencils.size(), figure(all_ms))},
         time_table("program", profile.fencils, all_ms,
                    [](const FencilProfile& fencil) { return fencil.limits; })});
  }
  if (std::vector<Remarks> advice = advice_in(profile); !advice.empty())
    sections.push_back({.title = "What to do about it", .remarks = std::move(advice)});
  return sections;
}

std::vector<Section> details_of(const Profile& profile) {
  std::vector<Section> sections;
  for (const FencilProfile* fencil : slowest_first(profile.fencils)) {
    Section& section = sections.emplace_back(Section{"How " + title_of(*fencil) + " runs"});
    if (profile.fencils.size() > 1) {
      section.facts.push_back(calls_of(*fencil, profile.ranks.size()));
      section.table = statement_table(*fencil);
    }
    if (!fencil->arguments.empty()) section.facts.push_back("Its fields are " + fields_of(*fencil));
    if (!fencil->passes.empty()) section.facts.push_back(compilation_of(*fencil));
    section.facts.insert(section.facts.end(), fencil->plan.begin(), fencil->plan.end());
    for (const StatementProfile& statement : fencil->statements) {
      if (statement.time.calls == 0) continue;
      Remarks& remarks = section.remarks.emplace_back(
          Remarks{heading_of(statement), {time_of(statement)}, kernel_table(statement)});
      std::ranges::copy(statement.plan, std::back_inserter(remarks.sentences));
    }
  }
  return sections;
}

std::vector<Remarks> plan_of(const FencilProfile& fencil) {
  std::vector<Remarks> remarks;
  if (!fencil.plan.empty()) remarks.push_back({fencil.name, fencil.plan});
  for (const StatementProfile& statement : fencil.statements) {
    if (statement.time.calls > 0) remarks.push_back({heading_of(statement), statement.plan});
  }
  return remarks;
}

}  // namespace fencil
