// The product's side of the benchmark. It answers the requests that bench/worker.py describes.
#include <malloc.h>

#include <unistd.h>
#include <fstream>
#include <iostream>
#include <nlohmann/json.hpp>
#include <unordered_set>

#include "frontend/support/stopwatch.hpp"
#include "frontend/text/parser.hpp"
#include "runtime/data/gather.hpp"
#include "runtime/io/npy.hpp"
#include "runtime/mesh/mesh.hpp"
#include "runtime/service/executable.hpp"

namespace fencil {
namespace {

using Json = nlohmann::json;
using Path = std::filesystem::path;

int64_t status_bytes(const std::string& key) {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(key + ":")) return std::stoll(line.substr(key.size() + 1)) * 1024;
  }
  fail("/proc/self/status has no {}", key);
}

/// Growth since construction. Pages of the executable and its libraries do not count.
class MemoryGauge {
 public:
  MemoryGauge() {
    // Free heap that stayed resident would hide growth.
    malloc_trim(0);
    std::ofstream reset_peak("/proc/self/clear_refs");
    if (!(reset_peak << "5" << std::flush)) fail("the peak resident size cannot be reset");
    start_ = status_bytes("VmRSS") - status_bytes("RssFile");
  }
  int64_t peak() const { return growth("VmHWM"); }
  int64_t resident() const {
    malloc_trim(0);
    return growth("VmRSS");
  }

 private:
  int64_t growth(const std::string& key) const {
    return status_bytes(key) - status_bytes("RssFile") - start_;
  }

  int64_t start_ = 0;
};

size_t count_nodes(const Program& program) {
  std::vector<Expr> pending;
  for_each_statement(program.body, [&](const Statement& statement) {
    std::ranges::copy(expressions_of(statement), std::back_inserter(pending));
  });
  std::unordered_set<Expr> seen;
  while (!pending.empty()) {
    const Expr e = pending.back();
    pending.pop_back();
    if (seen.insert(e).second) std::ranges::copy(e->operands, std::back_inserter(pending));
  }
  return seen.size();
}

LazyArray zeros_like(const Field& field) {
  LazyArray zeros = field.as_array();
  zeros.read = [dtype = field.dtype](const Part& part) { return Array::zeros(dtype, part.shape); };
  return zeros;
}

struct Variant {
  std::map<std::string, Field> fields;
  std::unique_ptr<Executable> call;
};

class Worker {
 public:
  Worker(bool autotune, std::shared_ptr<Communicator> ranks) : ranks_(std::move(ranks)) {
    options_.autotune = autotune;
  }

  Json answer(const Json& request) {
    const std::string verb = request.at("do");
    if (verb == "tables") return write_tables(request);
    if (verb == "processes") return of_each_rank(getpid());
    if (verb == "prepare") return prepare(request);
    const Variant& variant = variants_.at(request.at("variant"));
    if (verb == "time") return time(variant, request.at("steps"));
    if (verb == "result") return write_result(variant, request.at("folder"));
    if (verb == "traffic") return of_each_rank(traffic(variant));
    if (verb == "assembly") return variant.call->compilation()->code_text(CodeForm::Assembly);
    fail("there is no request `{}`", verb);
  }

 private:
  Json of_each_rank(const Json& own) const {
    Json all = Json::array();
    for (const std::string& text :
         ranks_ ? ranks_->all_gather(own.dump()) : std::vector{own.dump()})
      all.push_back(Json::parse(text));
    return all;
  }

  /// Of one more step.
  Json traffic(const Variant& variant) const {
    const Counters before = variant.call->counters();
    time(variant, 1);
    const Counters after = variant.call->counters();
    int64_t bytes = 0;
    for (const auto& entry : variant.fields) bytes += entry.second.resident_bytes();
    return {{"messages", after.messages - before.messages},
            {"bytes", after.message_bytes - before.message_bytes},
            {"field_bytes", bytes},
            {"growth_bytes",
             status_bytes("RssAnon") + status_bytes("RssShmem") - before_fields_ - shared_before_},
            {"mesh_bytes", before_fields_ - at_start_},
            {"colorized", static_cast<double>(after.colorized) /
                              static_cast<double>(std::max<int64_t>(after.assigned, 1))}};
  }

  Json write_tables(const Json& request) {
    // The benchmark's meshes are generated, so their readers need not talk to each other.
    mesh_ = ranks_ ? Mesh::open(request.at("mesh"), Readers()) : Mesh::open(request.at("mesh"));
    for (const std::string name : request.at("names")) {
      const Table& table = mesh_->table(name);
      Array array = Array::zeros(DType::Int32, {table.rows(), table.width});
      std::ranges::copy(table.entries, array.data<int32_t>());
      write_npy(Path(request.at("folder")) / (name + ".npy"), array);
    }
    return {};
  }

  Json prepare(const Json& request) {
    job_ = request.at("job");
    scheduler_ = make_tbb_scheduler(job_.at("threads"));
    Json facts;
    for (const std::string name : request.at("variants")) facts[name] = add_variant(name, request);
    return facts;
  }

