#include "runtime/hosts/c/errors.hpp"

#include <algorithm>

#include "frontend/support/remedy.hpp"

namespace fencil::api {
namespace {

static_assert(static_cast<int>(FailureKind::BadInput) == FENCIL_ERROR &&
              static_cast<int>(FailureKind::BadUsage) == FENCIL_BAD_USAGE &&
              static_cast<int>(FailureKind::OutOfMemory) == FENCIL_OUT_OF_MEMORY &&
              static_cast<int>(FailureKind::Internal) == FENCIL_INTERNAL_ERROR &&
              static_cast<int>(FailureKind::Interrupted) == FENCIL_INTERRUPTED);

/// A failure and its message.
struct LastFailure : Message {
  FailureReport failure;
};

thread_local LastFailure last_failure;

}  // namespace

void Message::set(Diagnostic next, const Wording& wording) {
  clear();
  diagnostic_ = std::move(next);
  std::string whole = diagnostic_.message(wording);
  arguments_.resize(diagnostic_.notes.size());
  for (size_t n = 0; n < diagnostic_.notes.size(); ++n) {
    Note& note = diagnostic_.notes[n];
    note.text = wording.word(note);
    for (const std::string& argument : note.arguments) arguments_[n].push_back(argument.c_str());
    arguments_[n].push_back(nullptr);
    notes_.push_back({note.text.c_str(), note.remedy.empty() ? nullptr : note.remedy.c_str(),
                      arguments_[n].data()});
  }
  text = std::move(whole);
  const SourcePlace& place = diagnostic_.place;
  parts = {place.file.c_str(),
           place.line,
           place.column,
           place.excerpt.c_str(),
           diagnostic_.cause.c_str(),
           diagnostic_.report ? diagnostic_.report->c_str() : nullptr,
           notes_.data(),
           static_cast<int32_t>(notes_.size())};
}

void Message::clear() noexcept {
  text.clear();
  parts = kNoDiagnostic;
  notes_.clear();
  arguments_.clear();
}

const Wording& wording_for_c() {
  // It is never freed, since a host's thread may fail while the process exits.
  static const Wording* const wording = new Wording(parse_wording({
      "choose-entry=name one as the `entry` of the call",
      "give-mesh=load the program on a mesh, such as \"icosahedral:R2B4\"",
      "give-size=give \"{0}=N\" in `sizes`",
      "give-mesh-or-size=load the program on a mesh, or give \"{0}=N\" in `sizes`",
      "choose-size=if both are right, choose with \"{0}=N\" in `sizes`",
      "give-table=give it to the mesh with fencil_mesh_set_table or fencil_mesh_read_table",
      "replace-table=or give the mesh another {0} with fencil_mesh_set_table",
      "give-include-folder=give the folder of a header of your own as the option include=FOLDER",
      "give-import-folder=give its folder as the option include=FOLDER",
      "enable-profile=create it with the option profile=true",
      // Reading a profile takes no runtime, so every interface has these words.
      "save-profile=`fencil profile --save FILE` writes one, as does saving a profile as JSON",
      "use-horizontal-layout=Fields with the option layout=horizontal would save that.",
      "try-tuning=Try the call's option autotune=true, and fields with the other `layout`.",
  }));
  return *wording;
}

fencil_status record_failure(const Wording* wording) noexcept {
  try {
    last_failure.failure = current_failure();
    last_failure.set(last_failure.failure.diagnostic, wording ? *wording : wording_for_c());
    return static_cast<fencil_status>(last_failure.failure.kind);
  } catch (const std::exception&) {
    last_failure.clear();
    last_failure.failure = {};
    return FENCIL_OUT_OF_MEMORY;
  }
}

FailureReport failure_of_host(fencil_status status, const std::string& message) {
  const auto kind = static_cast<FailureKind>(
      status == FENCIL_INTERRUPTED ? status
                                   : std::clamp<int>(status, FENCIL_ERROR, FENCIL_INTERNAL_ERROR));
  if (!message.empty() && message == last_failure.text) return {kind, last_failure.diagnostic()};
  return {kind, {.cause = message, .report = message}};
}

}  // namespace fencil::api

const char* fencil_last_error() { return fencil::api::last_failure.text.c_str(); }

const fencil_diagnostic* fencil_last_diagnostic() { return &fencil::api::last_failure.parts; }

int fencil_last_error_is_shared() { return fencil::api::last_failure.failure.is_shared ? 1 : 0; }
