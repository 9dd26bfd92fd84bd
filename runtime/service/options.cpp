#include "runtime/service/options.hpp"

#include <algorithm>
#include <ranges>

namespace fencil {
namespace {

std::vector<std::string> names_in(const Options& given, const std::string& option) {
  std::vector<std::string> names;
  for (const std::string& list : given.all(option)) {
    for (const auto name : list | std::views::split(','))
      names.push_back(with_brackets({name.begin(), name.end()}));
  }
  return names;
}

std::optional<Derivative> derivative_in(const Options& given) {
  std::optional<Derivative> found;
  for (const auto& [option, kind] :
       {std::pair("gradient", Derivative::Kind::Gradient), std::pair("vjp", Derivative::Kind::Vjp),
        std::pair("jvp", Derivative::Kind::Jvp)}) {
    if (!given.text(option)) continue;
    if (found)
      throw std::invalid_argument("a call can have only one of `gradient`, `vjp` and `jvp`");
    found = {kind, names_in(given, option), names_in(given, "wrt"),
             given.count("steps").value_or(1)};
  }
  for (const char* option : {"wrt", "steps", "checkpoint_bytes"}) {
    if (!found && given.text(option))
      throw std::invalid_argument(fmt::format("`{}` needs `gradient`, `vjp` or `jvp`", option));
  }
  if (const std::optional<int64_t> bytes = given.count("checkpoint_bytes")) {
    found->checkpoint_bytes = std::max<int64_t>(*bytes, 1);
    found->most_checkpoints = Derivative::kMostCheckpoints;
  }
  return found;
}

}  // namespace

Options::Options(const char* const* words, const std::vector<std::string>& known)
    : given_(parse_assignments(words, "NAME=VALUE")) {
  for (const auto& [name, value] : given_) {
    if (std::ranges::count(known, name) == 0)
      throw std::invalid_argument(
          fmt::format("there is no option `{}`\nnote: those here are {}", name, join(known)));
    values_[name] = value;
  }
}

std::optional<std::string> Options::text(const std::string& name) const {
  return values_.contains(name) ? std::optional(values_.at(name)) : std::nullopt;
}

std::vector<std::string> Options::all(const std::string& name) const {
  std::vector<std::string> values;
  for (const auto& [each, value] : given_) {
    if (each == name) values.push_back(value);
  }
  return values;
}

std::vector<std::string> Options::include_folders() const {
  std::vector<std::string> folders = all("include");
  for (std::string& folder : folders) folder = std::filesystem::absolute(folder);
  return folders;
}

bool Options::flag(const std::string& name, bool otherwise) const {
  return values_.contains(name) ? choice(name, {"false", "true"}) == 1 : otherwise;
}

std::optional<int64_t> Options::count(const std::string& name) const {
  if (!values_.contains(name)) return std::nullopt;
  const std::optional<int64_t> number = parse_count(values_.at(name));
  if (!number)
    throw std::invalid_argument(
        fmt::format("`{}` is not a count, as `{}` must be", values_.at(name), name));
  return number;
}

int Options::choice(const std::string& name, const std::vector<std::string>& choices) const {
  const auto found = std::ranges::find(choices, text(name).value_or(choices[0]));
  if (found == choices.end())
    throw std::invalid_argument(fmt::format("`{}` cannot be `{}`\nnote: it is one of {}", name,
                                            values_.at(name), join(choices)));
  return static_cast<int>(found - choices.begin());
}

ModuleSettings::ModuleSettings(const char* const* words, const char* path)
    : is_file(path != nullptr) {
  const Options given(words, {"check", "language", "define", "include"});
  checks = given.flag("check", true);
  if (given.text("language"))
    reading.language =
        static_cast<ReadOptions::Language>(1 + given.choice("language", {"fen", "cpp"}));
  reading.defines = given.all("define");
  reading.include_folders = given.include_folders();
  std::error_code ignored;
  reading.path = std::filesystem::absolute(path ? path : "<text>", ignored);
}

CallSettings::CallSettings(const char* const* words) {
  const Options given(words, {"strict", "interpret", "check", "autotune", "layout", "partial",
                              "gradient", "vjp", "jvp", "wrt", "steps", "checkpoint_bytes"});
  options.strict = given.flag("strict");
  options.interpret = given.flag("interpret");
  options.check = given.flag("check");
  options.autotune = given.flag("autotune");
  options.partial = given.flag("partial");
  layout = given.layout();
  derivative = derivative_in(given);
}

}  // namespace fencil
