// A profile, or the difference between two, for a terminal.
#include <set>
#include <sstream>

#include "frontend/support/source.hpp"
#include "runtime/tools/profile/summary.hpp"

namespace fencil {
namespace {

constexpr size_t kTextWidth = 100;

/// A name must not steer the terminal.
std::string printable(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c == 0x7F; }, '?');
  return text;
}

std::string wrapped(const std::string& sentence, const std::string& lead) {
  std::istringstream words(printable(sentence));
  std::string text;
  std::string line = lead;
  for (std::string word; words >> word; line += word) {
    if (line.size() == lead.size()) continue;
    if (line.size() + 1 + word.size() > kTextWidth) {
      text += std::exchange(line, std::string(lead.size(), ' ')) + "\n";
    } else {
      line += ' ';
    }
  }
  return text + line + "\n";
}

/// Either may be null.
Cells difference(const std::string& name, const Cost* before, const Cost* after) {
  const Cost& any = after ? *after : *before;
  const auto ms = [](const Cost* cost) { return cost ? figure(cost->time.mean()) : "-"; };
  const auto mb = [](const Cost* cost) {
    return cost ? figure(cost->bytes / static_cast<double>(cost->time.calls) / 1e6) : "-";
  };
  Cells row = {name, short_place(any), ms(before), ms(after), "", mb(before), mb(after)};
  if (!before || !after || before->time.mean() <= 0 || after->time.mean() <= 0) return row;
  const Times& a = before->time;
  const Times& b = after->time;
  const double error =
      std::hypot(a.deviation() / std::sqrt(a.samples()), b.deviation() / std::sqrt(b.samples()));
  // The first call is left out, and a spread takes two more.
  row[4] = std::min(a.calls, b.calls) < 3               ? "too few calls"
           : std::abs(a.mean() - b.mean()) <= 2 * error ? "within noise"
           : b.mean() < a.mean() ? fmt::format("{:.2f}x faster", a.mean() / b.mean())
                                 : fmt::format("{:.2f}x slower", b.mean() / a.mean());
  return row;
}

/// Pairs those that have run by their names, and then what is left by their places.
template <typename T>
std::vector<std::pair<const T*, const T*>> paired(const std::vector<T>& before,
                                                  const std::vector<T>& after) {
  std::vector<std::pair<const T*, const T*>> pairs;
  for (const T& each : after) {
    if (each.time.calls > 0) pairs.emplace_back(nullptr, &each);
  }
  std::set<const T*> taken;
  for (std::string Cost::* key : {&Cost::name, &Cost::place}) {
    for (auto& [old, now] : pairs) {
      for (const T& each : before) {
        if (!old && each.time.calls > 0 && each.*key == now->*key && taken.insert(&each).second)
          old = &each;
      }
    }
  }
  for (const T& each : before) {
    if (each.time.calls > 0 && !taken.contains(&each)) pairs.emplace_back(&each, nullptr);
  }
  return pairs;
}

}  // namespace

std::string as_text(const TextTable& table) {
  std::vector<size_t> widths(table.empty() ? 0 : table[0].size());
  for (const Cells& row : table) {
    for (size_t c = 0; c < row.size(); ++c) widths[c] = std::max(widths[c], row[c].size());
  }
  std::string text;
  for (const Cells& row : table) {
    for (size_t c = 0; c < row.size(); ++c)
      text +=
          fmt::format(fmt::runtime(c < 2 ? "  {:<{}}" : "  {:>{}}"), printable(row[c]), widths[c]);
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::string as_text(const std::vector<Remarks>& remarks) {
  std::string text;
  for (const auto& [heading, sentences, kernels] : remarks) {
    text += "  " + printable(heading) + "\n";
    for (const std::string& sentence : sentences) text += wrapped(sentence, "    - ");
  }
  return text;
}

std::string to_text(const Profile& profile) {
  std::vector<std::string> sections;
  for (const std::vector<Section>& some : {opening_of(profile), details_of(profile)}) {
    for (const auto& [title, facts, table, remarks] : some) {
      std::string& text = sections.emplace_back(printable(title) + "\n");
      for (const std::string& fact : facts) text += wrapped(fact, "  ");
      if (!table.empty()) text += "\n" + as_text(table);
      if (!remarks.empty()) text += (facts.empty() ? "" : "\n") + as_text(remarks);
    }
  }
  if (sections.empty()) sections.emplace_back("No fencil has run.\n");
  for (const std::string& problem : profile.cache_problems)
    sections.push_back(wrapped(problem, ""));
  return join(sections, "\n");
}

std::string compare(const Profile& before, const Profile& after) {
  TextTable table = {
      {"fencil, statement", "line", "ms before", "ms after", "change", "MB before", "MB after"}};
  for (const auto& [old, now] : paired(before.fencils, after.fencils)) {
    table.push_back(difference((now ? now : old)->name, old, now));
    if (!old || !now) continue;
    for (const auto& [was, is] : paired(old->statements, now->statements))
      table.push_back(difference("  " + (is ? is : was)->name, was, is));
  }
  return as_text(table);
}

}  // namespace fencil
