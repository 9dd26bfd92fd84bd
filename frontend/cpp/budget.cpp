#include "frontend/cpp/budget.hpp"

#include <clang/AST/ASTConsumer.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Parse/Parser.h>
#include <clang/Sema/Sema.h>
#include <clang/Sema/TemplateInstCallback.h>
#include <fmt/format.h>
#include <llvm/Support/PrettyStackTrace.h>

namespace fencil::cpp {
namespace {

constexpr int64_t kMostCppTokens = 2'000'000;
/// Some of Clang's checks take time with the square of an expression's length.
constexpr int64_t kLongestStatement = 30'000;
constexpr int64_t kMostInstantiations = 1'000'000;
/// Parsing may use only an eighth of a deep stack, since later walks of the tree may have larger
/// frames.
constexpr intptr_t kMostStackBytes = intptr_t{64} << 20;

struct Exhausted {
  clang::SourceLocation place;
  std::string cause;
};

intptr_t stack_position() { return reinterpret_cast<intptr_t>(__builtin_frame_address(0)); }

/// Limits the tokens and the stack of the parser. Tokens that only macros and directives consume
/// count too.
class TokenCounter {
 public:
  explicit TokenCounter(MakeRoom make_room) : make_room_(make_room) {}

  void operator()(const clang::Token& token) {
    since_semicolon_ =
        token.is(clang::tok::semi) || token.is(clang::tok::eod) ? 0 : since_semicolon_ + 1;
    if (++tokens_ > kMostCppTokens) {
      throw Exhausted{token.getLocation(),
                      fmt::format("the source has more than {} tokens once its macros are expanded",
                                  kMostCppTokens)};
    }
    if (since_semicolon_ > kLongestStatement) {
      throw Exhausted{
          token.getLocation(),
          fmt::format("this statement has more than {} tokens once its macros are expanded",
                      kLongestStatement)};
    }
    if (start_ - stack_position() > kMostStackBytes)
      throw Exhausted{token.getLocation(), "this is nested too deep"};
    // A long statement makes a deep tree. So may a long source, through lambdas in expressions.
    if (!make_room_(static_cast<int>(kClangDepth + tokens_ / 4 + 4 * since_semicolon_)))
      throw Exhausted{token.getLocation(), "the stack cannot be extended to read this"};
  }

 private:
  MakeRoom make_room_;
  intptr_t start_ = stack_position();
  int64_t tokens_ = 0;
  int64_t since_semicolon_ = 0;
};

class InstantiationCounter : public clang::TemplateInstantiationCallback {
 public:
  void initialize(const clang::Sema& /*sema*/) override {}
  void finalize(const clang::Sema& /*sema*/) override {}
  void atTemplateEnd(const clang::Sema& /*sema*/,
                     const clang::Sema::CodeSynthesisContext& /*step*/) override {}
  void atTemplateBegin(const clang::Sema& /*sema*/,
                       const clang::Sema::CodeSynthesisContext& step) override {
    if (++steps_ <= kMostInstantiations) return;
    throw Exhausted{
        step.PointOfInstantiation,
        fmt::format("instantiating the templates takes more than {} steps", kMostInstantiations)};
  }

 private:
  int64_t steps_ = 0;
};

}  // namespace

void parse_within_budget(clang::CompilerInstance& compiler, MakeRoom make_room) {
  compiler.getPreprocessor().setPreprocessToken(true);
  compiler.getPreprocessor().setTokenWatcher(TokenCounter(make_room));
  compiler.createSema(clang::TU_Complete, nullptr);
  compiler.getSema().TemplateInstCallbacks.push_back(std::make_unique<InstantiationCounter>());
  // Clang has no way to stop: after a fatal error it parses on. So an exception leaves Clang's
  // frames without running their destructors, as its own crash recovery does, and leaks what those
  // frames own. The parser lives here and must not leak, because it has to take its handlers back
  // from the preprocessor.
  clang::Parser parser(compiler.getPreprocessor(), compiler.getSema(), false);
  const void* frames = llvm::SavePrettyStackState();
  try {
    compiler.getPreprocessor().EnterMainSourceFile();
    parser.Initialize();
    compiler.getSema().PushExpressionEvaluationContext(
        clang::Sema::ExpressionEvaluationContext::PotentiallyEvaluated);
    clang::Parser::DeclGroupPtrTy declared;
    auto state = clang::Sema::ModuleImportState::FirstDecl;
    bool is_at_end = parser.ParseFirstTopLevelDecl(declared, state);
    while (!is_at_end) is_at_end = parser.ParseTopLevelDecl(declared, state);
    compiler.getSema().PopExpressionEvaluationContext();
  } catch (const Exhausted& exhausted) {
    llvm::RestorePrettyStackState(frames);
    clang::DiagnosticsEngine& engine = compiler.getDiagnostics();
    const clang::SourceLocation place =
        compiler.getSourceManager().getExpansionLoc(exhausted.place);
    engine.setSuppressAllDiagnostics(false);
    engine.Report(place, engine.getCustomDiagID(clang::DiagnosticsEngine::Error, "%0"))
        << exhausted.cause;
    return;
  }
  compiler.getASTConsumer().HandleTranslationUnit(compiler.getASTContext());
}

}  // namespace fencil::cpp
