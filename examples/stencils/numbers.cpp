// The arithmetic is C++'s: `%` truncates, and a literal has a type of its own.
#include <fencil/stencil.hpp>

using namespace fencil::fn;

/// With the sign of the divisor, as in NumPy.
int floored(int a, int b) {
  int rest = a % b;
  if (rest != 0 && (rest < 0) != (b < 0)) rest += b;
  return rest;
}

FENCIL void numbers(const field<int, I>& a, const field<int, I>& b, const field<float, I>& x,
                    field<int, I>& quotient, field<int, I>& remainder, field<double, I>& half,
                    field<float, I>& infinite, field<float, I>& absorbed) {
  quotient = a / b;
  remainder = floored(a, b);
  half = 0.5 * static_cast<double>(index(I));
  infinite = x / 0.0F;
  absorbed = (x + 1.0e9F) - 1.0e9F;
}
