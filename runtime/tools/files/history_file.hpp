// A history is a netCDF file whose fields have a record for each of several times.
#pragma once

#include "runtime/tools/files/field_file.hpp"

namespace fencil {

/// The name of a history's unlimited dimension, and of its coordinate.
inline constexpr const char* kTime = "time";

/// The time of a new record.
struct Moment {
  /// The value of the coordinate. If `counts_steps`, it is the steps since the record before.
  Scalar value;
  bool counts_steps = false;
  /// May be empty.
  std::string units;
};

/// What is known of the time when a history is checked.
enum class Due : uint8_t {
  /// The moment is that of the record.
  Now,
  /// The record will be later than the moment.
  Later,
  Unknown,
};

/// Throws Error if append_record() would. It reads no field.
void check_history(const std::filesystem::path& path, const std::vector<NamedArray>& fields,
                   const AxisContext& context, const Moment& moment, Due due);

/// Makes the file if need be. Any later record is written in place, and touches no earlier one.
void append_record(const std::filesystem::path& path, const std::vector<NamedArray>& fields,
                   const AxisContext& context, const Moment& moment);

}  // namespace fencil
