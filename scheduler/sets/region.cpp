#include "scheduler/sets/region.hpp"

#include <bit>
#include <cstring>
#include <iterator>
#include <stdexcept>

namespace fencil {
namespace {

/// Appends the part of `whole` that lies outside `hole`, as disjoint product sets.
void append_difference(ProductSet whole, const ProductSet& hole, std::vector<ProductSet>& parts) {
  ProductSet common = intersect(whole, hole);
  if (is_empty(common)) {
    parts.push_back(std::move(whole));
    return;
  }
  for (size_t d = 0; d < whole.size(); ++d) {
    whole[d] = subtract(whole[d], hole[d]);
    if (!whole[d].empty()) parts.push_back(whole);
    whole[d] = std::move(common[d]);
  }
}

void put(std::string& bytes, const void* data, size_t size) {
  bytes.append(static_cast<const char*>(data), size);
}

void take(std::string_view& bytes, void* data, size_t size) {
  if (size > bytes.size()) throw std::length_error("the description of a region is cut short");
  std::memcpy(data, bytes.data(), size);
  bytes.remove_prefix(size);
}

size_t take_size(std::string_view& bytes) {
  size_t size = 0;
  take(bytes, &size, sizeof size);
  return size;
}

}  // namespace

Runs runs_of(int64_t start, int64_t stop) { return start < stop ? Runs{{start, stop}} : Runs{}; }

Runs runs_of(std::vector<int64_t> indices) {
  Runs runs;
  if (indices.empty()) return runs;
  const auto [least, most] = std::ranges::minmax(indices);
  const uint64_t words = (static_cast<uint64_t>(most) - static_cast<uint64_t>(least)) / 64 + 1;
  if (words > 4 * indices.size()) {
    std::ranges::sort(indices);
    for (const int64_t index : indices) append(runs, {index, index + 1});
    return runs;
  }
  std::vector<uint64_t> marks(words);
  for (const int64_t index : indices)
    marks[(index - least) / 64] |= uint64_t{1} << (index - least) % 64;
  // Scattered indices make many runs, which a growing vector would hold up to three times.
  indices = std::vector<int64_t>();
  size_t starts = 0;
  for (const uint64_t bits : marks) starts += std::popcount(bits & ~(bits << 1));
  runs.reserve(starts);
  for (int64_t word = 0; word < std::ssize(marks); ++word) {
    for (uint64_t bits = marks[word]; bits != 0; bits &= bits - 1) {
      const int64_t index = least + 64 * word + std::countr_zero(bits);
      append(runs, {index, index + 1});
    }
  }
  return runs;
}

void append(Runs& runs, Run run) {
  if (run.size() == 0) return;
  if (runs.empty() || runs.back().stop < run.start) runs.push_back(run);
  runs.back().stop = std::max(runs.back().stop, run.stop);
}

Runs unite(const Runs& a, const Runs& b) {
  Runs all;
  for (auto x = a.begin(), y = b.begin(); x != a.end() || y != b.end();)
    append(all, y == b.end() || (x != a.end() && x->start < y->start) ? *x++ : *y++);
  return all;
}

Runs intersect(const Runs& a, const Runs& b) {
  if (a.size() > b.size()) return intersect(b, a);
  Runs common;
  auto from = b.begin();
  for (const Run& run : a) {
    from = std::ranges::upper_bound(from, b.end(), run.start, {}, &Run::stop);
    for (auto other = from; other != b.end() && other->start < run.stop; ++other)
      common.push_back({std::max(run.start, other->start), std::min(run.stop, other->stop)});
  }
  return common;
}

Runs subtract(const Runs& a, const Runs& b) {
  Runs rest;
  auto from = b.begin();
  for (Run run : a) {
    from = std::ranges::upper_bound(from, b.end(), run.start, {}, &Run::stop);
    for (auto hole = from; hole != b.end() && hole->start < run.stop; ++hole) {
      append(rest, {run.start, hole->start});
      run.start = hole->stop;
    }
    append(rest, run);
  }
  return rest;
}

Runs wrapped(const Runs& runs, Run period) {
  const int64_t count = period.size();
  if (count == 0) return runs;
  std::vector<Run> parts;
  for (const Run& run : runs) {
    if (run.size() >= count) return {period};
    const int64_t start = period.start + ((run.start - period.start) % count + count) % count;
    const int64_t stop = start + run.size();
    parts.push_back({start, std::min(stop, period.stop)});
    if (stop > period.stop) parts.push_back({period.start, stop - count});
  }
  std::ranges::sort(parts);
  Runs all;
  for (const Run& part : parts) append(all, part);
  return all;
}

std::vector<Runs> clusters_of(const Runs& runs, int64_t gap) {
  std::vector<Runs> clusters;
  for (const Run& run : runs) {
    if (clusters.empty() || run.start - clusters.back().back().stop >= gap) clusters.emplace_back();
    clusters.back().push_back(run);
  }
  return clusters;
}

bool contains(const Runs& runs, int64_t index) {
  const auto run = std::ranges::upper_bound(runs, index, {}, &Run::stop);
  return run != runs.end() && run->start <= index;
}

int64_t count(const Runs& runs) {
  int64_t total = 0;
  for (const Run& run : runs) total += run.size();
  return total;
}

ProductSet product_of(const Box& box) {
  ProductSet product(box.rank);
  for (int d = 0; d < box.rank; ++d) product[d] = runs_of(box.start[d], box.stop[d]);
  return product;
}

ProductSet intersect(const ProductSet& a, const ProductSet& b) {
  ProductSet common(a.size());
  for (size_t d = 0; d < a.size(); ++d) common[d] = intersect(a[d], b[d]);
  return common;
}

bool is_empty(const ProductSet& product) { return std::ranges::any_of(product, &Runs::empty); }

int64_t volume(const ProductSet& product) {
  int64_t total = 1;
  for (const Runs& runs : product) total *= count(runs);
  return total;
}

void Region::add(ProductSet product) {
  if (is_empty(product)) return;
  Region fresh;
  fresh.products_.push_back(std::move(product));
  fresh.remove(*this);
  for (ProductSet& part : fresh.products_) add_disjoint(std::move(part));
}

void Region::add(const Region& other) {
  for (const ProductSet& product : other.products_) add(product);
}

/// Adds a product set that overlaps no other. Two product sets that differ in only one dimension
/// are merged.
void Region::add_disjoint(ProductSet product) {
  for (auto other = products_.begin(); other != products_.end(); ++other) {
    const auto [mine, theirs] = std::ranges::mismatch(product, *other);
    if (!std::equal(std::next(mine), product.end(), std::next(theirs))) continue;
    *mine = unite(*mine, *theirs);
    products_.erase(other);
    add_disjoint(std::move(product));
    return;
  }
  products_.push_back(std::move(product));
}

void Region::remove(const ProductSet& product) {
  std::vector<ProductSet> rest;
  for (ProductSet& own : products_) append_difference(std::move(own), product, rest);
  products_ = std::move(rest);
}

void Region::remove(const Region& other) {
  for (const ProductSet& product : other.products_) remove(product);
}

int64_t Region::volume() const {
  int64_t total = 0;
  for (const ProductSet& product : products_) total += fencil::volume(product);
  return total;
}

void Region::encode(std::string& bytes) const {
  const auto put_size = [&](size_t size) { put(bytes, &size, sizeof size); };
  put_size(products_.size());
  for (const ProductSet& product : products_) {
    put_size(product.size());
    for (const Runs& runs : product) {
      put_size(runs.size());
      put(bytes, runs.data(), runs.size() * sizeof(Run));
    }
  }
}

Region Region::decode(std::string_view& bytes) {
  Region region;
  region.products_.resize(take_size(bytes));
  for (ProductSet& product : region.products_) {
    product.resize(take_size(bytes));
    for (Runs& runs : product) {
      runs.resize(take_size(bytes));
      take(bytes, runs.data(), runs.size() * sizeof(Run));
    }
  }
  return region;
}

}  // namespace fencil
