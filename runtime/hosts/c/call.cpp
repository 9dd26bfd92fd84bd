#include "runtime/hosts/c/arrays.hpp"
#include "runtime/hosts/c/handles.hpp"
#include "runtime/service/same_inputs.hpp"
#include "runtime/tools/describe/printing.hpp"

using namespace fencil;
using namespace fencil::api;

namespace {

/// While this lives, the call's functions refuse the thread, which is in a function of the host's.
class Asking {
 public:
  explicit Asking(fencil_call& call) : call_(call) { call.asking = std::this_thread::get_id(); }
  Asking(const Asking&) = delete;
  Asking& operator=(const Asking&) = delete;
  ~Asking() { call_.asking = std::thread::id(); }

 private:
  fencil_call& call_;
};

}  // namespace

fencil_status fencil_call_create(fencil_module* module, const char* entry,
                                 const char* const* options, fencil_call** call) {
  return guarded(module, [&] {
    create(open(module).state->runtime(), call, [&](fencil_call& made) {
      made.state = std::make_unique<Dispatcher>(module->state, entry ? entry : "", options);
      require_same_text(module->state->runtime().ranks(), "fencil",
                        made.state->fencil().program().name);
    });
  });
}

void fencil_call_free(fencil_call* call) { release(call); }

fencil_status fencil_call_parameter(fencil_call* call, int index, fencil_parameter* parameter) {
  return with_call(call, [&](Dispatcher& state) {
    state.follow_module();
    const Fencil& fencil = state.fencil();
    *given(parameter, "place for the result") = {};
    if (index < 0 || index >= fencil.arguments()) return;
    const FieldDecl& declared = fencil.module().fields[index];
    std::vector<std::string> axes(declared.axes.size());
    std::ranges::transform(declared.axes, axes.begin(),
                           [&](AxisId axis) { return fencil.module().axes[axis].name; });
    const Binding& binding = state.binding(index);
    const bool is_divided = binding.own || std::ranges::any_of(axes, [&](const std::string& axis) {
                              return fencil.topology()->owners(axis) != nullptr;
                            });
    *parameter = {kept(declared.name, 0),
                  kept(join(axes, ","), 1),
                  type_from(declared.dtype),
                  static_cast<int32_t>(axes.size()),
                  fencil.is_output(index),
                  binding.field.distributed || (is_divided && fencil.topology()->ranks())};
  });
}

fencil_status fencil_call_entry(fencil_call* call, const char** name) {
  return with_call(call, [&](Dispatcher& state) {
    *given(name, "place for the result") = kept(state.fencil().program().name);
  });
}

fencil_status fencil_call_compile(fencil_call* call, int background) {
  return with_call(call, [&](Dispatcher& state) { state.compile(background != 0); });
}

fencil_status fencil_call_is_compiling(fencil_call* call, int* compiling) {
  return with_call(call, [&](Dispatcher& state) {
    *given(compiling, "place for the result") = state.is_compiling();
  });
}

fencil_status fencil_call_run(fencil_call* call) {
  return with_call(call, [](Dispatcher& state) { state.specialization().run(); });
}

fencil_status fencil_call_run_steps(fencil_call* call, int64_t steps,
                                    fencil_step_function after_step, void* context) {
  return with_call(call, [&](Dispatcher& state) {
    if (steps < 0) throw std::invalid_argument("the number of steps must not be negative");
    if (steps != 1 && state.settings().derivative) {
      throw std::invalid_argument(
          "a derivative cannot be run in steps, since each would start anew\nnote: give its call "
          "the option `steps`");
    }
    state.specialization().run(steps, [&](int64_t done) {
      const Asking asking(*call);
      if (after_step) after_step(context, done);
    });
  });
}

fencil_status fencil_call_stop_when(fencil_call* call, fencil_stop_function stop, void* context) {
  return with_call(call, [&](Dispatcher& state) {
    state.should_stop = [=] {
      if (!stop) return Dispatcher::Stop::No;
      const Asking asking(*call);
      const int answer = stop(context);
      if (answer == 0) return Dispatcher::Stop::No;
      return answer == FENCIL_STOP_NOW ? Dispatcher::Stop::Now : Dispatcher::Stop::AfterRound;
    };
  });
}

fencil_status fencil_call_progress(fencil_call* call, double* share) {
  return guarded([&] {
    if (open(call).asking != std::this_thread::get_id())
      throw std::invalid_argument("progress can be asked for only while a run asks its host");
    *given(share, "place for the result") = call->state->progress();
  });
}

fencil_status fencil_call_print(fencil_call* call, const char* pass, const char** text) {
  return collective(call, [&](Dispatcher& state) {
    const Specialization& specialization = state.specialization();
    CallOptions options = specialization.options();
    options.tuning = specialization.executable().tuning();
    *given(text, "place for the result") =
        kept(print_after(given(pass, "pass"), specialization.fencil(), specialization.fields(),
                         options, state.module().runtime().scheduler()->workers()));
  });
}

fencil_status fencil_call_statistic(fencil_call* call, const char* name, double* value) {
  return collective(call, [&](Dispatcher& state) {
    const std::string_view key = given(name, "name");
    const std::optional<double> own = state.statistic(key);
    if (!own) throw std::invalid_argument(fmt::format("there is no statistic `{}`", key));
    given(value, "place for the result");
    Communicator* ranks = state.module().runtime().ranks();
    if (!ranks || key == "compile_ms" || key == "threads" || key == "steps") {
      *value = *own;
      return;
    }
    int64_t all = 0;
    for (const std::string& part : ranks->all_gather(std::to_string(static_cast<int64_t>(*own))))
      all =
          key == "field_bytes" ? std::max<int64_t>(all, std::stoll(part)) : all + std::stoll(part);
    *value = static_cast<double>(all);
  });
}
