find_package(LLVM 19.1 REQUIRED CONFIG HINTS /usr/lib/llvm-19/lib/cmake/llvm)
# Static, so that a host with an LLVM of its own does not meet ours.
llvm_map_components_to_libnames(llvm_libraries orcjit orcdebugging nativecodegen)
add_library(llvm INTERFACE)
target_include_directories(llvm SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_link_libraries(llvm INTERFACE ${llvm_libraries} ${CMAKE_DL_LIBS})

fencil_layer(plan plan USES print)
fencil_layer(emit emit USES plan PRIVATE llvm)
fencil_layer(code code USES emit ranks PRIVATE llvm)
