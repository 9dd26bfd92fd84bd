#include "runtime/service/module_state.hpp"

#include "runtime/run/mesh_reach.hpp"

#include <algorithm>

#include "frontend/text/parser.hpp"

namespace fencil {
namespace {

/// The most compiled codes that a version keeps. A frozen scalar that keeps changing would
/// otherwise fill memory.
constexpr size_t kMostKept = 256;

/// Returns a call's bindings. Only the input scalars that the host has set are copied, and have the
/// kind Value. Any other value is unsafe to read: a run may be writing it, or it may be freed.
Bindings snapshot(Usage& usage) {
  const std::scoped_lock lock(usage.mutex);
  Bindings bindings;
  for (const auto& [name, binding] : usage.bindings) {
    if (binding.kind == Binding::Kind::None || binding.is_automatic) continue;
    Binding& copy = bindings[name] = binding;
    const bool is_set = binding.kind == Binding::Kind::Value && !usage.outputs.contains(name);
    copy.field = is_set ? Field::scalar(binding.field.value()) : borrowed(binding.field);
    if (is_set) continue;
    copy.frozen = false;
    if (copy.kind == Binding::Kind::Value) copy.kind = Binding::Kind::Owned;
  }
  return bindings;
}

bool is_complete(const Fencil& fencil, const Bindings& bindings) {
  for (FieldId id = 0; id < fencil.arguments(); ++id) {
    const FieldDecl& declared = fencil.module().fields[id];
    if (!bindings.contains(declared.name) && !(declared.axes.empty() && fencil.is_output(id)))
      return false;
  }
  return true;
}

}  // namespace

Version::Version(syntax::File file, std::shared_ptr<MeshState> mesh, const Stopwatch& reading)
    : file_(std::move(file)),
      mesh_(std::move(mesh)),
      parse_ms_(std::make_shared<std::atomic<double>>(reading.ms())) {}

std::shared_ptr<const Fencil> Version::fencil(const std::string& entry,
                                              const std::optional<Derivative>& derivative) {
  const std::string& name =
      entry.empty() && file_.default_fencil() ? file_.default_fencil()->name.text : entry;
  const std::shared_ptr<const Topology> topology = mesh_->plain();
  const std::scoped_lock lock(mutex_);
  const std::pair key(name, derivative);
  if (!fencils_.contains(key)) {
    auto made = std::make_shared<Fencil>(derivative ? fencil(name)->differentiated(*derivative)
                                                    : Fencil(file_, name, topology));
    made->parse_ms = parse_ms_;
    add_warnings(*made);
    fencils_.emplace(key, std::move(made));
  }
  return fencils_.at(key);
}

void Version::check_all() {
  mesh_->plain();
  for (const syntax::Fencil& each : file_.fencils) {
    try {
      fencil(each.name.text);
    } catch (const MissingTable&) {
      // The host may want only the file's other fencils. A call of this one gets the error.
      continue;
    }
  }
}

void Version::add_warnings(const Fencil& fencil) {
  const std::scoped_lock lock(mutex_);
  for (const Diagnostic& warning : fencil.module().warnings) {
    const auto is_same = [&](const Diagnostic& known) {
      return known.cause == warning.cause && known.place.text() == warning.place.text();
    };
    if (std::ranges::none_of(warnings_, is_same)) warnings_.push_back(warning);
  }
}

std::vector<Diagnostic> Version::warnings() {
  const std::scoped_lock lock(mutex_);
  return warnings_;
}

std::shared_ptr<const Topology> Version::ordered() {
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<const Topology> topology = mesh_->ordered();
  for (const auto& entry : fencils_) topology = wide_enough(topology, entry.second->program());
  return topology;
}

void Version::keep(const Executable& call) {
  if (!call.compilation()) return;
  const std::scoped_lock lock(mutex_);
  std::erase(code_, call.compilation()->code());
  code_.push_back(call.compilation()->code());
  if (code_.size() > kMostKept) code_.pop_front();
}

ModuleState::ModuleState(std::shared_ptr<MeshState> mesh, std::shared_ptr<const Source> source,
                         ModuleSettings settings, const Stopwatch& reading)
    : mesh_(std::move(mesh)),
      settings_(std::move(settings)),
      version_(std::make_shared<Version>(parsed(std::move(source)), mesh_, reading)) {
  if (Communicator* ranks = runtime().ranks()) {
    const Source& root = *version_->file().source;
    ranks->compare("program", root.name, std::hash<std::string>()(root.text));
    if (!root.imports.empty())
      ranks->compare("imports", root.name, std::hash<std::string>()(root.imported_text()));
  }
  if (settings_.checks) version_->check_all();
}

syntax::File ModuleState::parsed(std::shared_ptr<const Source> given) const {
  return parse(as_fencil_text(std::move(given), settings_.reading, runtime().cache()->disk()),
               settings_.reading);
}

std::shared_ptr<Version> ModuleState::version() const {
  const std::scoped_lock lock(mutex_);
  return version_;
}

bool ModuleState::reload(const char* text) {
  const std::scoped_lock one_at_a_time(reloading_);
  const std::shared_ptr<const Source> old = version()->file().source;
  std::shared_ptr<Version> next;
  runtime().together([&] {
    if (!text && !settings_.is_file)
      throw std::invalid_argument("the module came from no file, so a reload needs its text");
    const Stopwatch reading;
    syntax::File file = parsed(std::make_shared<Source>(
        Source{old->name, text ? text : Source::read(settings_.reading.path)->text}));
    if (Communicator* ranks = runtime().ranks())
      ranks->agree("text to reload",
                   std::hash<std::string>()(file.source->text + file.source->imported_text()));
    if (is_same_program(*file.source, *old)) return;
    next = std::make_shared<Version>(std::move(file), mesh_, reading);
    if (settings_.checks) next->check_all();
    for (const std::shared_ptr<Usage>& usage : usages()) try_on(*next, *usage);
  });
  if (!next) return false;
  const std::scoped_lock lock(mutex_);
  version_.swap(next);
  generation_.fetch_add(1, std::memory_order_release);
  return true;
}

void ModuleState::enroll(const std::shared_ptr<Usage>& usage) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(usages_, [](const auto& entry) { return entry.second.expired(); });
  usages_[calls_++] = usage;
}

