#include "runtime/mesh/partition.hpp"

// Scotch's header relies on these two.
#include <cstdint>
#include <cstdio>
//
#include <scotch.h>

#include <algorithm>
#include <numeric>

#include "frontend/support/error.hpp"

namespace fencil {
namespace {

constexpr double kImbalance = 0.01;

template <typename Object, int (*Init)(Object*), void (*Exit)(Object*)>
class Scoped {
 public:
  Scoped() { Init(&object_); }
  Scoped(const Scoped&) = delete;
  Scoped& operator=(const Scoped&) = delete;
  ~Scoped() { Exit(&object_); }

  Object* get() { return &object_; }

 private:
  Object object_{};
};

using Graph = Scoped<SCOTCH_Graph, SCOTCH_graphInit, SCOTCH_graphExit>;

/// Cells that share an edge, or a vertex where the edges are unknown, as compressed rows. Scotch
/// takes neither loops nor double edges.
struct Adjacency {
  std::vector<SCOTCH_Num> first = {0};
  std::vector<SCOTCH_Num> cells;

  explicit Adjacency(const Mesh& mesh) {
    std::vector<std::pair<int32_t, int32_t>> pairs;
    const Table* links = mesh.implied_table("E2C");
    if (links == nullptr) links = mesh.implied_table("V2C");
    for (int64_t link = 0; links != nullptr && link < links->rows(); ++link) {
      for (const int32_t from : links->row(link)) {
        for (const int32_t to : links->row(link)) {
          if (from >= 0 && to >= 0 && from != to) pairs.emplace_back(from, to);
        }
      }
    }
    std::ranges::sort(pairs);
    pairs.erase(std::unique(pairs.begin(), pairs.end()), pairs.end());
    first.resize(mesh.count(Location::Cell) + 1);
    cells.reserve(pairs.size());
    for (const auto& [from, to] : pairs) {
      ++first[from + 1];
      cells.push_back(to);
    }
    std::partial_sum(first.begin(), first.end(), first.begin());
  }
};

}  // namespace

std::vector<int32_t> partition_cells(const Mesh& mesh, int parts) {
  const auto count = static_cast<SCOTCH_Num>(mesh.count(Location::Cell));
  std::vector<SCOTCH_Num> part(count);
  if (count <= parts) {
    std::iota(part.begin(), part.end(), 0);
    return {part.begin(), part.end()};
  }
  const Adjacency adjacency(mesh);
  const auto check = [&](int status) {
    if (status != 0) fail("Scotch could not divide {} into {} parts", mesh.name(), parts);
  };
  // A context of our own keeps Scotch off the process's threads and random numbers.
  Scoped<SCOTCH_Context, SCOTCH_contextInit, SCOTCH_contextExit> context;
  check(SCOTCH_contextOptionSetNum(context.get(), SCOTCH_OPTIONNUMDETERMINISTIC, 1));
  check(SCOTCH_contextRandomClone(context.get()));
  SCOTCH_contextRandomSeed(context.get(), 1);
  check(SCOTCH_contextThreadSpawn(context.get(), 1, nullptr));
  Graph graph;
  Graph bound;
  check(SCOTCH_graphBuild(graph.get(), 0, count, adjacency.first.data(), nullptr, nullptr, nullptr,
                          adjacency.first.back(), adjacency.cells.data(), nullptr));
  check(SCOTCH_contextBindGraph(context.get(), graph.get(), bound.get()));
  Scoped<SCOTCH_Strat, SCOTCH_stratInit, SCOTCH_stratExit> strategy;
  check(SCOTCH_stratGraphMapBuild(strategy.get(), SCOTCH_STRATBALANCE, parts, kImbalance));
  check(SCOTCH_graphPart(bound.get(), parts, strategy.get(), part.data()));
  return {part.begin(), part.end()};
}

}  // namespace fencil
