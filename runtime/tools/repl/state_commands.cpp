// The commands for meshes, fields, files and settings.
#include <algorithm>

#include "frontend/elaborate/connectivities.hpp"
#include "frontend/text/parser.hpp"
#include "runtime/tools/describe/mesh_report.hpp"
#include "runtime/tools/files/element_order.hpp"
#include "runtime/tools/files/input_arrays.hpp"
#include "runtime/tools/files/outputs.hpp"
#include "runtime/tools/repl/commands.hpp"
#include "runtime/tools/repl/display.hpp"

namespace fencil::session {
namespace {

std::pair<std::string, std::string> take_pair(Words& words) {
  const std::string word = words.take();
  const size_t sign = word.find('=');
  if (sign == 0 || sign == std::string::npos) words.refuse(fmt::format("`{}` has no `=`", word));
  return {word.substr(0, sign), word.substr(sign + 1)};
}

int64_t count_in(const std::string& word, const Words& words, int64_t least) {
  const std::optional<int64_t> count = parse_count(word);
  if (!count || *count < least)
    words.refuse(fmt::format("`{}` is not a count of {} or more", word, least));
  return *count;
}

std::optional<std::pair<std::string, std::string>> ends_of(const Scope& scope,
                                                           const std::string& connectivity) {
  const auto found = scope.connectivities.find(connectivity);
  if (found == scope.connectivities.end()) return elaboration::standard_connectivity(connectivity);
  return std::pair(found->second.item.from.text, found->second.item.to.text);
}

void use_mesh(Session& session, std::shared_ptr<const Mesh> mesh, TopologyOptions options) {
  session.scope.topology = std::make_shared<Topology>(mesh, options);
  session.mesh = std::move(mesh);
  session.mesh_options = std::move(options);
}

void mesh(Session& session, Words& words) {
  if (!words.empty()) {
    const std::string source = words.take();
    TopologyOptions options{.colorize = session.mesh_options.colorize,
                            .tables = session.mesh_options.tables};
    std::erase_if(options.tables, [&](const auto& entry) {
      const auto ends = ends_of(session.scope, entry.first);
      return !ends || location_named(ends->first) || location_named(ends->second);
    });
    if (!words.empty()) {
      const std::string path = words.take();
      options.lookup = parse_lookup_table(Source::read(path)->text, path);
    }
    words.finish();
    use_mesh(session, Mesh::open(source), std::move(options));
  }
  const Topology& topology = *session.scope.topology;
  if (!topology.mesh()) words.refuse("no mesh is open");
  const Lattice* lattice = topology.lattice();
  session.console.write(
      headline_of(*topology.mesh()) +
      (lattice ? fmt::format("lattice: {}, with {} Cell, {} Edge and {} Vertex colors\n",
                             lattice->lookup.name, lattice->colors(Location::Cell),
                             lattice->colors(Location::Edge), lattice->colors(Location::Vertex))
               : fmt::format("lattice: none ({})\n", topology.refuses_lattice()
                                                         ? "colorization is off"
                                                         : topology.lattice_failure())));
}

void table(Session& session, Words& words) {
  const auto [name, file] = take_pair(words);
  words.finish();
  const auto ends = ends_of(session.scope, name);
  if (!ends)
    fail("`{0}` is no connectivity\nnote: declare it, as in `connectivity {0}: Edge -> Edge`",
         name);
  const std::array counts = {session.scope.topology->count(ends->first),
                             session.scope.topology->count(ends->second)};
  TopologyOptions options = session.mesh_options;
  const Table& read = options.tables[name] = read_table(file, counts[0], counts[1]);
  if (session.mesh) check_numbering_of_table(*session.mesh, file, ends->first, ends->second);
  check_table_fits({name, ends->first, ends->second}, read, counts[0].value_or(read.rows()),
                   counts[1].value_or(INT64_MAX));
  const std::string text = fmt::format("{}: {} rows of {} slots\n", name, read.rows(), read.width);
  use_mesh(session, session.mesh, std::move(options));
  session.console.write(text);
}

void size(Session& session, Words& words) {
  Scope& scope = session.scope;
  Scope::Trial trial(scope);
  do {
    const auto [axis, digits] = take_pair(words);
    if (scope.variables.contains(axis) || scope.topology->count(axis) ||
        elaboration::standard_connectivity(axis) || scope.connectivities.contains(axis))
      words.refuse(fmt::format("`{}` is no axis with a size of your choice", axis));
    scope.sizes.set(axis, count_in(digits, words, 0));
  } while (!words.empty());
  trial.keep();
}

void show(Session& session, const std::string& name, const Variable& variable, bool with_values) {
  for (size_t n = 0; n < variable.fields.size(); ++n) {
    const Field& field = variable.fields[n];
    session.console.write(fmt::format(
        "{}{}{} {}\n", name, variable.fields.size() > 1 ? fmt::format(" (part {})", n) : "",
        field.dimensions.empty() ? " =" : ":",
        with_values || field.dimensions.empty() ? summary_of(field) : field.type_text()));
  }
}

void field(Session& session, Words& words) {
  const std::string text = words.rest();
  const size_t sign = std::min(text.find('='), text.size());
  const std::string head =
      text.substr(text.find_first_not_of(" \t"), sign - text.find_first_not_of(" \t"));
  Scope& scope = session.scope;
  Scope::Trial trial(scope);
  syntax::File declared;
  syntax::Parameter wanted{{head.substr(0, head.find_last_not_of(" \t\r\n") + 1)}};
  if (head.find(':') != std::string::npos) {
    declared = parse(session.source_of("fencil field(" + head + ") {}"));
    if (declared.fencils.size() != 1 || declared.fencils[0].parameters.size() != 1)
      words.refuse("this is not one name and its type");
    wanted = declared.fencils[0].parameters[0];
  } else if (scope.variables.contains(wanted.name.text)) {
    wanted.type = scope.variables.at(wanted.name.text).type;
  } else {
    words.refuse("a new field needs a type, such as float64[Cell, K]");
  }
  const Scope::Bounds none = [](size_t /*n*/, const std::string& /*axis*/) { return std::nullopt; };
  Words value(text, std::min(sign + 1, text.size()), ":field NAME: TYPE = VALUE");
  Variable made;
  if (sign == text.size()) {
    made = scope.allocate(wanted.name, wanted.type, none);
  } else if (names_a_file(value.front())) {
    const std::string path = value.take();
    value.finish();
    made = scope.read(wanted.name, wanted.type,
                      [&](const Fencil& fencil) { return read_input(fencil, 0, path); });
  } else {
    syntax::File file{session.source_of(value.rest())};
    const syntax::Term* term = parse_expression(*file.source, file);
    made = session.maker().evaluate(file, *term, wanted.name, wanted.type, none);
  }
  scope.set(wanted.name, made);
  trial.keep();
  show(session, wanted.name.text, made, true);
}

void save(Session& session, Words& words) {
  const std::string path = words.back();
  if (!words.empty()) words.drop_back();
  Draft draft = session.scope.draft({}, {});
  Assignments requests;
  do {
    const std::string name = with_brackets(words.take());
    const syntax::Name whole{name.substr(0, name.find('['))};
    const Variable* variable = session.scope.find(whole);
    if (!variable)
      fail("`{0}` holds no data\nnote: assign it to a variable first, as in `saved <- {0}`",
           whole.text);
    if (!draft.has(whole.text)) draft.pass(whole, *variable);
    requests.emplace_back(name, path);
  } while (!words.empty());
  const Fencil fencil(std::move(draft.file), {}, session.scope.topology);
  Outputs(fencil, requests).write(draft.arguments);
  session.console.write(fmt::format("wrote {}\n", path));
}

std::pair<std::string, Loaded> take_file(Words& words) {
  const std::string path = words.take();
  Loaded file;
  file.options.path = std::filesystem::absolute(path.empty() ? "." : path);
  while (words.front().starts_with("-D") || words.front().starts_with("-I")) {
    const std::string flag = words.take();
    const std::string value = flag.size() > 2 ? flag.substr(2) : words.take();
    flag[1] == 'D' ? file.options.defines.push_back(value)
                   : file.options.include_folders.push_back(std::filesystem::absolute(value));
  }
  return {path, file};
}

void load(Session& session, Words& words) {
  auto [path, file] = take_file(words);
  words.finish();
  if (const auto known = session.files.find(path); known != session.files.end())
    std::tie(file.is_watched, file.then) = std::tie(known->second.is_watched, known->second.then);
  session.load(path, std::move(file));
}

void watch(Session& session, Words& words) {
  if (words.front() == "off") {
    for (auto& entry : session.files) entry.second.is_watched = false;
    return;
  }
  auto [path, file] = take_file(words);
  file.is_watched = true;
  file.then = words.empty() ? "" : words.rest();
  session.load(path, file);
  if (run_command(session, file.then) || words.empty()) return;
  session.execute(parse_items(session.source_of(file.then)), 1);
}

void list(Session& session, Words& words) {
  words.finish();
  const Scope& scope = session.scope;
  const auto& write = session.console.write;
  for (const auto& [name, variable] : scope.variables) show(session, name, variable, false);
  for (const auto& [name, declared] : scope.definitions)
    write(declared.item.name.span.to(declared.item.term->span).quoted() + "\n");
  for (const auto& [name, declared] : scope.connectivities)
    write(fmt::format("connectivity {}: {} -> {}\n", name, declared.item.from.text,
                      declared.item.to.text));
  for (const auto& [name, declared] : scope.fencils) {
    std::vector<std::string> parameters;
    parameters.reserve(declared.item.parameters.size());
    for (const syntax::Parameter& parameter : declared.item.parameters)
      parameters.push_back(parameter.name.text);
    write(fmt::format("fencil {}({})\n", name, join(parameters)));
  }
  if (scope.vertical != "K") write(fmt::format("vertical {}\n", scope.vertical));
  for (const std::string& axis : scope.periodic) write(fmt::format("periodic {}\n", axis));
  for (const auto& [axis, count] : scope.sizes) write(fmt::format(":size {}={}\n", axis, count));
}

void forget(Session& session, Words& words) {
  Scope& scope = session.scope;
  Scope::Trial trial(scope);
  do {
    const std::string name = words.take();
    const std::array had = {scope.variables.erase(name), scope.definitions.erase(name),
                            scope.fencils.erase(name), scope.connectivities.erase(name),
                            scope.sizes.erase(name)};
    if (std::ranges::count(had, true) == 0) fail("`{}` is not defined", name);
  } while (!words.empty());
  trial.keep();
}

void threads(Session& session, Words& words) {
  if (!words.empty()) {
    const int64_t count = count_in(words.take(), words, 1);
    words.finish();
    session.scheduler =
        count == 1 ? make_sequential_scheduler()
                   : make_tbb_scheduler(static_cast<int>(std::min<int64_t>(count, INT32_MAX)));
  }
  const int count = session.scheduler->workers();
  session.console.write(fmt::format("{} thread{}\n", count, count == 1 ? "" : "s"));
}

void set(Session& session, Words& words) {
  const std::string name = words.take();
  const std::string value = words.take();
  words.finish();
  const auto is_second = [&](const char* first, const char* second) {
    if (value != first && value != second)
      fail("{} is {} or {}, not `{}`", name, first, second, value);
    return value == second;
  };
  if (name == "layout") {
    session.scope.layout =
        is_second("vertical", "horizontal") ? Contiguous::Horizontal : Contiguous::Vertical;
  } else if (name == "strict" || name == "check") {
    (name == "strict" ? session.options.strict : session.options.check) = is_second("off", "on");
  } else if (name == "colorize") {
    TopologyOptions options = session.mesh_options;
    options.colorize = is_second("off", "on");
    use_mesh(session, session.mesh, std::move(options));
  } else {
    fail("there is no setting `{}`\nnote: they are strict, check, colorize and layout", name);
  }
}

void run(Session& session, Words& words) {
  const int64_t steps = count_in(words.take(), words, 1);
  session.execute(parse_items(session.source_of(words.rest())), steps);
}

constexpr auto kStateCommands = std::to_array<Command>({
    {"mesh", "[FILE|SPEC [LATTICE]]", "opens a mesh, such as icosahedral:R2B4", mesh, false, true},
    {"table", "NAME=FILE", "gives a connectivity its table", table, false, true},
    {"size", "AXIS=N...", "sets the extents of new fields", size},
    {"field", "NAME[: TYPE] [= VALUE|FILE]", "creates a field, or reads one", field, true, true},
    {"save", "NAME... FILE", "writes fields as .npy, .nc or .png", save, false, true},
    {"load", "FILE [-D...] [-I...]", "takes the definitions of a .fen or .cpp file", load, false,
     true},
    {"watch", "FILE [-D...] [INPUT] | off", "the same at each change, and then runs INPUT", watch,
     false, true},
    {"list", "", "shows what is defined", list},
    {"delete", "NAME...", "forgets names", forget},
    {"threads", "[N]", "sets the number of threads", threads},
    {"set", "NAME VALUE", "strict, check or colorize on|off; the layout", set},
    {"run", "N INPUT", "runs N steps", run, true},
});

}  // namespace

std::span<const Command> state_commands() { return kStateCommands; }

}  // namespace fencil::session
