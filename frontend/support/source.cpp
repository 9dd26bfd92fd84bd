#include "frontend/support/source.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <set>
#include <system_error>

namespace fencil {
namespace {

constexpr size_t kMaxSourceBytes = size_t{64} << 20;
/// How much of a long line is shown on each side of the caret.
constexpr size_t kContext = 100;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

bool continues_character(char c) { return (static_cast<unsigned char>(c) & 0xC0) == 0x80; }

size_t characters(std::string_view text) {
  return text.size() - std::ranges::count_if(text, continues_character);
}

size_t line_start(std::string_view text, size_t offset) {
  const size_t before = text.substr(0, offset).find_last_of("\r\n");
  if (before != std::string_view::npos) return before + 1;
  return text.starts_with(kByteOrderMark) ? std::min(offset, kByteOrderMark.size()) : 0;
}

std::string excerpt(Span span) {
  const std::string_view text = span.source->text;
  size_t first = line_start(text, span.begin);
  if (span.begin - first > kContext) first = span.begin - kContext;
  size_t last =
      std::min({text.find_first_of("\r\n", span.begin), text.size(), span.begin + kContext});
  while (first < span.begin && continues_character(text[first])) ++first;
  while (last > span.begin && last < text.size() && continues_character(text[last])) --last;

  std::string line(text.substr(first, last - first));
  std::ranges::replace_if(line, [](unsigned char c) { return c < ' '; }, ' ');
  if (line.find_first_not_of(' ') == std::string::npos) return {};
  const size_t marked =
      characters(text.substr(span.begin, std::min<size_t>(span.end, last) - span.begin));
  return line + "\n" + std::string(characters(text.substr(first, span.begin - first)), ' ') + "^" +
         std::string(std::max<size_t>(marked, 1) - 1, '~');
}

std::string folded(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

/// The cost of a letter that is missing, extra or swapped with the next, and that of a wrong one.
constexpr size_t kSlip = 3;
constexpr size_t kWrongLetter = 4;

size_t typing_distance(std::string_view a, std::string_view b) {
  std::vector<std::vector<size_t>> cost(a.size() + 1, std::vector<size_t>(b.size() + 1));
  for (size_t i = 0; i <= a.size(); ++i) {
    for (size_t j = 0; j <= b.size(); ++j) {
      size_t& least = cost[i][j] = kSlip * (i + j);
      if (i == 0 || j == 0) continue;
      least = std::min({cost[i - 1][j] + kSlip, cost[i][j - 1] + kSlip,
                        cost[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : kWrongLetter)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        least = std::min(least, cost[i - 2][j - 2] + kSlip);
    }
  }
  return cost.back().back();
}

/// The distance up to which a mistake is likelier than another word. Short words lie close
/// together.
size_t likely_distance(size_t letters) {
  if (letters < 3) return 0;
  if (letters == 3) return kSlip;
  return letters < 8 ? kWrongLetter : 2 * kWrongLetter;
}

/// Whether two names belong to one series, as `flux1` and `flux2` do, or `flux_x` and `flux_y`.
bool are_siblings(std::string_view a, std::string_view b) {
  const auto stem = [](std::string_view name) {
    const bool has_tag = name.size() > 2 && name[name.size() - 2] == '_';
    return name.substr(0, has_tag ? name.size() - 1 : name.find_last_not_of("0123456789") + 1);
  };
  return a != b && a.size() == b.size() && stem(a) == stem(b);
}

}  // namespace

std::shared_ptr<const Source> Source::read(const std::string& path) {
  const auto refuse = [&] {
    fail("cannot read {}: {}", path, std::generic_category().message(errno));
  };
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (!file) refuse();
  auto source = std::make_shared<Source>(Source{path, {}});
  std::array<char, 16384> block{};
  while (const size_t count = std::fread(block.data(), 1, block.size(), file.get())) {
    source->text.append(block.data(), count);
    source->check();
  }
  if (std::ferror(file.get())) refuse();
  return source;
}

void Source::check() const {
  if (text.size() > kMaxSourceBytes)
    fail("{} is longer than the limit of {} MiB for a text", name, kMaxSourceBytes >> 20);
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF") ||
      text.substr(0, 2).find('\0') < 2)
    fail("{} is not UTF-8 text\nnote: if it is UTF-16, save it as UTF-8", name);
}

bool Source::reaches(const Source& other) const {
  return this == &other ||
         std::ranges::count(imports, &other, &std::shared_ptr<const Source>::get) > 0;
}

std::string Source::imported_text() const {
  std::string all;
  for (const auto& file : imports) all += fmt::format("{}\n{}", file->text.size(), file->text);
  return all;
}

bool has_cpp_extension(const std::string& path) {
  const std::string name = folded(path);
  return std::ranges::any_of(std::array{".cpp", ".cc", ".cxx", ".hpp"},
                             [&](const char* extension) { return name.ends_with(extension); });
}

Span Span::original() const {
  const auto after =
      std::ranges::upper_bound(source->origins, begin, {}, &std::pair<uint32_t, Span>::first);
  const Span origin = after == source->origins.begin() ? Span() : std::prev(after)->second;
  return origin ? origin.original() : *this;
}

SourcePlace Span::located() const {
  if (!source) return {};
  const Span own = original();
  const std::string_view text = own.source->text;
  int line = own.source->first_line;
  for (size_t i = 0; i < own.begin; ++i) {
    line += text[i] == '\n' || (text[i] == '\r' && text.substr(i + 1, 1) != "\n");
  }
  const size_t first = line_start(text, own.begin);
  return {own.source->name, line,
          static_cast<int>(characters(text.substr(first, own.begin - first))) + 1, excerpt(own)};
}

std::string Span::place() const { return located().text(); }

std::string Span::line() const {
  if (!source) return {};
  const SourcePlace found = located();
  return fmt::format("{}:{}", found.file, found.line);
}

std::string Span::quoted() const {
  constexpr size_t kLongest = 48;
  if (!source) return {};
  const Span own = original();
  std::string text;
  for (const char c : std::string_view(own.source->text).substr(own.begin, own.end - own.begin)) {
    if (text.size() >= kLongest && !continues_character(c)) return text + "...";
    const bool is_blank = static_cast<unsigned char>(c) <= ' ';
    if (!is_blank || !text.ends_with(' ')) text += is_blank ? ' ' : c;
  }
  return text;
}

Diagnostic diagnose_at(Span span, const std::string& cause, const std::string& remedy) {
  Diagnostic diagnostic = diagnose(remedy.empty() ? cause : cause + "\nnote: " + remedy);
  diagnostic.place = span.located();
  return diagnostic;
}

void fail_at(Span span, const std::string& cause, const std::string& remedy) {
  throw Error(diagnose_at(span, cause, remedy));
}

std::string suggest(std::string_view word, const std::vector<std::string>& candidates) {
  constexpr size_t kLongestWord = 200;
  const std::string typed = folded(word);
  std::map<size_t, std::set<std::string>> by_distance;
  for (const std::string& candidate : candidates) {
    const std::string other = folded(candidate);
    const auto [shorter, longer] = std::minmax({typed.size(), other.size()});
    if (longer > kLongestWord || candidate == word || are_siblings(typed, other)) continue;
    if (const size_t distance = typing_distance(typed, other); distance <= likely_distance(shorter))
      by_distance[distance].insert(candidate);
  }
  if (by_distance.empty()) return {};
  const std::set<std::string>& nearest = by_distance.begin()->second;
  if (nearest.size() > 2) return {};
  return fmt::format("did you mean `{}`?", join({nearest.begin(), nearest.end()}, "` or `"));
}

std::string join(const std::vector<std::string>& words, std::string_view separator) {
  std::string text;
  for (size_t i = 0; i < words.size(); ++i) {
    if (i > 0) text += separator;
    text += words[i];
  }
  return text;
}

}  // namespace fencil
