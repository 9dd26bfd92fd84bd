// What the reports say of a profile, whether as text or as a page.
#pragma once

#include "runtime/tools/profile/figures.hpp"

namespace fencil {

using Cells = std::vector<std::string>;
/// The first row has the headings. Only the first two columns are words.
using TextTable = std::vector<Cells>;

struct Remarks {
  std::string heading;
  std::vector<std::string> sentences;
  /// A page folds these away, and a text leaves them out.
  TextTable kernels;
};

struct Section {
  std::string title;
  std::vector<std::string> facts;
  TextTable table;
  std::vector<Remarks> remarks;
};

/// Where the time goes, and what to do about it. It is empty if no fencil has run.
std::vector<Section> opening_of(const Profile& profile);
/// How each fencil runs, the slowest first.
std::vector<Section> details_of(const Profile& profile);
/// Returns only the plans of a fencil and of the statements that have run.
std::vector<Remarks> plan_of(const FencilProfile& fencil);

/// The label of a thread's track in a timeline.
std::string track_name(int caller, int worker);

/// Both return text that ends with a newline, and has no control character other than newlines.
std::string as_text(const TextTable& table);
std::string as_text(const std::vector<Remarks>& remarks);

}  // namespace fencil
