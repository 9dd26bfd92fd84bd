// The data of a profile, and its reports. docs/profiling.md describes the same data as JSON.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <set>
#include <string>
#include <vector>

namespace fencil {

/// The times of something that has run several times. The first call touches new memory and finds
/// cold caches, so it counts only in the total, unless it is the only call.
struct Times {
  int64_t calls = 0;
  double total_ms = 0;
  double first_ms = 0;
  /// The sum of the squares of the distances from the mean.
  double squares = 0;
  double least_ms = 0;
  double most_ms = 0;

  void add(double ms) {
    const double before = mean();
    total_ms += ms;
    if (++calls == 1) first_ms = ms;
    least_ms = calls <= 2 ? ms : std::min(least_ms, ms);
    most_ms = calls <= 2 ? ms : std::max(most_ms, ms);
    if (calls > 2) squares += (ms - before) * (ms - mean());
  }
  double samples() const { return static_cast<double>(std::max<int64_t>(calls, 2) - 1); }
  double mean() const { return calls < 2 ? total_ms : (total_ms - first_ms) / samples(); }
  double deviation() const {
    return calls < 3 ? 0 : std::sqrt(std::max(squares, 0.0) / (samples() - 1));
  }
  /// Turns an amount that is summed over all calls into a rate, in billions a second.
  double rate(double amount) const {
    return calls > 0 && mean() > 0 ? amount / static_cast<double>(calls) / mean() / 1e6 : 0;
  }
};

/// The time and the work of a fencil, a statement or a kernel. Bytes and flops are sums over all
/// calls and ranks.
struct Cost {
  std::string name;
  /// The position in the source, as "file:line".
  std::string place;
  Times time;
  double bytes = 0;
  double flops = 0;
};

struct KernelProfile : Cost {
  /// What the kernel computes, in the user's words. Its `name` is the symbol of its code.
  std::string text;
};

/// A statement's name is its text. Times are sums over all calls; among ranks, they are those of
/// the average rank.
struct StatementProfile : Cost {
  double lattice_ms = 0;
  double seam_ms = 0;
  double copy_ms = 0;
  double exchange_ms = 0;
  double wait_ms = 0;
  /// The time spent in kernels, by thread and by rank.
  std::vector<double> thread_ms;
  std::vector<double> rank_ms;
  /// How many mesh elements one call computes, and how many of them are colorized.
  double elements = 0;
  double colorized = 0;
  /// The fraction of the statement's operations that are divisions, roots and math functions.
  double costly_share = 0;
  std::vector<std::string> plan;
  /// Why it is slow, if its plan shows that. An older profile lacks it.
  std::string cause;
  std::vector<KernelProfile> kernels;
};

/// What simple kernels reach on the same threads, summed over the ranks. An unknown limit is 0.
struct Limits {
  double gb_per_s = 0;
  double gflop_per_s = 0;
};

struct PassTime {
  std::string name;
  double ms = 0;
};

/// The profile of a fencil for one signature of its arguments.
struct FencilProfile : Cost {
  std::vector<std::string> arguments;
  int threads = 0;
  Limits limits;
  double reorder_ms = 0;
  std::vector<PassTime> passes;
  int64_t compilations = 0;
  int64_t disk_hits = 0;
  int64_t memory_hits = 0;
  std::vector<std::string> plan;
  /// How its interface says to autotune and to change the layout. An older profile lacks it.
  std::string tuning_advice;
  std::vector<StatementProfile> statements;
};

struct Event {
  /// The name and the category are indices into Profile::labels.
  int name = 0;
  int category = 0;
  int rank = 0;
  /// The host's thread. Threads are numbered in the order of their first calls.
  int caller = 0;
  /// The worker thread, or -1 for the caller itself.
  int worker = 0;
  double start_us = 0;
  double us = 0;
};

struct Profile {
  static constexpr int kVersion = 1;

  std::string cpu;
  /// The ranks whose measurements the profile holds.
  std::vector<int> ranks = {0};
  /// The time that events count from, in microseconds since 1970.
  int64_t origin_us = 0;
  std::vector<FencilProfile> fencils;
  std::vector<std::string> labels;
  std::vector<Event> events;
  int64_t dropped_events = 0;
  /// Each reason for which the disk cache did not keep code that was generated.
  std::set<std::string> cache_problems;
};

/// Merges the profiles of the ranks of one run. Throws Error if two have the same rank.
Profile merge_ranks(std::vector<Profile> parts);

std::string to_json(const Profile& profile);
/// Reads a profile from JSON. Throws Error, naming `origin`.
Profile parse_profile(const std::string& json, const std::string& origin);
/// Renders the events as a trace for chrome://tracing and Perfetto.
std::string to_trace(const Profile& profile);
std::string to_text(const Profile& profile);
std::string to_html(const Profile& profile);
std::string compare(const Profile& before, const Profile& after);

/// `format` is "text", "json", "html" or "trace". Throws std::invalid_argument for any other.
std::string render(const Profile& profile, const std::string& format);
/// The format that a file's name stands for.
std::string format_for(const std::string& path);
/// Writes a report, and replaces the old file only once the new one is whole.
void write_report(const std::string& path, const std::string& text);

}  // namespace fencil
