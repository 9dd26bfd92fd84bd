// fencil repl: feeds a session from a terminal, a pipe or a script.
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <sstream>

#include "runtime/hosts/command/line_editor.hpp"
#include "runtime/hosts/command/options.hpp"
#include "runtime/hosts/command/terminal.hpp"

namespace fencil::cli {
namespace {

std::atomic<bool> interrupted = false;
std::atomic<fencil_session*> listening = nullptr;

void on_interrupt(int /*signal*/) {
  interrupted = true;
  fencil_session_interrupt(listening);
}

std::string trimmed(const std::string& line) {
  const size_t first = line.find_first_not_of(" \t\r");
  return first == std::string::npos
             ? ""
             : line.substr(first, line.find_last_not_of(" \t\r") + 1 - first);
}

/// The message of a diagnostic, with its label in red.
std::string in_color(const fencil_diagnostic& parts) {
  std::string text = parts.file;
  if (parts.line > 0) text += ":" + std::to_string(parts.line) + ":" + std::to_string(parts.column);
  if (!text.empty()) text += ": ";
  text += std::string("\033[1;31merror:\033[0m ") + parts.cause;
  if (*parts.excerpt != 0) text += std::string("\n") + parts.excerpt;
  if (parts.report) text = parts.report;
  for (int n = 0; n < parts.note_count; ++n) text += std::string("\nnote: ") + parts.notes[n].text;
  return text;
}

/// Lines that end in LF, CRLF or CR. It does not look ahead, since a pipe's next byte may be long
/// in coming.
class ScriptLines {
 public:
  ScriptLines(std::istream& stream, std::string name) : stream_(stream), name_(std::move(name)) {}

  bool next(std::string& line) {
    constexpr size_t kLongestLine = size_t{64} << 20;
    line.clear();
    std::streambuf& bytes = *stream_.rdbuf();
    int c = bytes.sbumpc();
    if (c == '\n' && ending_ == '\r') c = bytes.sbumpc();
    for (; c != EOF && c != '\n' && c != '\r'; c = bytes.sbumpc()) {
      if (line.size() == kLongestLine) refuse("has a line that is longer than the limit of 64 MiB");
      line += static_cast<char>(c);
    }
    if (std::exchange(ending_, c) == 0) {
      if (line.starts_with("\xFF\xFE") || line.starts_with("\xFE\xFF"))
        refuse("is not UTF-8 text\nnote: if it is UTF-16, save it as UTF-8");
      if (line.starts_with("\xEF\xBB\xBF")) line.erase(0, 3);
    }
    return c != EOF || !line.empty();
  }

 private:
  [[noreturn]] void refuse(const std::string& cause) const {
    throw Failure(FENCIL_ERROR, "error: " + name_ + " " + cause);
  }

  std::istream& stream_;
  std::string name_;
  /// The character that ended the last line, or 0 before the first line.
  int ending_ = 0;
};

class Repl {
 public:
  Repl(const Runtime& runtime, std::string name, List include_folders)
      : name_(std::move(name)), include_folders_(std::move(include_folders)) {
    const auto write = [](void* self, const char* text) {
      static_cast<Repl*>(self)->write(stdout, text);
    };
    const auto show = [](void* self, int64_t done, int64_t total) {
      static_cast<Repl*>(self)->progress_.show(done, total);
    };
    detail::check(fencil_session_create(runtime.get(), write, show, this, &session_));
  }
  Repl(const Repl&) = delete;
  Repl& operator=(const Repl&) = delete;
  ~Repl() {
    listening = nullptr;
    fencil_session_free(session_);
  }

  bool has_failed() const { return has_failed_; }

  void evaluate(const std::string& input, int64_t line = 1) {
    List options = {"name=" + name_, "line=" + std::to_string(line),
                    "columns=" + std::to_string(columns_of(stdout)),
                    has_color(stdout) ? "color=true" : "color=false"};
    for (const std::string& folder : include_folders_) options.push_back("include=" + folder);
    if (fencil_session_evaluate(session_, input.c_str(), detail::Words(options)) == FENCIL_OK)
      return;
    has_failed_ = true;
    const std::string message =
        has_color(stderr) ? in_color(*fencil_last_diagnostic()) : fencil_last_error();
    write(stderr, (message + "\n").c_str());
  }

