#include "runtime/tools/profile/process_profile.hpp"

#include <unistd.h>

#include <sstream>

#include "runtime/io/output_files.hpp"
#include "runtime/service/assignments.hpp"
#include "scheduler/ranks/launcher.hpp"

namespace fencil {
namespace {

class ProcessProfile {
 public:
  explicit ProcessProfile(const std::string& names) {
    std::istringstream list(names);
    for (std::string name; std::getline(list, name, ',');) {
      if (name.empty()) continue;
      std::filesystem::path path = std::filesystem::absolute(name);
      const std::string format = format_for(name);
      std::string file = path.filename();
      const size_t dot = file.rfind(format == "trace" ? ".trace." : ".");
      if (rank_) file.insert(std::min(dot, file.size()), fmt::format(".rank{}", *rank_));
      try {
        OutputFiles::check_writable(path.replace_filename(file));
      } catch (Error& error) {
        error.add_note({"FENCIL_PROFILE names it"});
        throw;
      }
      files_[path] = format;
    }
  }
  ProcessProfile(const ProcessProfile&) = delete;
  ProcessProfile& operator=(const ProcessProfile&) = delete;

  ~ProcessProfile() {
    for (const auto& [path, format] : files_) {
      try {
        // A forked child has a copy of this.
        if (getpid() == owner_)
          write_report(path, render(profiler->snapshot(rank_.value_or(0), false), format));
      } catch (const std::exception& error) {
        // It was asked for, and there is no one to return to.
        std::fprintf(stderr, "FENCIL_PROFILE: %s\n", error.what());
      }
    }
  }

  const std::shared_ptr<Profiler> profiler = std::make_shared<Profiler>();

 private:
  pid_t owner_ = getpid();
  /// As the launcher says, since at exit there is no MPI to ask.
  std::optional<int> rank_ = launched_rank();
  std::map<std::string, std::string> files_;
};

}  // namespace

std::shared_ptr<Profiler> profiler_of_process() {
  const char* names = secure_getenv("FENCIL_PROFILE");
  if (!names || !*names) return nullptr;
  static const ProcessProfile process(names);
  return process.profiler;
}

}  // namespace fencil
