#include "runtime/tools/profile/profile.hpp"

#include <set>

#include "frontend/support/error.hpp"
#include "runtime/io/names.hpp"
#include "runtime/io/output_files.hpp"

namespace fencil {
namespace {

/// Work adds up, and the slowest rank sets the time.
void merge_cost(Cost& into, const Cost& other) {
  into.bytes += other.bytes;
  into.flops += other.flops;
  if (other.time.total_ms > into.time.total_ms) into.time = other.time;
}

/// `weight` is the other's share of the ranks so far.
void merge_statement(StatementProfile& into, const StatementProfile& other, double weight) {
  merge_cost(into, other);
  using S = StatementProfile;
  for (double S::* part : {&S::lattice_ms, &S::seam_ms, &S::copy_ms, &S::exchange_ms, &S::wait_ms})
    into.*part += (other.*part - into.*part) * weight;
  into.thread_ms.resize(std::max(into.thread_ms.size(), other.thread_ms.size()));
  for (size_t t = 0; t < other.thread_ms.size(); ++t)
    into.thread_ms[t] += (other.thread_ms[t] - into.thread_ms[t]) * weight;
  into.rank_ms.insert(into.rank_ms.end(), other.rank_ms.begin(), other.rank_ms.end());
  // One rank may have seams alone, and its plan would then say that nothing is colorized.
  if (std::pair(other.colorized > 0, other.plan.size()) >
      std::pair(into.colorized > 0, into.plan.size()))
    into.plan = other.plan;
  into.elements += other.elements;
  into.colorized += other.colorized;
  for (const KernelProfile& kernel : other.kernels) {
    const auto known = std::ranges::find(into.kernels, kernel.name, &Cost::name);
    known == into.kernels.end() ? into.kernels.push_back(kernel) : merge_cost(*known, kernel);
  }
}

void merge_fencil(FencilProfile& into, const FencilProfile& other, double weight) {
  merge_cost(into, other);
  into.limits.gb_per_s += other.limits.gb_per_s;
  into.limits.gflop_per_s += other.limits.gflop_per_s;
  into.reorder_ms += (other.reorder_ms - into.reorder_ms) * weight;
  // The others have waited for the rank that compiled.
  if (other.compilations > into.compilations) into.passes = other.passes;
  into.compilations += other.compilations;
  into.disk_hits += other.disk_hits;
  into.memory_hits += other.memory_hits;
  for (size_t s = 0; s < other.statements.size(); ++s)
    merge_statement(into.statements[s], other.statements[s], weight);
}

void merge_events(Profile& into, const Profile& other) {
  const auto first_label = static_cast<int>(into.labels.size());
  into.labels.insert(into.labels.end(), other.labels.begin(), other.labels.end());
  for (Event event : other.events) {
    event.name += first_label;
    event.category += first_label;
    event.start_us += static_cast<double>(other.origin_us) - static_cast<double>(into.origin_us);
    into.events.push_back(event);
  }
  into.dropped_events += other.dropped_events;
}

}  // namespace

Profile merge_ranks(std::vector<Profile> parts) {
  std::ranges::sort(parts, {}, &Profile::ranks);
  Profile all{parts.at(0).cpu, {}, std::ranges::min(parts, {}, &Profile::origin_us).origin_us};
  for (const Profile& part : parts) {
    for (const int rank : part.ranks) {
      if (std::ranges::count(all.ranks, rank) > 0)
        fail("two of these profiles are of rank {}\nnote: several must be the ranks of one run",
             rank);
      all.ranks.push_back(rank);
    }
    const double weight =
        static_cast<double>(part.ranks.size()) / static_cast<double>(all.ranks.size());
    std::set<size_t> taken;
    for (const FencilProfile& fencil : part.fencils) {
      const auto is_same = [&](const FencilProfile& other) {
        return other.name == fencil.name && other.place == fencil.place &&
               other.arguments == fencil.arguments &&
               other.statements.size() == fencil.statements.size();
      };
      size_t n = 0;
      while (n < all.fencils.size() && (taken.contains(n) || !is_same(all.fencils[n]))) ++n;
      n < all.fencils.size() ? merge_fencil(all.fencils[n], fencil, weight)
                             : all.fencils.push_back(fencil);
      taken.insert(n);
    }
    merge_events(all, part);
    all.cache_problems.insert(part.cache_problems.begin(), part.cache_problems.end());
  }
  return all;
}

std::string render(const Profile& profile, const std::string& format) {
  if (format == "text") return to_text(profile);
  if (format == "json") return to_json(profile);
  if (format == "html") return to_html(profile);
  if (format == "trace") return to_trace(profile);
  throw std::invalid_argument(fmt::format(
      "a profile has no format `{}`\nnote: they are text, json, html and trace", format));
}

std::string format_for(const std::string& path) {
  if (has_extension(path, ".trace.json")) return "trace";
  return has_extension(path, ".json") ? "json" : has_extension(path, ".html") ? "html" : "text";
}

void write_report(const std::string& path, const std::string& text) {
  OutputFiles staged;
  staged.write_bytes(path, text);
  staged.commit();
}

}  // namespace fencil
