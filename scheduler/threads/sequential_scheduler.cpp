#include "scheduler/threads/scheduler.hpp"
#include "scheduler/threads/tiling.hpp"

namespace fencil {
namespace {

class SequentialScheduler final : public Scheduler {
 public:
  int workers() const override { return 1; }

  void run(const Work& work, const Body& body) override {
    const Tiling tiling(work);
    for (int64_t number = 0; number < tiling.count(); ++number) body(tiling.tile(number), 0);
  }
};

}  // namespace

std::unique_ptr<Scheduler> make_sequential_scheduler() {
  return std::make_unique<SequentialScheduler>();
}

}  // namespace fencil
