// The library is built for any CPU of its architecture. A function marked FENCIL_CPU_CLONES is also
// built for wider vectors, and the loader picks the version that the CPU can run.
#pragma once

// There are no clones under ThreadSanitizer, which would instrument the code that picks a version.
// That code runs before the sanitizer is ready.
#if defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define FENCIL_NO_CLONES
#endif
#endif

#if defined(__x86_64__) && !defined(FENCIL_NO_CLONES)
#define FENCIL_CPU_CLONES \
  __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define FENCIL_CPU_CLONES
#endif
