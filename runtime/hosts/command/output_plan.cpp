#include "runtime/hosts/command/output_plan.hpp"

#include <filesystem>
#include <regex>

namespace fencil::cli {
namespace {

/// Whether the file of NAME=FILE is an array or a picture, which has no room for a second time.
bool holds_one_time(const std::string& word) {
  return std::regex_search(word, std::regex(R"(\.npy$|\.png(:[^:/]*)?$)", std::regex::icase));
}

bool is_in_file(const std::string& word, const std::string& path) {
  namespace fs = std::filesystem;
  const auto resolved = [](const std::string& name) {
    return fs::weakly_canonical(fs::absolute(name));
  };
  const std::string value = word.substr(word.find('=') + 1);
  return resolved(value) == resolved(path) ||
         resolved(value.substr(0, value.rfind(':'))) == resolved(path);
}

}  // namespace

OutputPlan::OutputPlan(Call call, const Options& options) : call_(std::move(call)) {
  for (const std::string& word : options.outputs) {
    if (!options.checkpoint.empty() && is_in_file(word, options.checkpoint))
      refuse_usage("the checkpoint needs a file of its own, and --out " + word + " has the same");
    (options.every > 0 && !holds_one_time(word) ? histories_ : at_end_).push_back(word);
  }
  if (holds_one_time(options.checkpoint)) refuse_usage("a checkpoint is a netCDF file");
  if (options.every > 0 && histories_.empty() && options.checkpoint.empty())
    refuse_usage("--every needs an output to a netCDF file");
  for (const Parameter& parameter : call_.parameters()) {
    if (parameter.is_output && !options.checkpoint.empty())
      checkpoint_.push_back(parameter.name + "=" + options.checkpoint);
  }
  at_end_.insert(at_end_.end(), checkpoint_.begin(), checkpoint_.end());
  if (!options.time.empty()) time_.push_back("time=" + options.time);
  if (!options.time_units.empty()) time_.push_back("time_units=" + options.time_units);
}

void OutputPlan::check() const {
  call_.append(histories_, time_, true);
  call_.save(at_end_, true);
}

void OutputPlan::write(int steps, bool is_last) const {
  List settings = time_;
  settings.push_back("steps=" + std::to_string(steps));
  if (steps > 0 && !histories_.empty()) call_.append(histories_, settings);
  call_.save(is_last ? at_end_ : checkpoint_);
}

}  // namespace fencil::cli
