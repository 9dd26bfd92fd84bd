// Runs fencil text on arrays, in each of the ways that the runtime has.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "runtime/service/executable.hpp"

namespace fencil::test {

/// By parameter; a component of a tuple is "pair[0]".
using Arrays = std::map<std::string, Array>;

/// One way to run a program.
struct Backend {
  std::string name;
  CallOptions options;
  bool colorize = true;
  Contiguous contiguous = Contiguous::Vertical;
  /// Null for the sequential one.
  std::shared_ptr<Scheduler> scheduler;
  /// Among ranks: a bit for each argument that stays replicated.
  uint64_t replicated = 0;
  /// Where fields lie that are not distributed. One in lattice order cannot be a host's.
  enum class Memory : uint8_t { Owned, Fenced, Hosts } memory = Memory::Owned;
  uint64_t memory_seed = 0;
};

Backend interpreter();
/// The interpreter first; then compiled code with tables, colorized, in both layouts, and cut at
/// random.
std::vector<Backend> all_backends();

struct Outcome {
  /// Every argument, after the run.
  Arrays arrays;
  Counters counters;
  int distributed = 0;
  /// Of fenced fields, where that was written to.
  int padding_hit = 0;
};

Fencil load(const std::string& text,
            std::shared_ptr<const Topology> topology = std::make_shared<Topology>());

std::vector<Field> make_fields(const Fencil& fencil, const Arrays& arguments,
                               const Backend& backend);
/// All of the field, on every rank.
Array whole(const Fencil& fencil, const Field& field);

/// `arguments` has an array for every parameter, outputs too.
Outcome run(const Fencil& fencil, const Arrays& arguments, const Backend& backend, int steps = 1);

/// The same, on a topology made from `mesh` (which may be null) and `tables` as the backend wants
/// it.
Outcome run(const std::string& text, const Arrays& arguments, const Backend& backend,
            const std::shared_ptr<const Mesh>& mesh = nullptr,
            const std::map<std::string, Table>& tables = {});

}  // namespace fencil::test
