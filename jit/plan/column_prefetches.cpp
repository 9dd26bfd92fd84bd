#include "jit/plan/column_prefetches.hpp"

#include "frontend/ir/rewriter.hpp"
#include "jit/plan/index_ranges.hpp"
#include "jit/plan/windows.hpp"

namespace fencil {
namespace {

constexpr int64_t kElementsAhead = 4;
/// The ragged ends of a streamed column hold up all later stores if they come late.
constexpr int64_t kEndsAhead = 6;
/// Single values are fetched further ahead, since many share a line and a prefetch may need them.
constexpr int64_t kValuesAhead = 32;
/// A lane needs a line for a few cycles of work, so many have to be on their way. This distance
/// also covers most neighbors.
constexpr int64_t kLanesAhead = 160;
/// The last vector of a column may overlap the one before, and then only its end is in a new line.
constexpr int64_t kLastLane = 3;
/// A window begins with a load of the vector before the first.
constexpr int64_t kLevelsBefore = 4;

bool is_load(Expr e) { return e->op == Op::Load; }

/// Null if a stage is read. A field that is updated in place has an Output besides.
const Buffer* input_of(const Nest& nest, Expr load) {
  const auto found = std::ranges::find_if(nest.buffers, [&](const Buffer& buffer) {
    return buffer.field == load->ref && buffer.kind == Buffer::Kind::Input;
  });
  return found == nest.buffers.end() ? nullptr : &*found;
}

/// Makes loads refer to an element further on in the kernel's loop.
class FurtherOn {
 public:
  FurtherOn(Module& m, AxisId location, int64_t distance)
      : later_(m.apply(Op::Add, m.index(location), m.integer(distance))),
        freely_(moving_to(m, location, later_)),
        within_(moving_to(m, location, m.apply(Op::Min, later_, last_of(m, location)))) {}

  /// A prefetch may go beyond the loop's end, and then shares the address of the real access. The
  /// loads that lead to its address may not.
  Expr operator()(Expr load) {
    const bool reads = std::ranges::any_of(topological_order(load->operands), is_load);
    return reads ? within_(load) : freely_(load);
  }

 private:
  static Expr last_of(Module& m, AxisId location) {
    return m.apply(Op::Add, m.bound(Op::Hi, kNone, location), m.integer(-1));
  }
  static Rewriter moving_to(Module& m, AxisId location, Expr element) {
    return {m, [counter = m.index(location), element](Expr e, Rewriter& self) {
              return e == counter ? element : self.operands_of(e);
            }};
  }

