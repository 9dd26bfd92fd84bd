file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(fencil_api_tests ${sources})
fencil_unite(fencil_api_tests)
target_include_directories(fencil_api_tests PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(fencil_api_tests PRIVATE -O1)
target_compile_definitions(fencil_api_tests PRIVATE DOCTEST_CONFIG_SUPER_FAST_ASSERTS FENCIL_SHARED_DIR="${shared}")
target_link_libraries(fencil_api_tests PRIVATE fencil_shared doctest::doctest Threads::Threads)

add_test(NAME api COMMAND fencil_api_tests --test-suite-exclude=processes,ranks)
add_test(NAME api-processes COMMAND fencil_api_tests --test-suite=processes)
add_test(NAME api-ranks COMMAND ${mpirun} -n 4 $<TARGET_FILE:fencil_api_tests> --test-suite=ranks)
set_tests_properties(api api-processes api-ranks PROPERTIES TIMEOUT 600 FAIL_REGULAR_EXPRESSION "test cases: +0 "
                     ENVIRONMENT FENCIL_CACHE_DIR=off)
