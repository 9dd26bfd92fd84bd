// What depends on whether a person is watching.
#pragma once

#include <chrono>
#include <cstdint>
#include <cstdio>

namespace fencil::cli {

/// Whether the stream is a terminal, and $NO_COLOR is not set.
bool has_color(FILE* stream);
/// The terminal's width, or 0 if the stream is no terminal.
int columns_of(FILE* stream);

/// One line on the standard error, if that is a terminal, once a run has taken a while.
class Progress {
 public:
  Progress() = default;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { clear(); }

  /// To be called after every step, including the first.
  void show(int64_t done, int64_t total);
  void clear();

 private:
  using Clock = std::chrono::steady_clock;

  bool is_wanted_ = columns_of(stderr) > 0;
  bool is_shown_ = false;
  Clock::time_point start_;
  Clock::time_point next_;
};

}  // namespace fencil::cli
