file(GLOB targets CONFIGURE_DEPENDS *.cpp)
include_directories(${PROJECT_SOURCE_DIR})
add_compile_definitions(FENCIL_SHARED_DIR="${shared}")
if(NOT FENCIL_FUZZ)
  # This only puts them in the compile database, for clang-tidy.
  add_library(fuzz_targets OBJECT EXCLUDE_FROM_ALL ${targets})
  return()
endif()

# These readers lie in layers that need LLVM, which the fuzz targets do without.
foreach(name jit/code/disk_cache runtime/tools/profile/html_report runtime/tools/profile/profile
             runtime/tools/profile/profile_json runtime/tools/profile/summary
             runtime/tools/profile/text_report)
  list(APPEND readers ${PROJECT_SOURCE_DIR}/${name}.cpp)
endforeach()
add_library(fuzzed_readers STATIC ${readers})
fencil_unite(fuzzed_readers)
target_link_libraries(fuzzed_readers PUBLIC fencil_color fencil_io nlohmann_json::nlohmann_json)

foreach(source IN LISTS targets)
  cmake_path(GET source STEM name)
  add_executable(fuzz_${name} ${source})
  target_link_libraries(fuzz_${name} PRIVATE fuzzed_readers)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endforeach()
