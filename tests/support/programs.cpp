#include "tests/support/programs.hpp"

#include <cstring>

#include "frontend/text/parser.hpp"
#include "runtime/data/gather.hpp"
#include "tests/support/fences.hpp"
#include "tests/support/random_scheduler.hpp"

namespace fencil::test {

Backend interpreter() {
  Backend backend{.name = "interpreter", .colorize = false};
  backend.options.interpret = true;
  return backend;
}

std::vector<Backend> all_backends() {
  Backend cut{.name = "horizontal, staged, cut at random",
              .contiguous = Contiguous::Horizontal,
              .scheduler = std::make_shared<RandomScheduler>(1)};
  cut.options.tuning.recompute_limit = 0;
  cut.options.max_vector_bits = 256;
  cut.options.poison = true;
  return {interpreter(),
          {.name = "tables, fenced", .colorize = false, .memory = Backend::Memory::Hosts},
          {.name = "colorized", .scheduler = make_tbb_scheduler(2)},
          cut};
}

Fencil load(const std::string& text, std::shared_ptr<const Topology> topology) {
  return {parse(std::make_shared<Source>(Source{"test.fen", text})), {}, std::move(topology)};
}

std::vector<Field> make_fields(const Fencil& fencil, const Arrays& arguments,
                               const Backend& backend) {
  std::vector<Field> fields;
  for (FieldId id = 0; id < fencil.arguments(); ++id) {
    const Array& array = arguments.at(fencil.module().fields[id].name);
    fields.push_back(fencil.allocate(id, array.shape, backend.contiguous,
                                     (backend.replicated >> id % 64 & 1) != 0));
    if (const Field& field = fields.back(); field.distributed && backend.options.poison) {
      field.make_room(product_of(field.indices()));
      std::memset(field.data, 0xFF, field.addresses().stop - field.addresses().start);
    }
    fields.back().assign(array);
  }
  return fields;
}

Array whole(const Fencil& fencil, const Field& field) {
  if (!field.distributed) return field.to_array();
  Communicator* ranks = fencil.topology()->ranks();
  Array array = Array::zeros(field.dtype, field.counts());
  with_gathered(ranks, {{field}},
                [&](const std::vector<LazyArray>& all) { array = all[0].whole(); });
  const std::string bytes = ranks->broadcast(0, {array.data<char>(), array.bytes.size()});
  std::ranges::copy(bytes, array.data<char>());
  return array;
}

Outcome run(const Fencil& fencil, const Arrays& arguments, const Backend& backend, int steps) {
  std::vector<Field> fields = make_fields(fencil, arguments, backend);
  std::vector<FencedField> fenced;
  std::mt19937_64 random(backend.memory_seed);
  for (Field& field : fields) {
    if (backend.memory == Backend::Memory::Owned || field.distributed || field.dimensions.empty() ||
        field.bounds().empty())
      continue;
    const Array values = field.to_array();
    field =
        fenced
            .emplace_back(field, backend.memory == Backend::Memory::Hosts && !field.is_renumbered(),
                          random)
            .field();
    field.assign(values);
  }
  Executable call(fencil, fields,
                  backend.scheduler ? backend.scheduler : make_sequential_scheduler(),
                  backend.options);
  for (int step = 0; step < steps; ++step) call.run();
  Outcome outcome{{}, call.counters()};
  for (FieldId id = 0; id < fencil.arguments(); ++id) {
    outcome.arrays[fencil.module().fields[id].name] = whole(fencil, fields[id]);
    outcome.distributed += fields[id].distributed ? 1 : 0;
  }
  for (const FencedField& each : fenced) outcome.padding_hit += each.check_padding() ? 0 : 1;
  return outcome;
}

Outcome run(const std::string& text, const Arrays& arguments, const Backend& backend,
            const std::shared_ptr<const Mesh>& mesh, const std::map<std::string, Table>& tables) {
  return run(load(text, std::make_shared<Topology>(
                            mesh, TopologyOptions{backend.colorize, std::nullopt, tables})),
             arguments, backend);
}

}  // namespace fencil::test
