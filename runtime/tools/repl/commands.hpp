// The inputs that start with a colon.
#pragma once

#include "runtime/tools/repl/session.hpp"

namespace fencil::session {

/// What follows the name of a command. A word ends at a blank, unless that is within quotes.
class Words {
 public:
  /// The words start at byte `first` of the input.
  Words(std::string input, size_t first, std::string usage)
      : input_(std::move(input)), first_(first), last_(input_.size()), usage_(std::move(usage)) {}

  bool empty() const { return split().empty(); }
  /// These two return an empty string if no word is left.
  std::string front() const;
  std::string back() const;
  /// Removes and returns the next word. Throws Error if no word is left.
  std::string take();
  void drop_back();
  /// The rest of the input. Blanks replace the words already taken, so that errors have the columns
  /// of the input.
  std::string rest() const;
  /// Throws Error if a word is left.
  void finish() const;
  [[noreturn]] void refuse(const std::string& cause) const;

 private:
  struct Word {
    std::string text;
    size_t begin;
    size_t end;
  };
  std::vector<Word> split() const;

  std::string input_;
  size_t first_;
  size_t last_;
  std::string usage_;
};

struct Command {
  std::string_view name;
  std::string_view arguments;
  std::string_view meaning;
  void (*run)(Session&, Words&);
  /// Whether the command's last argument is fencil text, which may go on over several lines.
  bool takes_input = false;
  bool takes_path = false;
};

/// State commands change what names stand for. Study commands only look at an input.
std::span<const Command> state_commands();
/// The commands that only examine an input.
std::span<const Command> study_commands();
std::span<const Command> derivative_commands();
/// The jobs of the input that is left of `words`.
std::vector<Job> jobs_in(Session& session, const Words& words);
/// Runs the input if it is a command, and returns whether it was. Throws Error.
bool run_command(Session& session, const std::string& input);

/// Describes an expression whose value no field can hold, such as a function. Otherwise returns
/// nothing.
std::optional<std::string> describe_other(Session& session, const syntax::Item& item);

/// Whether more lines must follow.
bool is_unfinished_input(const std::string& input);

struct Completions {
  /// Each of the words may replace the text from this byte on.
  size_t start = 0;
  std::vector<std::string> words;
};
Completions complete(const Session& session, const std::string& text);

}  // namespace fencil::session
