// The fencils of a translation unit, their parameters, and the way back from the text to the C++.
#include <clang/AST/Attr.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Lex/Lexer.h>

#include <algorithm>

#include "frontend/cpp/interpreter.hpp"
#include "frontend/support/source.hpp"

namespace fencil::cpp {
namespace {

using llvm::dyn_cast;

bool is_entry(const clang::FunctionDecl& function) {
  return function.isThisDeclarationADefinition() &&
         std::ranges::any_of(function.specific_attrs<clang::AnnotateAttr>(),
                             [](const auto* each) { return each->getAnnotation() == "fencil"; });
}

const clang::TemplateArgumentList& arguments_of(clang::QualType type) {
  return llvm::cast<clang::ClassTemplateSpecializationDecl>(type->getAsCXXRecordDecl())
      ->getTemplateArgs();
}

}  // namespace

bool Interpreter::is_built_in(clang::SourceLocation where) const {
  const clang::SourceManager& sources = context_.getSourceManager();
  return sources.getFilename(sources.getExpansionLoc(where)).starts_with(kBuiltInFolder);
}

void Interpreter::locate(clang::SourceRange range) {
  if (range.isInvalid() || is_built_in(range.getBegin())) return;
  const auto [known, is_new] =
      mark_numbers_.try_emplace({range.getBegin(), range.getEnd()}, marks_.size());
  if (is_new) marks_.push_back(range);
  emitter_.mark = known->second;
}

Value Interpreter::named_handle(const clang::VarDecl& constant) {
  const std::string name = quoted(constant.getNameAsString());
  if (derives_from(constant.getType(), "vertical_axis")) declarations_[name] = "vertical " + name;
  if (derives_from(constant.getType(), "periodic_axes")) {
    for (const clang::TemplateArgument& axis :
         arguments_of(constant.getType())[0].pack_elements()) {
      const std::string line = "periodic " + memory_.load(variable(*axis.getAsDecl())).text;
      declarations_[line] = line;
    }
  }
  if (derives_from(constant.getType(), "connectivity")) {
    const auto end = [&](unsigned n) {
      return memory_.load(variable(*arguments_of(constant.getType())[n].getAsDecl())).text;
    };
    declarations_[name] = fmt::format("connectivity {}: {} -> {}", name, end(0), end(1));
  }
  return {.kind = Value::Kind::Handle, .text = name};
}

bool Interpreter::is_vertical(const Value& axis) const {
  for (const auto& [name, declaration] : declarations_) {
    if (declaration.starts_with("vertical ")) return name == axis.text;
  }
  return axis.text == "K";
}

std::string Interpreter::type_text(clang::QualType type) {
  if (type->isScalarType()) return std::string(name_of(dtype_of(type)));
  if (is_handle(type) || type->isReferenceType() || parts_of(type).empty()) {
    throw Refusal(fmt::format("a parameter of a fencil cannot hold a `{}`",
                              type.getAsString(context_.getPrintingPolicy())),
                  "use a `field`, a number, or a struct of numbers");
  }
  std::vector<std::string> parts;
  for (const clang::QualType part : parts_of(type)) parts.push_back(type_text(part));
  return "{" + join(parts) + "}";
}

std::string Interpreter::entry(Function function) {
  locate(function->getLocation());
  const size_t mark = emitter_.mark;
  if (!function->getReturnType()->isVoidType() || function->isTemplated() ||
      function->isVariadic() || llvm::isa<clang::CXXMethodDecl>(function)) {
    throw Refusal(
        "a fencil must be a plain function that returns void",
        "give a result through a parameter, such as `double& total`, and call a template from it");
  }
  std::vector<std::string> declarations;
  Values arguments;
  for (const clang::ParmVarDecl* declared : function->parameters()) {
    locate(declared->getSourceRange());
    if (declared->getName().empty())
      throw Refusal("a parameter of a fencil needs a name", "hosts bind it by that");
    const std::string name = quoted(declared->getNameAsString());
    const clang::QualType type = declared->getType().getNonReferenceType();
    const auto* record = type->getAsCXXRecordDecl();
    const bool is_field = record && record->getName() == "field" && is_in_header(*record);
    std::string text = type_text(is_field ? arguments_of(type)[0].getAsType() : type);
    Value value{
        .kind = Value::Kind::Handle, .text = name, .varies = is_field, .is_parameter = true};
    if (is_field) {
      std::vector<std::string> axes;
      for (const clang::TemplateArgument& axis : arguments_of(type)[1].pack_elements()) {
        if (axis.getKind() != clang::TemplateArgument::Declaration)
          throw Refusal("an axis of a field must be a constant of its own",
                        "write `inline constexpr axis X;`");
        axes.push_back(Emitter::plain_text_of(memory_.load(variable(*axis.getAsDecl()))));
      }
      if (!axes.empty()) text += "[" + join(axes) + "]";
    } else {
      value = typed(value, type);
    }
    const Value place = memory_.allocate(value);
    arguments.push_back(declared->getType()->isReferenceType() ? place : memory_.load(place));
    declarations.push_back(fmt::format("#{}\n{}: {}", emitter_.mark, name, text));
  }
  emitter_.mark = 0;
  invoke(function, {}, arguments);
  return fmt::format("#{}\nfencil {}(\n{}) {{\n{}}}\n", mark, quoted(function->getNameAsString()),
                     join(declarations, ",\n"), emitter_.take());
}

void Interpreter::find_entries(const clang::DeclContext& scope, std::string& text) {
  for (const clang::Decl* each : scope.decls()) {
    if (each->isImplicit() || is_built_in(each->getLocation())) continue;
    if (llvm::isa<clang::NamespaceDecl, clang::LinkageSpecDecl, clang::CXXRecordDecl>(each))
      find_entries(*llvm::cast<clang::DeclContext>(each), text);
    // These declarations hold even if no code names them.
    if (const auto* constant = dyn_cast<clang::VarDecl>(each);
        constant && (derives_from(constant->getType(), "vertical_axis") ||
                     derives_from(constant->getType(), "periodic_axes"))) {
      locate(constant->getSourceRange());
      variable(*constant);
    }
    if (Function function = each->getAsFunction(); function && is_entry(*function))
      text += entry(function);
  }
}

void Interpreter::report(const Refusal& refusal) {
  clang::DiagnosticsEngine& engine = context_.getDiagnostics();
  const auto say = [&](clang::DiagnosticsEngine::Level level, clang::SourceRange range,
                       const std::string& text) {
    engine.Report(range.getBegin(), engine.getCustomDiagID(level, "%0")) << text << range;
  };
  clang::SourceRange last = marks_[emitter_.mark];
  say(clang::DiagnosticsEngine::Error, last, refusal.what());
  say(clang::DiagnosticsEngine::Note, {}, refusal.remedy);
  for (auto each = frames_.rbegin(); each != frames_.rend(); ++each) {
    if (each->call_site.isInvalid() || each->call_site == last) continue;
    say(clang::DiagnosticsEngine::Note, last = each->call_site, "called from here");
  }
}

Translation Interpreter::finish(std::string text) const {
  const clang::SourceManager& sources = context_.getSourceManager();
  Translation result{.text = std::move(text)};
  for (size_t at = result.text.find('#'); at != std::string::npos;
       at = result.text.find('#', at + 1)) {
    const size_t mark = std::strtoull(&result.text[at + 1], nullptr, 10);
    if (mark == 0 || mark >= marks_.size()) continue;
    const clang::CharSourceRange range = sources.getExpansionRange(marks_[mark]);
    const auto [file, begin] = sources.getDecomposedLoc(range.getBegin());
    const auto [last_file, last] = sources.getDecomposedLoc(range.getEnd());
    const unsigned end =
        last + clang::Lexer::MeasureTokenLength(range.getEnd(), sources, context_.getLangOpts());
    const std::string path = sources.getFilename(range.getBegin()).str();
    if (std::ranges::count(result.files, path) == 0) result.files.push_back(path);
    result.origins.push_back(
        {static_cast<uint32_t>(at),
         static_cast<uint32_t>(std::ranges::find(result.files, path) - result.files.begin()), begin,
         file == last_file ? std::max(begin, end) : begin});
  }
  return result;
}

Translation Interpreter::translate() {
  try {
    std::string text;
    frames_.emplace_back();
    find_entries(*context_.getTranslationUnitDecl(), text);
    if (text.empty()) {
      const clang::SourceManager& sources = context_.getSourceManager();
      locate(sources.getLocForStartOfFile(sources.getMainFileID()));
      throw Refusal("this file has no fencil",
                    "include <fencil/stencil.hpp>, and write `FENCIL void name(...) { ... }`");
    }
    for (const auto& entry : declarations_) text += entry.second + ";\n";
    return finish(std::move(text));
  } catch (const Refusal& refusal) {
    report(refusal);
  } catch (const std::exception& error) {
    // Nothing may be thrown through Clang.
    report({"this cannot be translated: " + diagnostic_of(error).cause, "make the fencil smaller"});
  }
  return {};
}

}  // namespace fencil::cpp
