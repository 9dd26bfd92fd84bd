#include "frontend/text/imports.hpp"

#include <algorithm>

#include "frontend/support/remedy.hpp"

namespace fencil {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxImportDepth = 200;

std::shared_ptr<Source> read_import(const fs::path& path, const fs::path& shown, Span span) {
  try {
    auto source = std::make_shared<Source>(Source{shown, Source::read(path)->text});
    source->is_imported = true;
    return source;
  } catch (Error& error) {
    error.set_place(span.located());
    throw;
  }
}

}  // namespace

Importer::Importer(Source& root, const ImportOptions& options) : options_(options) {
  const fs::path name = root.name;
  const fs::path path = options.path.empty() ? name : options.path;
  std::error_code ignored;
  open_.push_back({path, name.filename() == path.filename() ? name : path.filename(),
                   fs::canonical(path, ignored), &root});
}

Importer::Found Importer::find(const syntax::Name& wanted) const {
  const fs::path relative = wanted.text;
  const Found& importer = open_.back();
  std::vector<Found> candidates = {
      {importer.path.parent_path() / relative, importer.shown.parent_path() / relative}};
  const auto add_folder = [&](const fs::path& folder) {
    if (relative.is_relative()) candidates.push_back({folder / relative, folder / relative});
  };
  std::error_code ignored;
  if (fs::is_symlink(importer.path, ignored)) add_folder(importer.real.parent_path());
  std::ranges::for_each(options_.include_folders, add_folder);

  std::vector<std::string> tried;
  for (Found& candidate : candidates) {
    if (options_.on_look) options_.on_look(candidate.path);
    if (fs::is_regular_file(candidate.path, ignored)) {
      candidate.real = fs::canonical(candidate.path, ignored);
      return candidate;
    }
    tried.push_back(candidate.shown.string() +
                    (fs::exists(candidate.path, ignored) ? " (which is no regular file)" : ""));
  }
  Diagnostic missing = diagnose_at(wanted.span, fmt::format("cannot find \"{}\"", wanted.text),
                                   "it was looked for as " + join(tried));
  const bool lacks_ending = std::ranges::any_of(candidates, [&](const Found& candidate) {
    return fs::is_regular_file(candidate.path.string() + ".fen", ignored);
  });
  if (lacks_ending)
    missing.notes.push_back({fmt::format("write the whole name, \"{}.fen\"", wanted.text)});
  else if (relative.is_relative())
    missing.notes.push_back(remedy(Remedy::GiveImportFolder));
  throw Error(std::move(missing));
}

void Importer::refuse_recursion(const Found& found, const syntax::Name& wanted) const {
  const auto first = std::ranges::find(open_, found.real, &Found::real);
  if (first == open_.end()) return;
  std::vector<std::string> cycle;
  for (auto each = first + 1; each != open_.end(); ++each) cycle.push_back(each->source->name);
  fail_at(wanted.span,
          fmt::format("{} imports itself{}", first->source->name,
                      cycle.empty() ? "" : ", through " + join(cycle)),
          cycle.empty() ? "remove this line"
                        : "move what these files share into another file, which each imports");
}

void Importer::add(const syntax::Name& wanted, const std::function<void(const Source&)>& read) {
  Found found = find(wanted);
  if (has_cpp_extension(wanted.text))
    fail_at(wanted.span, "only fencil text can be imported, and this file is C++",
            "load it as a program of its own");
  refuse_recursion(found, wanted);
  if (!done_.contains(found.real)) {
    if (open_.size() > kMaxImportDepth)
      fail_at(wanted.span, fmt::format("imports are nested more than {} deep", kMaxImportDepth));
    const std::shared_ptr<Source> source = read_import(found.path, found.shown, wanted.span);
    found.source = source.get();
    open_.push_back(found);
    try {
      read(*source);
    } catch (Error& error) {
      error.add_note({fmt::format("{} is imported at {}", source->name, wanted.span.place())});
      throw;
    }
    open_.pop_back();
    done_[found.real] = source;
  }
  Source& importer = *open_.back().source;
  const auto keep = [&](const std::shared_ptr<const Source>& source) {
    if (!importer.reaches(*source)) importer.imports.push_back(source);
  };
  keep(done_.at(found.real));
  std::ranges::for_each(done_.at(found.real)->imports, keep);
}

}  // namespace fencil
