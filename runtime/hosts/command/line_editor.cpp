#include "runtime/hosts/command/line_editor.hpp"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <clocale>
#include <cwchar>
#include <filesystem>

#include "runtime/hosts/command/terminal.hpp"

namespace fencil::cli {
namespace {

constexpr int kHistoryLength = 2000;
constexpr int kIdleMs = 200;

/// The path of the history file, which is empty if no history is to be kept.
std::string find_history() {
  if (const char* chosen = std::getenv("FENCIL_HISTORY")) return chosen;
  const char* state = std::getenv("XDG_STATE_HOME");
  const char* home = std::getenv("HOME");
  // The XDG specification calls a relative path invalid.
  const bool has_state = state && *state == '/';
  if (!has_state && !(home && *home)) return {};
  const std::string folder = (has_state ? state : home + std::string("/.local/state")) + "/fencil";
  std::error_code ignored;
  std::filesystem::create_directories(folder, ignored);
  return folder + "/history";
}

History* open_history(const std::string& path) {
  History* lines = history_init();
  HistEvent event{};
  history(lines, &event, H_SETSIZE, kHistoryLength);
  history(lines, &event, H_SETUNIQUE, 1);
  history(lines, &event, H_LOAD, path.c_str());
  return lines;
}

/// libedit would write over the file, and a full disk would leave nothing of it.
void save_history(History* lines, const std::string& path) {
  namespace fs = std::filesystem;
  std::error_code error;
  const fs::path target = fs::weakly_canonical(path, error);
  if (fs::exists(target, error) &&
      (!fs::is_regular_file(target, error) || access(target.c_str(), R_OK | W_OK) != 0))
    return;
  std::string draft = target.string() + ".XXXXXX";
  FILE* file = fdopen(mkstemp(draft.data()), "w");
  if (!file) return;
  HistEvent event{};
  const bool is_whole = history(lines, &event, H_SAVE_FP, file) >= 0 && std::fflush(file) == 0 &&
                        std::ferror(file) == 0 && fsync(fileno(file)) == 0;
  if (std::fclose(file) != 0 || !is_whole || std::rename(draft.c_str(), target.c_str()) != 0)
    unlink(draft.c_str());
}

void print_columns(const std::vector<std::string>& words) {
  const size_t width = std::ranges::max(words, {}, &std::string::size).size() + 2;
  const size_t across = std::max<size_t>(1, columns_of(stdout) / width);
  for (size_t n = 0; n < words.size(); ++n)
    std::printf("%s%-*s", n % across == 0 ? "\n" : "", static_cast<int>(width), words[n].c_str());
  std::putchar('\n');
}

}  // namespace

LineEditor::LineEditor(std::function<Completions(const std::string&)> complete,
                       std::function<bool()> idle, std::atomic<bool>& interrupted)
    : complete_(std::move(complete)),
      idle_(std::move(idle)),
      interrupted_(interrupted),
      history_path_(find_history()) {
  std::setlocale(LC_CTYPE, "");
  // In the plain locale, libedit would drop the letters of a path that are not ASCII.
  if (MB_CUR_MAX == 1) std::setlocale(LC_CTYPE, "C.UTF-8");
  history_ = open_history(history_path_);
  editor_ = el_init("fencil", stdin, stdout, stderr);
  el_set(editor_, EL_CLIENTDATA, this);
  el_set(editor_, EL_EDITOR, "emacs");
  el_set(editor_, EL_HIST, history, history_);
  el_set(editor_, EL_PROMPT, +[](EditLine* editor) { return of(editor).prompt_.data(); });
  el_set(
      editor_, EL_GETCFN,
      +[](EditLine* editor, wchar_t* character) { return of(editor).next_character(*character); });
  el_set(
      editor_, EL_ADDFN, "complete", "Complete a word",
      +[](EditLine* editor, int /*key*/) { return of(editor).on_tab(); });
  for (const auto& [key, action] : {std::pair("^I", "complete"),
                                    {"^R", "em-inc-search-prev"},
                                    {"^W", "ed-delete-prev-word"},
                                    {"\\e[3~", "ed-delete-next-char"},
                                    {"\\e[1;5C", "em-next-word"},
                                    {"\\e[1;5D", "ed-prev-word"}})
    el_set(editor_, EL_BIND, key, action, nullptr);
  el_source(editor_, nullptr);
}

LineEditor::~LineEditor() {
  el_end(editor_);
  history_end(history_);
}

LineEditor& LineEditor::of(EditLine* editor) {
  void* self = nullptr;
  el_get(editor, EL_CLIENTDATA, &self);
  return *static_cast<LineEditor*>(self);
}

LineEditor::Outcome LineEditor::read(const std::string& prompt, std::string& line) {
  prompt_ = prompt;
  interrupted_ = false;
  el_resize(editor_);
  int count = 0;
  const char* text = el_gets(editor_, &count);
  if (text && count > 0 && !interrupted_) {
    line = text;
    if (line.ends_with('\n')) line.pop_back();
    return Outcome::Line;
  }
  el_reset(editor_);
  std::puts(interrupted_ ? "^C" : "");
  return interrupted_ ? Outcome::Interrupted : Outcome::End;
}

void LineEditor::remember(const std::string& input) {
  HistEvent event{};
  history(history_, &event, H_ENTER, input.c_str());
  if (history_path_.empty()) return;
  // Another prompt may have added to the file.
  History* stored = open_history(history_path_);
  history(stored, &event, H_ENTER, input.c_str());
  save_history(stored, history_path_);
  history_end(stored);
}

int LineEditor::next_character(wchar_t& character) {
  std::mbstate_t state{};
  while (!interrupted_) {
    pollfd input{STDIN_FILENO, POLLIN, 0};
    if (poll(&input, 1, kIdleMs) <= 0) {
      if (!interrupted_ && idle_()) el_set(editor_, EL_REFRESH);
      std::fflush(stdout);
      continue;
    }
    char byte = 0;
    if (::read(STDIN_FILENO, &byte, 1) != 1) return 0;
    const size_t length = std::mbrtowc(&character, &byte, 1, &state);
    if (length <= 1) return 1;
    if (length == static_cast<size_t>(-1)) state = {};
  }
  errno = EINTR;
  return -1;
}

unsigned char LineEditor::on_tab() {
  const LineInfo* info = el_line(editor_);
  const std::string text(info->buffer, info->cursor);
  if (text.find_first_not_of(' ') == std::string::npos)
    return el_insertstr(editor_, "  ") == 0 ? CC_REFRESH : CC_ERROR;
  const auto [start, words] = complete_(text);
  if (words.empty()) return CC_REFRESH_BEEP;
  std::string shared(words[0].begin(), std::ranges::mismatch(words.front(), words.back()).in1);
  if (words.size() == 1 && shared.starts_with(':')) shared += ' ';
  if (shared.size() > text.size() - start) {
    el_insertstr(editor_, shared.c_str() + (text.size() - start));
    return CC_REFRESH;
  }
  if (words.size() > 1) print_columns(words);
  return words.size() > 1 ? CC_REDISPLAY : CC_NORM;
}

}  // namespace fencil::cli
