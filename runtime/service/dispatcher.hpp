// The dispatcher behind a host's call: one fencil of a module, with the host's bindings. It follows
// reloads, and compiles a specialization for each new signature of the arguments.
#pragma once

#include <future>
#include <list>

#include "runtime/service/module_state.hpp"
#include "runtime/service/options.hpp"
#include "scheduler/threads/forks.hpp"

namespace fencil {

/// Only one thread at a time may use a dispatcher.
class Dispatcher {
 public:
  Dispatcher(std::shared_ptr<ModuleState> module, const std::string& entry,
             const char* const* options);
  Dispatcher(const Dispatcher&) = delete;
  Dispatcher& operator=(const Dispatcher&) = delete;

  ModuleState& module() const { return *module_; }
  const CallSettings& settings() const { return settings_; }
  /// Switches to the module's current text after a reload. The parameters' numbers may then change.
  void follow_module();
  const Fencil& fencil() const { return *fencil_; }
  /// Follows the module, and returns the number of the parameter `name`. Throws Error if there is
  /// no such parameter, or if it is a whole tuple.
  FieldId find(std::string_view name);

  /// The parameter's binding, which is empty until the host binds it.
  const Binding& binding(FieldId id);
  /// The field of each binding, by parameter.
  std::vector<Field> bound_fields();
  /// The parameter's field, with the coordinates that it inherits from the other arguments.
  Field labelled_field(FieldId id);
  /// Binds a parameter to the result of `make`. If `make` throws, the parameter is left unbound.
  void bind(FieldId id, const std::function<Binding()>& make);
  void unbind(FieldId id);
  /// Binds a scalar parameter to `value`, which must have the parameter's type.
  void set(FieldId id, Scalar value);
  void freeze(FieldId id, bool frozen);
  void clear();

  /// Returns the specialization for the current bindings, and compiles it if need be. Collective.
  Specialization& specialization();
  /// Compiles for the current bindings without running. Collective.
  void compile(bool in_background);
  bool is_compiling() const;

  /// Returns one of this rank's statistics, or nothing if `name` is unknown.
  std::optional<double> statistic(std::string_view name);

  enum class Stop : uint8_t { No, AfterRound, Now };
  /// If set, this is asked between the rounds of a loop, and within a long step, whether to
  /// interrupt the run.
  std::function<Stop()> should_stop;
  /// See Sequence::progress().
  double progress() const {
    return entries_.empty() ? 0 : entries_.front().specialization->executable().progress();
  }

 private:
  struct Entry {
    std::unique_ptr<Specialization> specialization;

    std::shared_ptr<Version> version;
    /// Ranks know an entry by this number.
    int64_t serial = 0;
    /// Executable::field_bytes(), as it was when last asked.
    int64_t field_bytes = 0;
  };

  /// The entry for `signature_`, or the end of the entries. Collective.
  std::list<Entry>::iterator find_entry();
  void join_background();
  void update();
  void add_outputs();
  void adopt(Entry entry);
  void retire_last();

  std::shared_ptr<ModuleState> module_;

  CallSettings settings_;

  uint64_t generation_ = 0;
  std::shared_ptr<Version> version_;
  std::shared_ptr<const Fencil> fencil_;
  /// The parameter that find() has found last. Hosts usually bind theirs in order.
  FieldId last_found_ = 0;
  std::shared_ptr<Usage> usage_ = std::make_shared<Usage>();
  /// Each parameter's entry in `usage_->bindings`.
  std::vector<Binding*> by_id_;
  /// Whether the first entry may no longer fit the bindings.
  bool stale_ = true;
  /// Whether a frozen scalar is in the host's memory, where it may change unannounced.
  bool watches_ = false;
  /// Whether the host has asked the present run to stop.
  bool is_stopping_ = false;
  Signature signature_;
  /// The specializations, with the most recently used first.
  std::list<Entry> entries_;
  int64_t next_serial_ = 0;
  std::future<Entry> background_;
  std::optional<BackgroundThread> background_thread_;
  /// The statistics of compilations, and of the entries that have been dropped.
  std::map<std::string, double, std::less<>> totals_;
};

}  // namespace fencil
