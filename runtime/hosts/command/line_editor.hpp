// Reads lines from a terminal through libedit, with history and completion.
#pragma once

#include <histedit.h>

#include <atomic>
#include <functional>
#include <string>
#include <vector>

namespace fencil::cli {

class LineEditor {
 public:
  struct Completions {
    /// The byte of the text at which each of the words would start.
    size_t start = 0;
    std::vector<std::string> words;
  };
  enum class Outcome : uint8_t { Line, Interrupted, End };

  /// `complete` gets the text before the cursor. `idle` is called while no key comes, and returns
  /// whether it has written anything. A signal handler sets `interrupted`. None may throw.
  LineEditor(std::function<Completions(const std::string&)> complete, std::function<bool()> idle,
             std::atomic<bool>& interrupted);
  LineEditor(const LineEditor&) = delete;
  LineEditor& operator=(const LineEditor&) = delete;
  ~LineEditor();

  Outcome read(const std::string& prompt, std::string& line);
  /// Adds the input to the history, here and on disk.
  void remember(const std::string& input);

 private:
  static LineEditor& of(EditLine* editor);
  int next_character(wchar_t& character);
  unsigned char on_tab();

  std::function<Completions(const std::string&)> complete_;
  std::function<bool()> idle_;
  std::atomic<bool>& interrupted_;
  std::string history_path_;
  std::string prompt_;
  History* history_;
  EditLine* editor_;
};

}  // namespace fencil::cli
