find_package(doctest REQUIRED)
cmake_path(SET shared NORMALIZE ${PROJECT_SOURCE_DIR}/../shared)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/tests/(api|fuzz|hosts)/")
add_executable(fencil_tests ${sources})
fencil_unite(fencil_tests)
target_include_directories(fencil_tests PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(fencil_tests PRIVATE -O1)
target_compile_definitions(fencil_tests PRIVATE
  DOCTEST_CONFIG_SUPER_FAST_ASSERTS
  FENCIL_COMMAND="$<TARGET_FILE:fencil>"
  FENCIL_SHARED_DIR="${shared}"
  FENCIL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(fencil_tests PRIVATE fencil_runtime doctest::doctest netCDF::netcdf
                                           nlohmann_json::nlohmann_json)
add_dependencies(fencil_tests fencil)

set(suites scheduler io mesh lattice frontend run jit random derivatives cli mpirun)
foreach(suite IN LISTS suites)
  add_test(NAME ${suite} COMMAND fencil_tests --test-suite=${suite})
  set_tests_properties(${suite} PROPERTIES TIMEOUT 600 FAIL_REGULAR_EXPRESSION "test cases: +0 ")
endforeach()
# So that a test in no suite, or in a new one, still runs.
list(JOIN suites "," named)
add_test(NAME other COMMAND fencil_tests --test-suite-exclude=${named},ranks)
set_tests_properties(other PROPERTIES TIMEOUT 600 FAIL_REGULAR_EXPRESSION "test cases: +0 ")

# Debian's Python, which is where its packages of NumPy and netCDF4 go.
set(FENCIL_PYTHON /usr/bin/python3 CACHE FILEPATH "A Python with numpy and netCDF4")
function(add_shared_check name script launcher)
  add_test(NAME ${name}
           COMMAND sh -c "test -f \"$1\" || exit 77; exec \"$0\" -B \"$@\""
                   ${FENCIL_PYTHON} ${shared}/${script} ${launcher} $<TARGET_FILE:fencil> -- ${ARGN})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 SKIP_RETURN_CODE 77)
endfunction()
function(add_acceptance name launcher)
  add_shared_check(${name} acceptance.py "${launcher}" ${ARGN})
endfunction()
foreach(flags "" "--interpret" "--no-colorize" "--threads;1" "--strict" "--layout;horizontal")
  list(JOIN flags "-" suffix)
  add_acceptance(acceptance${suffix} "" ${flags})
endforeach()

set(mpirun ${PROJECT_SOURCE_DIR}/scripts/mpirun-local)
foreach(count 1 2 3 5 8)
  add_acceptance(acceptance-${count}-ranks "${mpirun};-n;${count}")
endforeach()
set(as_cpp ${CMAKE_CURRENT_SOURCE_DIR}/cpp/as-cpp.sh)
add_acceptance(acceptance-cpp ${as_cpp})
add_acceptance(acceptance-cpp-3-ranks "${as_cpp};${mpirun};-n;3" --distribute always)
foreach(variant "2;--layout;horizontal" "3;--interpret" "4;--partition;blocks" "5;--no-colorize" "8")
  list(JOIN variant "-" suffix)
  list(POP_FRONT variant count)
  add_acceptance(acceptance-distributed-${suffix} "${mpirun};-n;${count}" --distribute always ${variant})
endforeach()
foreach(flags "" "--interpret" "--no-colorize" "--layout;horizontal")
  list(JOIN flags "-" suffix)
  add_shared_check(models${suffix} models/check.py "" ${flags})
endforeach()
foreach(count 2 3 5)
  add_shared_check(models-${count}-ranks models/check.py "${mpirun};-n;${count}" --distribute always)
endforeach()
foreach(count 2 3 4 9)
  add_test(NAME ranks-${count} COMMAND ${mpirun} -n ${count} $<TARGET_FILE:fencil_tests> --test-suite=ranks)
  set_tests_properties(ranks-${count} PROPERTIES TIMEOUT 600 FAIL_REGULAR_EXPRESSION "test cases: +0 "
                                                 PROCESSORS 2)
endforeach()

# A short set under MPICH. With FENCIL_TEST_MPI=mpich, all tests above use MPICH.
add_library(yield MODULE ranks/yield.c)
add_dependencies(fencil_tests yield)
set(mpich env FENCIL_TEST_MPI=mpich ${mpirun})
add_shared_check(models-mpich models/check.py "${mpich};-n;3" --distribute always)
add_test(NAME ranks-mpich COMMAND ${mpich} -n 2 $<TARGET_FILE:fencil_tests> --test-suite=ranks)
add_test(NAME failures-mpich
         COMMAND env FENCIL_TEST_MPI=mpich $<TARGET_FILE:fencil_tests> --test-suite=mpirun "--test-case=*on one rank*")
set_tests_properties(ranks-mpich failures-mpich
                     PROPERTIES TIMEOUT 600 FAIL_REGULAR_EXPRESSION "test cases: +0 " PROCESSORS 2)

add_test(NAME tools
         COMMAND env FENCIL_COMMAND=$<TARGET_FILE:fencil>
                 ${FENCIL_PYTHON} -B -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/tools)
# The longest test starts first.
set_tests_properties(tools PROPERTIES TIMEOUT 900 COST 1000)

get_directory_property(all_tests TESTS)
set_tests_properties(${all_tests} PROPERTIES ENVIRONMENT FENCIL_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache)

add_subdirectory(api)
add_subdirectory(fuzz)
