// With OMP_PROC_BIND=true, OpenMP pins the main thread to one core before main() starts, and new
// threads inherit that. fencil must still run on every core, and leave the host's binding alone.
#define _GNU_SOURCE  // NOLINT(clang-diagnostic-reserved-macro-identifier)
#include <dirent.h>
#include <fencil/fencil.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { rows = 1024, columns = 512, most_steps = 5000, skipped = 77 };

static void expect(int condition, const char* what) {
  if (condition) return;
  fprintf(stderr, "not so: %s\n%s\n", what, fencil_last_error());
  exit(1);
}

static int has_used_cpu(int thread) {
  char path[64];
  snprintf(path, sizeof path, "/proc/self/task/%d/stat", thread);
  FILE* file = fopen(path, "r");
  if (!file) return 0;
  long ticks = 0;
  const int fields =
      fscanf(file, "%*d %*s %*c %*d %*d %*d %*d %*d %*u %*u %*u %*u %*u %ld", &ticks);
  fclose(file);
  return fields == 1 && ticks >= 5;
}

// Counts the threads that have computed, and adds their cores to `cores`.
static int busy_threads(const int* idle, int idle_count, cpu_set_t* cores) {
  int count = 0;
  DIR* tasks = opendir("/proc/self/task");
  for (const struct dirent* task; (task = readdir(tasks));) {
    int thread = atoi(task->d_name);
    for (int i = 0; i < idle_count; ++i)
      if (idle[i] == thread) thread = 0;
    cpu_set_t own;
    if (!thread || !has_used_cpu(thread) || sched_getaffinity(thread, sizeof own, &own)) continue;
    CPU_OR(cores, cores, &own);
    ++count;
  }
  closedir(tasks);
  return count;
}

int main(void) {
  static int openmp_workers[CPU_SETSIZE];
  int worker_count = 0;
  cpu_set_t all, pinned, own, used;
  CPU_ZERO(&all);
  sched_getaffinity(0, sizeof pinned, &pinned);
#pragma omp parallel
#pragma omp critical
  {
    sched_getaffinity(0, sizeof own, &own);
    CPU_OR(&all, &all, &own);
    if (gettid() != getpid()) openmp_workers[worker_count++] = gettid();
  }
  const int cores = CPU_COUNT(&all);
  if (cores == 1) return skipped;
  expect(CPU_COUNT(&pinned) == 1, "OpenMP has pinned the main thread");

  static double u[rows][columns];
  const char* text =
      "fencil f(u: float64[I, J]) { u <- u + 1 + floor(sin(u) * exp(-u) / 2 + 0.5); }";
  fencil_runtime* runtime;
  fencil_module* module;
  fencil_call* call;
  int threads = 0;
  expect(!fencil_runtime_create(NULL, &runtime) &&
             !fencil_runtime_info(runtime, &threads, NULL, NULL) &&
             !fencil_module_parse(runtime, NULL, text, NULL, NULL, &module) &&
             !fencil_call_create(module, NULL, NULL, &call) &&
             !fencil_call_bind(call, "u", &(fencil_array){u, FENCIL_FLOAT64, 2, {rows, columns}}),
         "the fencil loads");
  expect(threads == cores, "the runtime reports a thread for each core");

  int steps = 0, busy = 0;
  for (; steps < most_steps && busy < cores; ++steps) {
    expect(!fencil_call_run(call), "the fencil runs");
    CPU_ZERO(&used);
    busy = busy_threads(openmp_workers, worker_count, &used);
  }
  expect(busy >= cores, "as many threads have computed as there are cores");
  expect(CPU_EQUAL(&used, &all), "those threads cover all cores");
  sched_getaffinity(0, sizeof own, &own);
  expect(CPU_EQUAL(&own, &pinned), "the main thread is pinned as before");

  int wrong = 0;
#pragma omp parallel for reduction(+ : wrong)
  for (int i = 0; i < rows; ++i)
    for (int j = 0; j < columns; ++j) wrong += u[i][j] != steps;
  expect(wrong == 0, "each step has added 1 everywhere");

  fencil_call_free(call);
  fencil_module_free(module);
  fencil_runtime_free(runtime);
  return 0;
}
