/* Preloaded under MPICH by scripts/mpirun-local. MPICH spins while it waits, so with more ranks
 * than cores each message would take a time slice. */
#include <dlfcn.h>
#include <sched.h>

/* MPICH calls this function of UCX in each round of its waiting. */
unsigned ucp_worker_progress(void* worker) {
  static unsigned (*progress)(void*);
  if (!progress) {
    void* ucx = dlopen("libucp.so.0", RTLD_LAZY | RTLD_NOLOAD);
    progress = (unsigned (*)(void*))dlsym(ucx, "ucp_worker_progress");
  }
  const unsigned events = progress(worker);
  if (events == 0) sched_yield();
  return events;
}
