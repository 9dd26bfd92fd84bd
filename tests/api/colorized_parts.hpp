// A host's decomposed mesh is colorized, with the bits of a run from tables.
#pragma once

#include <map>
#include <set>

#include "tests/api/support.hpp"

namespace fencil::test {

/// A rank's own elements in the order of their numbers, and then those around them.
class MeshPart {
 public:
  MeshPart(const Runtime& runtime, const Mesh& global,
           const std::function<int(char location, int32_t number)>& owner) {
    for (const char* name : {"C2E", "C2V", "E2C", "E2V"})
      tables_.emplace(name, Table(global, name));
    for (const auto& [initial, name] : kNames) {
      for (int32_t n = 0; n < global.count(name); ++n) {
        if (owner(initial, n) == runtime.rank()) add(initial, n);
      }
      owned[initial] = count(initial);
    }
    for (const std::string name : {"E2C", "C2E", "C2V", "E2V"}) {
      for (const int32_t n : numbers[name[0]]) {
        for (int slot = 0; slot < tables_.at(name).width; ++slot)
          add(name[2], tables_.at(name)(n, slot));
      }
    }
    for (const auto& [initial, all] : numbers) {
      for (const int32_t n : all) owners_[initial].push_back(owner(initial, n));
    }
  }

  int64_t count(char location) { return std::ssize(numbers[location]); }

  void describe_to(const Mesh& mesh) {
    for (const auto& [initial, name] : kNames) {
      mesh.set_owners(name, view(numbers[initial].data(), {count(initial)}),
                      view(owners_[initial].data(), {count(initial)}));
    }
    for (const auto& [name, table] : tables_) {
      std::vector<int32_t> rows;
      for (const int32_t n : numbers[name[0]]) {
        for (int slot = 0; slot < table.width; ++slot) {
          const auto found = positions_[name[2]].find(table(n, slot));
          rows.push_back(found == positions_[name[2]].end() ? -1 : found->second);
        }
      }
      mesh.set_table(name, view(rows.data(), {count(name[0]), table.width}));
    }
  }

  std::map<char, std::vector<int32_t>> numbers;
  std::map<char, int64_t> owned;

 private:
  static constexpr auto kNames =
      std::to_array<std::pair<char, const char*>>({{'C', "Cell"}, {'E', "Edge"}, {'V', "Vertex"}});

  void add(char location, int32_t n) {
    if (positions_[location].try_emplace(n, count(location)).second) numbers[location].push_back(n);
  }

  std::map<std::string, Table> tables_;
  std::map<char, std::map<int32_t, int32_t>> positions_;
  std::map<char, std::vector<int32_t>> owners_;
};

enum class Arguments : uint8_t { Owned, Arrays, Mixed };

/// Runs two steps on a part. Returns the values of its own edges, and the share that was colorized.
inline std::pair<Numbers, double> run_on_part(const Runtime& runtime, MeshPart& part, bool colorize,
                                              Arguments kind) {
  const Mesh mesh = runtime.mesh("", {colorize ? "colorize=true" : "colorize=false"});
  part.describe_to(mesh);
  const Module module = runtime.parse(
      "fencil f(u: float64[Edge], w: float64[Cell, C2E]) {"
      "  d = sum(u[C2E] * w); u <- u + (d[E2C[1]] - d[E2C[0]]) / 7; }",
      mesh);
  Numbers u;
  Numbers w;
  for (const int32_t n : part.numbers['E']) u.push_back(std::sin(n));
  for (const int32_t n : part.numbers['C']) w.insert(w.end(), {std::cos(n), 0.1, n / 3e4});
  const fencil_array edges = view(u.data(), {part.count('E')});
  const fencil_array weights = view(w.data(), {part.count('C'), 3});
  const Field state = module.field("float64[Edge]");
  const Field constant = module.field("float64[Cell, C2E]");
  state.copy_from(edges);
  const Call call = module.call();
  kind == Arguments::Owned ? call.bind("u", state) : call.bind("u", edges);
  kind == Arguments::Arrays ? call.bind("w", weights) : call.bind("w", constant);
  for (int round = 0; round < 2; ++round) {
    constant.copy_from(weights);
    call.run();
    call.run();
    for (double& weight : w) weight /= 3;
  }
  if (kind == Arguments::Owned) state.copy_to(edges);
  u.resize(part.owned['E']);
  return {u, call.statistic("colorized") / call.statistic("assigned")};
}

inline void check_colorized_parts(const Runtime& runtime) {
  const Mesh global = Runtime().mesh("icosahedral:R2B4");
  const auto* latitude = static_cast<const double*>(global.variable("clat").data);
  const Table cells(global, "E2C");
  const Table around(global, "V2C");
  const auto by_latitude = [&](char location, int32_t n) {
    const int32_t cell = location == 'C' ? n : location == 'E' ? cells(n, 0) : around(n, 0);
    return static_cast<int>((std::sin(latitude[cell]) + 1) / 2 * runtime.ranks());
  };
  const auto by_rows = [&](char location, int32_t n) {
    const int row = n / (location == 'C' ? 2 : location == 'E' ? 3 : 1) / 32;
    return std::min(row, 319) * runtime.ranks() / 320;
  };
  for (const bool has_rows : {false, true}) {
    MeshPart part =
        has_rows ? MeshPart(runtime, global, by_rows) : MeshPart(runtime, global, by_latitude);
    const auto [expected, none] = run_on_part(runtime, part, false, Arguments::Arrays);
    CHECK(none == 0);
    for (const Arguments kind : {Arguments::Owned, Arguments::Arrays, Arguments::Mixed}) {
      CAPTURE(has_rows);
      CAPTURE(kind);
      const auto [values, colorized] = run_on_part(runtime, part, true, kind);
      CHECK(values == expected);
      if (kind == Arguments::Owned || has_rows) CHECK(colorized > 0.5);
    }
  }
}

}  // namespace fencil::test
