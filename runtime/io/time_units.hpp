// CF's units of time, such as "hours since 1900-01-01", in a form that does not depend on spelling.
#pragma once

#include "runtime/io/netcdf.hpp"

namespace fencil {

struct TimeUnits {
  /// One name for all calendars whose dates can be compared.
  std::string calendar;
  /// The length of the unit in seconds.
  double seconds = 1;
  /// The date after "since", in seconds from a start that is fixed for the calendar.
  double epoch = 0;
};

/// Reads a coordinate's `units` and `calendar`. Returns nothing if either is unknown, or if the
/// unit has no fixed length, as a month has none.
std::optional<TimeUnits> time_units(const Attributes& attributes);

}  // namespace fencil