/// Returns the usages of the calls that every rank still has. Freeing a call is not collective.
std::vector<std::shared_ptr<Usage>> ModuleState::usages() {
  std::map<uint64_t, std::shared_ptr<Usage>> alive;
  std::string numbers = " ";
  std::unique_lock lock(mutex_);
  for (const auto& [number, usage] : usages_) {
    alive[number] = usage.lock();
    if (alive[number]) numbers += std::to_string(number) + " ";
  }
  lock.unlock();
  Communicator* ranks = runtime().ranks();
  const std::vector<std::string> lists = ranks ? ranks->all_gather(numbers) : std::vector{numbers};
  std::vector<std::shared_ptr<Usage>> all;
  for (const auto& [number, usage] : alive) {
    const auto has_it = [word = fmt::format(" {} ", number)](const std::string& list) {
      return list.find(word) != std::string::npos;
    };
    if (std::ranges::all_of(lists, has_it)) all.push_back(usage);
  }
  return all;
}

void ModuleState::try_on(Version& next, Usage& usage) const {
  Bindings bindings = snapshot(usage);
  const std::shared_ptr<const Fencil> old =
      bindings.empty() ? nullptr : version()->fencil(usage.entry, usage.derivative);
  const std::shared_ptr<const Fencil> fencil =
      old ? next.fencil(usage.entry, usage.derivative) : nullptr;
  std::set<FieldId> known;
  for (FieldId id = 0; fencil && id < fencil->arguments(); ++id) {
    const auto found = bindings.find(fencil->module().fields[id].name);
    if (found == bindings.end()) continue;
    check_binding(*fencil, id, found->second);
    if (found->second.kind == Binding::Kind::Value && !fencil->is_output(id)) known.insert(id);
  }
  const bool is_idle = !old || !is_complete(*old, bindings);
  if (Communicator* ranks = runtime().ranks();
      ranks ? ranks->any("sequence of calls", is_idle) : is_idle)
    return;
  add_scalar_outputs(*fencil, bindings);
  CallOptions options = usage.options;
  options.autotune = false;
  const Specialization trial(*fencil, *mesh_, arguments_for(*fencil, bindings), options);
  trial.executable().check(known);
  next.keep(trial.executable());
}

void add_scalar_outputs(const Fencil& fencil, Bindings& bindings) {
  for (FieldId id = 0; id < fencil.arguments(); ++id) {
    const FieldDecl& declared = fencil.module().fields[id];
    if (!declared.axes.empty() || !fencil.is_output(id)) continue;
    if (Binding& binding = bindings[declared.name]; binding.kind == Binding::Kind::None)
      binding = {Binding::Kind::Value,
                 Field::scalar({declared.dtype, 0}),
                 false,
                 false,
                 std::nullopt,
                 true};
  }
}

}  // namespace fencil
