#include "jit/plan/memory_hints.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "frontend/ir/rewriter.hpp"
#include "jit/plan/column_prefetches.hpp"
#include "jit/plan/index_ranges.hpp"

namespace fencil {
namespace {

constexpr int64_t kLongRow = 64;

using Fixed = std::map<AxisId, Kernel::Prefetch::Index>;

/// Whether `load` may lie far outside its field, with `counters` as the ranges of the loops.
bool reaches_far(const Module& m, Expr load, const Halos& counters) {
  constexpr int64_t kNear = 8;
  if ((*load)[0]->is(1)) return false;
  const FieldDecl& field = m.fields[load->ref];
  IndexRanges ranges(m, counters);
  for (size_t d = 0; d < field.axes.size(); ++d) {
    const auto bounds = m.known_bounds(load->ref, field.axes[d]);
    const std::optional<Halo> range = ranges.of((*load)[d + 1]);
    if (bounds && range && !m.axes[field.axes[d]].is_periodic &&
        (range->least + kNear < bounds->first || range->most - kNear >= bounds->second))
      return true;
  }
  return field.is_partial;
}

void mark_short_inputs(const Module& m, Nest& nest, const Halos& counters) {
  std::vector<Expr> values;
  for (const Kernel& kernel : nest.kernels)
    std::ranges::transform(kernel.stores, std::back_inserter(values), &Kernel::Store::value);
  for (Expr e : topological_order(values)) {
    if (e->op != Op::Load || !reaches_far(m, e, counters)) continue;
    for (Buffer& buffer : nest.buffers)
      buffer.is_short |= buffer.field == e->ref && buffer.kind == Buffer::Kind::Input;
  }
}

bool is_repeatable(const Module& m, const Nest& nest, const Kernel& kernel, bool has_aliases) {
  const auto overwrites = [&](const Kernel::Store& store) {
    return nest.buffers[store.buffer].overwriting.has_value();
  };
  if (std::ranges::any_of(kernel.joined, overwrites)) return false;
  return std::ranges::none_of(kernel.stores, [&](const Kernel::Store& store) {
    const auto is_target = [&](const auto& read) {
      return m.whole_of(nest.buffers[read.first].field) ==
             m.whole_of(nest.buffers[store.buffer].field);
    };
    return nest.buffers[store.buffer].kind != Buffer::Kind::Stage &&
           (has_aliases || nest.has_terms() || std::ranges::any_of(kernel.reads, is_target));
  });
}

/// Whether the loops go through each row of the input only once. An input that lacks an outer axis
/// is read again and again, so it is in cache already.
bool is_streamed(const Buffer& buffer, const Fixed& fixed, const Kernel& root) {
  AxisSet own = AxisSet::of(buffer.layout.order);
  for (const auto& entry : fixed) own = own - AxisSet::of(entry.first);
  if (buffer.kind != Buffer::Kind::Input || !buffer.layout.contiguous || buffer.is_short ||
      buffer.layout.blocks || own.size() < 2 || own.size() > std::ssize(root.loops))
    return false;
  return own == AxisSet::of({root.loops.begin(), root.loops.begin() + own.size()});
}

/// A kernel that other stages have joined is alone in its row, so it fetches an input only a few
/// columns ahead. At the end of the row it goes on with the start of the next. Returns false if the
/// input is not read in that way.
bool fetch_along_row(Module& m, const Nest& nest, Kernel& host, int input, const Halos& own) {
  constexpr int64_t kColumnsAhead = 2;
  if (host.joined.empty() || !host.reads.contains(input) ||
      nest.buffers[input].layout.order != host.loops)
    return false;
  const AxisId column = host.loops[1];
  const FieldId field = nest.buffers[input].field;
  const Halos& reach = nest.reach.at(input);
  if (!reach.contains(column)) return false;
  const auto plus = [&](Expr index, int64_t n) { return m.apply(Op::Add, index, m.integer(n)); };
  const auto lead = [&](AxisId axis) { return reach.at(axis).most - own.at(axis).most; };
  Expr beyond =
      m.apply(Op::Sub, plus(m.index(column), kColumnsAhead), m.bound(Op::Hi, kNone, column));
  Expr stays = m.apply(Op::Lt, beyond, m.integer(0));
  Expr start = plus(m.bound(Op::Lo, kNone, column), reach.at(column).least - own.at(column).least);
  const std::map<AxisId, Expr> along = {
      {nest.rolled,
       plus(m.choose(Op::Select, stays, m.index(nest.rolled), plus(m.index(nest.rolled), 1)),
            lead(nest.rolled))},
      {column, m.choose(Op::Select, stays, plus(m.index(column), lead(column) + kColumnsAhead),
                        m.apply(Op::Add, start, beyond))},
      {m.vertical, m.index(m.vertical)}};
  std::vector<Expr> indices;
  for (const AxisId axis : m.fields[field].axes) indices.push_back(along.at(axis));
  host.ahead.push_back(m.load(field, m.boolean(true), indices));
  return true;
}

/// Fetches the rows of the next step during this step, one cache line for each vector. The inputs
/// are dealt out among the kernels, so that only one kernel fetches each.
void fetch_next_rows(Module& m, Nest& nest) {
  const std::vector<Halos> of_kernel = kernel_halos(nest);
  const Kernel& root = nest.root();
  std::vector<size_t> hosts;
  std::map<int, std::set<Fixed>> streams;
  for (size_t k = 0; k < nest.kernels.size(); ++k) {
    if (AxisSet::of(nest.kernels[k].loops) == AxisSet::of(root.loops) &&
        of_kernel[k].contains(nest.rolled) && nest.kernels[k].joins == kNone)
      hosts.push_back(k);
    for (const auto& [n, fixed] : nest.kernels[k].fixed_reads)
      streams[n].insert(fixed.begin(), fixed.end());
  }
  // The last kernel keeps memory busy with its stores.
  if (hosts.size() > 1) hosts.pop_back();
  // For each number of axes, how many inputs each kernel fetches. A kernel that takes longer gets
  // more of them, so that memory is busy all the time.
  std::map<size_t, std::map<size_t, int>> loads;
  const auto deal = [&](std::map<size_t, int>& load) {
    const size_t k = std::ranges::min(
        hosts, {}, [&](size_t host) { return (load[host] + 1.0) / (1 + nest.kernels[host].cost); });
    ++load[k];
    return k;
  };
  // The colors of a field go to one kernel.
  std::map<std::pair<FieldId, Fixed>, size_t> dealt;
  for (const auto& [n, reach] : nest.reach) {
    const Buffer& buffer = nest.buffers[n];
    for (const Fixed& fixed : streams[n]) {
      if (!reach.contains(nest.rolled) || !is_streamed(buffer, fixed, root)) continue;
      const bool is_joined = buffer.layout.part_of != kNone && root.vector_axis != m.vertical;
      const auto [entry, is_new] =
          dealt.try_emplace({is_joined ? buffer.layout.part_of : buffer.field, fixed});
      if (is_new) entry->second = deal(loads[buffer.layout.order.size() - fixed.size()]);
      const size_t k = entry->second;
      Kernel& host = nest.kernels[k];
      if (fixed.empty() && fetch_along_row(m, nest, host, n, of_kernel[k])) continue;
      Kernel::Prefetch& prefetch = host.prefetches.emplace_back(Kernel::Prefetch{n});
      for (const AxisId axis : m.fields[buffer.field].axes) {
        // A scan whose lanes are whole columns goes through their memory from start to end instead.
        const bool across_lanes = axis == root.vector_axis && host.vector_axis != axis;
        const int64_t lead =
            axis == nest.rolled ? reach.at(axis).most - of_kernel[k].at(axis).most : 0;
        prefetch.indices.push_back(
            fixed.contains(axis)
                ? fixed.at(axis)
                : Kernel::Prefetch::Index{axis, across_lanes, lead,
                                          axis == nest.rolled ? nest.step_word : kNone});
      }
    }
  }
}

/// Joins the prefetches for the colors of a field. Their rows follow each other in memory, which
/// delivers one stream faster than several that take turns.
void join_colors(const Module& m, const Nest& nest, Kernel& kernel) {
  if (kernel.vector_axis == m.vertical) return;
  const auto layout_of = [&](const Kernel::Prefetch& each) -> const Layout& {
    return nest.buffers[each.buffer].layout;
  };
  std::vector<Kernel::Prefetch> all = std::exchange(kernel.prefetches, {});
  std::ranges::sort(all, {}, [&](const auto& each) { return layout_of(each).offset; });
  for (Kernel::Prefetch& next : all) {
    const Layout& layout = layout_of(next);
    const auto is_alike = [](const auto& a, const auto& b) {
      return a.loop == b.loop && (a.loop != kNone || a == b);
    };
    const auto first = std::ranges::find_if(kernel.prefetches, [&](const Kernel::Prefetch& each) {
      return layout.part_of != kNone && layout_of(each).part_of == layout.part_of &&
             layout.order.back() == kernel.vector_axis &&
             std::ranges::equal(each.indices, next.indices, is_alike);
    });
    if (first == kernel.prefetches.end()) {
      kernel.prefetches.push_back(std::move(next));
      continue;
    }
    first->colors.push_back(layout.offset - layout_of(*first).offset);
    for (size_t d = 0; d < next.indices.size(); ++d)
      first->indices[d].offset = std::max(first->indices[d].offset, next.indices[d].offset);
  }
}

/// A nest that reduces alternates between short bursts of loads and longer work in the cache, which
/// the CPU's own prefetching does not bridge. So each load also fetches what lies further on in
/// memory.
void fetch_further_on(const Module& m, Nest& nest) {
  constexpr int64_t kBytesAhead = 8192;
  std::set<int> fetched;
  for (Kernel& kernel : nest.kernels) {
    if (kernel.list != kNone || kernel.vector_axis == kNone) continue;
    // With the levels inside the vector loop, each level is a stream of its own.
    const int64_t ahead = kernel.ends_in_vectors() ? kBytesAhead : kBytesAhead / 32;
    for (const auto& [n, halos] : kernel.reads) {
      const Buffer& buffer = nest.buffers[n];
      const FieldDecl& field = m.fields[buffer.field];
      const Fixed& fixed = *kernel.fixed_reads.at(n).begin();
      const bool streams = buffer.kind == Buffer::Kind::Input && buffer.layout.contiguous &&
                           !buffer.is_short && buffer.layout.order.back() == kernel.vector_axis &&
                           std::ranges::all_of(kernel.loops, [&](AxisId axis) {
                             return halos.contains(axis) && !fixed.contains(axis);
                           });
      if (!streams || field.axes.size() != kernel.loops.size() + fixed.size() ||
          !fetched.insert(n).second)
        continue;
      Kernel::Prefetch& prefetch = kernel.prefetches.emplace_back(Kernel::Prefetch{n});
      for (const AxisId axis : field.axes) {
        if (fixed.contains(axis)) {
          prefetch.indices.push_back(fixed.at(axis));
          continue;
        }
        prefetch.indices.push_back(
            {axis, false,
             axis == kernel.vector_axis ? ahead / size_of(field.dtype) : halos.at(axis).most});
      }
    }
  }
}

/// A scan whose lanes are contiguous columns reads a few bytes here and there. It fetches the
/// columns of later vectors, from their start to their end.
void fetch_next_columns(const Module& m, const Nest& nest, Kernel& kernel) {
  constexpr int64_t kColumnsAhead = 16;
  if (!kernel.is_scan() || kernel.vector_axis == kNone || kernel.list != kNone) return;
  for (const auto& [n, halos] : kernel.reads) {
    const Buffer& buffer = nest.buffers[n];
    if (buffer.kind != Buffer::Kind::Input || !buffer.layout.contiguous || buffer.is_short ||
        buffer.layout.order != kernel.loops || halos.size() != kernel.loops.size())
      continue;
    Kernel::Prefetch& prefetch = kernel.prefetches.emplace_back(Kernel::Prefetch{n});
    for (const AxisId axis : m.fields[buffer.field].axes) {
      prefetch.indices.push_back(
          {axis, axis == kernel.loops.back(), axis == kernel.vector_axis ? kColumnsAhead : 0});
    }
  }
}

/// Memory would be idle while the kernels that run across columns work on transposed stages. So
/// these fetch the next tile of the fields that the other kernels read and write.
void fetch_next_tile(const Module& m, Nest& nest) {
  std::vector<Kernel*> hosts;
  std::set<FieldId> fetched;
  for (Kernel& kernel : nest.kernels) {
    if (kernel.loops == nest.root().loops && !kernel.ends_in_vectors() && kernel.prefetches.empty())
      hosts.push_back(&kernel);
    for (const Kernel::Prefetch& prefetch : kernel.prefetches)
      fetched.insert(nest.buffers[prefetch.buffer].field);
  }
  const auto room = [](const Kernel* host) {
    return (1.0 + host->cost) / static_cast<double>(1 + host->prefetches.size());
  };
  for (int n = 0; n < std::ssize(nest.buffers) && !hosts.empty(); ++n) {
    const Buffer& buffer = nest.buffers[n];
    if (buffer.is_scratch() || buffer.streams || buffer.is_short || !buffer.layout.contiguous ||
        buffer.layout.blocks || buffer.layout.order != nest.root().loops ||
        !fetched.insert(buffer.field).second)
      continue;
    Kernel& host = *std::ranges::max(hosts, {}, room);
    Kernel::Prefetch& prefetch = host.prefetches.emplace_back(Kernel::Prefetch{n});
    for (const AxisId axis : m.fields[buffer.field].axes) {
      prefetch.indices.push_back({.loop = axis,
                                  .in_vectors = axis == m.vertical,
                                  .word = axis == host.vector_axis ? nest.step_word : kNone});
    }
  }
}

/// After its scans a nest may only write its results, which leaves memory nothing to read. So for
/// each output, the last kernel fetches what the next step or tile needs of one input. If the
/// scans go level by level, it fetches the same amount, but as the first levels of several inputs.
void fetch_while_storing(const Module& m, Nest& nest) {
  constexpr size_t kMostShares = 8;
  Kernel& root = nest.kernels.back();
  const auto is_like_output = [&](int n) {
    const Buffer& buffer = nest.buffers[n];
    return buffer.kind == Buffer::Kind::Input && buffer.layout.contiguous && !buffer.is_short &&
           !buffer.layout.blocks && buffer.layout.order == root.loops;
  };
  const auto is_read = [&](const auto& read) { return is_like_output(read.first); };
  if (root.loops.size() < 2 || root.location != kNone || !root.ends_in_vectors() ||
      std::ranges::any_of(root.reads, is_read))
    return;
  const AxisId next = nest.rolled != kNone ? nest.rolled : root.loops[root.loops.size() - 2];
  std::vector<int> inputs;
  std::ranges::copy_if(std::views::iota(0, static_cast<int>(nest.buffers.size())),
                       std::back_inserter(inputs), is_like_output);
  const size_t outputs = root.stores.size();
  const size_t share =
      nest.runs_in_passes() ? std::clamp<size_t>(inputs.size() / outputs, 1, kMostShares) : 1;
  for (const int n : inputs | std::views::take(share * outputs)) {
    Kernel::Prefetch& prefetch = root.prefetches.emplace_back(Kernel::Prefetch{n});
    for (const AxisId axis : m.fields[nest.buffers[n].field].axes) {
      prefetch.indices.push_back({.loop = axis,
                                  .word = axis == next ? nest.step_word : kNone,
                                  .divisor = axis == m.vertical ? static_cast<int64_t>(share) : 1});
    }
  }
}

/// Prefetches what the kernel loads or stores `distance` further along `axis`, of the buffers that
/// are `wanted`. Each address is computed like that of a load, so it needs no constant stride.
void fetch_along(Module& m, const Nest& nest, Kernel& kernel, AxisId axis, int64_t distance,
                 const std::function<bool(const Buffer&)>& wanted) {
  Expr counter = m.index(axis);
  Expr later = m.apply(Op::Add, counter, m.integer(distance));
  Rewriter advance(
      m, [&](Expr e, Rewriter& self) { return e == counter ? later : self.operands_of(e); });
  const auto fetch = [&](const Buffer& buffer, Expr access) {
    // The indices are computed again, which must not read a field.
    const auto reads = [](Expr e) { return e->op == Op::Load || !e->free.empty(); };
    const std::vector<Expr> indices(access->operands.begin() + 1, access->operands.end());
    if (access->axes.has(axis) && wanted(buffer) && !buffer.streams && !buffer.is_short &&
        std::ranges::none_of(topological_order(indices), reads))
      kernel.ahead.push_back(advance(m.load(buffer.field, m.boolean(true), indices)));
  };
  std::vector<Expr> values;
  for (const Kernel::Store& store : kernel.stores) {
    values.push_back(store.value);
    const Buffer& target = nest.buffers[store.buffer];
    fetch(target, m.load(target.field, m.boolean(true), store.indices));
  }
  for (Expr e : topological_order(values)) {
    if (e->op == Op::Load) fetch(*std::ranges::find(nest.buffers, e->ref, &Buffer::field), e);
  }
}

/// The first and the last index of a streamed row, of which only those are given that lie in a line
/// with ordinary stores. Such stores wait for their lines, and hold up the streaming stores.
std::vector<int64_t> ragged_ends(const Module& m, const Buffer& output, Halo row,
                                 const MemoryHints& hints) {
  const int64_t size = size_of(m.fields[output.field].dtype);
  const int64_t rest = (row.most + 1) * size % hints.line_bytes;
  const bool fills_padding = output.layout.padded_end == row.most + 1 && rest <= hints.vector_bytes;
  std::vector<int64_t> ends;
  if (row.least * size % hints.line_bytes != 0) ends.push_back(row.least);
  if (rest != 0 && !fills_padding) ends.push_back(row.most);
  return ends;
}

/// Whether the output's rows are short, and have such ends.
bool has_ragged_rows(const Module& m, const Buffer& output, const Halos& counters,
                     const MemoryHints& hints) {
  constexpr int64_t kLinesOfLongRow = 256;
  if (!output.layout.contiguous || !counters.contains(output.layout.order.back())) return false;
  const Halo row = counters.at(output.layout.order.back());
  const int64_t per_line = hints.line_bytes / size_of(m.fields[output.field].dtype);
  return row.size() < kLinesOfLongRow * per_line && !ragged_ends(m, output, row, hints).empty();
}

/// Fetches the lines of an output that is neither read nor streamed, so that its stores do not
/// wait.
void fetch_output(const Module& m, Nest& nest, int output) {
  if (nest.rolled == kNone || nest.root().location != kNone || nest.buffers[output].layout.blocks)
    return;
  Kernel::Prefetch& prefetch =
      nest.kernels.back().prefetches.emplace_back(Kernel::Prefetch{output});
  for (const AxisId axis : m.fields[nest.buffers[output].field].axes)
    prefetch.indices.push_back(
        {.loop = axis, .word = axis == nest.rolled ? nest.step_word : kNone});
}

/// Chooses the outputs that are streamed, and prefetches the lines that get ordinary stores.
void hint_outputs(Module& m, Nest& nest, const Halos& counters, const MemoryHints& hints) {
  // If a vector is half a line, more streams with ragged ends take twice as long as none.
  constexpr int kMostRaggedStreams = 4;
  const auto levels = counters.find(nest.root().vector_axis);
  const bool walks = hints.prefetch && walks_columns(nest.root()) && levels != counters.end();
  int ragged_streams = 0;
  for (int n = 0; n < std::ssize(nest.buffers); ++n) {
    Buffer& buffer = nest.buffers[n];
    if (buffer.kind != Buffer::Kind::Output) continue;
    // A walk through columns can prefetch their ragged ends, if enough whole lines lie between.
    const bool fetches_ends =
        walks &&
        levels->second.size() >= 3 * hints.line_bytes / size_of(m.fields[buffer.field].dtype);
    const bool is_read = std::ranges::any_of(nest.buffers, [&](const Buffer& other) {
      return other.kind == Buffer::Kind::Input &&
             m.whole_of(other.field) == m.whole_of(buffer.field);
    });
    buffer.streams =
        !is_read && hints.streams(buffer.field) &&
        (hints.vector_bytes >= hints.line_bytes || !has_ragged_rows(m, buffer, counters, hints) ||
         (fetches_ends && ++ragged_streams <= kMostRaggedStreams));
    const bool is_fetched = std::ranges::count(nest.buffers, buffer.field, &Buffer::field) > 1;
    const bool waits = hints.prefetch && !buffer.streams && !is_fetched && !nest.runs_in_passes();
    if (buffer.streams && fetches_ends) {
      fetch_ends_ahead(m, nest, n, ragged_ends(m, buffer, levels->second, hints));
    } else if (waits && walks) {
      fetch_output_ahead(m, nest, n);
    } else if (waits) {
      fetch_output(m, nest, n);
    }
  }
}

}  // namespace

void add_memory_hints(Module& module, const Segment& segment, Nest& nest,
                      const MemoryHints& hints) {
  const SpanScope span(module, segment.span);
  const Halos counters = counters_of(module, segment);
  mark_short_inputs(module, nest, counters);
  for (Kernel& kernel : nest.kernels) {
    const auto row = counters.find(kernel.vector_axis);
    kernel.has_long_rows = segment.colorized == kNone && kernel.location == kNone &&
                           kernel.ends_in_vectors() && row != counters.end() &&
                           row->second.size() + 1 >= kLongRow;
    kernel.is_repeatable = is_repeatable(module, nest, kernel, hints.has_aliases);
  }
  if (hints.prefetch) {
    const bool reduces = nest.rolled == kNone && (nest.is_fold() || nest.reduces_columns());
    if (reduces) fetch_further_on(module, nest);
    if (nest.rolled != kNone && nest.root().location == kNone && !nest.runs_in_passes())
      fetch_next_rows(module, nest);
    for (Kernel& kernel : nest.kernels) {
      if (nest.rolled == kNone) fetch_next_columns(module, nest, kernel);
      if (walks_columns(kernel)) fetch_inputs_ahead(module, nest, kernel);
    }
  }
  const bool has_few_levels =
      counters.contains(module.vertical) && counters.at(module.vertical).size() < 2;
  for (Kernel& kernel : nest.kernels) {
    if ((hints.prefetches_lanes || (hints.prefetch && has_few_levels)) &&
        kernel.vector_axis != kNone && kernel.vector_axis != module.vertical && !kernel.is_scan())
      fetch_lanes_ahead(module, nest, kernel, hints.line_bytes);
  }
  hint_outputs(module, nest, counters, hints);
  if (hints.prefetch && hints.from_memory && nest.transposes() && nest.rolled == kNone &&
      nest.root().location == kNone && nest.root().vector_axis == module.vertical)
    fetch_next_tile(module, nest);
  if (hints.prefetch && hints.from_memory && !nest.is_fold() &&
      (nest.rolled == kNone ? nest.transposes() : nest.runs_in_passes()))
    fetch_while_storing(module, nest);
  for (Kernel& kernel : nest.kernels) {
    join_colors(module, nest, kernel);
    if (!hints.prefetch) continue;
    if (nest.runs_in_passes()) {
      const int64_t levels = kernel.levels_per_pass;
      fetch_along(module, nest, kernel, module.vertical, kernel.forward ? levels : -levels,
                  [](const Buffer& buffer) { return !buffer.is_scratch(); });
    } else if (nest.rolled != kNone && !kernel.cuts.empty()) {
      fetch_along(module, nest, kernel, nest.rolled, 1,
                  [](const Buffer& buffer) { return buffer.layout.blocks.size != 0; });
    }
  }
}

}  // namespace fencil
