// An engine may put off the work of a few rounds of a loop, and then do all of it in one pass over
// memory. The Sequence still goes through every round in order: it sets the counter, follows the
// conditions, checks the bounds and swaps fields. So an error comes up in its own round.
#pragma once

#include "frontend/ir/program.hpp"
#include "runtime/run/transfer.hpp"

namespace fencil {

class Step;

/// When an engine runs several rounds of a loop at a time. The last value is for tests.
enum class TimeBlocking : uint8_t { Never, WhereItPays, WherePossible };

/// One statement in the block of a loop, or within an `if` there.
struct RoundStatement {
  const Statement* statement = nullptr;
  /// Null unless the statement is computed.
  Step* step = nullptr;
  /// The fields that the Sequence reads for the statement's sets, offsets or condition.
  std::span<const FieldId> controls;
  bool is_conditional = false;
};

/// The indices that a rank computes, along the Cartesian axes that ranks divide. Those of a
/// periodic axis may go around its end.
using Window = std::map<AxisId, Run>;

/// Between two calls of run(), scalars and `controls` are up to date, and other fields may not be.
class Backlog {
 public:
  virtual ~Backlog() = default;

  /// How many rounds should lie between two calls of run(). It is at least 2.
  virtual int64_t rounds() const = 0;
  /// Whether a loop of a single round, such as a call of one step, should use the backlog too.
  virtual bool suits_one_round() const { return false; }
  /// Takes the place of Executor::run().
  virtual void add(Step& step) = 0;
  /// Must be called before a Swap or a Keep runs. Returns whether the values that it moves are to
  /// be added to the backlog. If not, they must move at once.
  virtual bool takes(const Statement& statement) = 0;
  virtual void add(const Statement& statement, const Transfer& transfer) = 0;
  /// Must be called before the step is prepared again.
  virtual void release(const Step& step) = 0;
  /// Does all the work that has been put off. If that fails, the rest of it is dropped.
  virtual void run() = 0;
};

}  // namespace fencil
