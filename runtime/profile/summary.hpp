// What the reports say of a profile, whether as text or as a page.
#pragma once

#include "runtime/profile/profile.hpp"

namespace fencil {

using Cells = std::vector<std::string>;

struct Remarks {
  std::string heading;
  std::vector<std::string> sentences;
};

struct Summary {
  std::string title;
  std::vector<std::string> facts;
  /// The first has the headings. Only the first two columns are words; a kernel's name is indented.
  std::vector<Cells> table;
  /// By statement: its times, its plan, and what could be changed.
  std::vector<Remarks> remarks;
};

Summary summarize(const FencilProfile& fencil, size_t ranks);
/// Its plan alone.
std::vector<Remarks> plan_of(const FencilProfile& fencil);
/// The slowest first.
std::vector<const FencilProfile*> by_time(const Profile& profile);

/// With three significant digits or more, and no exponent.
std::string figure(double value);
std::string track_name(int caller, int worker);

/// These two end with a newline, and have no control character besides.
std::string as_text(const std::vector<Cells>& table);
std::string as_text(const std::vector<Remarks>& remarks);

}  // namespace fencil
