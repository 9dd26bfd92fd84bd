// Runs a TimeBlockSchedule. Each statement of each round becomes a *pass*, which keeps what the
// statement would have been run with: its box, the addresses of its fields, and the values of its
// scalars. The passes of several rounds then run as one wavefront.
#pragma once

#include "runtime/engines/compiled/lag_counter.hpp"
#include "runtime/engines/compiled/wavefront.hpp"
#include "runtime/engines/compiled/with_loop.hpp"
#include "runtime/run/backlog.hpp"
#include "runtime/run/sampled_reads.hpp"

namespace fencil {

class CompiledStep;
class Execution;

class TimeBlock final : public Backlog {
 public:
  TimeBlock(Execution& execution, std::span<const RoundStatement> round,
            TimeBlockSchedule schedule);

  int64_t rounds() const override { return schedule_.rounds; }
  bool suits_one_round() const override { return schedule_.suits_one_round; }
  void add(Step& step) override;
  bool takes(const Statement& statement) override;
  void add(const Statement& statement, const Transfer& transfer) override;
  void release(const Step& step) override;
  void run() override;

 private:
  /// One element of a swept field, which a source adds to or a receiver reads.
  struct Point {
    /// Its row and its column.
    std::array<int64_t, 2> place{};
    std::byte* address = nullptr;
    /// What is added, or what has been read.
    Scalar value;
  };

  struct Pass {
    RoundRole role = RoundRole::Sweep;
    const Statement* statement = nullptr;
    CompiledStep* step = nullptr;
    /// One for each of the step's loops.
    std::vector<WithLoop::Frozen> loops;
    /// The copies of the held fields, which `loops` point into.
    std::vector<std::vector<int64_t>> held;
    Transfer transfer;
    /// In the order of their rows.
    std::vector<Point> points;
    std::vector<Touch> touches;
  };

  /// The elements that a receiver read last time, which it usually reads again.
  struct Receiver {
    SampledReads reads;
    std::vector<ResolvedSet> sets;
    std::vector<SampledReads::Element> elements;
  };

  bool is_on_lattice() const { return !schedule_.bands.empty(); }
  /// Whether the step still has the seams for which the bands were made.
  bool keeps_to_bands(const CompiledStep& step) const;
  /// The dimension along which a field on the lattice has its location, and that location.
  std::pair<int, Location> location_of(FieldId id) const;
  Touch touch(FieldId id, bool writes) const;
  std::array<int64_t, 2> place_of(FieldId id, const int64_t* indices) const;
  void freeze(Pass& pass) const;
  void touch_swept_fields(Pass& pass) const;
  void collect_updates(Pass& pass) const;
  void collect_samples(Pass& pass);
  void push(Pass pass);

  /// The part of `box`, whose dimensions follow `axes`, that lies in the patch.
  Box clip(Box box, std::span<const AxisId> axes, const Patch& patch) const;
  void transfer(const Pass& pass, const Patch& patch) const;
  /// On a lattice, this leaves out the seams.
  void run_patch(Pass& pass, const Patch& patch, int worker) const;
  /// Computes the seams, and all else that the wavefront has left out.
  void run_band(Pass& pass, const Stripes& stripes) const;
  static void run_receiver(Pass& pass);

  Execution& execution_;
  Environment& environment_;
  TimeBlockSchedule schedule_;
  std::map<const Statement*, RoundRole> roles_;
  std::map<const Statement*, Receiver> receivers_;
  std::vector<Pass> passes_;
  /// The lag of each pass.
  std::vector<Lag> lags_;
  LagCounter counter_;
};

}  // namespace fencil
