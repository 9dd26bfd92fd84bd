find_package(TBB REQUIRED)
find_package(MPI REQUIRED COMPONENTS C)
fencil_component(scheduler)
target_link_libraries(fencil_scheduler PRIVATE TBB::tbb MPI::MPI_C)
