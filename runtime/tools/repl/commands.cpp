#include "runtime/tools/repl/commands.hpp"

#include <algorithm>
#include <cstring>

#include "frontend/elaborate/builtins.hpp"
#include "frontend/elaborate/connectivities.hpp"
#include "frontend/text/parser.hpp"
#include "runtime/tools/describe/printing.hpp"
#include "runtime/tools/plot/plots.hpp"
#include "runtime/tools/repl/builtin_help.hpp"

namespace fencil::session {
namespace {

void help(Session& session, Words& words);

std::vector<Command> all_commands() {
  std::vector<Command> all(state_commands().begin(), state_commands().end());
  all.insert(all.end(), study_commands().begin(), study_commands().end());
  all.insert(all.end(), derivative_commands().begin(), derivative_commands().end());
  all.push_back(
      {"help", "[COMMAND|BUILTIN|builtins]", "this list, or an example of a builtin", help});
  // The host that reads the input carries this command out.
  all.push_back({"quit", "", "leaves, as Ctrl-D does",
                 [](Session& /*session*/, Words& words) { words.finish(); }});
  return all;
}

constexpr const char* kBlanks = " \t\r\n";
constexpr const char* kIntroduction = R"(Type any of these. The last `;` may be left out.

  lap(u) = u[I - 1] + u[I + 1] - 2 * u   a definition; a new one replaces it everywhere
  v <- lap(u)                            a statement, which creates `v` if need be
  lap(v) * 2                             an expression; `ans` keeps its value
  fencil step(u: float64[I]) { ... }     a fencil
  step(v, dt = 0.1)                      a call; arguments that are left out go by name

)";

std::string usage_of(const Command& command) {
  return fmt::format(":{}{}{}", command.name, command.arguments.empty() ? "" : " ",
                     command.arguments);
}

std::vector<std::string> command_names() {
  std::vector<std::string> names;
  for (const Command& command : all_commands()) names.push_back(":" + std::string(command.name));
  return names;
}

/// The command, if there is one of that name, and where its name ends.
std::pair<std::optional<Command>, size_t> command_in(const std::string& input, size_t colon) {
  const size_t end = std::min(input.find_first_of(kBlanks, colon), input.size());
  for (const Command& command : all_commands()) {
    if (input.substr(colon + 1, end - colon - 1) == command.name) return {command, end};
  }
  return {std::nullopt, end};
}

std::optional<size_t> colon_of(const std::string& input) {
  const size_t first = input.find_first_not_of(kBlanks);
  return first != std::string::npos && input[first] == ':' ? std::optional(first) : std::nullopt;
}

/// In a command, a comment starts where a word could.
std::string without_comments(std::string input) {
  char quote = 0;
  for (size_t at = 1; at < input.size(); ++at) {
    const char c = input[at];
    if (quote ? c == quote : c == '"' || c == '\'') quote = quote ? '\0' : c;
    if (!quote && c == '#' && std::strchr(" \t\n;", input[at - 1]))
      input.erase(at, input.find('\n', at) - at);
  }
  return input;
}

void help(Session& session, Words& words) {
  std::string wanted = words.empty() ? "" : words.take();
  words.finish();
  if (wanted.starts_with(':')) wanted.erase(0, 1);
  std::string text;
  for (const Command& command : all_commands()) {
    if (wanted.empty() || wanted == command.name)
      text += fmt::format("  {:<38} {}\n", usage_of(command), command.meaning);
  }
  if (wanted == "builtins") text = join(elaboration::builtin_names(), " ") + "\n";
  if (text.empty()) text = help_on_builtin(wanted).value_or("");
  if (text.empty()) {
    const std::string guess = suggest(wanted, elaboration::builtin_names());
    words.refuse(fmt::format("there is no command `:{0}` and no builtin `{0}`{1}", wanted,
                             guess.empty() ? "" : "\nnote: " + guess));
  }
  session.console.write((wanted.empty() ? kIntroduction : "") + text);
}

void add_paths(const std::string& typed, std::vector<std::string>& words) {
  const std::string folder = typed.substr(0, typed.rfind('/') + 1);
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder.empty() ? "." : folder, error), end;
       !error && entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename();
    std::error_code ignored;
    if (name[0] != '.' || typed.size() > folder.size())
      words.push_back(folder + name + (entry->is_directory(ignored) ? "/" : ""));
  }
}

std::vector<std::string> known_names(const Scope& scope) {
  std::vector<std::string> names = elaboration::builtin_names();
  const auto add = [&](const auto& more) { names.insert(names.end(), more.begin(), more.end()); };
  const auto add_keys = [&](const auto& map) {
    for (const auto& entry : map) names.push_back(entry.first);
  };
  add(elaboration::standard_connectivity_names());
  add(std::array{"Cell", "Edge", "Vertex", "connectivity", "default", "fencil", "fold", "for",
                 "import", "periodic", "temporary", "vertical", "while", "with"});
  if (scope.topology->mesh()) add(scope.topology->mesh()->variable_names());
  add_keys(scope.variables);
  add_keys(scope.definitions);
  add_keys(scope.connectivities);
  add_keys(scope.fencils);
  add_keys(scope.sizes);
  return names;
}

}  // namespace

