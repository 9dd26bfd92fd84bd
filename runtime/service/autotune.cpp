#include "runtime/service/autotune.hpp"

#include <algorithm>
#include <cmath>
#include <sstream>

#include "frontend/support/stopwatch.hpp"
#include "jit/code/host_target.hpp"
#include "runtime/data/field_copy.hpp"
#include "runtime/data/memory.hpp"

namespace fencil {
namespace {

constexpr int kRounds = 5;
/// A plan has to be this much faster to be more than noise.
constexpr double kGain = 0.97;

std::string text_of(const Tuning& t) {
  return fmt::format("{} {} {} {:d} {:d} {}", t.recompute_limit, t.kernel_limit, t.cache_bytes,
                     t.streaming_stores, t.prefetch, t.trip_cost);
}

/// The text has only the settings that a search varies. The others stay as they are in `t`.
std::optional<Tuning> parse_tuning(const std::string& text, Tuning t) {
  std::istringstream words(text);
  words.imbue(std::locale::classic());
  if (!(words >> t.recompute_limit >> t.kernel_limit >> t.cache_bytes >> t.streaming_stores >>
        t.prefetch >> t.trip_cost))
    return std::nullopt;
  return t;
}

/// The cache key, which holds everything that the best plan may depend on.
std::string key_of(const Fencil& fencil, const std::vector<Field>& arguments, int workers,
                   const CallOptions& options) {
  std::string key = fmt::format(
      "{}{}\n{}\n{} {} {} {}\n", code_generator_identity(host_target(options.max_vector_bits)),
      fencil.file().source->text + fencil.file().source->imported_text(), fencil.program().name,
      workers, options.strict, fencil.topology()->lattice() != nullptr, text_of(options.tuning));
  for (const Field& field : arguments) {
    for (const Dimension& d : field.dimensions)
      key += fmt::format("{} {} {},", d.lo, d.hi, d.stride);
    key += field.distributed ? fmt::format("{}\n", field.distributed->ranks()) : "\n";
  }
  return key;
}

class Search {
 public:
  Search(const Fencil& fencil, const std::vector<Field>& arguments,
         const std::shared_ptr<Scheduler>& scheduler, CallOptions options)
      : fencil_(fencil),
        arguments_(arguments),
        copies_(arguments),
        scheduler_(scheduler),
        options_(std::move(options)) {
    options_.autotune = false;
    options_.observe = nullptr;
    options_.profiler = nullptr;
    // The plans that lose should not fill the disk.
    options_.cache = nullptr;
    for (FieldId id = 0; id < fencil.arguments(); ++id) {
      if (fencil.is_output(id)) copies_[id] = arguments[id].blank_copy();
    }
  }

  /// Varies one setting at a time, and keeps its best value while varying the next ones.
  Tuning run() {
    best_ = compile(options_.tuning);
    const int64_t cache = CacheSizes::of(0).tile;
    vary(&Tuning::trip_cost, {2, 8, 60, 1000});
    vary(&Tuning::recompute_limit, {8, 30, 200});
    vary(&Tuning::cache_bytes, {cache / 4, cache / 2, 2 * cache, 8 * cache});
    vary(&Tuning::prefetch, {false, true});
    vary(&Tuning::streaming_stores, {false, true});
    vary(&Tuning::kernel_limit, {64, 1024});
    return best_->tuning();
  }

 private:
  std::unique_ptr<Executable> compile(const Tuning& tuning) {
    options_.tuning = tuning;
    return std::make_unique<Executable>(fencil_, copies_, scheduler_, options_);
  }

  /// Every run starts from the caller's values, since a scalar that grows could change the work or
  /// make it fail.
  double time(Executable& call) const {
    for (FieldId id = 0; id < fencil_.arguments(); ++id) {
      if (fencil_.is_output(id)) copy_slice(copies_[id], arguments_[id]);
    }
    const Stopwatch clock;
    call.run();
    // Every rank has to make the same choice.
    Communicator* ranks = fencil_.topology()->ranks();
    return ranks ? std::stod(ranks->broadcast(0, std::to_string(std::llround(1e6 * clock.ms())))) /
                       1e6
                 : clock.ms();
  }

  template <typename T>
  void vary(T Tuning::* setting, std::initializer_list<std::type_identity_t<T>> values) {
    const Tuning start = best_->tuning();
    for (const T value : values) {
      if (value == start.*setting) continue;
      Tuning tuning = start;
      tuning.*setting = value;
      std::unique_ptr<Executable> rival = compile(tuning);
      // The two plans take turns, so that both see the same state of the machine.
      std::array<double, 2> least = {time(*best_), time(*rival)};
      for (int round = 0; round < kRounds; ++round)
        least = {std::min(least[0], time(*best_)), std::min(least[1], time(*rival))};
      if (least[1] < kGain * least[0]) best_ = std::move(rival);
    }
  }

  const Fencil& fencil_;
  const std::vector<Field>& arguments_;
  std::vector<Field> copies_;
  const std::shared_ptr<Scheduler>& scheduler_;
  CallOptions options_;
  std::unique_ptr<Executable> best_;
};

}  // namespace

Tuning autotune(const Fencil& fencil, const std::vector<Field>& arguments,
                const std::shared_ptr<Scheduler>& scheduler, const CallOptions& options) {
  const DiskCache* disk = options.cache ? options.cache->disk() : nullptr;
  const std::string key = key_of(fencil, arguments, scheduler->workers(), options);
  std::string text = disk ? join(disk->find(key).value_or(std::vector<std::string>())) : "";
  if (Communicator* ranks = fencil.topology()->ranks()) text = ranks->broadcast(0, text);
  if (const std::optional<Tuning> remembered = parse_tuning(text, options.tuning))
    return *remembered;
  const Tuning best = Search(fencil, arguments, scheduler, options).run();
  if (disk) disk->store(key, {text_of(best)});
  return best;
}

}  // namespace fencil
