find_package(LLVM 19.1 REQUIRED CONFIG HINTS /usr/lib/llvm-19/lib/cmake/llvm)
fencil_component(jit)
# Static, so that a host with an LLVM of its own does not meet ours.
llvm_map_components_to_libnames(llvm_libraries orcjit orcdebugging nativecodegen)
target_include_directories(fencil_jit SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_link_libraries(fencil_jit PUBLIC fencil_frontend PRIVATE ${llvm_libraries} ${CMAKE_DL_LIBS})
