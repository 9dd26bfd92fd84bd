#include "runtime/service/assignments.hpp"

#include <algorithm>
#include <charconv>

#include "frontend/support/remedy.hpp"

namespace fencil {
namespace {

void collect(const std::vector<Parameter>& parameters,
             std::map<std::string, const Parameter*>& all) {
  for (const Parameter& parameter : parameters) {
    all[parameter.name] = &parameter;
    collect(parameter.components, all);
  }
}

}  // namespace

std::string with_brackets(const std::string& name) {
  std::string spelled = name.substr(0, name.find('.'));
  for (size_t dot = spelled.size(); dot < name.size();) {
    const size_t next = std::min(name.find('.', dot + 1), name.size());
    spelled += "[" + name.substr(dot + 1, next - dot - 1) + "]";
    dot = next;
  }
  return spelled;
}

Assignments parse_assignments(const char* const* words, const char* form) {
  Assignments pairs;
  for (; words && *words; ++words) {
    const std::string word = *words;
    const size_t sign = word.find('=');
    if (sign == 0 || sign == std::string::npos || sign + 1 == word.size())
      throw std::invalid_argument(fmt::format("`{}` is not of the form {}", word, form));
    pairs.emplace_back(with_brackets(word.substr(0, sign)), word.substr(sign + 1));
  }
  return pairs;
}

std::optional<int64_t> parse_count(std::string_view digits) {
  int64_t number = 0;
  const auto [end, status] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  return status == std::errc() && end == digits.data() + digits.size() && number >= 0
             ? std::optional(number)
             : std::nullopt;
}

const Parameter& find_parameter(const Program& program, std::string_view wanted) {
  const std::string name(wanted);
  std::map<std::string, const Parameter*> all;
  collect(program.parameters, all);
  if (all.contains(name)) return *all[name];
  if (program.module->find_axis(name))
    fail_with(remedy(Remedy::GiveSize, {name}), "`{}` is an axis, not a parameter", name);
  std::vector<std::string> names(program.parameters.size());
  std::ranges::transform(program.parameters, names.begin(), &Parameter::name);
  const std::string guess = suggest(name, names);
  fail("`{}` has no parameter `{}`\nnote: {}", program.name, name,
       guess.empty() ? "it has " + join(names) : guess);
}

}  // namespace fencil
