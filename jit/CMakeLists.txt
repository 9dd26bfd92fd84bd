# Static, so that a host with an LLVM of its own does not meet ours.
llvm_map_components_to_libnames(llvm_libraries orcjit orcdebugging nativecodegen)
add_library(llvm INTERFACE)
target_include_directories(llvm SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_link_libraries(llvm INTERFACE ${llvm_libraries} ${CMAKE_DL_LIBS})

# The math functions are built for each size of vector, with its instructions.
add_library(fencil_math STATIC)
fencil_show_folder(fencil_math PUBLIC math)
function(fencil_build_math bytes)
  add_library(fencil_math_${bytes} OBJECT math/functions.cpp)
  fencil_show_folder(fencil_math_${bytes} PRIVATE math)
  target_compile_definitions(fencil_math_${bytes} PRIVATE VECTOR_BYTES=${bytes})
  target_compile_options(fencil_math_${bytes} PRIVATE ${ARGN} -O2 -fno-sanitize=all)
  target_sources(fencil_math PRIVATE $<TARGET_OBJECTS:fencil_math_${bytes}>)
endfunction()
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  fencil_build_math(32 -mavx2 -mfma)
  fencil_build_math(64 -mavx512f -mfma)
else()
  fencil_build_math(16)
endif()

fencil_layer(plan plan USES print)
# Only kernels call SLEEF, so the linker would take it for unused.
fencil_layer(emit emit USES plan math
             PRIVATE llvm -Wl,--push-state,--no-as-needed ${SLEEF_LIBRARY} -Wl,--pop-state)
fencil_layer(code code USES emit ranks PRIVATE llvm)
