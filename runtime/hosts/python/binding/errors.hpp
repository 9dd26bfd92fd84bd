// Failures on their way from the C interface to Python, and from one rank to the others.
#pragma once

#include <nanobind/nanobind.h>

#include <fencil/fencil.hpp>
#include <string>

#include "gil.hpp"

namespace fencil::python {

namespace nb = nanobind;

void define_errors(nb::module_& module);

[[noreturn]] void fail(fencil_status status, const std::string& cause,
                       const std::string& remedy = {});

inline void check(fencil_status status) {
  if (status != FENCIL_OK) throw Failure(status, fencil_last_error());
}

/// For messages and printed programs, which may quote bytes that are not UTF-8.
nb::str decode(const std::string& text);

/// Tells the other ranks of the exception that is being handled. Needs the GIL.
void share_failure(const Runtime& runtime);

/// Collective. Runs `work`, with the GIL, and throws on every rank if it throws on one.
template <typename Work>
void together(const Runtime& runtime, const Work& work) {
  if (runtime.ranks() == 1) return work();
  try {
    work();
  } catch (...) {
    share_failure(runtime);
    throw;
  }
  const WithoutGil released;
  runtime.agree();
}

}  // namespace fencil::python
