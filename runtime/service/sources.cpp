// An entry of the cache has these parts: the text, its origins, the paths of its files,
// and then each path that Clang asked for with the digest of what was there.
#include "runtime/service/sources.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <map>
#include <set>

#include "frontend/cpp/reader.hpp"
#include "frontend/support/deep_stack.hpp"
#include "jit/code/codegen.hpp"
#include "jit/code/fingerprint.hpp"
#include "runtime/io/names.hpp"
#include "scheduler/threads/own_folder.hpp"

namespace fencil {
namespace {

namespace fs = std::filesystem;

bool is_cpp(const Source& source, ReadOptions::Language language) {
  if (language != ReadOptions::Language::Guess) return language == ReadOptions::Language::Cpp;
  if (has_cpp_extension(source.name)) return true;
  const auto has = [&](const char* word) { return source.text.find(word) != std::string::npos; };
  return lowercase(fs::path(source.name).extension()) != ".fen" && has("#include") && has("FENCIL");
}

/// The files of one translation, each read once.
class Inputs {
 public:
  explicit Inputs(const ReadOptions& options) : options_(options) {}

  /// Returns the file at `path`, or null unless it is a regular file that can be read.
  const std::shared_ptr<const Source>& operator[](const std::string& path) {
    const auto [entry, is_new] = files_.try_emplace(path);
    if (is_new && options_.on_look) options_.on_look(path);
    std::error_code ignored;
    try {
      if (is_new && fs::is_regular_file(path, ignored)) entry->second = Source::read(path);
    } catch (const std::exception&) {
      // Clang treats the file as missing, and report() gives the true reason.
      failures_[path] = std::current_exception();
    }
    return entry->second;
  }

  std::string digest_of(const std::string& path) {
    return (*this)[path] ? digest((*this)[path]->text) : "";
  }

  /// Throws the reason if the file is there and could not be read.
  void report(const std::string& path) const {
    if (failures_.contains(path)) std::rethrow_exception(failures_.at(path));
  }

 private:
  const ReadOptions& options_;
  std::map<std::string, std::exception_ptr> failures_;
  std::map<std::string, std::shared_ptr<const Source>> files_;
};

fs::path clang_library() { return own_folder() / "libfencil_clang.so"; }

cpp::Translation run_clang(const cpp::Request& request) {
  // The library is never closed, since Clang has static objects.
  void* library = dlopen(clang_library().c_str(), RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
  auto* translate = library ? reinterpret_cast<decltype(fencil_translate_cpp)*>(
                                  dlsym(library, "fencil_translate_cpp"))
                            : nullptr;
  if (!translate)
    fail("cannot read C++: {}\nnote: libfencil_clang.so belongs beside libfencil", dlerror());
  cpp::Translation result;
  const auto try_to_make_room = [](int depth) noexcept {
    try {
      make_room(depth);
      return true;
    } catch (const std::exception&) {
      return false;
    }
  };
  with_deep_stack(cpp::kClangDepth, [&] { translate(request, try_to_make_room, result); });
  return result;
}

std::string key_of(const cpp::Request& request) {
  std::error_code ignored;
  return join_parts(
      {"c++", build_identity(),
       std::to_string(fs::last_write_time(clang_library(), ignored).time_since_epoch().count()),
       request.path, request.text, join_parts(request.defines),
       join_parts(request.include_folders)});
}

std::optional<cpp::Translation> find_entry(const DiskCache& cache, const std::string& key,
                                           Inputs& inputs) {
  const std::optional<std::vector<std::string>> parts = cache.find(key);
  if (!parts || parts->size() < 3) return std::nullopt;
  for (size_t n = 3; n + 1 < parts->size(); n += 2) {
    if (inputs.digest_of((*parts)[n]) != (*parts)[n + 1]) return std::nullopt;
  }
  cpp::Translation found{.text = (*parts)[0],
                         .files = split_parts((*parts)[2]).value_or(std::vector<std::string>())};
  found.origins.resize((*parts)[1].size() / sizeof(cpp::Origin));
  std::ranges::copy(
      std::as_bytes(std::span((*parts)[1])).first(found.origins.size() * sizeof(cpp::Origin)),
      std::as_writable_bytes(std::span(found.origins)).begin());
  return found;
}

cpp::Translation translation_of(cpp::Request request, const DiskCache* cache, Inputs& inputs) {
  if (build_identity().empty()) cache = nullptr;
  const std::string key = key_of(request);
  if (std::optional<cpp::Translation> found =
          cache ? find_entry(*cache, key, inputs) : std::nullopt)
    return *std::move(found);
  std::set<std::string> asked;
  request.read = [&](const std::string& path) -> std::optional<std::string> {
    asked.insert(path);
    return inputs[path] ? std::optional(inputs[path]->text) : std::nullopt;
  };
  cpp::Translation made = run_clang(request);
  for (const std::string& path : asked) inputs.report(path);
  if (made.failure) throw Error(*made.failure);
  const auto* origins = reinterpret_cast<const char*>(made.origins.data());
  std::vector<std::string> parts = {made.text,
                                    {origins, origins + made.origins.size() * sizeof(cpp::Origin)},
                                    join_parts(made.files)};
  for (const std::string& path : asked) parts.insert(parts.end(), {path, inputs.digest_of(path)});
  if (cache) cache->store(key, parts);
  return made;
}

}  // namespace

std::shared_ptr<const Source> as_fencil_text(std::shared_ptr<const Source> given,
                                             const ReadOptions& options, const DiskCache* cache) {
  if (!is_cpp(*given, options.language)) {
    if (options.defines.empty()) return given;
    throw std::invalid_argument(fmt::format("{} is not C++, so it takes no macros", given->name));
  }
  given->check();
  Inputs inputs(options);
  cpp::Translation translation = translation_of(
      {options.path, given->name, given->text, options.defines, options.include_folders}, cache,
      inputs);
  auto source = std::make_shared<Source>(Source{given->name, std::move(translation.text)});
  source->is_generated = true;
  for (const std::string& path : translation.files) {
    source->files.push_back(path == options.path ? given : inputs[path]);
    if (!source->files.back()) source->files.back() = std::make_shared<Source>(Source{path});
  }
  for (const auto& [offset, file, begin, end] : translation.origins) {
    if (file < source->files.size() && begin <= end && end <= source->files[file]->text.size())
      source->origins.emplace_back(offset, Span{source->files[file].get(), begin, end});
  }
  return source;
}

bool is_same_program(const Source& a, const Source& b) {
  const auto same_text = [](const auto& x, const auto& y) { return x->text == y->text; };
  return a.text == b.text && std::ranges::equal(a.files, b.files, same_text) &&
         std::ranges::equal(a.imports, b.imports, same_text);
}

}  // namespace fencil
