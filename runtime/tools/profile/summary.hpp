// What the reports say of a profile, whether as text or as a page.
#pragma once

#include "runtime/tools/profile/profile.hpp"

namespace fencil {

using Cells = std::vector<std::string>;

struct Remarks {
  std::string heading;
  std::vector<std::string> sentences;
};

struct Summary {
  std::string title;
  std::vector<std::string> facts;
  /// The rows, of which the first has the headings. Only the first two columns are words. A
  /// kernel's name is indented.
  std::vector<Cells> table;
  /// For each statement: its times, its plan, and what could be changed.
  std::vector<Remarks> remarks;
};

Summary summarize(const FencilProfile& fencil, size_t ranks);
/// A row for each fencil, the slowest first. The table is empty unless several have run.
Summary overview(const Profile& profile);
/// Returns only the plans of a fencil and of the statements that have run.
std::vector<Remarks> plan_of(const FencilProfile& fencil);
/// Returns the profile's fencils, the slowest first.
std::vector<const FencilProfile*> by_time(const Profile& profile);

/// Formats a number with three significant digits or more, and no exponent.
std::string figure(double value);
/// The label of a thread's track in a timeline.
std::string track_name(int caller, int worker);

/// Both return text that ends with a newline, and has no control character other than newlines.
std::string as_text(const std::vector<Cells>& table);
std::string as_text(const std::vector<Remarks>& remarks);

}  // namespace fencil