  void read(std::istream& stream) {
    ScriptLines lines(stream, name_);
    std::string text;
    for (int64_t line = 1; lines.next(text); ++line) {
      std::ranges::replace(text, '\0', '\1');
      if (!take(text, line)) return;
    }
    submit();
  }

  void converse() {
    listening = session_;
    struct sigaction action{};
    action.sa_handler = on_interrupt;
    action.sa_flags = SA_RESTART;
    sigaction(SIGINT, &action, nullptr);
    LineEditor editor([this](const std::string& text) { return complete(text); },
                      [this] { return reload(); }, interrupted);
    remember_ = [&](const std::string& input) { editor.remember(input); };
    std::printf("fencil %s. `:help` lists the commands, and Ctrl-D leaves.\n", fencil_version());
    for (std::string line;;) {
      const LineEditor::Outcome outcome =
          editor.read(pending_.empty() ? "fencil> " : "   ...> ", line);
      if (outcome == LineEditor::Outcome::Interrupted) pending_.clear();
      if (outcome == LineEditor::Outcome::End ||
          (outcome == LineEditor::Outcome::Line && !take(line, 1)))
        break;
    }
    has_failed_ = false;
  }

 private:
  void write(FILE* stream, const char* text) {
    progress_.clear();
    if (std::exchange(covers_prompt_, false)) std::fputs("\r\033[K", stdout);
    std::fflush(stdout);
    std::fputs(text, stream);
    std::fflush(stream);
  }

  /// Returns false if the line ends the session.
  bool take(const std::string& line, int64_t number) {
    const std::string text = trimmed(line);
    if (text.starts_with(':')) submit();
    if (const std::string bare = trimmed(text.substr(0, text.find('#')));
        bare == ":quit" || bare == ":q")
      return false;
    if (pending_.empty() && (text.empty() || text.starts_with('#'))) return true;
    if (pending_.empty()) first_line_ = number;
    pending_ += (pending_.empty() ? "" : "\n") + line;
    if (detail::get<int>(fencil_session_needs_more, session_, pending_.c_str()) == 0) submit();
    return true;
  }

  void submit() {
    if (pending_.empty()) return;
    if (remember_) remember_(pending_);
    evaluate(std::exchange(pending_, {}), first_line_);
  }

  bool reload() {
    covers_prompt_ = true;
    evaluate("");
    return !std::exchange(covers_prompt_, false);
  }

  LineEditor::Completions complete(const std::string& text) const {
    int start = 0;
    const char* words = "";
    fencil_session_complete(session_, text.c_str(), &start, &words);
    LineEditor::Completions found{static_cast<size_t>(start)};
    std::istringstream lines(words);
    for (std::string word; std::getline(lines, word);) found.words.push_back(word);
    return found;
  }

  std::string name_;
  List include_folders_;
  fencil_session* session_ = nullptr;
  Progress progress_;
  std::function<void(const std::string&)> remember_;
  std::string pending_;
  int64_t first_line_ = 1;
  /// What is written next takes the place of a line that is being edited.
  bool covers_prompt_ = false;
  bool has_failed_ = false;
};

}  // namespace

void repl_command(const Runtime& runtime, const Options& options) {
  std::ifstream script(options.file);
  if (!options.file.empty() && (!script || std::filesystem::is_directory(options.file)))
    throw Failure(FENCIL_ERROR, "error: cannot read " + options.file + ": " +
                                    std::strerror(script ? EISDIR : errno));
  Repl repl(runtime, options.file.empty() ? "<input>" : options.file, options.include_folders);
  if (!options.mesh.empty()) {
    const std::string quote = options.mesh.find('"') == std::string::npos ? "\"" : "'";
    repl.evaluate(":mesh " + quote + options.mesh + quote);
    if (repl.has_failed()) throw Reported();
  }
  if (!options.file.empty()) {
    repl.read(script);
  } else {
    isatty(STDIN_FILENO) != 0 && columns_of(stdout) > 0 ? repl.converse() : repl.read(std::cin);
  }
  if (repl.has_failed()) throw Reported();
}

}  // namespace fencil::cli
