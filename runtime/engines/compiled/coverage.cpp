#include "runtime/engines/compiled/coverage.hpp"

#include <algorithm>
#include <bit>
#include <unordered_map>

#include "frontend/support/deep_stack.hpp"

namespace fencil {
namespace {

void add_point(RowSpans& lattice, int64_t row, int32_t column) {
  const bool continues =
      std::ssize(lattice.spans) > lattice.first.back() && lattice.spans.back().stop == column;
  if (lattice.spans.empty()) {
    lattice.rows.lb = row;
    lattice.columns.lb = column;
  }
  if (!continues) lattice.spans.push_back({column, column});
  ++lattice.spans.back().stop;
  lattice.rows.ub = row + 1;
  lattice.columns = {std::min<int64_t>(lattice.columns.lb, column),
                     std::max<int64_t>(lattice.columns.ub, column + 1)};
}

/// Moves each point whose elements are all `left` and all fit onto the lattice.
void take_points(const Lattice& lattice, const std::string& location, Halo rows, Halo columns,
                 const std::vector<uint8_t>& fits, std::vector<uint8_t>& left,
                 ElementSplit& split) {
  const int colors = lattice.colors(*location_named(location));
  const Spacing spacing = lattice.spacing(*location_named(location));
  for (int64_t i = 0; i <= lattice.rows; ++i) {
    split.lattice.first.push_back(std::ssize(split.lattice.spans));
    if (i == lattice.rows || i + rows.least < 0 || i + rows.most >= lattice.rows) continue;
    for (int64_t j = std::max<int64_t>(0, -columns.least);
         j < lattice.pitch - std::max<int64_t>(0, columns.most); ++j) {
      const auto position = [&](int color) { return spacing.position(i, color, j); };
      bool whole = true;
      for (int color = 0; color < colors; ++color)
        whole = whole && left[position(color)] && fits[position(color)];
      if (!whole) continue;
      for (int color = 0; color < colors; ++color) left[position(color)] = 0;
      add_point(split.lattice, i, static_cast<int32_t>(j));
      split.on_lattice += colors;
    }
  }
}

/// Moves bit n of `value` to bit 2n.
uint64_t spread_bits(uint64_t value) {
  uint64_t spread = 0;
  for (; value != 0; value &= value - 1) spread |= uint64_t{1} << 2 * std::countr_zero(value);
  return spread;
}

}  // namespace

int Coverage::intern(Chains chains) {
  std::ranges::sort(chains);
  chains.erase(std::unique(chains.begin(), chains.end()), chains.end());
  const auto [entry, is_new] = ids_.try_emplace(chains, static_cast<int>(chains_.size()));
  if (is_new) chains_.push_back(std::move(chains));
  return entry->second;
}

int Coverage::chains_of(const Segment& segment) {
  std::vector<Expr> roots(segment.outputs.size());
  std::ranges::transform(segment.outputs, roots.begin(), &Output::value);
  std::unordered_map<Expr, int> of;
  const auto joined = [&](std::span<const Expr> parts, Chains all) {
    for (Expr part : parts) std::ranges::copy(chains_[of[part]], std::back_inserter(all));
    return intern(std::move(all));
  };
  const Module& m = environment_.module();
  const auto original = [&](ConnectivityId id) {
    return m.connectivities[id].reorders == kNone ? id : m.connectivities[id].reorders;
  };
  for (Expr e : topological_order(roots)) {
    const FieldRole role = e->op == Op::Field ? m.fields[e->ref].role : FieldRole::Parameter;
    if (e->op == Op::Neighbor) {
      of[e] = joined({{(*e)[0]}}, {{original(e->ref), of[(*e)[1]]}});
    } else if (role == FieldRole::LatticeSlot || role == FieldRole::FileSlot ||
               role == FieldRole::SourceSlot) {
      // Colorized code knows the order of the slots only where the table follows the lattice.
      of[e] = intern({{original(m.fields[e->ref].of), 0}});
    } else {
      of[e] = joined(e->operands, {});
    }
  }
  return joined(roots, {});
}

void Coverage::follow_chains(const Segment& segment, AxisId location,
                             std::vector<int32_t> positions, const Visit& visit) {
  // Chains have greater numbers than those that go on from them.
  std::map<std::pair<int, AxisId>, std::vector<int32_t>, std::greater<>> pending;
  pending[{chains_of(segment), location}] = std::move(positions);
  while (!pending.empty()) {
    auto entry = pending.extract(pending.begin());
    std::vector<int32_t>& here = entry.mapped();
    std::ranges::sort(here);
    here.erase(std::unique(here.begin(), here.end()), here.end());
    visit(entry.key().second, here);
    for (const auto& [connectivity, rest] : chains_[entry.key().first]) {
      const Connectivity& link = environment_.module().connectivities[connectivity];
      const BoundTable& table = environment_.table(connectivity);
      std::vector<int32_t>& reached = pending[{rest, link.to}];
      for (const int32_t position : here) {
        for (int slot = 0; slot < link.width; ++slot) {
          if (const int32_t neighbor = table.neighbor(position, slot); neighbor >= 0)
            reached.push_back(neighbor);
        }
      }
    }
  }
}

const std::vector<uint8_t>& Coverage::regular(int chains) {
  std::vector<uint8_t>& all = regular_[chains];
  if (!all.empty()) return all;
  for (const auto& [connectivity, rest] : chains_[chains]) {
    const BoundTable& table = environment_.table(connectivity);
    all.resize(table.regular.size(), 1);
    std::ranges::transform(all, table.regular, all.begin(), std::bit_and());
    for (int slot = 0; rest != 0 && slot < environment_.module().connectivities[connectivity].width;
         ++slot) {
      const std::vector<uint8_t>& onward = regular(rest);
      for (int64_t position = 0; position < std::ssize(all); ++position) {
        if (const int32_t neighbor = table.neighbor(position, slot); neighbor >= 0)
          all[position] &= onward[neighbor];
      }
    }
  }
  return all;
}

std::shared_ptr<const ElementSplit> Coverage::split(AxisId location, const Range& numbers,
                                                    Run positions, const Runs* held,
                                                    std::optional<int> chains, Halo rows,
                                                    Halo columns) {
  return splits_.get(
      {{location, numbers.lb, numbers.ub, numbers.step, numbers.width, positions.start,
        positions.stop, chains.value_or(kNone), rows.least, rows.most, columns.least, columns.most},
       held ? std::optional(*held) : std::nullopt},
      [&] { return make_split(location, numbers, positions, held, chains, rows, columns); });
}

ElementSplit Coverage::make_split(AxisId location, const Range& numbers, Run positions,
                                  const Runs* held, std::optional<int> chains, Halo rows,
                                  Halo columns) {
  elements_visited += positions.size();
  const std::vector<int32_t>& number = environment_.positions(location)->number;
  std::vector<uint8_t> left(number.size());
  const bool dense = numbers.dense();
  std::transform(number.begin() + positions.start, number.begin() + positions.stop,
                 left.begin() + positions.start, [&](int32_t n) {
                   return (dense ? numbers.lb <= n && n < numbers.ub : numbers.contains(n)) &&
                          (!held || contains(*held, n));
                 });
  const std::vector<uint8_t>* fits = &left;
  if (chains.value_or(0) != 0)
    with_deep_stack(environment_.module().depth(), [&] { fits = &regular(*chains); });

  ElementSplit made;
  if (chains)
    take_points(*environment_.topology().lattice(), environment_.module().axes[location].name, rows,
                columns, *fits, left, made);
  for (int32_t position = 0; position < std::ssize(left); ++position) {
    if (left[position]) made.rest.push_back(position);
  }
  return made;
}

std::array<std::shared_ptr<const ElementSplit>, 2> Coverage::divided(
    const std::shared_ptr<const ElementSplit>& whole, const Numbering& numbering,
    const Runs& numbers) {
  const auto both = divided_.get({whole, numbers}, [&] {
    elements_visited += std::ssize(whole->rest);
    std::array<ElementSplit, 2> parts;
    for (const int32_t position : whole->rest)
      parts[!contains(numbers, numbering.number[position])].rest.push_back(position);
    return parts;
  });
  return {{{both, &both->front()}, {both, &both->back()}}};
}

std::shared_ptr<const ElementSplit> Coverage::in_patches(
    const std::shared_ptr<const ElementSplit>& whole, AxisId location) {
  return in_patches_.get(whole, [&] {
    elements_visited += std::ssize(whole->rest);
    const Lattice& lattice = *environment_.topology().lattice();
    const Location kind = *location_named(environment_.module().axes[location].name);
    std::vector<std::pair<uint64_t, int32_t>> places;
    for (const int32_t position : whole->rest) {
      const auto [row, column] = lattice.point_of(kind, position);
      places.emplace_back(2 * spread_bits(row) + spread_bits(column), position);
    }
    std::ranges::sort(places);
    ElementSplit made;
    for (const auto& place : places) made.rest.push_back(place.second);
    return made;
  });
}

Run Coverage::longest_run(Run positions, const Numbering& numbering, const Runs& numbers) {
  return *longest_runs_.get({positions, &numbering, numbers}, [&] {
    elements_visited += positions.size();
    Runs runs;
    for (int64_t position = positions.start; position < positions.stop; ++position) {
      if (contains(numbers, numbering.number[position])) append(runs, {position, position + 1});
    }
    return runs.empty() ? Run() : std::ranges::max(runs, {}, &Run::size);
  });
}

}  // namespace fencil
