#include "runtime/service/runtime_state.hpp"

#include <cstdlib>

#include "frontend/support/remedy.hpp"
#include "runtime/service/options.hpp"
#include "runtime/service/same_inputs.hpp"
#include "scheduler/ranks/core_sharing.hpp"

namespace fencil {
namespace {

bool asks_for_mpi(const char* const* words) {
  for (; words && *words; ++words) {
    if (std::string_view(*words) == "mpi=true") return true;
  }
  return false;
}

std::shared_ptr<CodeCache> code_cache_for(const Options& options) {
  const char* folder = secure_getenv("FENCIL_CACHE_DIR");
  if (options.text("cache").value_or(folder ? folder : "") == "off") {
    return std::make_shared<CodeCache>(
        std::nullopt, options.text("cache")
                          ? "The disk cache is turned off by the runtime's option `cache`."
                          : "The disk cache is turned off by FENCIL_CACHE_DIR=off.");
  }
  std::optional<int64_t> bytes = options.count("cache_bytes");
  if (const char* text = secure_getenv("FENCIL_CACHE_BYTES"); text && *text && !bytes) {
    bytes = parse_count(text);
    if (!bytes)
      throw std::invalid_argument(
          fmt::format("FENCIL_CACHE_BYTES is `{}`, which is not a count", text));
  }
  return std::make_shared<CodeCache>(
      DiskCache(options.text("cache").value_or(""), bytes.value_or(DiskCache::kDefaultBytes)));
}

}  // namespace

RuntimeState::RuntimeState(const char* const* options, std::optional<int> host, Wording wording,
                           const FindProfiler& find_profiler)
    : wording_(std::move(wording)) {
  // First, so that a wrong option on one rank reaches the others.
  if (host) distribution_.ranks = Communicator::of_host(*host);
  if (!host && asks_for_mpi(options)) distribution_.ranks = Communicator::of_launcher();
  try {
    together([&] { configure(options, find_profiler); });
  } catch (const RankFailure&) {
    distribution_.ranks->close();
    throw;
  }
}

void RuntimeState::configure(const char* const* words, const FindProfiler& find_profiler) {
  const Options options(words, {"threads", "cache", "cache_bytes", "mpi", "distribute", "partition",
                                "profile", "symbols", "remedy"});
  if (options.text("remedy")) wording_ = parse_wording(options.all("remedy"));
  options.flag("mpi");
  const int share = ranks() ? share_of_cores(*ranks()) : 0;
  const auto threads =
      static_cast<int>(std::min<int64_t>(options.count("threads").value_or(share), INT32_MAX));
  if (options.count("threads") == 0) throw std::invalid_argument("`threads` must be at least 1");
  scheduler_ = threads == 1 ? make_sequential_scheduler() : make_tbb_scheduler(threads);
  cache_ = code_cache_for(options);
  distribution_.when =
      static_cast<Distribution::When>(options.choice("distribute", {"large", "always", "never"}));
  if (options.choice("partition", {"slabs", "blocks"}) == 1)
    distribution_.scheduler = make_block_scheduler();
  require_same_text(ranks(), "choice for `distribute`",
                    options.text("distribute").value_or("large"));
  require_same_text(ranks(), "choice for `partition`", options.text("partition").value_or("slabs"));
  profiler_ = find_profiler(options.flag("profile"), wording_);
  const char* symbols = secure_getenv("FENCIL_SYMBOLS");
  has_symbols_ = options.flag("symbols", symbols && *symbols && std::string_view(symbols) != "0");
}

Communicator* RuntimeState::ranks() const {
  if (distribution_.ranks && !distribution_.ranks->is_open())
    throw std::invalid_argument(
        "the runtime, or the host's MPI, has been finalized, or this process is a fork of a rank");
  return distribution_.ranks.get();
}

}  // namespace fencil
