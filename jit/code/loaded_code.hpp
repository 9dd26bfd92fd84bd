// Objects linked into this process by ORC.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace fencil {

using KernelFunction = void (*)(const int64_t* arguments, const int64_t* start,
                                const int64_t* stop);

/// Has an ORC session of its own, so destroying it frees the code, its symbols and their names.
class LoadedCode {
 public:
  /// With `symbols`, perf and gdb learn of the code, and it is never freed.
  explicit LoadedCode(std::span<const std::string> objects, bool symbols = false);
  LoadedCode(const LoadedCode&) = delete;
  LoadedCode& operator=(const LoadedCode&) = delete;
  ~LoadedCode();

  KernelFunction find(const std::string& symbol);

 private:
  struct Session;
  std::unique_ptr<Session> session_;
  bool symbols_;
};

}  // namespace fencil
