#include "frontend/support/source.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <numeric>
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

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 0; j < b.size(); ++j) {
      const size_t best = std::min({row[j] + 1, row[j + 1] + 1, diagonal + (c == b[j] ? 0 : 1)});
      diagonal = std::exchange(row[j + 1], best);
    }
  }
  return row.back();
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
  int line = 1;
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
  std::string best;
  size_t least = std::min<size_t>(word.size() / 3 + 2, word.size());
  for (const std::string& candidate : candidates) {
    if (std::max(word.size(), candidate.size()) > 200) continue;
    if (const size_t distance = edit_distance(word, candidate); distance < least) {
      least = distance;
      best = fmt::format("did you mean `{}`?", candidate);
    }
  }
  return best;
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
