// The two files from which perf learns of compiled code: /tmp/perf-PID.map, with the names alone,
// and a dump with code and lines for `perf inject`, in a new folder under $JITDUMPDIR or /tmp.
//
// LLVM 19 has a plugin for the dump, but it leaves the header's flags uninitialized, and moves each
// line by 64 bytes.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace fencil {

struct PerfSymbol {
  struct Line {
    uint64_t address;
    uint32_t number;
    std::string file;
  };

  std::string name;
  uint64_t address = 0;
  std::string_view code;
  std::vector<Line> lines;
};

/// Safe to call from any thread. A file that cannot be written is left out.
void tell_perf(const PerfSymbol& symbol);

}  // namespace fencil
