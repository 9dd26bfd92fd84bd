#include "runtime/cli/loading.hpp"

#include <algorithm>

#include "frontend/elaborate/moves.hpp"

namespace fencil::cli {
namespace {

std::string with_brackets(const std::string& name) {
  std::string spelled = name.substr(0, name.find('.'));
  for (size_t dot = spelled.size(); dot < name.size();) {
    const size_t next = std::min(name.find('.', dot + 1), name.size());
    spelled += "[" + name.substr(dot + 1, next - dot - 1) + "]";
    dot = next;
  }
  return spelled;
}

std::optional<std::pair<std::string, std::string>> ends_of(const syntax::File& file,
                                                           const std::string& name) {
  for (const syntax::ConnectivityDeclaration& declared : file.connectivities) {
    if (declared.name.text == name) return std::pair(declared.from.text, declared.to.text);
  }
  return elaboration::standard_connectivity(name);
}

void collect(const std::vector<Parameter>& parameters,
             std::map<std::string, const Parameter*>& all) {
  for (const Parameter& parameter : parameters) {
    all[parameter.name] = &parameter;
    collect(parameter.components, all);
  }
}

}  // namespace

Assignments parse_assignments(const std::vector<std::string>& words, const char* form) {
  Assignments pairs;
  for (const std::string& word : words) {
    const auto [name, value] = split_assignment(word, form);
    pairs.emplace_back(with_brackets(name), value);
  }
  return pairs;
}

std::optional<LookupTable> read_lookup_table(const std::string& path) {
  if (path.empty()) return std::nullopt;
  return parse_lookup_table(Source::read(path)->text, path);
}

Fencil load_fencil(const Options& options, syntax::File file, Assignments& values) {
  for (auto pair = values.begin(); pair != values.end(); ++pair) {
    if (std::any_of(values.begin(), pair,
                    [&](const auto& earlier) { return earlier.first == pair->first; })) {
      throw UsageError(fmt::format("`{}` is given two values", pair->first));
    }
  }
  const std::shared_ptr<const Mesh> mesh =
      options.mesh.empty() ? nullptr : Mesh::open(options.mesh);
  if (!mesh && !options.lattice.empty()) throw UsageError("--lattice needs --mesh");
  TopologyOptions settings{!options.no_colorize && !options.interpret && !options.check,
                           read_lookup_table(options.lattice)};
  settings.distribution.ranks = options.ranks;
  if (options.distribute == "always") settings.distribution.when = Distribution::When::Always;
  if (options.distribute == "never") settings.distribution.when = Distribution::When::Never;
  if (options.partition == "blocks") settings.distribution.scheduler = make_block_scheduler();
  const auto count = [&](const std::string& name) {
    const std::optional<Location> location = location_named(name);
    return mesh && location ? std::optional(mesh->count(*location)) : std::nullopt;
  };
  std::erase_if(values, [&](const auto& pair) {
    const auto ends = ends_of(file, pair.first);
    if (ends)
      settings.tables[pair.first] =
          read_table(pair.second, count(ends->first), count(ends->second));
    return ends.has_value();
  });
  return {std::move(file), options.entry, std::make_shared<Topology>(mesh, std::move(settings))};
}

const Parameter& find_parameter(const Program& program, const std::string& name) {
  std::map<std::string, const Parameter*> all;
  collect(program.parameters, all);
  if (all.contains(name)) return *all[name];
  if (program.module->find_axis(name))
    fail("`{0}` is an axis, not a parameter\nnote: give its extent as --size {0}=N", name);
  std::vector<std::string> names(program.parameters.size());
  std::ranges::transform(program.parameters, names.begin(), &Parameter::name);
  const std::string guess = suggest(name, names);
  fail("`{}` has no parameter `{}`\nnote: {}", program.name, name,
       guess.empty() ? "it has " + join(names) : guess);
}

}  // namespace fencil::cli
