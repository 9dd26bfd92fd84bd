// Each thread's last failure, which fencil.h offers as a message and in parts.
#pragma once

#include "runtime/data/failures.hpp"
#include "runtime/include/fencil/fencil.h"

namespace fencil::api {

/// Keeps the exception that is being handled as this thread's last failure. A null `wording`
/// stands for that of C and C++.
fencil_status record_failure(const Wording* wording) noexcept;

/// The remedies as the users of fencil.h and fencil.hpp need them.
const Wording& wording_for_c();

/// A failure that a host hands back. If `message` is that of the last failure, so are its parts.
FailureReport failure_of_host(fencil_status status, const std::string& message);

}  // namespace fencil::api
