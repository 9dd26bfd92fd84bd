#!/usr/bin/env bash
# Builds and runs the hosts, in the folder that scripts/test-install has prepared.
set -euo pipefail
unset LD_LIBRARY_PATH LDFLAGS
prefix=$PWD/prefix
export FENCIL_CACHE_DIR=$PWD/cache CMAKE_PREFIX_PATH=$prefix CMAKE_GENERATOR=Ninja
# pkg-config then finds nothing but fencil.
PKG_CONFIG_LIBDIR=$(echo "$prefix"/lib*/pkgconfig)
export PKG_CONFIG_LIBDIR CC=gcc CXX=g++ FC=gfortran
export CFLAGS="-O2 -std=c99 -Wall -Werror" CXXFLAGS="-O2 -Wall -Werror"
export FFLAGS="-O2 -std=f2018 -Wall -Werror"

fail() {
  echo "test-install: $1" >&2
  exit 1
}

build() {
  { cmake -S "$1" -B "$1/build" "${@:2}" && cmake --build "$1/build"; } >build.log 2>&1 ||
    { cat build.log && fail "$1 does not build"; }
}

echo "== interface"
hosts/interface.sh

echo "== building"
cp -r hosts hosts-mpich
for folder in examples/{c,cpp,fortran} hosts; do build "$folder"; done
build hosts-mpich -DMPI_Fortran_COMPILER="$(command -v mpifort.mpich)" -DMPIRUN_LOCAL="$PWD/mpirun-local"
[[ $(ldd hosts-mpich/build/ranks) == *libmpich* ]] || fail "the host for MPICH has another MPI"
rpath=-Wl,-rpath,$(pkg-config --variable=libdir fencil)
# shellcheck disable=SC2046  # pkg-config prints several flags.
{
  gcc examples/c/nabla2.c $(pkg-config --cflags --libs fencil) "$rpath" -lm -o c-pkg-config
  gfortran examples/fortran/nabla2.f90 $(pkg-config --cflags --libs fencil-fortran) "$rpath" \
    -o fortran-pkg-config
}
examples=(examples/{c,cpp,fortran}/build/nabla2 ./{c,fortran}-pkg-config)

for program in "$prefix/bin/fencil" "${examples[@]}"; do
  library=$(ldd "$program" | awk '/libfencil/ { print $3 }')
  [[ $(readlink -f "$library") == "$(readlink -f "$prefix")"/* ]] ||
    fail "$program takes libfencil from $library"
done

mkdir path
for tool in bash ctest mpirun mpirun.mpich hydra_pmi_proxy; do ln -s "$(command -v "$tool")" path; done
export PATH=$PWD/path:$prefix/bin
# Otherwise mpirun insists on finding ssh.
export OMPI_MCA_plm=isolated

echo "== examples"
fencil mesh icosahedral:R2B3 --out grid.nc >/dev/null
fencil run examples/nabla2.fen --mesh grid.nc --size K=4 'vn=cos(elat)' --out out=out.nc
[[ -s out.nc ]] || fail "the command wrote no output"
fencil run examples/stencils/hdiff.cpp --size I=8 --size J=8 --size K=2 u=1 coeff=1 --out out=out.npy
[[ -s out.npy ]] || fail "the command wrote no output for C++"
for example in "${examples[@]}"; do
  "$example" examples/nabla2.fen
  "$example" examples/nabla2.fen grid.nc
  if output=$("$example" examples/nabla2.fen torus:8x8 2>&1) || [[ $output != *eigenvalue* ]]; then
    fail "$example does not notice that a torus is no sphere: $output"
  fi
done

echo "== tests"
ctest --test-dir hosts/build --output-on-failure --no-tests=error --timeout 120
FENCIL_TEST_MPI=mpich ctest --test-dir hosts-mpich/build --output-on-failure --no-tests=error \
  --timeout 120 --tests-regex ranks
