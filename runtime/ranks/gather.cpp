#include "runtime/ranks/gather.hpp"

#include <cstring>

#include "runtime/field_copy.hpp"

namespace fencil {
namespace {

struct Request {
  /// Negative when rank 0 is done.
  int field = -1;
  Box box;
};

Request ask(Communicator& ranks, Request request) {
  const std::string bytes =
      ranks.broadcast(0, {reinterpret_cast<const char*>(&request), sizeof request});
  std::memcpy(&request, bytes.data(), sizeof request);
  return request;
}

/// By sender, on rank 0: a region and its elements.
std::map<int, std::string> contribute(Communicator& ranks, const Field& field, const Box& box) {
  const Region own(intersect(field.share->own(), block_of(box)));
  std::map<int, std::string> letters;
  if (!own.empty()) {
    std::string& letter = letters[0];
    own.encode(letter);
    const size_t head = letter.size();
    letter.resize(head + own.volume() * size_of(field.dtype));
    pack(field, own, field.order(), reinterpret_cast<std::byte*>(&letter[head]));
  }
  return ranks.deliver(letters);
}

Array gathered(Communicator& ranks, const Field& field, int number, const Part& part) {
  Array array = Array::zeros(field.dtype, part.shape);
  const Field view = view_at(array, field, part.start);
  for (const auto& letter :
       contribute(ranks, field, ask(ranks, {number, box_of(field, part)}).box)) {
    std::string_view bytes = letter.second;
    const Region region = Region::decode(bytes);
    unpack(view, region, field.order(), reinterpret_cast<const std::byte*>(bytes.data()));
  }
  return array;
}

}  // namespace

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
      if (!fields[n].share) continue;
      array.part_bytes = transit_bytes(fields[n]);
      array.read = [=](const Part& part) { return gathered(*ranks, fields[n], n, part); };
    }
    use(arrays);
    if (ranks) ask(*ranks, {});
  });
}

}  // namespace fencil
