#include "runtime/service/dispatcher.hpp"

#include <algorithm>
#include <cstring>

#include "runtime/data/failures.hpp"
#include "runtime/run/labelled_fields.hpp"
#include "scheduler/threads/cores.hpp"

namespace fencil {
namespace {

/// A dispatcher switches at no cost between the specializations that it keeps. These are the latest
/// few, and more while their fields are small. Each may hold temporaries and copies of its fields,
/// and making one again takes little time beside a run on large fields.
constexpr size_t kFewEntries = 8;
constexpr size_t kMostEntries = 256;
constexpr int64_t kMostFieldBytes = int64_t{256} << 20;

std::map<std::string, int64_t, std::less<>> counts_of(const Specialization& specialization) {
  const Counters counters = specialization.executable().counters();
  return {{"assigned", counters.assigned},
          {"colorized", counters.colorized},
          {"messages", counters.messages},
          {"message_bytes", counters.message_bytes},
          {"steps", specialization.executable().steps_done()},
          {"reordered_bytes", specialization.reordered_bytes()}};
}

}  // namespace

Dispatcher::Dispatcher(std::shared_ptr<ModuleState> module, const std::string& entry,
                       const char* const* options)
    : module_(std::move(module)),

      settings_(options) {
  settings_.options.cache = module_->runtime().cache();
  settings_.options.profiler = module_->runtime().profiler();
  settings_.options.symbols = module_->runtime().has_symbols();
  for (const char* name : {"compile_ms", "compilations", "disk_hits", "memory_hits", "assigned",
                           "colorized", "messages", "message_bytes", "steps", "reordered_bytes"})
    totals_[name] = 0;

  usage_->options = settings_.options;
  usage_->derivative = settings_.derivative;
  settings_.options.between_rounds = [this] {
    if (is_stopping_ || (should_stop && should_stop() != Stop::No))
      throw Interrupted(diagnose(kInterruptedLoop));
  };
  settings_.options.within_step = [this](bool is_pointless) {
    const Stop answer = should_stop ? should_stop() : Stop::No;
    is_stopping_ |= answer != Stop::No;
    if (answer == Stop::Now || (is_stopping_ && is_pointless))
      throw Interrupted(diagnose(kInterruptedLoop));
  };
  usage_->entry = module_->version()->fencil(entry)->program().name;
  module_->enroll(usage_);
  follow_module();
}

void Dispatcher::follow_module() {
  const uint64_t generation = module_->generation();
  if (fencil_ && generation == generation_) return;
  stale_ = true;
  std::shared_ptr<Version> version = module_->version();
  fencil_ = version->fencil(usage_->entry, usage_->derivative);
  version_ = std::move(version);
  generation_ = generation;
  while (!entries_.empty()) retire_last();
  const std::scoped_lock lock(usage_->mutex);
  Bindings old = std::exchange(usage_->bindings, {});
  usage_->outputs.clear();
  by_id_.clear();
  for (FieldId id = 0; id < fencil_->arguments(); ++id) {
    const FieldDecl& declared = fencil_->module().fields[id];
    Binding& binding = usage_->bindings[declared.name] = std::move(old[declared.name]);
    if (binding.is_automatic && (binding.field.dtype != declared.dtype || !declared.axes.empty()))
      binding = {};
    by_id_.push_back(&binding);
    if (fencil_->is_output(id)) usage_->outputs.insert(declared.name);
  }
}

FieldId Dispatcher::find(std::string_view name) {
  follow_module();
  const auto count = static_cast<FieldId>(by_id_.size());
  for (FieldId n = 0; n < count; ++n) {
    const FieldId id = (last_found_ + n) % count;
    if (fencil_->module().fields[id].name == name) return last_found_ = id;
  }
  const Parameter& parameter = find_parameter(fencil_->program(), with_brackets(std::string(name)));
  if (parameter.field == kNone)
    fail("`{0}` is a tuple\nnote: name a component, as in `{0}[0]`", name);
  return parameter.field;
}

const Binding& Dispatcher::binding(FieldId id) {
  if (by_id_[id]->kind == Binding::Kind::None) add_outputs();
  return *by_id_[id];
}

void Dispatcher::unbind(FieldId id) {
  stale_ = true;
  const std::scoped_lock lock(usage_->mutex);
  *by_id_[id] = {.frozen = by_id_[id]->frozen};
}

std::vector<Field> Dispatcher::bound_fields() {
  std::vector<Field> fields(fencil().arguments());
  for (FieldId id = 0; id < std::ssize(fields); ++id) fields[id] = binding(id).field;
  return fields;
}

Field Dispatcher::labelled_field(FieldId id) {
  Field field = binding(id).field;
  if (outlives_its_labels(*fencil_, id, field)) return field;
  inherit_labels(field, bound_fields());
  // A later run overwrites the values, so it must be able to renew these labels.
  if (outlives_its_labels(*fencil_, id, field)) {
    const std::scoped_lock lock(usage_->mutex);
    by_id_[id]->field.labels = field.labels;
  }
  return field;
}

void Dispatcher::bind(FieldId id, const std::function<Binding()>& make) {
  unbind(id);
  Binding& binding = *by_id_[id];
  Binding made = make();
  made.frozen = binding.frozen;
  check_binding(*fencil_, id, made);
  const std::scoped_lock lock(usage_->mutex);
  binding = std::move(made);
}

void Dispatcher::set(FieldId id, Scalar value) {
  Binding& binding = *by_id_[id];
  if (binding.kind != Binding::Kind::Value || binding.field.dtype != value.dtype) {
    bind(id, [&] { return Binding{Binding::Kind::Value, Field::scalar(value)}; });
    return;
  }
  // Another rank may have refused its value, and the next run has to find that out.
  stale_ = stale_ || binding.frozen || module_->runtime().distribution().ranks;
  const std::scoped_lock lock(usage_->mutex);
  binding.is_automatic = false;
  value.store(binding.field.data);
}

void Dispatcher::freeze(FieldId id, bool frozen) {
  const FieldDecl& declared = fencil_->module().fields[id];
  if (frozen && (!declared.axes.empty() || fencil_->is_output(id)))
    fail("`{}` cannot be frozen, since it is {}", declared.name,
         declared.axes.empty() ? "an output" : "no scalar");
  const std::scoped_lock lock(usage_->mutex);
  by_id_[id]->frozen = frozen;
  stale_ = true;
}

void Dispatcher::clear() {
  const std::scoped_lock lock(usage_->mutex);
  for (Binding* binding : by_id_) *binding = {.frozen = binding->frozen};
  stale_ = true;
}

void Dispatcher::add_outputs() {
  if (std::ranges::count(by_id_, Binding::Kind::None, &Binding::kind) == 0) return;
  const std::scoped_lock lock(usage_->mutex);
  add_scalar_outputs(*fencil_, usage_->bindings);
}

void Dispatcher::adopt(Entry entry) {
  const Executable& call = entry.specialization->executable();
  totals_["compile_ms"] = call.compile_ms();
  totals_["compilations"] += call.code_origin() == CodeOrigin::Generated;
  totals_["disk_hits"] += call.code_origin() == CodeOrigin::Disk;
  totals_["memory_hits"] += call.code_origin() == CodeOrigin::Memory;
  if (entry.version != version_) return;
  version_->keep(call);
  entries_.push_front(std::move(entry));
  size_t kept = 0;
  int64_t bytes = 0;
  for (Entry& each : entries_) {
    // A run may have resized the temporaries of the entry that was in use until now.
    if (kept < 2) each.field_bytes = each.specialization->executable().field_bytes();
    bytes += kept < kFewEntries ? 0 : each.field_bytes;
    if (kept == kMostEntries || bytes > kMostFieldBytes) break;
    ++kept;
  }
  while (entries_.size() > kept) retire_last();
}

std::list<Dispatcher::Entry>::iterator Dispatcher::find_entry() {
  const auto fits = [&](const Entry& entry) {
    return entry.specialization->signature() == signature_;
  };
  Communicator* ranks = module_->runtime().ranks();
  if (!ranks) return std::ranges::find_if(entries_, fits);
  if (!ranks->any("sequence of calls", entries_.empty() || !fits(entries_.front())))
    return entries_.begin();
  // The ranks must take entries that they have made together. Several may fit this rank's
  // arguments, and another rank may have dropped its own.
  std::vector<int64_t> own = {next_serial_};
  for (const Entry& entry : entries_) {
    if (fits(entry)) own.push_back(entry.serial);
  }
  std::map<int64_t, int> votes;
  for (const std::string& bytes : ranks->all_gather(
           {reinterpret_cast<const char*>(own.data()), own.size() * sizeof(int64_t)})) {
    std::vector<int64_t> serials(bytes.size() / sizeof(int64_t));
    std::memcpy(serials.data(), bytes.data(), bytes.size());
    next_serial_ = std::max(next_serial_, serials[0]);
    for (const int64_t serial : std::span(serials).subspan(1)) ++votes[serial];
  }
  for (const auto& [serial, count] : votes) {
    if (count == ranks->size()) return std::ranges::find(entries_, serial, &Entry::serial);
  }
  return entries_.end();
}

void Dispatcher::retire_last() {
  for (const auto& [name, count] : counts_of(*entries_.back().specialization))
    totals_[name] += static_cast<double>(count);
  entries_.pop_back();
}

void Dispatcher::join_background() {
  background_thread_.reset();
  try {
    if (background_.valid()) adopt(background_.get());
  } catch (const Error&) {
    // If the same arguments are still bound, compiling for them fails again, in the foreground.
    return;
  }
}

void Dispatcher::update() {
  follow_module();
  join_background();
  add_outputs();
  const bool complete = std::ranges::count(by_id_, Binding::Kind::None, &Binding::kind) == 0;
  const Arguments arguments = complete ? Arguments(by_id_.begin(), by_id_.end())
                                       : arguments_for(*fencil_, usage_->bindings);
  if (std::ranges::count_if(arguments, [](const Binding* b) { return !!b->field.labels; }) > 1) {
    std::vector<Field> fields(arguments.size());
    std::ranges::transform(arguments, fields.begin(), &Binding::field);
    check_same_points(*fencil_, fields);
    renew_inherited_labels(*fencil_, fields);
  }
  find_signature(arguments, signature_);
  if (const auto known = find_entry(); known == entries_.end()) {
    adopt(
        {std::make_unique<Specialization>(*fencil_, *module_->mesh(), arguments, settings_.options),
         version_, next_serial_++});
  } else {
    entries_.splice(entries_.begin(), entries_, known);
  }
  entries_.front().specialization->rebind(arguments);

  watches_ = std::ranges::any_of(
      arguments, [](const Binding* b) { return b->frozen && b->kind != Binding::Kind::Value; });
}

Specialization& Dispatcher::specialization() {
  is_stopping_ = false;
  Communicator* ranks = module_->runtime().ranks();
  if (stale_ || watches_ || generation_ != module_->generation()) {
    stale_ = true;
    together(ranks, [this] { update(); });
    stale_ = false;
  }
  return *entries_.front().specialization;
}

void Dispatcher::compile(bool in_background) {
  // MPI belongs to the calling thread, and autotuning reads the host's arrays.
  if (!in_background || module_->runtime().ranks() || settings_.options.autotune) {
    stale_ = true;
    specialization();
    return;
  }
  follow_module();
  join_background();
  add_outputs();
  find_signature(arguments_for(*fencil_, usage_->bindings), signature_);
  if (find_entry() != entries_.end()) return;
  stale_ = true;
  Bindings bindings = usage_->bindings;
  for (auto& [name, binding] : bindings)
    binding.field = binding.frozen ? Field::scalar(binding.field.value()) : borrowed(binding.field);
  std::packaged_task<Entry()> task([bindings = std::move(bindings), options = settings_.options,
                                    fencil = fencil_, version = version_, mesh = module_->mesh(),
                                    cores = usable_cores()] {
    run_this_thread_on(cores);
    return Entry{
        std::make_unique<Specialization>(*fencil, *mesh, arguments_for(*fencil, bindings), options),
        version};
  });
  std::future<Entry> result = task.get_future();
  background_thread_.emplace(std::packaged_task<void()>(std::move(task)));
  background_ = std::move(result);
}

bool Dispatcher::is_compiling() const {
  return background_.valid() &&
         background_.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
}

std::optional<double> Dispatcher::statistic(std::string_view name) {
  if (name == "threads")
    return settings_.options.interpret || settings_.options.check
               ? 1
               : module_->runtime().scheduler()->workers();
  if (name == "steps_at_a_time")
    return entries_.empty() ? 1 : entries_.front().specialization->executable().steps_at_a_time();
  if (name == "field_bytes") {
    int64_t bytes = 0;
    for (const Binding* binding : by_id_)
      bytes += binding->kind == Binding::Kind::Owned ? binding->field.resident_bytes() : 0;
    return bytes;
  }
  if (!totals_.contains(name)) return std::nullopt;
  if (background_.valid() && !is_compiling()) {
    background_thread_.reset();
    try {
      adopt(background_.get());
    } catch (const std::exception&) {
      // The error is kept for the next compile or run to report.
      std::promise<Entry> failed;
      failed.set_exception(std::current_exception());
      background_ = failed.get_future();
    }
  }
  double total = totals_.find(name)->second;
  for (const Entry& entry : entries_)
    total += static_cast<double>(counts_of(*entry.specialization)[std::string(name)]);
  return total;
}

}  // namespace fencil
