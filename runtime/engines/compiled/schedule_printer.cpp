#include "runtime/engines/compiled/schedule_printer.hpp"

#include "runtime/engines/compiled/seam_bands.hpp"
#include "runtime/run/resolved_sets.hpp"
#include "scheduler/threads/tiling.hpp"

namespace fencil {
namespace {

/// "1 row", "2 rows"
std::string count_text(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string size_text(int64_t count, int element_size = 1) {
  const double bytes = static_cast<double>(count) * element_size;
  if (bytes < 1 << 10) return fmt::format("{:.0f} bytes", bytes);
  return bytes < 1 << 20 ? fmt::format("{:.1f} KiB", bytes / (1 << 10))
                         : fmt::format("{:.1f} MiB", bytes / (1 << 20));
}

class LoopPrinter {
 public:
  LoopPrinter(const Module& module, const Nest& nest, const LoopSchedule& loop)
      : m_(module), nest_(nest), loop_(loop), names_(buffer_names(module, nest)) {}

  std::string run(bool is_late) const {
    std::string text =
        fmt::format("    loop {} over {}{}\n", nest_.name, box_text(nest_.kernels.size() - 1),
                    is_late ? ", after the ghosts have arrived" : "");
    if (loop_.domain.is_on_lattice()) {
      const AxisSet lattice = AxisSet::of({loop_.domain.row, loop_.domain.column});
      const double points = count_positions(nest_, loop_, nest_.kernels.size() - 1, lattice);
      text += fmt::format("      {} of the lattice\n",
                          count_text(static_cast<int64_t>(points), "point"));
    }
    text += tiles_text();
    for (size_t k = 0; k + 1 < nest_.kernels.size(); ++k) text += stage_text(k);
    return text + last_kernel_text();
  }

 private:
  const std::string& name_of_buffer(int buffer) const {
    return names_.at(nest_.buffers[buffer].field);
  }

  std::string range_text(size_t k, int d) const {
    const Kernel& kernel = nest_.kernels[k];
    const AxisId axis = kernel.loops[d];
    const Box& box = loop_.kernels[k].box;
    if (axis == kernel.location && kernel.list != kNone) {
      const double count = count_positions(nest_, loop_, k, AxisSet::of(axis));
      return fmt::format("{}: {} listed", m_.axes[axis].name, static_cast<int64_t>(count));
    }
    // A stage with no list has the elements of the last kernel.
    if (axis == kernel.location && &kernel != &nest_.root())
      return range_text(nest_.kernels.size() - 1, loop_index(nest_.root(), nest_.root().location));
    std::string text = describe(m_, axis, box.start[d], box.stop[d]);
    if (&kernel != &nest_.root() || loop_.domain.set[d].dense()) return text;
    const Range& range = loop_.domain.set[d];
    text += fmt::format(" step {}", range.step);
    return range.width == 1 ? text : text + fmt::format(" width {}", range.width);
  }

  std::string box_text(size_t k) const {
    std::vector<std::string> ranges(nest_.kernels[k].loops.size());
    for (int d = 0; d < std::ssize(ranges); ++d) ranges[d] = range_text(k, d);
    return ranges.empty() ? "one point" : "(" + join(ranges) + ")";
  }

  std::string tiles_text() const {
    const std::vector<AxisId>& loops = nest_.root().loops;
    if (loops.empty()) return {};
    std::vector<std::string> extents;
    std::string notes;
    for (int d = 0; d < std::ssize(loops); ++d) {
      const std::string& name = m_.axes[loops[d]].name;
      extents.push_back(fmt::format("{}: {}", name, loop_.tile.extents[d]));
      if (!loop_.work.may_cut(d)) notes += ", never cut along " + name;
    }
    if (loop_.lists)
      notes += fmt::format(", in {} of elements",
                           count_text(std::ssize(loop_.lists->starts.back()) - 1, "chunk"));
    std::string text =
        fmt::format("      {} of at most ({}){}\n", count_text(Tiling(loop_.work).count(), "tile"),
                    join(extents), notes);
    if (loop_.rolled == kNone) return text;
    return text + fmt::format("      a tile advances {} at a time along {}\n",
                              count_text(loop_.tile.rows_per_step, "row"),
                              m_.axes[loop_.rolled].name);
  }

  std::string rows_text(const BufferSchedule& buffer) const {
    if (const std::optional<Overwriting>& way = nest_.buffers[buffer.buffer].overwriting)
      return way->keeps_row ? ", one row that is overwritten" : ", one column that is overwritten";
    return buffer.ring_rows > 0 ? ", a ring of " + count_text(buffer.ring_rows, "row") : "";
  }

  std::string buffers_text(const KernelSchedule& kernel) const {
    std::string text;
    for (const BufferSchedule& each : kernel.buffers) {
      const int twin_of = nest_.buffers[each.buffer].twin_of;
      text += fmt::format("        {}: {}{}{}\n", name_of_buffer(each.buffer),
                          size_text(each.bytes), rows_text(each),
                          twin_of != kNone ? ", transposed from " + name_of_buffer(twin_of) : "");
    }
    return text;
  }

  std::string stage_text(size_t k) const {
    const KernelSchedule& kernel = loop_.kernels[k];
    if (kernel.kind == KernelSchedule::Kind::Unused)
      return fmt::format("      kernel {} is not needed\n", k);
    std::string text = fmt::format("      kernel {} over {} is {}\n", k, box_text(k),
                                   loop_.is_stored(k) ? "stored whole" : "buffered");
    if (kernel.summed)
      text += fmt::format("        {} is summed in place\n", name_of_buffer(kernel.summed->buffer));
    if (!loop_.is_stored(k)) return text + buffers_text(kernel);
    for (const Kernel::Store& store : nest_.kernels[k].stores) {
      text += fmt::format("        {}: {}\n", name_of_buffer(store.buffer),
                          size_text(kernel.stored_bounds().volume(), size_of(store.value->dtype)));
    }
    return text;
  }

  std::string last_kernel_text() const {
    std::vector<std::string> targets;
    for (const Kernel::Store& store : nest_.root().stores) {
      targets.push_back(name_of_buffer(store.buffer) +
                        (nest_.buffers[store.buffer].streams ? " (streamed)" : ""));
    }
    return fmt::format("      kernel {} writes {}, and all other values are inlined\n",
                       nest_.kernels.size() - 1, join(targets)) +
           buffers_text(loop_.kernels.back());
  }

  const Module& m_;
  const Nest& nest_;
  const LoopSchedule& loop_;
  const std::map<FieldId, std::string> names_;
};

std::string statement_text(const Compilation& compilation, const StatementSchedule& schedule) {
  const Module& m = *compilation.program().module;
  std::string text;
  for (const auto& [field, box] : schedule.copies) {
    std::vector<std::string> ranges(box.rank);
    for (int d = 0; d < box.rank; ++d)
      ranges[d] = describe(m, m.fields[field].axes[d], box.start[d], box.stop[d]);
    text += fmt::format("    {}{} is copied first\n", m.fields[field].name,
                        ranges.empty() ? "" : " over (" + join(ranges) + ")");
  }
  if (schedule.overlaps_messages) text += "    ghosts are exchanged while it runs\n";
  for (const bool is_late : {false, true}) {
    for (const LoopSchedule& loop : is_late ? schedule.late_loops : schedule.loops)
      text += LoopPrinter(m, compilation.nest(loop.domain.nest).nest, loop).run(is_late);
  }
  return text.empty() ? "    there is nothing to compute\n" : text;
}

std::string range_of_axis(const Module& m, const WavefrontAxis& axis) {
  return describe(m, axis.axis, axis.start, axis.stop);
}

std::string shape_text(const Module& m, const WavefrontShape& shape) {
  const auto& [rows, columns] = shape.axes;
  std::string text =
      fmt::format("as a wavefront over ({})\n    in {}, {} at a time", range_of_axis(m, rows),
                  count_text(shape.slabs, "slab"), count_text(rows.step, "row"));
  if (columns.step >= columns.extent()) return text;
  return text + fmt::format(", in strips of {} along {}", columns.step, m.axes[columns.axis].name);
}

std::string wavefront_text(const Module& m, const WavefrontSchedule& wave) {
  if (wave.statements() == 1)
    return fmt::format("  the loops of statement {} run {}\n", wave.first,
                       shape_text(m, wave.shape));
  std::vector<std::string> lags(wave.statements());
  std::ranges::transform(wave.lags, lags.begin(),
                         [](Lag lag) { return std::to_string(lag[kRows]); });
  return fmt::format("  statements {} to {} run {}, with lags of {} rows\n", wave.first,
                     wave.first + wave.statements() - 1, shape_text(m, wave.shape), join(lags));
}

std::string time_block_text(const Module& m, int loop, const TimeBlockSchedule& block) {
  std::string text =
      fmt::format("  {} run {} at a time, {}, with a lag of up to {}\n",
                  loop == kNone ? "several steps" : fmt::format("the rounds of statement {}", loop),
                  block.rounds, shape_text(m, block.shape), count_text(block.lag[kRows], "row"));
  if (!block.bands.empty()) {
    const WavefrontAxis& rows = block.shape.axes[kRows];
    text += fmt::format(
        "    a band around the seams follows pass by pass, with {:.0f}% of the points\n",
        100 * share_of_band(block.bands[block.lag[kRows] / 2], {rows.start, rows.stop}));
  }
  if (block.suits_one_round) text += "    the statements of a single round run in this way too\n";
  const std::map<RoundRole, const char*> notes = {
      {RoundRole::Scatter, "adds its terms as the wavefront passes"},
      {RoundRole::Sample, "runs afterwards, on the elements that the wavefront saves for it"},
      {RoundRole::Barrier, "ends the block whenever it runs"}};
  for (int number = loop + 1; const RoundRole role : block.roles) {
    if (notes.contains(role)) text += fmt::format("    statement {} {}\n", number, notes.at(role));
    ++number;
  }
  return text;
}

}  // namespace

std::string print(const Compilation& compilation, const ProgramSchedule& schedule) {
  const Module& m = *compilation.program().module;
  std::string text = fmt::format("schedule for {}, with {} of cache for each tile:\n",
                                 count_text(schedule.machine.workers, "thread"),
                                 size_text(schedule.machine.tile_cache));
  size_t number = 0;
  for_each_statement(compilation.program().body, [&](const Statement& statement) {
    const std::optional<StatementSchedule>& own = schedule.statements[number];
    text += fmt::format("  statement {}: ", number++);
    if (statement.kind == Statement::Kind::Keep) {
      text += fmt::format("a copy of {}\n", m.fields[m.fields[statement.target].of].name);
      return;
    }
    if (statement.kind == Statement::Kind::Swap) {
      const FieldDecl& partner = m.fields[statement.partner];
      text += fmt::format("{} and {} swap their memory\n", m.fields[statement.target].name,
                          partner.role == FieldRole::Snapshot ? "its spare" : partner.name);
      return;
    }
    text += fmt::format("`{}` ({})\n", statement.span.quoted(), statement.span.line());
    for (const Span span : statement.stored)
      text += fmt::format("    a part, which stores `{}` ({})\n", span.quoted(), span.line());
    for (const Span span : statement.fused)
      text += fmt::format("    fused with `{}` ({})\n", span.quoted(), span.line());
    if (own) text += statement_text(compilation, *own);
    if (!own && statement.is_computed())
      text += "    not scheduled: its branch is not taken, or it depends on an earlier result\n";
  });
  for (const WavefrontSchedule& wave : schedule.wavefronts) text += wavefront_text(m, wave);
  for (const auto& [loop, block] : schedule.time_blocks) text += time_block_text(m, loop, block);
  return text;
}

}  // namespace fencil
