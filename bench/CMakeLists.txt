add_executable(bench_worker fencil_worker.cpp)
target_link_libraries(bench_worker PRIVATE fencil_runtime nlohmann_json::nlohmann_json)
add_executable(bench_calls calls.cpp)
target_link_libraries(bench_calls PRIVATE fencil_shared nlohmann_json::nlohmann_json)

# The benchmark compiles these itself, with g++ and for the sizes at hand. The target only puts them
# in the compile database, for clang-tidy.
add_library(bench_peers OBJECT EXCLUDE_FROM_ALL peers/cartesian.cpp peers/limit.cpp peers/mesh.cpp
                                                peers/mg.cpp)
target_compile_options(bench_peers PRIVATE -fopenmp)
target_compile_definitions(bench_peers PRIVATE LEVELS=80 POINTS=32)

if(FENCIL_TESTS)
  add_test(NAME bench
           COMMAND ${FENCIL_PYTHON} -B -m bench --build ${PROJECT_BINARY_DIR} --small --rounds 1
                   --peers limit,cpp --only workloads,ranks,tools,nas_mg,models,blocks
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(bench PROPERTIES TIMEOUT 600)
endif()
