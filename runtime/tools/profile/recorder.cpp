#include "runtime/tools/profile/recorder.hpp"

#include <numeric>

#include "frontend/support/remedy.hpp"

namespace fencil {
namespace {

constexpr int kCaller = -1;
/// By Activity.
constexpr auto kActivities =
    std::to_array<std::string_view>({"prepare", "reorder", "copy", "exchange", "wait"});

double in_ms(int64_t ns) { return static_cast<double>(ns) * 1e-6; }

int64_t busy_ns(const WorkerClock& clock) {
  return std::accumulate(clock.ns.begin(), clock.ns.end(), int64_t{0});
}

}  // namespace

std::unique_ptr<CallObserver> Profiler::observe(const ReadyCall& call) {
  return std::make_unique<Recorder>(shared_from_this(), call);
}

Recorder::Recorder(std::shared_ptr<Profiler> profiler, const ReadyCall& call)
    : profiler_(std::move(profiler)),
      environment_(call.environment),
      compilation_(call.compilation),
      own_label_(profiler_->label(call.fencil.program().name)) {
  const auto& [fencil, environment, compilation, scheduler, laps, origin] = call;
  for (const std::string_view name : kActivities)
    labels_[name] = profiler_->label(std::string(name));
  for (const char* name : {"call", "statement", "kernel", "compile"})
    labels_[name] = profiler_->label(name);
  FencilProfile blank;
  blank.name = fencil.program().name;
  blank.place = fencil.span().line();
  blank.tuning_advice = profiler_->wording().word(remedy(Remedy::TryTuning));
  blank.threads = compilation ? scheduler->workers() : 1;
  for (FieldId id = 0; id < fencil.arguments(); ++id) {
    if (!environment.field(id).dimensions.empty())
      blank.arguments.push_back(fencil.module().fields[id].name + ": " +
                                environment.field(id).type_text());
  }
  if (compilation) {
    blank.limits = profiler_->limits(scheduler);
    for_each_statement(compilation->program().body,
                       [&](const Statement& each) { add_statement(each, blank); });
    if (environment.has_aliases() && blank.statements.size() > 1)
      blank.plan.emplace_back("No statements are fused, because some arguments share memory.");
  } else {
    blank.plan.emplace_back("It is interpreted, so it is timed only as a whole.");
    if (!fencil.module().connectivities.empty())
      blank.plan.emplace_back("It is not colorized, because the interpreter reads tables.");
  }
  std::string key =
      fmt::format("{} {} {} {} {}", blank.name, blank.place, blank.threads, join(blank.arguments),
                  compilation ? compilation->fingerprint() : "");
  for (const StatementProfile& statement : blank.statements)
    key += "\n" + statement.place + statement.name;
  record_ = profiler_->record(key, std::move(blank));
  note_compilation(laps, origin, fencil.take_parse_ms());
}

void Recorder::add_statement(const Statement& statement, FencilProfile& blank) {
  if (!statement.is_computed() && statement.kind != Statement::Kind::Keep) return;
  Entry& entry = entries_[&statement];
  entry.index = blank.statements.size();
  StatementProfile& added = blank.statements.emplace_back();
  added.name = statement.span.quoted();
  added.place = statement.span.line();
  const Module& m = environment_.module();
  if (!statement.stored.empty()) {
    added.name = label_of(m, statement.stored);
    added.place = statement.stored[0].line();
  }
  added.thread_ms.resize(blank.threads);
  added.rank_ms.resize(1);
  if (statement.kind == Statement::Kind::Keep) {
    const std::string& field = m.fields[m.fields[statement.target].of].name;
    added.name = "a copy of " + field;
    if (!m.fields[statement.target].axes.empty())
      added.plan = {fmt::format(
          "`{}` is copied, because a name reads its old values after it has been assigned. "
          "Using that name first would save the copy.",
          field)};
  }
  entry.label = profiler_->label(added.name);
  const auto add_nest = [&](const Nest& nest, bool is_seam) {
    entry.nests[&nest] = {added.kernels.size(), is_seam};
    for (size_t k = 0; k < nest.kernels.size(); ++k) {
      KernelProfile& kernel = added.kernels.emplace_back();
      kernel.name = KernelRef{&nest, k}.symbol();
      std::vector<Span> values;
      for (const StageReason& reason : nest.kernels[k].reasons) {
        if (reason.span) values.push_back(reason.span);
      }
      kernel.place = values.empty() ? added.place : values[0].line();
      kernel.text = values.empty() ? added.name : label_of(m, values);
    }
  };
  for (const Segment& segment : statement.segments) {
    const CompiledSegment& code = compilation_->code_of(segment);
    if (code.lattice) add_nest(code.lattice->nest, false);
    add_nest(code.tables.nest, code.lattice.has_value());
  }
  entry.kernel_ms.resize(added.kernels.size());
}

void Recorder::add_pass(std::string_view name, double ms) {
  std::vector<PassTime>& passes = record_->profile.passes;
  const auto known = std::ranges::find(passes, name, &PassTime::name);
  (known == passes.end() ? passes.emplace_back(PassTime{std::string(name)}) : *known).ms += ms;
}

void Recorder::note_compilation(const Laps& before, CodeOrigin origin, double parse_ms) {
  std::vector<Laps::Lap> laps = before.all;
  if (compilation_)
    laps.insert(laps.end(), compilation_->laps.all.begin(), compilation_->laps.all.end());
  for (const auto& [name, start, stop] : laps)
    intervals_.push_back(
        {profiler_->label(std::string(name)), labels_["compile"], kCaller, start, stop});
  profiler_->add(intervals_);
  if (compilation_) profiler_->note_cache_problem(compilation_->receipt().disk_problem);
  const std::scoped_lock lock(record_->mutex);
  if (parse_ms > 0) add_pass("parse", parse_ms);
  for (const auto& [name, start, stop] : laps) add_pass(name, in_ms(stop - start));
  record_->profile.compilations += origin == CodeOrigin::Generated;
  record_->profile.disk_hits += origin == CodeOrigin::Disk;
  record_->profile.memory_hits += origin == CodeOrigin::Memory;
}

void Recorder::note_loops(const PreparedStatement& prepared) {
  Entry& entry = entries_.at(&prepared.statement);
  entry.loops.clear();
  entry.in_wavefront = false;
  for (const WithLoop* loop : prepared.loops) {
    const Nest* original = compilation_->nest(loop->schedule().domain.nest).original;
    const auto [first, is_seam] = entry.nests.at(original ? original : &loop->nest());
    entry.loops.push_back({loop, first, profiler_->label(loop->nest().name), is_seam});
  }
  // What a rank computes on its ghosts counts as little as the halo of a stage does.
  if (std::ranges::any_of(prepared.resolved_sets, &ResolvedSet::covers_ghosts)) return;
  entry.work.assign(entry.kernel_ms.size(), {});
  const std::vector<std::vector<KernelWork>> work = work_of(environment_, prepared);
  KernelWork all;
  for (size_t n = 0; n < work.size(); ++n) {
    const size_t first = entry.loops[n].first_kernel;
    for (size_t k = 0; k < work[n].size(); ++k) {
      entry.work[first + k].bytes += work[n][k].bytes;
      entry.work[first + k].flops += work[n][k].flops;
      all.flops += work[n][k].flops;
      all.costly += work[n][k].costly;
    }
  }
  std::vector<std::string> plan = explain(environment_, *compilation_, prepared);
  std::string cause;
  if (wastes_lines(environment_, prepared)) {
    cause =
        "It needs only a level or two of each column, and every value costs a whole cache line. " +
        profiler_->wording().word(remedy(Remedy::UseHorizontalLayout)) +
        " Statements on all levels may then be slower.";
  }
  const std::scoped_lock lock(record_->mutex);
  StatementProfile& profile = record_->profile.statements[entry.index];
  profile.plan = std::move(plan);
  profile.cause = std::move(cause);
  profile.costly_share = all.costly / std::max(all.flops, 1.0);
  profile.elements = static_cast<double>(prepared.elements);
  profile.colorized = static_cast<double>(prepared.colorized);
}

void Recorder::begin_run() {
  if (depth_++ > 0) return;
  exceptions_ = std::uncaught_exceptions();
  prepare_ns_ = 0;
  steps_ = 1;
  run_start_ = ticks();
}

void Recorder::end_run() {
  if (--depth_ > 0) return;
  if (!running_.empty()) end_statements();
  const int64_t stop = ticks();
  const bool has_failed = std::uncaught_exceptions() > exceptions_;
  intervals_.push_back({own_label_, labels_["call"], kCaller, run_start_, stop});
  book_turns(has_failed);
  const std::scoped_lock lock(record_->mutex);
  for (int64_t n = 0; !has_failed && n < steps_; ++n)
    record_->profile.time.add(in_ms(stop - run_start_ - prepare_ns_) / static_cast<double>(steps_));
}

void Recorder::add_time(Entry& entry, int64_t ns) {
  if (entry.ns < 0) unbooked_.push_back(&entry);
  entry.ns = std::max<int64_t>(entry.ns, 0) + ns;
}

void Recorder::book_turns(bool has_failed) {
  profiler_->add(intervals_);
  const std::scoped_lock lock(record_->mutex);
  FencilProfile& whole = record_->profile;
  for (; !unbooked_.empty(); unbooked_.pop_back()) {
    Entry& entry = *unbooked_.back();
    const int64_t ns = std::exchange(entry.ns, -1);
    // A copy never begins. Any other statement that has not begun has only had its values moved
    // back.
    const int64_t turns = std::max<int64_t>(std::exchange(entry.turns, 0), entry.nests.empty());
    StatementProfile& profile = whole.statements[entry.index];
    // A fold whose terms the statement before has computed runs no kernel, and so does no work.
    const bool has_worked = std::ranges::any_of(entry.kernel_ms, [](double ms) { return ms > 0; });
    for (int64_t turn = 0; !has_failed && turn < turns; ++turn) {
      profile.time.add(in_ms(ns) / static_cast<double>(turns));
      for (size_t k = 0; has_worked && k < entry.work.size(); ++k) {
        if (entry.kernel_ms[k] > 0)
          profile.kernels[k].time.add(entry.kernel_ms[k] / static_cast<double>(turns));
        for (Cost* cost : std::initializer_list<Cost*>{&profile.kernels[k], &profile, &whole}) {
          cost->bytes += entry.work[k].bytes;
          cost->flops += entry.work[k].flops;
        }
      }
    }
    std::ranges::fill(entry.kernel_ms, 0);
  }
}

void Recorder::note_activity(Activity activity, const Statement* statement, int64_t start) {
  const int64_t stop = ticks();
  const double ms = in_ms(stop - start);
  const int label = labels_[kActivities[static_cast<size_t>(activity)]];
  if (depth_ > 0) intervals_.push_back({label, label, kCaller, start, stop});
  const std::scoped_lock lock(record_->mutex);
  if (activity == Activity::Prepare) {
    prepare_ns_ += stop - start;
    add_pass("prepare", ms);
  }
  if (activity == Activity::Reorder) record_->profile.reorder_ms += ms;
  const auto found = entries_.find(statement);
  if (found == entries_.end()) return;
  Entry& entry = found->second;
  if (running_.empty()) add_time(entry, stop - start);
  StatementProfile& profile = record_->profile.statements[entry.index];
  (activity == Activity::Copy   ? profile.copy_ms
   : activity == Activity::Wait ? profile.wait_ms
                                : profile.exchange_ms) += ms;
}

void Recorder::begin_statement(const Statement& statement) {
  Entry* entry = &entries_.at(&statement);
  ++entry->turns;
  if (std::ranges::count(running_, entry) > 0) {
    is_time_block_ = true;
  } else {
    running_.push_back(entry);
  }
  running_since_ = ticks();
}

void Recorder::note_share(const Statement& statement, int64_t ns) {
  entries_.at(&statement).share_ns += ns;
}

bool Recorder::take_turns(std::span<const Loop> loops) {
  int64_t end = 0;
  for (const Loop& each : loops) {
    const int64_t earlier = end;
    for (const WorkerClock& clock : each.loop->clocks()) {
      if (clock.first == 0) continue;
      if (clock.first < earlier) return true;
      end = std::max(end, clock.last);
    }
  }
  return false;
}

void Recorder::end_statements() {
  const int64_t stop = ticks();
  const auto busy = [](const Entry* entry) {
    int64_t ns = entry->share_ns;
    for (const Loop& each : entry->loops) {
      for (const WorkerClock& clock : each.loop->clocks()) ns += busy_ns(clock);
    }
    return ns;
  };
  int64_t all = 1;
  for (const Entry* entry : running_) all += busy(entry);
  // The statements of a wavefront take turns, so they share its time as they share its work.
  const bool is_wavefront = running_.size() > 1 || is_time_block_ ||
                            (!running_.empty() && take_turns(running_[0]->loops));
  const double scale = static_cast<double>(stop - running_since_) / static_cast<double>(all);
  const std::scoped_lock lock(record_->mutex);
  if (is_wavefront) note_wavefront();
  int64_t start = running_since_;
  for (Entry* entry : running_) {
    const int64_t ns = is_wavefront ? static_cast<int64_t>(scale * static_cast<double>(busy(entry)))
                                    : stop - start;
    add_time(*entry, ns);
    if (std::exchange(entry->share_ns, 0) > 0)
      record_->profile.statements[entry->index].copy_ms += in_ms(ns);
    intervals_.push_back({entry->label, labels_["statement"], kCaller, start, start + ns});
    start += ns;
    read_clocks(*entry, is_wavefront ? scale : 0);
  }
  running_.clear();
  is_time_block_ = false;
}

void Recorder::note_wavefront() {
  std::map<int, Profiler::Interval> by_worker;
  for (Entry* entry : running_) {
    std::vector<std::string>& plan = record_->profile.statements[entry->index].plan;
    if ((running_.size() > 1 || is_time_block_) && !std::exchange(entry->in_wavefront, true))
      plan.push_back(is_time_block_ ? "Several of its rounds run in one pass over memory, so it "
                                      "may move its bytes faster than the memory can."
                                    : fmt::format("It is one of {} statements in a wavefront, "
                                                  "which pass their rows on through the cache.",
                                                  running_.size()));
    for (const Loop& each : entry->loops) {
      for (int worker = 0; const WorkerClock& clock : each.loop->clocks()) {
        const Profiler::Interval own{each.label, labels_["kernel"], worker++, clock.first,
                                     clock.last};
        if (clock.first == 0) continue;
        Profiler::Interval& all = by_worker.try_emplace(own.worker, own).first->second;
        all.start = std::min(all.start, own.start);
        all.stop = std::max(all.stop, own.stop);
      }
    }
  }
  for (const auto& entry : by_worker) intervals_.push_back(entry.second);
}

void Recorder::read_clocks(Entry& entry, double scale) {
  StatementProfile& profile = record_->profile.statements[entry.index];
  for (const auto& [loop, first_kernel, label, is_seam] : entry.loops) {
    int64_t first = INT64_MAX;
    int64_t last = 0;
    int64_t busy = 0;
    for (int worker = 0; worker < std::ssize(loop->clocks()); ++worker) {
      const WorkerClock& clock = loop->clocks()[worker];
      if (clock.first == 0) continue;
      first = std::min(first, clock.first);
      last = std::max(last, clock.last);
      busy += busy_ns(clock);
      profile.thread_ms[worker] += in_ms(busy_ns(clock));
      if (scale == 0)
        intervals_.push_back({label, labels_["kernel"], worker, clock.first, clock.last});
    }
    const double own = scale > 0 || busy == 0
                           ? scale
                           : static_cast<double>(last - first) / static_cast<double>(busy);
    for (WorkerClock& clock : loop->clocks()) {
      clock.first = 0;
      for (size_t k = 0; k < loop->nest().kernels.size(); ++k)
        entry.kernel_ms[first_kernel + k] += own * in_ms(std::exchange(clock.ns[k], 0));
    }
    profile.rank_ms[0] += own * in_ms(busy);
    if (loop->is_on_lattice() || is_seam)
      (is_seam ? profile.seam_ms : profile.lattice_ms) += own * in_ms(busy);
  }
}

}  // namespace fencil
