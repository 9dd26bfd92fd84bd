// What the handles of fencil.h hold, and the way in and out of each of its functions.
#pragma once

#include "runtime/hosts/c/errors.hpp"
#include "runtime/hosts/c/traps.hpp"
#include "runtime/include/fencil/fencil.h"
#include "runtime/service/dispatcher.hpp"
#include "scheduler/threads/forks.hpp"

// Each handle starts with a tag, which gives away a handle of another kind.

struct fencil_runtime {
  static constexpr const char* kKind = "runtime";
  const char* tag = kKind;
  std::shared_ptr<fencil::RuntimeState> state;

  const fencil::Wording& wording() const { return state->wording(); }
};

struct fencil_mesh {
  static constexpr const char* kKind = "mesh";
  const char* tag = kKind;
  std::shared_ptr<fencil::MeshState> state;

  const fencil::Wording& wording() const { return state->runtime()->wording(); }
};

struct fencil_module {
  static constexpr const char* kKind = "module";
  const char* tag = kKind;
  std::shared_ptr<fencil::ModuleState> state;

  const fencil::Wording& wording() const { return state->runtime().wording(); }
};

struct fencil_field {
  static constexpr const char* kKind = "field";
  const char* tag = kKind;
  std::shared_ptr<fencil::MeshState> mesh;
  fencil::Field field;
  /// A fencil with a parameter of the field's type, which says what its axes are.
  std::optional<fencil::Fencil> declaring;
  fencil::FieldId parameter = 0;
  /// The text that `declaring` points into, if it was made only for this field.
  fencil::syntax::File declaration;

  const fencil::Wording& wording() const { return mesh->runtime()->wording(); }
};

struct fencil_call {
  static constexpr const char* kKind = "call";
  const char* tag = kKind;
  std::unique_ptr<fencil::Dispatcher> state;
  std::mutex mutex;
  /// The thread that holds `mutex` and is in a function of the host's, if there is one.
  std::atomic<std::thread::id> asking;

  const fencil::Wording& wording() const { return state->module().runtime().wording(); }
};

namespace fencil::api {

[[noreturn]] void refuse_torn_process();

/// Runs `work`, and makes an exception this thread's last failure. The remedies are worded for the
/// interface that made `handle`, which may be null or of another kind.
template <typename Handle, typename Work>
fencil_status guarded(const Handle* handle, const Work& work) noexcept {
  const NoTraps no_traps;
  const Inside inside;
  try {
    if (is_torn_by_fork()) refuse_torn_process();
    work();
    return FENCIL_OK;
  } catch (const std::exception&) {
    return record_failure(handle && handle->tag == Handle::kKind ? &handle->wording() : nullptr);
  }
}

/// For a function that takes no handle.
template <typename Work>
fencil_status guarded(const Work& work) noexcept {
  return guarded(static_cast<const fencil_runtime*>(nullptr), work);
}

[[noreturn]] void refuse_null(const char* what);

template <typename T>
T* given(T* pointer, const char* what) {
  if (!pointer) refuse_null(what);
  return pointer;
}

template <typename Handle>
Handle& open(Handle* handle) {
  if (given(handle, Handle::kKind)->tag != Handle::kKind)
    throw std::invalid_argument(fmt::format("a handle is not a {}", Handle::kKind));
  return *handle;
}

template <typename Handle>
void release(Handle* handle) noexcept {
  const Inside inside;
  if (handle && handle->tag == Handle::kKind && !is_torn_by_fork()) delete handle;
}

/// Collective. Gives out a new handle only if `fill` has succeeded on all ranks.
template <typename Handle, typename Fill>
void create(const RuntimeState& runtime, Handle** result, const Fill& fill) {
  auto handle = std::make_unique<Handle>();
  runtime.together([&] {
    given(result, "place for the result");
    fill(*handle);
  });
  *result = handle.release();
}

/// Throws if this very thread is in the call's stop function, and so would wait for itself.
void refuse_reentry(const fencil_call& call);

/// Runs `work` on the call's state, while holding the call's lock.
template <typename Work>
fencil_status with_call(fencil_call* call, const Work& work) noexcept {
  return guarded(call, [&] {
    if (open(call).asking.load(std::memory_order_relaxed) != std::thread::id())
      refuse_reentry(*call);
    const std::scoped_lock lock(call->mutex);
    work(*call->state);
  });
}

/// As with_call(), on all ranks together, and for the module's present text.
fencil_status collective(fencil_call* call, const auto& work) {
  return with_call(call, [&](Dispatcher& state) {
    state.module().runtime().together([&] {
      state.follow_module();
      work(state);
    });
  });
}

/// Keeps a text result alive for this thread. `which` tells the two results of one function apart.
const char* kept(std::string text, int which = 0);

}  // namespace fencil::api
