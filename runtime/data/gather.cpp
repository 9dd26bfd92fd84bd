#include "runtime/data/gather.hpp"

#include <bit>
#include <cstring>

#include "runtime/data/failures.hpp"
#include "runtime/data/field_copy.hpp"
#include "runtime/io/binary_file.hpp"
#include "runtime/io/file_identity.hpp"

namespace fencil {
namespace {

/// The most bytes of a computed array that a rank holds at a time.
constexpr int64_t kComputedBytes = int64_t{1} << 22;
/// Each round of reading takes several messages, so a piece is at least this long.
constexpr int64_t kLeastRead = int64_t{1} << 20;

struct Request {
  /// The position of the wanted array in the list, or -1 when rank 0 is done.
  int array = -1;
  /// What rank 0 wants to have. If it is absent, the ranks write the array to a file.
  std::optional<Box> box;
};

Request ask(Communicator& ranks, Request request) {
  const std::string bytes =
      ranks.broadcast(0, {reinterpret_cast<const char*>(&request), sizeof request});
  std::memcpy(&request, bytes.data(), sizeof request);
  return request;
}

/// Encodes what this rank owns of `box`, as a region and its values. Returns an empty string if the
/// rank owns none of it.
std::string own_part(const Field& field, const Box& box) {
  const Region own(intersect(field.distributed->own(), product_of(box)));
  std::string letter;
  if (own.empty()) return letter;
  Packing{field.order(), own}.encode(letter);
  const size_t head = letter.size();
  letter.resize(head + own.volume() * size_of(field.dtype));
  pack(field, own, field.order(), reinterpret_cast<std::byte*>(&letter[head]));
  return letter;
}

void take_part(const Field& to, std::string_view letter) {
  if (letter.empty()) return;
  const Packing packing = Packing::decode(letter);
  unpack(to, packing.region, packing.order, reinterpret_cast<const std::byte*>(letter.data()));
}

std::map<int, std::string> contribute(Communicator& ranks, const Field& field, const Box& box) {
  return ranks.deliver({{0, own_part(field, box)}});
}

Array gathered(Communicator& ranks, const Field& field, int number, const Part& part) {
  Array array = Array::zeros(field.dtype, part.shape);
  const Field view = view_at(array, field, part.start);
  for (const auto& letter :
       contribute(ranks, field, *ask(ranks, {number, box_of(field, part)}).box))
    take_part(view, letter.second);
  return array;
}

/// Gives every rank the place that rank 0 has.
FilePlace spread(Communicator& ranks, const FilePlace& place) {
  const std::string order = ranks.broadcast(0, {place.order.begin(), place.order.end()});
  return {ranks.broadcast(0, place.path.empty() ? "" : std::filesystem::absolute(place.path)),
          ranks.greatest(place.offset),
          {order.begin(), order.end()},
          ranks.any("sequence of steps", place.is_big_endian)};
}

/// Collective. Whether all ranks see one and the same file, and may write to it at the same time.
bool can_share(Communicator& ranks, const std::string& path) {
  std::error_code ignored;
  // A nameless draft is only rank 0's, and MPI would take what comes before a colon for a driver.
  const bool is_there = !path.starts_with("/proc/") && path.find(':') == std::string::npos &&
                        std::filesystem::exists(path, ignored);
  const FileIdentity identity = is_there ? identity_of_file(path) : FileIdentity();
  return !ranks.any("sequence of steps", !is_there || identity.is_on_nfs) &&
         ranks.all_have("sequence of steps", std::hash<std::string>()(identity.everywhere));
}

/// Gives each rank one stretch of an array as a file stores it, in pieces of at most `bytes`. So
/// the file system sees few and long requests, however the elements are numbered.
class Shares {
 public:
  Shares(const LazyArray& array, const std::vector<int>& order, int64_t bytes, int ranks)
      : ranks_(ranks) {
    const int64_t share = byte_size(array.dtype, array.shape) / ranks;
    // A little more than an even piece leaves room for rounding down to whole rows.
    const int64_t even = share / (share / bytes + 1) / size_of(array.dtype);
    for_each_part(Part::whole(array.shape), order, even + even / 64 + 1,
                  [&](const Part& part) { pieces_.push_back(part); });
  }

  int64_t rounds() const { return (std::ssize(pieces_) + ranks_ - 1) / ranks_; }
  /// Null if the rank has no piece left in that round.
  const Part* piece(int rank, int64_t round) const {
    const int64_t n = std::ssize(pieces_) * rank / ranks_ + round;
    return n < std::ssize(pieces_) * (rank + 1) / ranks_ ? &pieces_[n] : nullptr;
  }

