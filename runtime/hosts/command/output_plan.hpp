// Which files a run writes, and when.
#pragma once

#include "runtime/hosts/command/options.hpp"

namespace fencil::cli {

class OutputPlan {
 public:
  OutputPlan(Call call, const Options& options);

  /// Throws Failure if something could not be written.
  void check() const;
  /// Writes what is due after `steps` more steps.
  void write(int steps, bool is_last) const;

 private:
  Call call_;
  /// Each has words of the form NAME=FILE. The last list has those of the checkpoint too.
  List histories_;
  List checkpoint_;
  List at_end_;
  /// The options of the histories.
  List time_;
};

}  // namespace fencil::cli
