// Finds the files that a text imports, and sees to it that each counts once.
#pragma once

#include <filesystem>
#include <functional>

#include "frontend/text/syntax.hpp"

namespace fencil {

struct ImportOptions {
  /// The path of the text. For a text with no file, only the folder counts. If this is empty, the
  /// name of the source is its path.
  std::filesystem::path path;
  /// The folders that are searched after that of the importing file.
  std::vector<std::string> include_folders;
  /// If set, this is called with each path where a file is looked for, before the file is read.
  std::function<void(const std::string&)> on_look;
};

class Importer {
 public:
  /// `root` is the text that the host has given. Its `imports` grow as files are imported.
  Importer(Source& root, const ImportOptions& options);

  /// Imports `wanted` into the file that is being read. `read` gets the text, unless that has been
  /// imported before, and may import more. Throws Error.
  void add(const syntax::Name& wanted, const std::function<void(const Source&)>& read);

 private:
  struct Found {
    std::filesystem::path path;
    /// The path as messages show it.
    std::filesystem::path shown;
    /// The path with no symbolic link. It is empty for a text with no file.
    std::filesystem::path real;
    Source* source = nullptr;
  };

  Found find(const syntax::Name& wanted) const;
  void refuse_recursion(const Found& found, const syntax::Name& wanted) const;

  const ImportOptions& options_;
  /// The files that are being read. Each has imported the next.
  std::vector<Found> open_;
  /// The files that have been read, by their real paths.
  std::map<std::filesystem::path, std::shared_ptr<const Source>> done_;
};

}  // namespace fencil
