// One fencil of a module with the host's bindings. It follows reloads, and compiles when the form
// of its arguments is new.
#pragma once

#include <future>
#include <list>

#include "runtime/service/module_state.hpp"
#include "runtime/service/options.hpp"
#include "scheduler/forks.hpp"

namespace fencil {

/// One thread at a time may use it.
class CallState {
 public:
  CallState(std::shared_ptr<ModuleState> module, const std::string& entry,
            const char* const* options);
  CallState(const CallState&) = delete;
  CallState& operator=(const CallState&) = delete;

  ModuleState& module() const { return *module_; }
  const CallSettings& settings() const { return settings_; }
  /// Takes up the module's text if that has been replaced. The numbers of parameters may change
  /// with it.
  void follow_module();
  const Fencil& fencil() const { return *fencil_; }
  /// Follows the module. Throws Error unless it is a parameter that is not a tuple.
  FieldId find(std::string_view name);

  /// The parameter's binding, which is empty until the host binds it.
  const Binding& binding(FieldId id);
  /// `make` may throw, which leaves the parameter unbound.
  void bind(FieldId id, const std::function<Binding()>& make);
  void unbind(FieldId id);
  /// The value has the parameter's type.
  void set(FieldId id, Scalar value);
  void freeze(FieldId id, bool frozen);
  void clear();

  /// Collective. Compiles if need be.
  PreparedCall& prepared();
  /// Collective.
  void compile(bool in_background);
  bool is_compiling() const;

  /// Of this rank. Nothing for a name that is none.
  std::optional<double> statistic(std::string_view name);

 private:
  struct Entry {
    std::unique_ptr<PreparedCall> call;

    std::shared_ptr<Version> version;
  };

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
  std::map<std::string, FieldId, std::less<>> ids_;
  std::shared_ptr<Usage> usage_ = std::make_shared<Usage>();
  /// By parameter, into the bindings.
  std::vector<Binding*> by_id_;
  /// The first entry may not fit the bindings.
  bool stale_ = true;
  /// A frozen scalar is in the host's memory, where it may change.
  bool watches_ = false;
  Signature signature_;
  /// The latest first.
  std::list<Entry> entries_;
  std::future<Entry> background_;
  std::optional<BackgroundThread> background_thread_;
  /// Of the entries that are gone, and of compilations.
  std::map<std::string, double, std::less<>> totals_;
};

}  // namespace fencil
