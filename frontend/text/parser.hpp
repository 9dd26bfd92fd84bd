// Reads fencil text. docs/language.md has the grammar.
#pragma once

#include "frontend/text/imports.hpp"

namespace fencil {

/// Parses a whole file and its imports. The result's source is a copy, which lists the imports.
/// Throws Error.
syntax::File parse(const std::shared_ptr<const Source>& source, const ImportOptions& options = {});

/// Reads what has been typed at a prompt, where the last `;` may be left out. Throws Error.
std::vector<syntax::Item> parse_items(std::shared_ptr<const Source> source);
/// Whether parse_items() fails on `items` only because the text ends too early.
bool is_unfinished(const std::string& items);

/// Reads a source that is one expression, and adds its terms to `file`. The source must outlive the
/// terms.
const syntax::Term* parse_expression(const Source& source, syntax::File& file);

}  // namespace fencil
