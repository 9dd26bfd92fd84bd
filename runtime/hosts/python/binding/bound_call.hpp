// A call that keeps its arguments alive. Threads that share one take turns, without the GIL.
#pragma once

#include <map>
#include <mutex>

#include "function.hpp"
#include "signals.hpp"

namespace fencil::python {

class BoundCall {
 public:
  /// Collective, as are `update` and `run`.
  BoundCall(const Function& function, const nb::tuple& positional, const nb::dict& keywords);
  /// Binds `keywords`, and gives the other parameters what `fencil_call_initialize` does, or
  /// `fencil_call_restart` if `restart` is not empty.
  BoundCall(const Function& function, const nb::dict& keywords, const List& values,
            const List& sizes, const std::string& restart);

  /// Binds all of the keywords, or on a failure leaves the call as it was.
  void update(const nb::dict& keywords);
  /// Between steps this runs Python's signal handlers, and ends on all ranks if one raises.
  nb::object run(int64_t steps);
  /// As run(), after the ranks have agreed that `steps` is the same number on all of them.
  nb::object run_steps(nb::handle steps);

  /// The value that a scalar has now.
  nb::object scalar(const std::string& name);

  /// Collective. With `options` this is `fencil_call_append`, and otherwise `fencil_call_save`.
  void save(const List& files, const std::optional<List>& options);

  /// Gives `work` the call in this thread's turn, and without the GIL.
  template <typename Work>
  auto with_call(const Work& work) {
    const auto turn = take_turn();
    if constexpr (std::is_void_v<decltype(work(tracked_.call()))>) {
      watched([&] { work(tracked_.call()); });
    } else {
      decltype(work(tracked_.call())) result{};
      watched([&] { result = work(tracked_.call()); });
      return result;
    }
  }

 private:
  std::unique_lock<std::recursive_mutex> take_turn();
  void bind_lasting(const Signature::Arguments& arguments);
  void bind_all(Signature::Arguments arguments);
  void hold(Signature::Arguments& arguments);
  void note_results(const Signature& signature);
  void restore(const Signature& signature);
  /// The host may have masked an element since it bound the array.
  void check_masks() const;

  /// Recursive, since a signal handler may use the call that it has interrupted.
  std::recursive_mutex mutex_;
  /// How many forks lay behind the process in which the mutex was last used.
  int forks_ = 0;
  /// The bound arguments, by component. They outlive the call, which may be compiling in the
  /// background.
  std::map<std::string, Argument> held_;
  /// Whether any argument has been a masked array.
  bool has_masks_ = false;
  TrackedCall tracked_;
};

}  // namespace fencil::python
