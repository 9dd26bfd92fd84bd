// With-loops and a fold, over index sets with a step and a width.
#include <fencil/stencil.hpp>

using namespace fencil::fn;

FENCIL void index_sets(field<long, I, J>& generated, field<long, I, J>& modified, long& total) {
  const long code = 100 * index(I) + index(J);
  with(generated, on(domain(range(I, 1, 22, 5, 3), range(J, 0, 17, 4, 2)), code),
       on(range(I, 4, 23, 5), -code), otherwise(7));
  modified[domain(range(I, 2, 23, 7, 4), range(J, 3, 16, 3))] = modified + code;
  modified[range(I, 5, 3)] = 0;
  fold(total, plus, 1000, on(range(I, 0, 9, 4, 3), *generated),
       on(domain(range(I, 11, 23), range(J, 1, 17, 2)), *modified));
}
