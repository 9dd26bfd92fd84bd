// Usage: nas_mg CLASS [RUNTIME_OPTION=VALUE]...
// The NAS multigrid benchmark. This host only orders the calls of nas_mg.fen, which the build puts
// into a header as text.
#include <chrono>
#include <cstdio>
#include <fencil/fencil.hpp>
#include <map>
#include <string>
#include <vector>

#include "nas_mg_text.hpp"

namespace {

using Clock = std::chrono::steady_clock;
using Arguments = std::map<std::string, fencil::Field>;

constexpr int kIterations = 4;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

class Multigrid {
 public:
  Multigrid(fencil::Module module, int points) : module_(std::move(module)) {
    const fencil::Field v = field(points);
    std::vector<fencil::Field> u, r;
    for (int n = points; n >= 2; n /= 2) {
      u.push_back(field(n));
      r.push_back(field(n));
    }
    bound("charge", {{"v", v}}).run();
    clear_ = bound("clear", {{"u", u[0]}});
    residual_ = bound("residual", {{"v", v}, {"u", u[0]}, {"r", r[0]}});
    norm_ = bound("norm", {{"r", r[0]}});

    // Down to the coarsest level, and up again.
    for (size_t k = 1; k < r.size(); ++k)
      cycle_.push_back(bound("restrict", {{"fine", r[k - 1]}, {"coarse", r[k]}}));
    cycle_.push_back(bound("coarsest", {{"r", r.back()}, {"u", u.back()}}));
    for (size_t k = r.size() - 2; k > 0; --k)
      cycle_.push_back(bound("middle", {{"coarse", u[k + 1]}, {"r", r[k]}, {"u", u[k]}}));
    cycle_.push_back(bound("finest", {{"coarse", u[1]}, {"v", v}, {"r", r[0]}, {"u", u[0]}}));
  }

  void clear() const { clear_.run(); }

  /// The norm of the residual, before and after.
  std::pair<double, double> solve(int iterations) const {
    residual_.run();
    const double before = norm();
    for (int n = 0; n < iterations; ++n) {
      for (const fencil::Call& call : cycle_) call.run();
    }
    return {before, norm()};
  }

 private:
  fencil::Field field(int points) const {
    const std::string extent = std::to_string(points);
    return module_.field("float64[I, J, K]", {"I=" + extent, "J=" + extent, "K=" + extent});
  }

  fencil::Call bound(const std::string& entry, const Arguments& arguments) const {
    const fencil::Call call = module_.call(entry);
    for (const auto& [name, argument] : arguments) call.bind(name, argument);
    return call;
  }

  double norm() const {
    norm_.run();
    return norm_.scalar<double>("l2");
  }

  fencil::Module module_;
  fencil::Call clear_;
  fencil::Call residual_;
  fencil::Call norm_;
  std::vector<fencil::Call> cycle_;
};

void benchmark(const fencil::Runtime& runtime, int points) {
  Clock::time_point start = Clock::now();
  const Multigrid multigrid(runtime.parse(kNasMgText, {}, "nas_mg.fen"), points);
  // As in the reference, one iteration is not timed. Here it also compiles.
  multigrid.solve(1);
  multigrid.clear();
  const double setup = seconds_since(start);
  start = Clock::now();
  const auto [before, after] = multigrid.solve(kIterations);
  const double seconds = seconds_since(start);
  if (runtime.rank() != 0) return;
  std::printf("Grid: %d^3\nIterations: %d\nRanks: %d\nThreads: %d\n", points, kIterations,
              runtime.ranks(), runtime.threads());
  std::printf("Seconds to set up: %.3f\nSeconds to solve: %.6f\n", setup, seconds);
  std::printf("First L2 norm: %.12e\nL2 norm: %.12e\n", before, after);
}

}  // namespace

int main(int argc, char** argv) try {
  const std::map<std::string, int> classes = {{"S", 32}, {"W", 128}, {"A", 256}};
  if (argc < 2 || !classes.contains(argv[1])) {
    std::fputs("usage: nas_mg {S|W|A} [RUNTIME_OPTION=VALUE]...\n", stderr);
    return 2;
  }
  fencil::List options(argv + 2, argv + argc);
  options.emplace_back("mpi=true");
  const fencil::Runtime runtime(options);
  benchmark(runtime, classes.at(argv[1]));
  runtime.finalize();
  return 0;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
