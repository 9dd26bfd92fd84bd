// .npy files. One whose header is accepted must be readable to its end.
#include "runtime/io/npy.hpp"

#include "tests/fuzz/target.hpp"

int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace fencil;
  LazyArray array;
  if (!fuzz::accepts([&] { array = open_npy(fuzz::file_with({data, size})); })) return 0;
  expect(std::ssize(array.whole().bytes) == byte_size(array.dtype, array.shape),
         "every element is read");
  for_each_part(Part::whole(array.shape), row_major(array.shape.size()), 7, array.read);
  return 0;
}