 private:
  int ranks_;
  std::vector<Part> pieces_;
};

/// Collective. Each rank writes its share. The owners of a `field` send it the values, and without
/// a field it reads them from `array`. Returns whether all has been written.
bool write_shares(Communicator& ranks, const LazyArray& array, const Field* field,
                  FilePlace place) {
  place = spread(ranks, place);
  if (!can_share(ranks, place.path)) return false;
  const int size = size_of(array.dtype);
  const Shares shares(array, place.order, array.part_bytes, ranks.size());
  Communicator::File file(place.path);
  for (int64_t round = 0; round < shares.rounds(); ++round) {
    std::map<int, std::string> letters;
    for (int rank = 0; field && rank < ranks.size(); ++rank) {
      const Part* theirs = shares.piece(rank, round);
      std::string letter = theirs ? own_part(*field, box_of(*field, *theirs)) : "";
      if (!letter.empty()) letters[rank] = std::move(letter);
    }
    if (field) letters = ranks.deliver(letters);
    const Part* own = shares.piece(ranks.rank(), round);
    if (!own) continue;
    Array values = field ? Array::zeros(array.dtype, own->shape) : array.read(*own);
    for (const auto& letter : letters)
      take_part(view_at(values, *field, own->start), letter.second);
    if (!std::ranges::is_sorted(place.order)) values = transposed(values, place.order);
    if (place.is_big_endian != (std::endian::native == std::endian::big))
      swap_bytes(values.bytes, size);
    int64_t first = 0;
    for (const int d : place.order) first = first * array.shape[d] + own->start[d];
    file.write(place.offset + first * size, values.bytes);
  }
  return !ranks.any("sequence of steps", !file.close());
}

}  // namespace

void read_together(Communicator& ranks, const Field& field, const LazyArray& array) {
  field.distributed->note_write();
  const std::vector<int> order = row_major(array.shape.size());
  const Shares shares(array, array.order, std::max(transit_bytes(field), kLeastRead), ranks.size());
  for (int64_t round = 0; round < shares.rounds(); ++round) {
    std::map<int, Region> wanted;
    std::map<int, std::string> letters;
    for (int rank = 0; rank < ranks.size(); ++rank) {
      const Part* theirs = shares.piece(rank, round);
      if (!theirs) continue;
      Region own(intersect(field.distributed->own(), product_of(box_of(field, *theirs))));
      if (own.empty()) continue;
      own.encode(letters[rank]);
      wanted[rank] = std::move(own);
    }
    letters = ranks.deliver(letters);
    if (const Part* own = shares.piece(ranks.rank(), round)) {
      Array values = array.read(*own);
      const Field view = view_at(values, field, own->start);
      for (auto& [peer, letter] : letters) {
        std::string_view request = letter;
        const Region region = Region::decode(request);
        letter.resize(region.volume() * size_of(field.dtype));
        pack(view, region, order, reinterpret_cast<std::byte*>(letter.data()));
      }
    }
    for (const auto& [peer, letter] : ranks.deliver(letters)) {
      unpack(field, wanted.at(peer), order, reinterpret_cast<const std::byte*>(letter.data()));
    }
  }
}

void copy_to_all(Communicator& ranks, const Field& to, const Field& from) {
  for_each_part(
      Part::whole(from.counts()), row_major(from.dimensions.size()),
      transit_bytes(from) / size_of(from.dtype), [&](const Part& part) {
        for (const std::string& letter : ranks.all_gather(own_part(from, box_of(from, part))))
          take_part(to, letter);
      });
}

void fetch_from_owners(Communicator& ranks, const Field& to, const Field& from,
                       const Field& elements) {
  Array numbers = Array::zeros(DType::Int64, elements.counts());
  if (elements.distributed) {
    copy_to_all(ranks, view_at(numbers, elements, Part::whole(numbers.shape).start), elements);
  } else {
    numbers = elements.to_array();
  }
  Array values = Array::zeros(to.dtype, to.counts());
  const size_t column_bytes = numbers.size() == 0 ? 0 : values.bytes.size() / numbers.size();

  // A letter has the position of each request that this rank answers, and its column.
  std::string own;
  const int location = from.distributed->partition().dimension;
  const std::vector<int> order = row_major(from.dimensions.size());
  ProductSet column = product_of(from.indices());
  for (int64_t n = 0; n < numbers.size() && column_bytes > 0; ++n) {
    const int64_t number = numbers.data<int64_t>()[n];
    if (!contains(from.distributed->own()[location], number)) continue;
    column[location] = runs_of(number, number + 1);
    own.append(reinterpret_cast<const char*>(&n), sizeof n).append(column_bytes, '\0');
    pack(from, Region(column), order, reinterpret_cast<std::byte*>(&*(own.end() - column_bytes)));
  }
  for (const std::string& letter : ranks.all_gather(own)) {
    for (size_t at = 0; at < letter.size(); at += sizeof(int64_t) + column_bytes) {
      int64_t n = 0;
      std::memcpy(&n, &letter[at], sizeof n);
      std::memcpy(&values.bytes[n * column_bytes], &letter[at + sizeof n], column_bytes);
    }
  }
  to.assign(std::move(values));
}

void with_gathered(Communicator* ranks, std::span<const Field> fields,
                   const std::function<void(const std::vector<LazyArray>&)>& use,
                   std::span<const LazyArray> computed) {
  together(ranks, [&] {
    std::vector<LazyArray> arrays;
    for (const Field& field : fields)
      arrays.emplace_back(field.as_array()).part_bytes = transit_bytes(field);
    for (const LazyArray& array : computed) arrays.emplace_back(array).part_bytes = kComputedBytes;
    const auto write = [&](int n, const FilePlace& place) {
      return write_shares(*ranks, arrays[n], n < std::ssize(fields) ? &fields[n] : nullptr, place);
    };
    if (ranks && ranks->rank() != 0) {
      for (Request request = ask(*ranks, {}); request.array >= 0; request = ask(*ranks, {})) {
        request.box ? void(contribute(*ranks, fields[request.array], *request.box))
                    : void(write(request.array, {}));
      }
      return;
    }
    for (int n = 0; ranks && n < std::ssize(arrays); ++n) {
      if (n < std::ssize(fields) && !fields[n].distributed) continue;
      SharedValues shared{arrays[n].read, [=](const FilePlace& place) {
                            ask(*ranks, {n});
                            return write(n, place);
                          }};
      if (n < std::ssize(fields))
        shared.fetch = [=](const Part& part) { return gathered(*ranks, fields[n], n, part); };
      arrays[n].read = std::move(shared);
    }
    use(arrays);
    if (ranks) ask(*ranks, {});
  });
}

}  // namespace fencil