  Json add_variant(const std::string& name, const Json& request) {
    const Stopwatch meshing;
    const bool colorize = !name.ends_with("tables");
    std::shared_ptr<const Topology>& topology = topologies_[colorize];
    if (!topology)
      topology = std::make_shared<Topology>(
          mesh_, TopologyOptions{.colorize = colorize,
                                 .distribution = {ranks_, Distribution::When::Always}});
    double mesh_ms = meshing.ms();

    const Stopwatch reading;
    const Fencil fencil(parse(Source::read(job_.at("source"))), job_.at("entry"), topology);
    const double read_ms = reading.ms();

    const Stopwatch binding;
    for (ConnectivityId id = 0; id < std::ssize(fencil.module().connectivities); ++id)
      topology->bound(request_for(fencil.module(), id));
    mesh_ms += binding.ms();
    malloc_trim(0);
    before_fields_ = status_bytes("RssAnon");
    shared_before_ = status_bytes("RssShmem");

    Variant& variant = variants_[name];
    const Contiguous layout =
        name.starts_with("horizontal") ? Contiguous::Horizontal : Contiguous::Vertical;
    std::vector<Field> arguments;
    for (FieldId id = 0; id < fencil.arguments(); ++id) {
      const std::string& field = fencil.module().fields[id].name;
      arguments.push_back(fencil.allocate(id, job_.at("shapes").at(field), layout));
      variant.fields[field] = arguments.back();
      load(variant, field);
    }

    const MemoryGauge memory;
    const Stopwatch starting;
    CallOptions options = options_;
    if (name.ends_with("step by step")) options.tuning.time_blocking = TimeBlocking::Never;
    variant.call = std::make_unique<Executable>(fencil, arguments, scheduler_, options);
    if (!request.value("compile_only", false)) variant.call->run();
    const double start_ms = starting.ms();
    const Counters counters = variant.call->counters();
    return {{"first_result_ms", mesh_ms + read_ms + start_ms},
            {"compile_ms", read_ms + variant.call->compile_ms()},
            {"peak_bytes", memory.peak()},
            {"resident_bytes", memory.resident()},
            {"assigned", counters.assigned},
            {"colorized", counters.colorized},
            {"nodes", count_nodes(fencil.elaborated(false, {}))}};
  }

  /// Zeros are written too, so that their pages are resident before memory is measured.
  void load(const Variant& variant, const std::string& name) const {
    const Field& field = variant.fields.at(name);
    const Path file = Path(job_.at("folder")) / (name + ".npy");
    field.assign(exists(file) ? open_npy(file) : zeros_like(field));
  }

  static Json time(const Variant& variant, int steps) {
    std::vector<double> ms(steps);
    for (double& step : ms) {
      // A model's state changes in every step, so its ghosts are sent each time. Weights do not.
      for (const auto& [name, field] : variant.fields) {
        if (field.distributed && field.dimensions.back().axis == "K")
          field.distributed->note_write();
      }
      const Stopwatch clock;
      variant.call->run();
      step = clock.ms();
    }
    return ms;
  }

  Json write_result(const Variant& variant, const Path& folder) const {
    const Json& outputs = job_.at("outputs");
    for (const std::string name : outputs) load(variant, name);
    variant.call->run();
    for (const std::string name : outputs) {
      with_gathered(ranks_.get(), {{variant.fields.at(name)}},
                    [&](const std::vector<LazyArray>& arrays) {
                      write_npy(folder / (name + ".npy"), arrays[0]);
                    });
    }
    return outputs;
  }

  std::shared_ptr<Communicator> ranks_;
  int64_t at_start_ = status_bytes("RssAnon");
  int64_t before_fields_ = 0;
  /// A slice in many pieces is a file in memory, which the system counts as shared.
  int64_t shared_before_ = 0;
  CallOptions options_;
  Json job_;
  std::shared_ptr<const Mesh> mesh_;
  /// By whether it is colorized.
  std::map<bool, std::shared_ptr<const Topology>> topologies_;
  std::shared_ptr<Scheduler> scheduler_;
  std::map<std::string, Variant> variants_;
};

}  // namespace
}  // namespace fencil

int main(int argc, char** argv) try {
  const bool autotune = argc == 2 && std::string_view(argv[1]) == "--autotune";
  if (argc > 1 && !autotune) fencil::fail("usage: bench_worker [--autotune]");
  const std::shared_ptr<fencil::Communicator> ranks = fencil::Communicator::of_launcher();
  const bool speaks = !ranks || ranks->rank() == 0;
  fencil::Worker worker(autotune, ranks);
  for (;;) {
    std::string line;
    if (speaks) std::getline(std::cin, line);
    if (ranks) line = ranks->broadcast(0, line);
    if (line.empty()) break;
    const fencil::Json answer = worker.answer(fencil::Json::parse(line));
    if (speaks) std::cout << answer << '\n' << std::flush;
  }
  if (ranks) ranks->close();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
