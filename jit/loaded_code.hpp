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
  explicit LoadedCode(std::span<const std::string> objects);
  LoadedCode(const LoadedCode&) = delete;
  LoadedCode& operator=(const LoadedCode&) = delete;
  ~LoadedCode();

  KernelFunction find(const std::string& symbol);

 private:
  struct Session;
  std::unique_ptr<Session> session_;
};

}  // namespace fencil
