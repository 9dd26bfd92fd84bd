#include "runtime/service/module_state.hpp"

#include <algorithm>

#include "frontend/text/parser.hpp"

namespace fencil {
namespace {

/// A frozen scalar that keeps changing would otherwise fill memory.
constexpr size_t kMostKept = 256;

}  // namespace

Version::Version(std::shared_ptr<const Source> source, std::shared_ptr<MeshState> mesh)
    : file_(parse(std::move(source))), mesh_(std::move(mesh)) {}

std::shared_ptr<const Fencil> Version::fencil(const std::string& entry) {
  const std::string& name =
      entry.empty() && file_.fencils.size() == 1 ? file_.fencils[0].name.text : entry;
  const std::shared_ptr<const Topology> topology = mesh_->plain();
  const std::scoped_lock lock(mutex_);
  if (!fencils_.contains(name))
    fencils_.emplace(name, std::make_shared<const Fencil>(file_, name, topology));
  return fencils_.at(name);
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

void Version::keep(const Call& call) {
  if (!call.compilation()) return;
  const std::scoped_lock lock(mutex_);
  std::erase(code_, call.compilation()->code());
  code_.push_back(call.compilation()->code());
  if (code_.size() > kMostKept) code_.pop_front();
}

ModuleState::ModuleState(std::shared_ptr<MeshState> mesh, std::shared_ptr<const Source> source,
                         const std::string& path, bool checks)
    : mesh_(std::move(mesh)),
      path_(path.empty() ? "" : std::filesystem::absolute(path)),
      checks_(checks),
      version_(std::make_shared<Version>(std::move(source), mesh_)) {
  if (checks_) version_->check_all();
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
    if (!text && path_.empty())
      throw std::invalid_argument("the module came from no file, so a reload needs its text");
    const auto source =
        std::make_shared<Source>(Source{old->name, text ? text : Source::read(path_)->text});
    if (Communicator* ranks = runtime().ranks())
      ranks->agree("text to reload", std::hash<std::string>()(source->text));
    if (source->text == old->text) return;
    next = std::make_shared<Version>(source, mesh_);
    if (checks_) next->check_all();
    std::unique_lock lock(mutex_);
    const auto usages = usages_;
    lock.unlock();
    for (const auto& entry : usages) try_on(*next, *entry.second);
  });
  if (!next) return false;
  const std::scoped_lock lock(mutex_);
  version_.swap(next);
  generation_.fetch_add(1, std::memory_order_release);
  return true;
}

void ModuleState::try_on(Version& version, const Usage& usage) const {
  const std::shared_ptr<const Fencil> fencil = version.fencil(usage.entry);
  Bindings bindings = usage.bindings;
  add_scalar_outputs(*fencil, bindings);
  CallOptions options = usage.options;
  options.autotune = false;
  const PreparedCall trial(*fencil, *mesh_, arguments_for(*fencil, bindings), options);
  trial.call().check();
  version.keep(trial.call());
}

void ModuleState::note_usage(uint64_t call, std::shared_ptr<const Usage> usage) {
  const std::scoped_lock lock(mutex_);
  usage ? void(usages_[call] = std::move(usage)) : void(usages_.erase(call));
}

void add_scalar_outputs(const Fencil& fencil, Bindings& bindings) {
  for (FieldId id = 0; id < fencil.arguments(); ++id) {
    const FieldDecl& declared = fencil.module().fields[id];
    if (!declared.axes.empty() || !fencil.is_output(id)) continue;
    if (Binding& binding = bindings[declared.name]; binding.kind == Binding::Kind::None)
      binding = {Binding::Kind::Value, Field::scalar({declared.dtype, 0})};
  }
}

}  // namespace fencil
