#!/usr/bin/env bash
# Checks what the fencil that pkg-config finds shows to a compiler and a linker.
set -euo pipefail
include=$(pkg-config --variable=includedir fencil)
library=$(pkg-config --variable=libdir fencil)/libfencil.so

fail() {
  echo "interface: $1" >&2
  exit 1
}

declared=$(gcc -E -P "$include/fencil/fencil.h" | grep -oP '\bfencil_\w+(?=\()' | sort -u)
# A symbol of type A names a version.
exported=$(nm --dynamic --defined-only "$library" |
  awk '$2 != "A" { sub(/@.*/, "", $3); print $3 }' | sort)
diff <(echo "$declared") <(echo "$exported") ||
  fail "the functions of fencil.h (<) are not the exports of libfencil (>)"

compiles() {
  echo "#include <fencil/$1>" |
    "${@:2}" -I "$include" -Wall -Wextra -Wshadow -pedantic -Werror -fsyntax-only - ||
    fail "$1 does not compile with ${*:2}"
}
for compiler in gcc clang-19; do
  compiles fencil.h "$compiler" -x c -std=c99
  compiles fencil.h "$compiler" -x c++ -std=c++17
  compiles fencil.hpp "$compiler" -x c++ -std=c++17
done

# The headers of the C++ library are those with no dot or slash.
if grep -rhE '^\s*#\s*include' "$include" | grep -vE '<(fencil/.*|stdint\.h|[a-z_]+)>'; then
  fail "a public header includes more than the standard library"
fi

can_bind() {
  # shellcheck disable=SC2046  # pkg-config prints flags.
  gfortran $(pkg-config --cflags fencil-fortran) -fsyntax-only -ffree-form -x f95 - <<<"
    use fencil
    type(fencil_call) :: step
    real, target :: kept(4)
    real :: plain(4)
    call step%bind('u', $1)
    end"
}
can_bind 'kept(4:1:-2)' || fail "a section of a target cannot be bound"
for temporary in plain '2 * kept' '(kept)'; do
  ! can_bind "$temporary" 2>/dev/null || fail "$temporary can be bound, though it may be a copy"
done
