#include "runtime/tools/profile/limits.hpp"

#include "frontend/text/parser.hpp"
#include "runtime/service/executable.hpp"

namespace fencil {
namespace {

constexpr int kRepeats = 5;
constexpr int64_t kColumns = 512;

/// The median time of a statement on three fields, in nanoseconds.
class Trials {
 public:
  Trials(std::shared_ptr<Scheduler> scheduler, int64_t rows) : scheduler_(std::move(scheduler)) {
    // Memory that has never been written is one page of zeros.
    const Fencil fill = fencil_of("{a, b, c} <- {0, 0, 0};");
    for (FieldId id = 0; id < fill.arguments(); ++id)
      fields_.push_back(fill.allocate(id, {rows, kColumns}));
    Executable(fill, fields_, scheduler_).run();
  }

  double operator()(const std::string& statement) const {
    Executable call(fencil_of(statement), fields_, scheduler_);
    std::array<int64_t, kRepeats> ns{};
    for (int64_t& each : ns) {
      const int64_t start = ticks();
      call.run();
      each = ticks() - start;
    }
    std::ranges::sort(ns);
    return static_cast<double>(ns[kRepeats / 2]);
  }

 private:
  static Fencil fencil_of(const std::string& body) {
    const std::string text =
        "fencil limit(a: float64[I, K], b: float64[I, K], c: float64[I, K]) {" + body + "}";
    return {
        parse(std::make_shared<Source>(Source{"<limit>", text})), {}, std::make_shared<Topology>()};
  }

  std::shared_ptr<Scheduler> scheduler_;
  std::vector<Field> fields_;
};

double bandwidth(const std::shared_ptr<Scheduler>& scheduler) {
  // The fields must be several times the cache, of which large processors have one for every eight
  // cores or so. An update in place is no measure, since it counts each line twice for one visit.
  const int64_t bytes = 4 * CacheSizes::of(0).shared * (1 + scheduler->workers() / 8);
  const Trials ns(scheduler, bytes / kColumns / 8);
  return static_cast<double>(bytes) * std::max(2 / ns("c <- a;"), 3 / ns("c <- a + b;"));
}

/// Chains of multiply-adds that are short enough for the CPU to overlap.
double arithmetic(const std::shared_ptr<Scheduler>& scheduler) {
  constexpr int kChains = 10;
  constexpr int kRounds = 12;
  std::string body;
  for (int n = 0; n < kChains; ++n) body += fmt::format("x{0} = a + {0};", n);
  for (int n = kChains; n < kChains * kRounds; ++n)
    body += fmt::format("x{} = x{} * a + x{};", n, n - kChains, n - kChains + 1);
  body += "c <- 0";
  for (int n = kChains * (kRounds - 1); n < kChains * kRounds; ++n)
    body += fmt::format(" + x{}", n);
  const int64_t rows = int64_t{512} * scheduler->workers();
  return static_cast<double>(rows * kColumns * 2 * kChains * kRounds) /
         Trials(scheduler, rows)(body + ";");
}

}  // namespace

Limits measure_limits(const std::shared_ptr<Scheduler>& scheduler) {
  Limits limits;
  try {
    limits.gflop_per_s = arithmetic(scheduler);
    limits.gb_per_s = bandwidth(scheduler);
  } catch (const MemoryError&) {
    return limits;
  }
  return limits;
}

}  // namespace fencil
