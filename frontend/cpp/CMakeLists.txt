# libfencil_clang, which libfencil opens from its own folder when it first meets C++.

file(GLOB standard CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/include include/*)
set(entries "")
foreach(name IN LISTS standard ITEMS fencil/stencil.hpp)
  set(path ${CMAKE_CURRENT_SOURCE_DIR}/include/${name})
  if(NOT EXISTS ${path})
    set(path ${PROJECT_SOURCE_DIR}/runtime/include/${name})
  endif()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} text)
  string(APPEND entries "{\"${name}\", R\"header(${text})header\"},\n")
endforeach()
file(CONFIGURE OUTPUT headers.cpp @ONLY CONTENT [[
#include "frontend/cpp/headers.hpp"
static constexpr fencil::cpp::Header kHeaders[] = {
@entries@};
std::span<const fencil::cpp::Header> fencil::cpp::built_in_headers() { return kHeaders; }
]])

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(fencil_clang MODULE ${sources} ${CMAKE_CURRENT_BINARY_DIR}/headers.cpp)
fencil_unite(fencil_clang)
# libfencil includes reader.hpp, which declares the one function that it looks up.
add_library(fencil_cpp INTERFACE)
set_target_properties(fencil_clang PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_include_directories(fencil_clang SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})

# Clang's CMake package links the shared LLVM, which would meet a host's own. Clang's parts differ
# between its versions, and the linker takes from them only what it needs.
cmake_path(GET clang_library PARENT_PATH clang_folder)
file(GLOB clang_libraries ${clang_folder}/libclang[A-Z]*.a)
llvm_map_components_to_libnames(llvm_libraries frontendopenmp frontendhlsl option profiledata
                                targetparser windowsdriver)
target_link_libraries(fencil_clang PRIVATE fencil_cpp fencil_text "$<LINK_GROUP:RESCAN,${clang_libraries}>"
                                           ${llvm_libraries})
set(exports ${PROJECT_SOURCE_DIR}/runtime/hosts/c/exports.map)
target_link_options(fencil_clang PRIVATE LINKER:--version-script=${exports} LINKER:--gc-sections
                    LINKER:--as-needed LINKER:--strip-all)
# A sanitizer's functions come from the program.
if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  target_link_options(fencil_clang PRIVATE LINKER:--no-undefined)
endif()
