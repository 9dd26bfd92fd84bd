// Each thread's last failure, which fencil.h offers as a message and in parts.
#pragma once

#include "runtime/data/failures.hpp"
#include "runtime/include/fencil/fencil.h"

namespace fencil::api {

/// A diagnostic in the words of an interface, and the C structs that point into it.
class Message {
 public:
  void set(Diagnostic next, const Wording& wording);
  void clear() noexcept;
  const Diagnostic& diagnostic() const { return diagnostic_; }

  std::string text;
  fencil_diagnostic parts = kNoDiagnostic;

 private:
  static constexpr fencil_diagnostic kNoDiagnostic = {"", 0, 0, "", "", nullptr, nullptr, 0};

  Diagnostic diagnostic_;
  std::vector<fencil_note> notes_;
  std::vector<std::vector<const char*>> arguments_;
};

/// Keeps the exception that is being handled as this thread's last failure. A null `wording`
/// stands for that of C and C++.
fencil_status record_failure(const Wording* wording) noexcept;

/// The remedies as the users of fencil.h and fencil.hpp need them.
const Wording& wording_for_c();

/// A failure that a host hands back. If `message` is that of the last failure, so are its parts.
FailureReport failure_of_host(fencil_status status, const std::string& message);

}  // namespace fencil::api
