#include "runtime/tools/profile/profiler.hpp"

#include "jit/code/host_target.hpp"
#include "runtime/tools/profile/limits.hpp"

namespace fencil {
namespace {

/// A host may run for days. The sums go on after these.
constexpr size_t kMostEvents = 100'000;

void zero(Cost& cost) {
  cost.time = {};
  cost.bytes = cost.flops = 0;
}

void zero(FencilProfile& fencil) {
  zero(static_cast<Cost&>(fencil));
  fencil.passes.clear();
  fencil.reorder_ms = 0;
  fencil.compilations = fencil.disk_hits = fencil.memory_hits = 0;
  for (StatementProfile& s : fencil.statements) {
    zero(s);
    s.lattice_ms = s.seam_ms = s.copy_ms = s.exchange_ms = s.wait_ms = s.rank_ms[0] = 0;
    std::ranges::fill(s.thread_ms, 0);
    for (KernelProfile& kernel : s.kernels) zero(kernel);
  }
}

}  // namespace

Profiler::Profiler(bool finds_limits) : finds_limits_(finds_limits) {
  profile_.cpu = host_target().cpu;
  profile_.origin_us = std::chrono::duration_cast<std::chrono::microseconds>(
                           std::chrono::system_clock::now().time_since_epoch())
                           .count();
}

std::shared_ptr<Profiler::Record> Profiler::record(const std::string& key, FencilProfile blank) {
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<Record>& known = by_key_[key];
  if (known) return known;
  known = records_.emplace_back(std::make_shared<Record>());
  known->profile = std::move(blank);
  return known;
}

Limits Profiler::limits(const std::shared_ptr<Scheduler>& scheduler) {
  const std::scoped_lock lock(measuring_);
  if (finds_limits_ && !limits_.contains(scheduler->workers()))
    limits_[scheduler->workers()] = measure_limits(scheduler);
  return limits_[scheduler->workers()];
}

void Profiler::set_wording(Wording wording) {
  const std::scoped_lock lock(mutex_);
  wording_ = std::move(wording);
}

Wording Profiler::wording() {
  const std::scoped_lock lock(mutex_);
  return wording_;
}

int Profiler::label(const std::string& text) {
  const std::scoped_lock lock(mutex_);
  const auto [entry, is_new] = labels_.try_emplace(text, static_cast<int>(labels_.size()));
  if (is_new) profile_.labels.push_back(text);
  return entry->second;
}

void Profiler::add(std::vector<Interval>& intervals) {
  const std::scoped_lock lock(mutex_);
  if (profile_.events.size() >= kMostEvents) {
    profile_.dropped_events += std::ssize(intervals);
  } else {
    const int caller =
        callers_.try_emplace(std::this_thread::get_id(), static_cast<int>(callers_.size()))
            .first->second;
    for (const auto& [name, category, worker, start, stop] : intervals)
      profile_.events.push_back({name, category, 0, caller, worker,
                                 static_cast<double>(start - origin_) / 1e3,
                                 static_cast<double>(stop - start) / 1e3});
  }
  intervals.clear();
}

void Profiler::note_cache_problem(const std::string& problem) {
  const std::scoped_lock lock(mutex_);
  if (!problem.empty()) profile_.cache_problems.insert(problem);
}

void Profiler::restart() {
  const std::scoped_lock lock(mutex_);
  by_key_.clear();
  records_.clear();
  profile_.events.clear();
  profile_.dropped_events = 0;
  profile_.cache_problems.clear();
}

Profile Profiler::snapshot(int rank, bool clear) {
  std::unique_lock lock(mutex_);
  Profile all = profile_;
  const std::vector<std::shared_ptr<Record>> records = records_;
  if (clear) profile_.events.clear();
  if (clear) profile_.dropped_events = 0;
  if (clear) profile_.cache_problems.clear();
  lock.unlock();
  all.ranks = {rank};
  for (Event& event : all.events) event.rank = rank;
  for (const std::shared_ptr<Record>& record : records) {
    const std::scoped_lock own(record->mutex);
    if (record->profile.time.calls > 0 || !record->profile.passes.empty())
      all.fencils.push_back(record->profile);
    if (clear) zero(record->profile);
  }
  return all;
}

}  // namespace fencil
