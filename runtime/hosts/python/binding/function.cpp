#include "function.hpp"

#include <utility>

#include "signals.hpp"

namespace fencil::python {

TrackedCall::TrackedCall(std::shared_ptr<LoadedModule> module, const std::string& entry,
                         const List& options, List frozen)
    : module_(std::move(module)), frozen_(std::move(frozen)) {
  const WithoutGil released;
  call_ = module_->module.call(entry, options);
  stop_on_signals(call_);
}

std::shared_ptr<const Signature> TrackedCall::signature() {
  if (const uint64_t version = module_->version; !signature_ || version_ != version) {
    signature_ = std::make_shared<Signature>(call_, module_->mesh);
    version_ = version;
  }
  return signature_;
}

void TrackedCall::freeze() {
  for (const std::string& name : frozen_)
    for (const std::string& component : signature()->components_of(name)) call_.freeze(component);
}

class Function::Lease {
 public:
  explicit Lease(Function& function) : idle_(function.idle_), tracked_(take(function)) {}
  Lease(const Lease&) = delete;
  ~Lease() {
    if (fencil_call_clear(tracked_.call().get()) == FENCIL_OK) idle_.push_back(std::move(tracked_));
  }

  TrackedCall* operator->() { return &tracked_; }

 private:
  static TrackedCall take(Function& function) {
    if (function.idle_.empty()) return function.new_call();
    TrackedCall tracked = std::move(function.idle_.back());
    function.idle_.pop_back();
    return tracked;
  }

  std::vector<TrackedCall>& idle_;
  TrackedCall tracked_;
};

Function::Function(std::shared_ptr<LoadedModule> module, std::string entry, List options,
                   List frozen)
    : module_(std::move(module)),
      entry_(std::move(entry)),
      options_(std::move(options)),
      frozen_(std::move(frozen)) {}

TrackedCall Function::new_call() const { return {module_, entry_, options_, frozen_}; }

List Function::parameters() { return Lease(*this)->signature()->names(); }

std::vector<Parameter> Function::components() { return Lease(*this)->signature()->components(); }

std::array<int32_t, FENCIL_MAX_RANK> Function::match_dimensions(const std::string& name,
                                                                const List& dimensions,
                                                                const List& attributes) {
  std::array<int32_t, FENCIL_MAX_RANK> places{};
  check(fencil_call_match_dimensions(Lease(*this)->call().get(), name.c_str(),
                                     detail::Words(dimensions), detail::Words(attributes),
                                     places.data()));
  return places;
}

nb::object Function::call(const nb::tuple& positional, const nb::dict& keywords) {
  // Their memory stays until the call has let go of it.
  Signature::Arguments arguments;
  nb::object results;
  {
    std::shared_ptr<const Signature> signature;
    Lease lease(*this);
    const Call& call = lease->call();
    together(module_->runtime, [&] {
      signature = lease->signature();
      arguments = signature->match(positional, keywords, Signature::Missing::Refuse,
                                   std::exchange(spare_, {}));
      for (const auto& [parameter, argument] : arguments) bind(call, parameter->name, argument);
      lease->freeze();
    });
    watched([&] { call.run(); });
    results = signature->results(call);
  }
  arguments.clear();
  spare_ = std::move(arguments);
  return results;
}

}  // namespace fencil::python