std::vector<Words::Word> Words::split() const {
  std::vector<Word> words;
  for (size_t at = input_.find_first_not_of(kBlanks, first_); at < last_;
       at = input_.find_first_not_of(kBlanks, at)) {
    Word& word = words.emplace_back(Word{{}, at, at});
    for (char quote = 0;
         at < last_ && (quote || !std::isspace(static_cast<unsigned char>(input_[at])));
         word.end = ++at) {
      const char c = input_[at];
      if (quote ? c == quote : c == '"' || c == '\'') {
        quote = quote ? '\0' : c;
      } else {
        word.text += c;
      }
    }
    const char* home = std::getenv("HOME");
    if (home && input_.compare(word.begin, 2, "~/") == 0) word.text.replace(0, 1, home);
  }
  return words;
}

std::string Words::front() const { return empty() ? "" : split().front().text; }
std::string Words::back() const { return empty() ? "" : split().back().text; }

std::string Words::take() {
  if (empty()) refuse("an argument is missing");
  const Word word = split().front();
  first_ = word.end;
  return word.text;
}

void Words::drop_back() { last_ = split().back().begin; }

std::string Words::rest() const {
  if (empty()) refuse("an argument is missing");
  return std::string(first_, ' ') + input_.substr(first_, last_ - first_);
}

void Words::finish() const {
  if (!empty()) refuse(fmt::format("`{}` is one argument too many", front()));
}

void Words::refuse(const std::string& cause) const { fail("{}\nnote: write {}", cause, usage_); }

bool run_command(Session& session, const std::string& input) {
  const std::optional<size_t> colon = colon_of(input);
  if (!colon) {
    const Words words(input, 0, "");
    const std::string word = words.front();
    if ((word == "help" || word == "quit" || word == "exit") && words.back() == word &&
        std::ranges::count(known_names(session.scope), word) == 0)
      fail("`{}` is not defined\nnote: commands start with a colon, as in `:{}`", word,
           word == "help" ? word : "quit");
    return false;
  }
  const auto [command, end] = command_in(input, *colon);
  if (!command) {
    const std::string typed = input.substr(*colon, end - *colon);
    const std::string guess = suggest(typed, command_names());
    fail("there is no command `{}`\nnote: {}", typed, guess.empty() ? "`:help` lists them" : guess);
  }
  Words words(without_comments(input), end, usage_of(*command));
  command->run(session, words);
  return true;
}

bool is_unfinished_input(const std::string& input) {
  const std::optional<size_t> colon = colon_of(input);
  if (!colon) return is_unfinished(input);
  const auto [command, end] = command_in(input, *colon);
  const auto count = [text = without_comments(input)](std::string_view set) {
    return std::ranges::count_if(text,
                                 [&](char c) { return set.find(c) != std::string_view::npos; });
  };
  return command && command->takes_input &&
         (count("([{") > count(")]}") || is_unfinished(input.substr(end)));
}

Completions complete(const Session& session, const std::string& text) {
  const auto after_last = [&](auto is_outside) {
    return static_cast<size_t>(std::find_if(text.rbegin(), text.rend(), is_outside).base() -
                               text.begin());
  };
  Completions found{after_last([](unsigned char c) { return !std::isalnum(c) && c != '_'; }),
                    known_names(session.scope)};
  const auto keep_matches = [&] {
    std::erase_if(found.words, [&](const std::string& word) {
      return !word.starts_with(text.substr(found.start));
    });
  };
  if (const std::optional<size_t> colon = colon_of(text)) {
    const auto [command, end] = command_in(text, *colon);
    const std::string_view name = command ? command->name : "";
    const size_t word = after_last([](char c) { return c == ' ' || c == '=' || c == '"'; });
    if (end == text.size() || name == "help") found = {word, command_names()};
    for (std::string& each : found.words) {
      if (end < text.size() && name == "help" && text[word] != ':') each.erase(0, 1);
    }
    if (end < text.size() && name == "help")
      std::ranges::copy(elaboration::builtin_names(), std::back_inserter(found.words));
    if (end < text.size() && name == "ir") {
      found.words.insert(found.words.end(), printable_stages().begin(), printable_stages().end());
      if (text.find_first_not_of(' ', end) >= word) found.start = word;
    }
    if (end < text.size() && name == "plot")
      found.words.insert(found.words.end(), kLatticeViews.begin(), kLatticeViews.end());
    if (end < text.size() && name == "set")
      found.words = {"check", "colorize", "horizontal", "layout",
                     "off",   "on",       "strict",     "vertical"};
    if (end < text.size() && command && command->takes_path) {
      keep_matches();
      // Where a command takes both, a name comes before a path.
      if (name == "mesh" || name == "load" || name == "watch" || found.words.empty() ||
          found.start != word) {
        Completions paths{word, name == "mesh"
                                    ? std::vector<std::string>{"icosahedral:R2B", "torus:"}
                                    : std::vector<std::string>()};
        add_paths(text.substr(word), paths.words);
        std::erase_if(paths.words, [&](const std::string& path) {
          return !path.starts_with(text.substr(word));
        });
        if (!paths.words.empty() || !command->takes_input) found = std::move(paths);
      }
    }
  }
  keep_matches();
  std::ranges::sort(found.words);
  found.words.erase(std::ranges::unique(found.words).begin(), found.words.end());
  return found;
}

}  // namespace fencil::session
