#include "runtime/run/field_totals.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "runtime/run/evaluator.hpp"
#include "scheduler/sets/float_mode.hpp"
#include "scheduler/sets/window_sum.hpp"

namespace fencil {
namespace {

constexpr int kPageBits = 10;
/// For terms that are few and far apart.
constexpr int kSmallPageBits = 4;
/// Writing fewer elements than this is not worth another thread.
constexpr int64_t kPlacesPerTile = 8192;

/// One total in a letter. Ranks may store the target in different orders, so they send indices.
struct Record {
  int64_t position;
  std::array<int64_t, CellArithmetic::kMostWords> words;
};

}  // namespace

FieldTotals::FieldTotals(Environment& environment, const Statement& fold, Scheduler* threads)
    : Totals(fold),
      environment_(environment),
      threads_(threads),
      arithmetic_(fold.op, fold.value->dtype),
      is_in_place_(!fold.value->uniform()),
      workers_(threads ? threads->workers() : 1) {}

void FieldTotals::prepare(std::span<const ResolvedSet> resolved_sets) {
  const std::vector<AxisId>& declared = environment_.module().fields[fold_.target].axes;
  double terms = 0;
  double all_terms = 0;
  for (const ResolvedSet& resolved : resolved_sets) {
    double own = 1;
    for (const AxisId axis : AxisSet::of(resolved.axes) - AxisSet::of(declared))
      own *= static_cast<double>(resolved.along(axis).count());
    for (const AxisId axis : AxisSet::of(resolved.axes) & AxisSet::of(fold_.bins)) {
      if (environment_.module().axes[axis].kind == AxisKind::Cartesian)
        own *= static_cast<double>(resolved.along(axis).count());
    }
    terms += own;
    all_terms += static_cast<double>(bounds_of(resolved.set).volume());
  }
  if (arithmetic_.words() > 1 && terms >= WindowSums::kMostTerms) {
    fail_at(fold_.span, "a sum that keeps an axis can have fewer than 2^31 terms for each result",
            "sum along one axis at a time");
  }

  const Field& target = environment_.field(fold_.target);
  if (target.dimensions == shape_) return;
  shape_.clear();
  axes_.clear();
  for (const int d : target.order()) {
    const Dimension& dimension = target.dimensions[d];
    const auto bin = std::ranges::find(fold_.bins, declared[d]);
    Axis& axis = axes_.emplace_back(
        Axis{declared[d], d,
             bin == fold_.bins.end() ? kNone : static_cast<int>(bin - fold_.bins.begin()),
             dimension.lo, dimension.count()});
    axis.is_periodic = environment_.module().axes[axis.id].is_periodic;
    if (target.distributed && dimension.numbering) {
      axis.stored = dimension;
      axis.owners = target.distributed->partition().owners;
      continue;
    }
    axis.offsets.assign(target.indices().empty() ? 0 : axis.count, kForeign);
    const Runs all = runs_of(axis.lo, axis.lo + std::ssize(axis.offsets));
    for (const Run& run : target.distributed ? intersect(target.distributed->own()[d], all) : all) {
      for (int64_t i = run.start; i < run.stop; ++i)
        axis.offsets[i - axis.lo] =
            dimension.offset(dimension.numbering ? dimension.numbering->position[i] : i);
    }
  }
  places_ = 1;
  for (auto axis = axes_.rbegin(); axis != axes_.rend(); ++axis) {
    axis->step = places_;
    places_ *= axis->owners ? axis->count : std::ssize(axis->offsets);
  }
  const int all_bits = std::bit_width(static_cast<uint64_t>(places_));
  // A page is searched for its few terms, so it is as small as a table of 16,384 pages allows.
  const int sparse_bits = std::clamp(all_bits - 14, 0, kSmallPageBits);
  page_bits_ =
      std::min(all_terms < static_cast<double>(places_ >> kSmallPageBits) ? sparse_bits : kPageBits,
               all_bits);
  // Words of one cell that lie a multiple of 4096 bytes apart would get in each other's way.
  stride_ = page_size() + (page_bits_ > kSmallPageBits ? 8 : 0);
  for (Pages& pages : workers_) pages = {std::vector<int32_t>((places_ >> page_bits_) + 1)};
  shape_ = target.dimensions;
}

void FieldTotals::clear() {
  for (Pages& pages : workers_) {
    for (const int64_t page : pages.used) pages.slots[page] = 0;
    pages.used.clear();
    pages.words.clear();
  }
}

Cells FieldTotals::cell(Pages& pages, int64_t place) const {
  const int64_t words = stride_ * arithmetic_.words();
  int32_t& slot = pages.slots[place >> page_bits_];
  if (slot == 0) {
    pages.words.resize(pages.words.size() + words);
    pages.used.push_back(place >> page_bits_);
    slot = static_cast<int32_t>(pages.used.size());
  }
  return {pages.words.data() + (slot - 1) * words + (place & (page_size() - 1)), stride_};
}

void FieldTotals::add(const TermBlock& block, int worker) {
  if (places_ == 0) return;
  int64_t place = 0;
  std::array<const Axis*, kMaxRank> varying{};
  size_t count = 0;
  for (const Axis& axis : axes_) {
    if (axis.bin == kNone ? axis.id == block.axes.back() : block.bins[axis.bin].vary) {
      varying[count++] = &axis;
      continue;
    }
    const int64_t index =
        axis.bin == kNone
            ? block.position[std::ranges::find(block.axes, axis.id) - block.axes.begin()]
            : *block.bins[axis.bin].values;
    const int64_t before = axis.places_before(index);
    if (before == kNone) return;
    place += before;
  }
  const DefaultFloatMode mode;
  Pages& pages = workers_[worker];
  if (count == 0) {
    arithmetic_.add_to_first(cell(pages, place), block.terms);
  } else if (count == 1 && varying[0]->bin == kNone && varying[0]->step == 1) {
    place += block.position[block.axes.size() - 1] - varying[0]->lo;
    for (int64_t done = 0, part = 0; done < block.terms.count; done += part) {
      part = std::min(block.terms.count - done, page_size() - ((place + done) & (page_size() - 1)));
      arithmetic_.add_to_each(cell(pages, place + done), block.terms.columns(done, part));
    }
  } else {
    add_scattered(block, place, std::span(varying).first(count), pages);
  }
}

void FieldTotals::add_scattered(const TermBlock& block, int64_t base,
                                std::span<const Axis* const> varying, Pages& pages) const {
  const auto place_of = [&](int64_t n) -> int64_t {
    int64_t place = base;
    for (const Axis* axis : varying) {
      const int64_t index = axis->bin == kNone ? block.position[block.axes.size() - 1] + n
                                               : block.bins[axis->bin].values[n];
      const int64_t before = axis->places_before(index);
      if (before == kNone) return kNone;
      place += before;
    }
    return place;
  };
  std::array<int64_t, CellArithmetic::kBatch> which;
  for (int64_t n = 0; n < block.terms.count; ++n) {
    // The pages may move while they grow, so the cells are named by their distance from the first.
    int64_t count = 0;
    for (; n < block.terms.count && count < std::ssize(which); ++n) {
      const int64_t place = place_of(n);
      if (place == kNone) break;
      const Cells own = cell(pages, place);
      which[count++] = own.words - pages.words.data();
    }
    arithmetic_.add_to_chosen({pages.words.data(), stride_}, which.data(),
                              block.terms.columns(n - count, count));
    if (count == std::ssize(which)) --n;
  }
}

void FieldTotals::conclude(Peers* peers) { peers ? peers->conclude(*this) : store(); }

Cells FieldTotals::gathered(int64_t page) {
  Cells all;
  for (Pages& pages : workers_) {
    if (pages.slots[page] == 0) continue;
    const Cells own = cell(pages, page << page_bits_);
    if (!all.words) {
      all = own;
      continue;
    }
    arithmetic_.merge(all, own, page_size());
    std::fill_n(own.words, stride_ * arithmetic_.words(), 0);
  }
  return all;
}

std::span<const int64_t> FieldTotals::used_pages() {
  std::vector<int64_t>& all = used_pages_;
  all.clear();
  for (const Pages& pages : workers_) all.insert(all.end(), pages.used.begin(), pages.used.end());
  std::ranges::sort(all);
  all.erase(std::unique(all.begin(), all.end()), all.end());
  return all;
}

template <typename Visit>
void FieldTotals::for_each_place(int64_t first, int64_t count, const Visit& visit) const {
  count = std::min(count, places_ - first);
  const Axis& inner = axes_.back();
  std::array<int64_t, kMaxRank> indices{};
  for (int64_t n = 0; n < count;) {
    int64_t outer = 0;
    int64_t rest = first + n;
    for (const Axis& axis : axes_) {
      indices[axis.dimension] = &axis == &inner ? rest : rest / axis.step;
      rest -= indices[axis.dimension] * axis.step;
      const int64_t offset = &axis == &inner ? 0 : axis.offset_of(indices[axis.dimension]);
      outer = outer == kForeign || offset == kForeign ? kForeign : outer + offset;
    }
    for (int64_t& i = indices[inner.dimension]; i < inner.count && n < count; ++i, ++n) {
      const int64_t own = outer == kForeign ? kForeign : inner.offset_of(i);
      visit(n, indices.data(), own == kForeign ? kForeign : outer + own);
    }
  }
}

int FieldTotals::owner_of(const int64_t* indices) const {
  const Field& target = environment_.field(fold_.target);
  if (!target.distributed) return kNone;
  const Partition& partition = target.distributed->partition();
  if (partition.owners) return partition.owners->rank_of(indices[partition.dimension]);
  Box element = target.indices();
  for (int d = 0; d < element.rank; ++d) element.stop[d] = (element.start[d] += indices[d]) + 1;
  int rank = 0;
  while (partition.slices.of(rank, element).empty()) ++rank;
  return rank;
}

std::map<int, std::string> FieldTotals::letters() {
  const bool is_divided = environment_.field(fold_.target).distributed != nullptr;
  std::map<int, std::string> all;
  for (const int64_t page : used_pages()) {
    const Cells cells = gathered(page);
    for_each_place(
        page << page_bits_, page_size(), [&](int64_t n, const int64_t* indices, int64_t offset) {
          if ((is_divided && offset != kForeign) || arithmetic_.is_empty(cells + n)) return;
          Record record{};
          for (size_t d = 0; d < shape_.size(); ++d)
            record.position = record.position * shape_[d].count() + indices[d];
          for (int w = 0; w < arithmetic_.words(); ++w)
            record.words[w] = cells.words[n + w * stride_];
          all[owner_of(indices)].append(reinterpret_cast<const char*>(&record), sizeof record);
        });
  }
  return all;
}

void FieldTotals::take(const std::string& letter) {
  for (size_t at = 0; at < letter.size(); at += sizeof(Record)) {
    Record record{};
    std::memcpy(&record, letter.data() + at, sizeof record);
    int64_t place = 0;
    for (int d = static_cast<int>(shape_.size()) - 1; d >= 0; --d) {
      const Axis& axis = *std::ranges::find(axes_, d, &Axis::dimension);
      place += record.position % axis.count * axis.step;
      record.position /= axis.count;
    }
    arithmetic_.merge(cell(workers_[0], place), {record.words.data()}, 1);
  }
}

void FieldTotals::write(int64_t first, int64_t count, const std::byte* values, int step) const {
  std::byte* data = environment_.field(fold_.target).data;
  dispatch(fold_.value->dtype, [&]<typename T>(T) {
    for_each_place(first, count, [=](int64_t n, const int64_t* /*indices*/, int64_t offset) {
      if (offset != kForeign) std::memcpy(data + offset, values + n * step, sizeof(T));
    });
  });
}

template <typename Visit>
void FieldTotals::visit_updates(int64_t page, const Visit& visit) {
  const Scalar start = Scalar::identity(fold_.op, fold_.value->dtype);
  const int size = size_of(start.dtype);
  const Cells all = gathered(page);
  alignas(64) std::array<std::byte, CellArithmetic::kBatch * sizeof(int64_t)> results;
  for (int64_t done = 0, count = 0; done < page_size(); done += std::max<int64_t>(count, 1)) {
    for (count = 0; count < std::min(CellArithmetic::kBatch, page_size() - done); ++count) {
      if (arithmetic_.is_empty(all + done + count)) break;
    }
    if (count == 0) continue;
    arithmetic_.read(all + done, count, start, results.data());
    for_each_place((page << page_bits_) + done, count,
                   [&](int64_t n, const int64_t* indices, int64_t offset) {
                     if (offset == kForeign) return;
                     Update update{{}, offset, Scalar::load(start.dtype, &results[n * size])};
                     for (const Axis& axis : axes_)
                       update.indices[axis.dimension] = axis.lo + indices[axis.dimension];
                     visit(update);
                   });
  }
}

void FieldTotals::for_each_update(const std::function<void(const Update&)>& visit) {
  for (const int64_t page : used_pages()) visit_updates(page, visit);
}

void FieldTotals::store_page(int64_t page, Scalar start) {
  if (is_in_place_) {
    std::byte* data = environment_.field(fold_.target).data;
    visit_updates(page, [&](const Update& update) {
      std::byte* element = data + update.offset;
      apply(fold_.op, Scalar::load(start.dtype, element), update.total).store(element);
    });
    return;
  }
  const Cells all = gathered(page);
  alignas(64) std::array<std::byte, CellArithmetic::kBatch * sizeof(int64_t)> results;
  for (int64_t done = 0; done < page_size(); done += CellArithmetic::kBatch) {
    const int64_t count = std::min(CellArithmetic::kBatch, page_size() - done);
    arithmetic_.read(all + done, count, start, results.data());
    write((page << page_bits_) + done, count, results.data(), size_of(start.dtype));
  }
}

void FieldTotals::store() {
  if (places_ == 0) return;
  const Scalar start = is_in_place_ ? Scalar::identity(fold_.op, fold_.value->dtype)
                                    : evaluate(environment_, fold_.value);
  const auto in_tiles = [this](int64_t count, int64_t each, const auto& body) {
    const auto run = [&](const Box& tile, int /*worker*/) { body(tile.start[0], tile.stop[0]); };
    threads_&& count > each ? threads_->run({{1, {0}, {count}}, {each}}, std::cref(run))
                            : body(0, count);
  };
  const std::span<const int64_t> used = used_pages();
  if (!is_in_place_ && std::ssize(used) <= (places_ - 1) >> page_bits_) {
    std::array<int64_t, CellArithmetic::kMostWords> none{};
    alignas(int64_t) std::array<std::byte, sizeof(int64_t)> value{};
    arithmetic_.read({none.data()}, 1, start, value.data());
    in_tiles(places_, 8 * kPlacesPerTile,
             [&](int64_t first, int64_t stop) { write(first, stop - first, value.data(), 0); });
  }
  in_tiles(std::ssize(used), kPlacesPerTile >> page_bits_, [&](int64_t first, int64_t stop) {
    for (int64_t n = first; n < stop; ++n) store_page(used[n], start);
  });
}

}  // namespace fencil
