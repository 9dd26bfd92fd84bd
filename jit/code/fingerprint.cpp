// Each struct is taken apart by a structured binding, so a member that is added to one does not
// compile until it is dealt with here.
#include "jit/code/fingerprint.hpp"

#include <link.h>

#include <algorithm>
#include <cstring>
#include <unordered_map>

#include "jit/code/codegen.hpp"
#include "jit/emit/line_tables.hpp"

namespace fencil {
namespace {

class Writer {
 public:
  Writer(const Module& module, bool with_lines) : m_(module), with_lines_(with_lines) {}

  std::string bytes;

  void add(const Nest& nest) {
    const auto& [name, kernels, buffers, uniforms, strided, far_strided, set_word, step_word,
                 sum_word, words, rolled, in_rows, uncut, reach, block, folded, span] = nest;
    all(name, kernels, buffers, strided.bits(), far_strided.bits(), set_word, step_word, sum_word,
        words, rolled);
    for (const Kernel& kernel : kernels) {
      if (with_lines_ && nest.span_of(kernel)) add(nest.span_of(kernel).original());
    }
  }

 private:
  template <typename... Parts>
  void all(const Parts&... parts) {
    (add(parts), ...);
  }

  template <typename T>
    requires std::is_arithmetic_v<T> || std::is_enum_v<T>
  void add(T number) {
    // Most numbers are small and hashing takes time for each byte, so seven bits are written at a
    // time.
    auto rest = static_cast<uint64_t>(number) + 1;
    for (; rest >= 128; rest >>= 7) bytes += static_cast<char>(rest | 128);
    bytes += static_cast<char>(rest);
  }

  template <std::ranges::sized_range Items>
  void add(const Items& items) {
    add(items.size());
    for (const auto& item : items) add(item);
  }

  void add(const Buffer& buffer) {
    const auto& [kind, field, layout, word, producer, twin_of, streams, is_short, overwriting] =
        buffer;
    // `blocks` and `block_gap` are left out, since the kernels' indices already contain them.
    const auto& [order, contiguous, strides, part_of, offset, has_slack, is_whole, padded_end,
                 blocks, block_gap, periods] = layout;
    all(kind, field, m_.fields[field].dtype, m_.fields[field].axes, word, producer, streams, order,
        contiguous, strides, part_of, offset, has_slack, periods.size());
    all(is_short, is_whole, streams ? padded_end.value_or(0) : 0);
    all(overwriting.has_value(), overwriting.value_or(Overwriting()).keeps_row,
        overwriting.value_or(Overwriting()).drift);
    for (const auto& [axis, period] : periods) all(axis, period.first, period.count);
  }

  void add(const Kernel& kernel) {
    const auto& [loops, vector_axis, stores, prefetches, ahead, lines_per_lane, delays_stores,
                 has_long_rows, is_repeatable, settled, inner, paired, second_row, joins, joined,
                 starts, forward, lb, ub, levels_per_pass, location, list, home, gathers, cuts,
                 reads, fixed_reads, counters, limits, cost, reasons] = kernel;
    all(loops, vector_axis, stores, prefetches, ahead, lines_per_lane, delays_stores, has_long_rows,
        is_repeatable, paired, joined, starts, forward, counters.size(), limits.size(),
        reads.size());
    for (const auto& [axis, range] : counters) all(axis, range.least, range.most);
    for (const auto& [axis, range] : limits) all(axis, range.least, range.most);
    for (const auto& read : reads) add(read.first);
    all(kernel.reloads_stores(), settled.size(), inner.least, inner.most);
    for (const auto& [condition, holds] : settled) all(condition, holds);
  }

  void add(const Kernel::Store& store) {
    const auto& [buffer, indices, value] = store;
    all(buffer, indices, value);
  }

  void add(const Kernel::Prefetch& prefetch) {
    const auto& [buffer, indices, colors] = prefetch;
    all(buffer, colors, indices.size());
    for (const auto& [loop, in_vectors, offset, word, divisor] : indices)
      all(loop, in_vectors, offset, word, divisor);
  }

  void add(Expr e) {
    const auto [entry, is_new] = numbers_.try_emplace(e, numbers_.size());
    add(entry->second);
    if (is_new) all(e->op, e->dtype, e->ref, e->attr, e->axes.bits(), e->operands);
    if (is_new && with_lines_ && e->span) add(e->span.original());
  }

  void add(Span span) {
    const auto [entry, is_new] = sources_.try_emplace(span.source, sources_.size());
    all(entry->second, span.begin);
    if (is_new) all(path_of(*span.source), span.source->text, span.source->first_line);
  }

  const Module& m_;
  bool with_lines_;
  std::unordered_map<const Source*, size_t> sources_;
  std::unordered_map<Expr, size_t> numbers_;
};

int find_build_id(dl_phdr_info* object, size_t /*size*/, void* result) {
  const std::span segments(object->dlpi_phdr, object->dlpi_phnum);
  const auto here = reinterpret_cast<uintptr_t>(&find_build_id) - object->dlpi_addr;
  const auto holds_us = [&](const auto& s) {
    return s.p_type == PT_LOAD && here - s.p_vaddr < s.p_memsz;
  };
  if (std::ranges::none_of(segments, holds_us)) return 0;
  for (const auto& segment : segments) {
    if (segment.p_type != PT_NOTE) continue;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    const auto* notes = reinterpret_cast<const char*>(object->dlpi_addr + segment.p_vaddr);
    const auto padded = [&](size_t size) {
      return (size + segment.p_align - 1) & -segment.p_align;
    };
    ElfW(Nhdr) note{};
    for (size_t at = 0; at + sizeof note <= segment.p_memsz; at = padded(at + note.n_descsz)) {
      std::memcpy(&note, notes + at, sizeof note);
      at = padded(at + sizeof note + note.n_namesz);
      if (note.n_type == NT_GNU_BUILD_ID)
        static_cast<std::string*>(result)->assign(notes + at, note.n_descsz);
    }
  }
  return 1;
}

}  // namespace

std::string fingerprint(const Module& module, std::span<const Nest* const> nests,
                        const Target& target) {
  Writer writer(module, target.symbols);
  writer.bytes = code_generator_identity(target) + build_identity() + (target.symbols ? "g" : "");
  for (const Nest* nest : nests) writer.add(*nest);
  return digest(writer.bytes);
}

const std::string& build_identity() {
  static const std::string identity = [] {
    std::string found;
    dl_iterate_phdr(find_build_id, &found);
    return found;
  }();
  return identity;
}

}  // namespace fencil
