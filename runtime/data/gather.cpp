#include "runtime/data/gather.hpp"

#include <cstring>

#include "runtime/data/failures.hpp"
#include "runtime/data/field_copy.hpp"

namespace fencil {
namespace {

struct Request {
  /// The position of the wanted field in the list, or -1 when rank 0 is done.
  int field = -1;
  Box box;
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
  for (const auto& letter : contribute(ranks, field, ask(ranks, {number, box_of(field, part)}).box))
    take_part(view, letter.second);
  return array;
}

}  // namespace

void copy_to_all(Communicator& ranks, const Field& to, const Field& from) {
  for_each_part(
      Part::whole(from.counts()), row_major(from.dimensions.size()),
      transit_bytes(from) / size_of(from.dtype), [&](const Part& part) {
        for (const std::string& letter : ranks.all_gather(own_part(from, box_of(from, part))))
          take_part(to, letter);
      });
}

void with_gathered(Communicator* ranks, std::span<const Field> fields,
                   const std::function<void(const std::vector<LazyArray>&)>& use) {
  together(ranks, [&] {
    if (ranks && ranks->rank() != 0) {
      for (Request request = ask(*ranks, {}); request.field >= 0; request = ask(*ranks, {}))
        contribute(*ranks, fields[request.field], request.box);
      return;
    }
    std::vector<LazyArray> arrays;
    for (int n = 0; n < std::ssize(fields); ++n) {
      LazyArray& array = arrays.emplace_back(fields[n].as_array());
      if (!fields[n].distributed) continue;
      array.part_bytes = transit_bytes(fields[n]);
      array.read = [=](const Part& part) { return gathered(*ranks, fields[n], n, part); };
    }
    use(arrays);
    if (ranks) ask(*ranks, {});
  });
}

}  // namespace fencil
