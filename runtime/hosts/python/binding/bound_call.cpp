#include "bound_call.hpp"

#include <pthread.h>

#include <memory>
#include <utility>

#include "masks.hpp"
#include "signals.hpp"

namespace fencil::python {
namespace {

int forks_behind = 0;

[[gnu::constructor]] void count_forks() {
  pthread_atfork(nullptr, nullptr, [] { ++forks_behind; });
}

}  // namespace

BoundCall::BoundCall(const Function& function, const nb::tuple& positional,
                     const nb::dict& keywords)
    : tracked_(function.new_call()) {
  together(tracked_.runtime(), [&] {
    const auto signature = tracked_.signature();
    bind_all(signature->match(positional, keywords, Signature::Missing::Refuse));
  });
}

BoundCall::BoundCall(const Function& function, const nb::dict& keywords, const List& values,
                     const List& sizes, const std::string& restart)
    : tracked_(function.new_call()) {
  std::shared_ptr<const Signature> signature;
  together(tracked_.runtime(), [&] {
    signature = tracked_.signature();
    bind_all(signature->match(nb::tuple(), keywords, Signature::Missing::Allow));
  });
  with_call([&](const Call& call) {
    restart.empty() ? call.initialize(values, sizes) : call.restart(restart, values, sizes);
  });
  for (const Parameter& parameter : signature->components()) {
    const auto held = held_.find(parameter.name);
    if (held != held_.end() && std::holds_alternative<Borrowed>(held->second)) continue;
    held_[parameter.name] = parameter.rank == 0 ? Argument(get_scalar(tracked_.call(), parameter))
                                                : Argument(tracked_.call().field(parameter.name));
  }
}

void BoundCall::bind_lasting(const Signature::Arguments& arguments) {
  for (const auto& [parameter, argument] : arguments) {
    if (const auto* borrowed = std::get_if<Borrowed>(&argument)) {
      if (!parameter->is_output)
        require_in_place(*borrowed, parameter->name, "a bound call would miss later changes to it");
      has_masks_ |= borrowed->masked.is_valid();
    }
    bind(tracked_.call(), parameter->name, argument);
  }
}

void BoundCall::check_masks() const {
  if (!has_masks_) return;
  for (const auto& [name, argument] : held_)
    if (const auto* array = std::get_if<Borrowed>(&argument); array && array->masked.is_valid())
      require_unmasked(array->masked, name);
}

void BoundCall::bind_all(Signature::Arguments arguments) {
  bind_lasting(arguments);
  hold(arguments);
  tracked_.freeze();
}

std::unique_lock<std::recursive_mutex> BoundCall::take_turn() {
  // A thread that had its turn at a fork does not exist in the child, and would never end it.
  if (std::exchange(forks_, forks_behind) != forks_behind) std::construct_at(&mutex_);
  std::unique_lock turn(mutex_, std::try_to_lock);
  if (!turn) {
    const WithoutGil released;
    turn.lock();
  }
  return turn;
}

void BoundCall::hold(Signature::Arguments& arguments) {
  for (auto& [parameter, argument] : arguments) std::swap(held_[parameter->name], argument);
}

// A run changes the scalar outputs that the call has copies of.
void BoundCall::note_results(const Signature& signature) {
  for (const Parameter& parameter : signature.components())
    if (is_result(parameter))
      if (auto* scalar = std::get_if<Scalar>(&held_[parameter.name]))
        *scalar = get_scalar(tracked_.call(), parameter);
}

// This binds every parameter, so that no rank binds nothing while others bind something.
void BoundCall::restore(const Signature& signature) {
  tracked_.call().clear();
  for (const Parameter& parameter : signature.components())
    if (const auto held = held_.find(parameter.name); held != held_.end())
      bind(tracked_.call(), parameter.name, held->second);
  tracked_.freeze();
}

void BoundCall::update(const nb::dict& keywords) {
  const auto turn = take_turn();
  const auto signature = tracked_.signature();
  note_results(*signature);
  Signature::Arguments arguments;
  try {
    together(tracked_.runtime(), [&] {
      arguments = signature->match(nb::tuple(), keywords, Signature::Missing::Allow);
      bind_lasting(arguments);
    });
  } catch (...) {
    restore(*signature);
    throw;
  }
  hold(arguments);
}

nb::object BoundCall::scalar(const std::string& name) {
  const auto turn = take_turn();
  const auto signature = tracked_.signature();
  const auto found = std::ranges::find(signature->components(), name, &Parameter::name);
  // The C interface says what is wrong with any other name.
  return get_number(tracked_.call(), found == signature->components().end()
                                         ? Parameter{name, {}, FENCIL_FLOAT64}
                                         : *found);
}

void BoundCall::save(const List& files, const std::optional<List>& options) {
  const auto turn = take_turn();
  together(tracked_.runtime(), [&] { check_masks(); });
  const WithoutGil released;
  options ? tracked_.call().append(files, *options) : tracked_.call().save(files);
}

nb::object BoundCall::run_steps(nb::handle steps) {
  const Runtime& runtime = tracked_.runtime();
  int64_t count = 0;
  together(runtime, [&] {
    if (!PyIndex_Check(steps.ptr()) || !nb::try_cast(steps, count) || count < 0)
      fail(FENCIL_BAD_USAGE, nb::repr(steps).c_str() + std::string(" is not a number of steps"));
  });
  if (runtime.ranks() > 1) {
    const WithoutGil released;
    runtime.compare("number of steps", std::to_string(count));
  }
  return run(count);
}

nb::object BoundCall::run(int64_t steps) {
  const auto turn = take_turn();
  if (steps > 0) {
    together(tracked_.runtime(), [&] { check_masks(); });
    watched([&] { tracked_.call().run_steps(steps); });
  }
  return tracked_.signature()->results(tracked_.call());
}

}  // namespace fencil::python