  Expr later_;
  Rewriter freely_;
  Rewriter within_;
};

/// How far `index` lies from the counter of the vector loop. An index that follows the data is
/// taken to be the counter itself, since it is usually near.
int64_t offset_from_counter(Expr index) {
  const std::optional<RowIndex> row = as_row_index(index);
  return row && row->stride == 1 ? row->offset : 0;
}

Expr at_level(Module& m, Expr load, AxisId axis, Expr level) {
  std::vector<Expr> indices(load->operands.begin() + 1, load->operands.end());
  std::ranges::replace(indices, m.index(axis), level);
  return m.load(load->ref, (*load)[0], indices);
}

/// The first level that the kernel needs of the column which `access` is in. The result is null
/// unless each lane has that column in a cache line of its own.
Expr column_apart(Module& m, const Nest& nest, const Kernel& kernel, Expr access,
                  int64_t line_bytes) {
  const auto found = std::ranges::find(nest.buffers, access->ref, &Buffer::field);
  const Buffer& buffer = *found;
  if (buffer.is_scratch() || !access->free.empty() || buffer.layout.strides.empty() ||
      buffer.layout.order.back() != m.vertical)
    return nullptr;
  const std::vector<AxisId>& axes = m.fields[access->ref].axes;
  std::vector<Expr> indices(access->operands.begin() + 1, access->operands.end());
  const auto reads = kernel.reads.find(static_cast<int>(found - nest.buffers.begin()));
  const Halos offsets = reads == kernel.reads.end() ? Halos() : reads->second;
  bool are_apart = false;
  for (size_t d = 0; d < axes.size(); ++d) {
    const AxisId axis = axes[d];
    if (axis == m.vertical) {
      // A level that is shifted, or that follows the data, is usually in the same line.
      if (indices[d]->axes.has(axis)) indices[d] = m.bound(Op::Lo, kNone, axis);
      continue;
    }
    are_apart |= indices[d]->axes.has(kernel.vector_axis) && buffer.layout.strides[d] > line_bytes;
    // Reads at smaller offsets find the lines that the greatest offset has brought.
    const bool is_shifted = indices[d]->op == Op::Add && (*indices[d])[0] == m.index(axis) &&
                            (*indices[d])[1]->is_literal();
    if ((is_shifted || indices[d] == m.index(axis)) && offsets.contains(axis))
      indices[d] = m.apply(Op::Add, m.index(axis), m.integer(offsets.at(axis).most));
  }
  return are_apart ? m.load(access->ref, m.boolean(true), indices) : nullptr;
}

void fetch_store(Module& m, Nest& nest, int output, int64_t distance, Expr level) {
  Kernel& root = nest.kernels.back();
  const Kernel::Store& store = *std::ranges::find(root.stores, output, &Kernel::Store::buffer);
  Expr ahead = FurtherOn(m, root.location, distance)(
      m.load(nest.buffers[output].field, m.boolean(true), store.indices));
  root.ahead.push_back(at_level(m, ahead, root.vector_axis, level));
}

}  // namespace

void fetch_inputs_ahead(Module& m, const Nest& nest, Kernel& kernel) {
  const AxisId along = kernel.vector_axis;
  std::vector<Expr> values(kernel.stores.size());
  std::ranges::transform(kernel.stores, values.begin(), &Kernel::Store::value);
  // Each column that is read, as a load at the counter, and the offsets of its reads.
  std::vector<std::pair<Expr, Halo>> columns;
  for (Expr e : topological_order(values)) {
    if (e->op != Op::Load || !e->axes.has(kernel.location) || !e->free.empty()) continue;
    if (!input_of(nest, e)) continue;
    std::vector<Expr> indices(e->operands.begin() + 1, e->operands.end());
    const std::vector<AxisId>& axes = m.fields[e->ref].axes;
    int64_t offset = 0;
    bool is_column = true;
    for (size_t d = 0; d < axes.size(); ++d) {
      if (!indices[d]->axes.has(along)) continue;
      is_column = is_column && axes[d] == along;
      offset = offset_from_counter(std::exchange(indices[d], m.index(along)));
    }
    // Of the guard, the terms that are the same in all lanes say whether the neighbor is there.
    Expr is_present = m.boolean(true);
    for (Expr term : terms_of_guard((*e)[0])) {
      if (!term->axes.has(along)) is_present = m.apply(Op::And, is_present, term);
    }
    Expr load = m.load(e->ref, is_present, indices);
    // The prefetch is not worth running a loop twice.
    if (!is_column || std::ranges::count(topological_order({{load}}), Op::Iterate, &Node::op) > 0)
      continue;
    auto known = std::ranges::find(columns, load, &std::pair<Expr, Halo>::first);
    if (known == columns.end()) known = columns.insert(known, {load, {offset, offset}});
    known->second = known->second | Halo{offset, offset};
  }
  FurtherOn near(m, kernel.location, kElementsAhead);
  FurtherOn far(m, kernel.location, kValuesAhead);
  const auto is_table = [&](Expr e) {
    return e->op == Op::Load && m.fields[e->ref].role == FieldRole::Table;
  };
  for (const auto& [load, offsets] : columns) {
    const bool is_far =
        is_table(load) ||
        (!load->axes.has(along) && std::ranges::none_of(topological_order({{load}}), is_table));
    Expr ahead = is_far ? far(load) : near(load);
    if (!ahead->axes.has(kernel.location)) continue;
    if (!load->axes.has(along)) {
      kernel.ahead.push_back(ahead);
      continue;
    }
    const auto fetch = [&](Expr base, int64_t offset) {
      kernel.ahead.push_back(at_level(m, ahead, along, m.apply(Op::Add, base, m.integer(offset))));
    };
    fetch(m.index(along), offsets.most + kLastLane);
    if (offsets.size() > 0) fetch(m.bound(Op::Lo, kNone, along), offsets.least - kLevelsBefore);
  }
}

void fetch_lanes_ahead(Module& m, const Nest& nest, Kernel& kernel, int64_t line_bytes) {
  std::vector<Expr> accesses;
  for (const Kernel::Store& store : kernel.stores) {
    accesses.push_back(store.value);
    accesses.push_back(m.load(nest.buffers[store.buffer].field, m.boolean(true), store.indices));
  }
  // For each field, the columns that the fewest tables lead to. The others are their neighbors.
  std::map<FieldId, std::map<int64_t, std::vector<Expr>>> columns;
  for (Expr e : topological_order(accesses)) {
    Expr column = e->op == Op::Load ? column_apart(m, nest, kernel, e, line_bytes) : nullptr;
    if (!column) continue;
    const std::vector<Expr> steps = topological_order({{column}});
    if (std::ranges::count(steps, Op::Iterate, &Node::op) > 0) continue;
    std::vector<Expr>& alike = columns[e->ref][std::ranges::count_if(steps, is_load)];
    if (std::ranges::count(alike, column) == 0) alike.push_back(column);
  }
  FurtherOn further(m, kernel.vector_axis, kLanesAhead);
  for (const auto& entry : columns) {
    for (Expr column : entry.second.begin()->second) kernel.ahead.push_back(further(column));
  }
  kernel.lines_per_lane = static_cast<int>(columns.size());
}

void fetch_output_ahead(Module& m, Nest& nest, int output) {
  Expr level = m.apply(Op::Add, m.index(nest.root().vector_axis), m.integer(kLastLane));
  fetch_store(m, nest, output, kElementsAhead, level);
}

void fetch_ends_ahead(Module& m, Nest& nest, int output, std::span<const int64_t> levels) {
  for (const int64_t level : levels) fetch_store(m, nest, output, kEndsAhead, m.integer(level));
}

}  // namespace fencil
