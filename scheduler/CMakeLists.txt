find_package(TBB REQUIRED)
fencil_component(scheduler)
target_link_libraries(fencil_scheduler PRIVATE TBB::tbb)
