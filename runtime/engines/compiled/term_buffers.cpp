#include "runtime/engines/compiled/term_buffers.hpp"

#include <bit>

#include "runtime/engines/compiled/plain_copies.hpp"
#include "runtime/engines/compiled/stage_buffers.hpp"

namespace fencil {

void offer_rounders(const Nest& nest, int64_t* arguments, const ExactSum& sum) {
  int64_t* words = arguments + nest.sum_word;
  std::ranges::transform(sum.rounders(), words + SumWords::kRounders,
                         [](double rounder) { return std::bit_cast<int64_t>(rounder); });
  // A kernel writes nothing if its box has no legal index.
  words[SumWords::kFaults] = 1;
}

bool take_limbs(const Nest& nest, const Box& piece, const int64_t* arguments, ExactSum& sum) {
  const int64_t* words = arguments + nest.sum_word;
  return words[SumWords::kFaults] == 0 &&
         sum.add_limbs(words[SumWords::kLimbs], words[SumWords::kLimbs + 1],
                       piece.volume() * std::ssize(nest.terms()));
}

void add_terms(const Nest& nest, const LoopSchedule& loop, const Box& piece,
               const int64_t* arguments, Totals& totals, int worker) {
  const Kernel& root = nest.root();
  // The kernel stores the term for each color, and then each index of the bins for each color.
  const size_t values = 1 + totals.bins();
  const std::span<const Kernel::Store> stores = nest.terms();
  const size_t colors = stores.size() / values;
  const std::vector<CopiedInput>& copied = loop.kernels.back().copied;
  const int last = piece.rank - 1;
  const int rows = loop.tile.piece_rows;
  const bool has_rows = rows != kNone && loop.domain.set[rows].dense();
  std::array<int64_t, kMaxRank> position = piece.start;
  TermBlock block{root.loops, position.data()};
  block.terms = {.term_size = size_of(stores[0].value->dtype),
                 .rows = has_rows ? piece.extent(rows) : 1};

  const auto add_block = [&](size_t color) {
    for (size_t n = 0; n < values; ++n) {
      const Kernel::Store& store = stores[n * colors + color];
      // The values are laid out in the order of the loops.
      const int64_t* words = arguments + nest.buffers[store.buffer].word;
      std::array<int64_t, 2 + kMaxRank> input;
      if (!copied.empty()) {
        input = words_in_place(nest, copied[n * colors + color], arguments);
        words = input.data();
      }
      auto address = static_cast<uint64_t>(words[0]);
      for (int d = 0; d <= last; ++d) address += static_cast<uint64_t>(position[d]) * words[2 + d];
      if (n == 0) {
        block.terms.data = as_pointer(address);
        block.terms.stride = has_rows ? words[2 + rows] : 0;
      } else {
        block.bins[n - 1] = {reinterpret_cast<const int64_t*>(as_pointer(address)),
                             store.value->axes.has(root.loops[last])};
      }
    }
    totals.add(block, worker);
  };
  const auto visit = [&](const auto& self, int d) -> void {
    const Range& range = loop.domain.set[d];
    int64_t& i = position[d];
    for (i = piece.start[d]; i < piece.stop[d];) {
      int64_t run = d == last || (has_rows && d == rows) ? piece.stop[d] - i : 1;
      if (d < last) {
        self(self, d + 1);
      } else {
        if (!range.dense()) run = std::min(run, range.width - (i - range.lb) % range.step);
        block.terms.count = run;
        for (size_t color = 0; color < colors; ++color) add_block(color);
      }
      i = range.dense() ? i + run : range.first_from(i + run);
    }
  };
  visit(visit, 0);
}

}  // namespace fencil
