#include "scheduler/threads/cores.hpp"

#include <dlfcn.h>
#include <sched.h>

#include <cstdlib>

namespace fencil {
namespace {

void add_openmp_places(void* library, cpu_set_t& cores) {
  const auto places = reinterpret_cast<int (*)()>(dlsym(library, "omp_get_num_places"));
  const auto size_of = reinterpret_cast<int (*)(int)>(dlsym(library, "omp_get_place_num_procs"));
  const auto cores_of =
      reinterpret_cast<void (*)(int, int*)>(dlsym(library, "omp_get_place_proc_ids"));
  for (int place = 0; places && size_of && cores_of && place < places(); ++place) {
    std::vector<int> numbers(size_of(place));
    cores_of(place, numbers.data());
    for (const int number : numbers) CPU_SET(number, &cores);
  }
}

}  // namespace

std::vector<int> usable_cores() {
  cpu_set_t cores{};
  sched_getaffinity(0, sizeof cores, &cores);
  // Asking for the places starts some OpenMP runtimes, so ask only if OpenMP may have bound this
  // thread.
  if (secure_getenv("OMP_PROC_BIND") || secure_getenv("OMP_PLACES") ||
      secure_getenv("GOMP_CPU_AFFINITY")) {
    add_openmp_places(RTLD_DEFAULT, cores);
    if (void* library = dlopen("libgomp.so.1", RTLD_LAZY | RTLD_NOLOAD)) {
      add_openmp_places(library, cores);
      dlclose(library);
    }
  }
  std::vector<int> numbers;
  for (int number = 0; number < CPU_SETSIZE; ++number) {
    if (CPU_ISSET(number, &cores)) numbers.push_back(number);
  }
  return numbers;
}

void run_this_thread_on(const std::vector<int>& cores) {
  cpu_set_t mask{};
  for (const int number : cores) CPU_SET(number, &mask);
  sched_setaffinity(0, sizeof mask, &mask);
}

}  // namespace fencil
