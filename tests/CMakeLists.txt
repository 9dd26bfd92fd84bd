find_package(doctest REQUIRED)
find_package(netCDF REQUIRED)
cmake_path(SET shared NORMALIZE ${PROJECT_SOURCE_DIR}/../shared)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(fencil_tests ${sources})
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

set(suites scheduler io mesh lattice frontend run jit random cli)
foreach(suite IN LISTS suites)
  add_test(NAME ${suite} COMMAND fencil_tests --test-suite=${suite})
  set_tests_properties(${suite} PROPERTIES TIMEOUT 600 FAIL_REGULAR_EXPRESSION "test cases: +0 ")
endforeach()
# So that a test in no suite, or in a new one, still runs.
list(JOIN suites "," named)
add_test(NAME other COMMAND fencil_tests --test-suite-exclude=${named})

# Debian's Python, which is where its packages of NumPy and netCDF4 go.
set(FENCIL_PYTHON /usr/bin/python3 CACHE FILEPATH "A Python with numpy and netCDF4")
foreach(flags "" "--interpret" "--no-colorize" "--threads;1" "--strict" "--layout;horizontal")
  list(JOIN flags "-" suffix)
  add_test(NAME acceptance${suffix}
           COMMAND sh -c "test -f \"$1\" || exit 77; exec \"$0\" -B \"$@\""
                   ${FENCIL_PYTHON} ${shared}/acceptance.py $<TARGET_FILE:fencil> -- ${flags})
  set_tests_properties(acceptance${suffix} PROPERTIES TIMEOUT 600 SKIP_RETURN_CODE 77)
endforeach()
