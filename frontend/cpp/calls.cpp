// Calls, constructors, and the builtins that <fencil/stencil.hpp> is made of.
#include <clang/AST/Attr.h>

#include <algorithm>
#include <utility>

#include "frontend/cpp/interpreter.hpp"
#include "frontend/support/source.hpp"

namespace fencil::cpp {
namespace {

using llvm::dyn_cast;

bool is_builtin(const clang::FunctionDecl& function) {
  const auto* space = dyn_cast<clang::NamespaceDecl>(function.getDeclContext());
  return space && space->getName() == "builtin" && function.isTemplateInstantiation() &&
         space->getQualifiedNameAsString() == "fencil::fn::builtin";
}

/// Returns the pattern of fencil text with which a function of <cmath> is annotated, or nothing for
/// any other function.
std::optional<std::string_view> pattern_of(const clang::FunctionDecl& function) {
  for (const auto* annotation : function.specific_attrs<clang::AnnotateAttr>()) {
    if (annotation->getAnnotation().contains("%0")) return annotation->getAnnotation();
  }
  return std::nullopt;
}

void require_definition(const clang::FunctionDecl& function) {
  const auto* method = dyn_cast<clang::CXXMethodDecl>(&function);
  if (method && llvm::isa<clang::CXXConversionDecl>(method) && method->getParent()->isLambda())
    throw Refusal("a lambda cannot become a function pointer",
                  "take it as `auto`, or as a template parameter");
  if (function.isTrivial() || (function.hasBody() && !function.isVariadic())) return;
  throw Refusal(
      fmt::format("`{}` is not defined here, or has a `...`; a stencil can do no input or output, "
                  "and calls no library",
                  function.getNameAsString()),
      "define it in this file or in one that it includes. To see a value, assign it to a field.");
}

constexpr int kMostNested = 32;

/// Whether `function` may call a function that it is given or has captured. One such function
/// serves all callees of the same type, so entering it again need not be recursion.
bool may_nest(const clang::FunctionDecl& function) {
  const auto* method = dyn_cast<clang::CXXMethodDecl>(&function);
  return (method && method->getParent()->isLambda()) ||
         std::ranges::any_of(function.parameters(), [](const clang::ParmVarDecl* parameter) {
           const clang::QualType type = parameter->getType().getNonReferenceType();
           return type->isFunctionPointerType() || type->isFunctionType();
         });
}

bool any_part_varies(const Value& value) {
  return value.varies || std::ranges::any_of(value.parts, any_part_varies);
}

}  // namespace

Value Interpreter::call(const clang::CallExpr& e) {
  Function function = e.getDirectCallee();
  if (function && is_builtin(*function)) return builtin(e, function->getNameAsString());
  // Clang's own evaluator may recurse, and knows the compiler's builtins.
  if (function && (function->isConstexprSpecified() || function->getBuiltinID() != 0)) {
    if (std::optional<Value> constant = fold(e)) return *std::move(constant);
  }
  if (!function) function = static_cast<Function>(value_of(e.getCallee()).function);
  if (!function)
    throw Refusal("this calls through a pointer that leads to no function",
                  "call a function or a lambda");
  const std::optional<std::string_view> text = pattern_of(*function);
  if (!text) require_definition(*function);

  llvm::ArrayRef<const clang::Expr*> given(e.getArgs(), e.getNumArgs());
  const auto* method = dyn_cast<clang::CXXMethodDecl>(function);
  const clang::Expr* object = nullptr;
  if (const auto* access = dyn_cast<clang::MemberExpr>(e.getCallee()->IgnoreParenImpCasts());
      access && method)
    object = access->getBase();
  if (method && llvm::isa<clang::CXXOperatorCallExpr>(e)) {
    object = given.front();
    given = given.drop_front();
  }
  // The right side of an assignment is evaluated first.
  const auto* as_operator = dyn_cast<clang::CXXOperatorCallExpr>(&e);
  const bool assigns = as_operator && as_operator->isAssignmentOp();
  Value self = object && !assigns ? evaluate(object) : Value();
  Values arguments(given.size());
  for (size_t n = 0; n < given.size(); ++n) {
    const size_t next = assigns ? given.size() - 1 - n : n;
    arguments[next] = evaluate(given[next]);
  }
  if (object && assigns) self = evaluate(object);

  if (text) {
    for (Value& argument : arguments) argument = memory_.allocate(argument);
    bool varies = false;
    const std::string expanded = expand(*text, arguments, false, varies);
    return typed(emitter_.define(expanded, varies), e.getType());
  }
  if (method && method->isTrivial() && assigns) {
    Value value = memory_.load(arguments[0]);
    if (value.is_parameter) value = emitter_.define(emitter_.text_of(value), true);
    memory_.store(self, value);
    return self;
  }
  if (llvm::isa<clang::CXXDestructorDecl>(function)) return {};
  return invoke(function, std::move(self), arguments);
}

Value Interpreter::construct(const clang::CXXConstructExpr& e) {
  const clang::CXXConstructorDecl* constructor = e.getConstructor();
  const clang::QualType type = e.getType();
  check_type(type);
  if (constructor->isCopyOrMoveConstructor() && constructor->isTrivial()) {
    const Value value = value_of(e.getArg(0));
    const bool leaves_field =
        value.is(Kind::Handle) && value.is_parameter && !derives_from(type, "field");
    return leaves_field ? emitter_.define(emitter_.text_of(value), true) : value;
  }
  // A constructor that is not trivial starts from zeros, since the enclosing object may have been
  // zeroed. If it was not, a member that stays unset may hold anything.
  Value made = blank(type, e.requiresZeroInitialization() || !constructor->isTrivial());
  if (constructor->isTrivial()) return made;
  require_definition(*constructor);
  const Value place = memory_.allocate(std::move(made));
  Values arguments;
  for (const clang::Expr* argument : e.arguments()) arguments.push_back(evaluate(argument));
  const auto run = [&](const auto& self, const Value& at, clang::QualType of) -> void {
    if (!of->isArrayType()) invoke(constructor, at, arguments);
    if (!of->isArrayType()) return;
    const std::vector<clang::QualType> elements = parts_of(of);
    for (size_t n = 0; n < elements.size(); ++n) self(self, Memory::part_of(at, n), elements[n]);
  };
  run(run, place, type);
  return memory_.take(place);
}

void Interpreter::initialize_members(const clang::CXXConstructorDecl& constructor) {
  const std::vector<clang::QualType> types =
      parts_of(context_.getTypeDeclType(llvm::cast<clang::TypeDecl>(constructor.getParent())));
  for (const clang::CXXCtorInitializer* each : constructor.inits()) {
    if (each->isIndirectMemberInitializer())
      throw Refusal("a stencil cannot use an anonymous struct or union", "give it a name");
    Value place = frame().self;
    if (each->isMemberInitializer())
      place = Memory::part_of(place, position_of(*each->getMember()));
    if (each->isBaseInitializer()) {
      const auto is_it = [&](clang::QualType type) {
        return context_.hasSameUnqualifiedType(type, {each->getBaseClass(), 0});
      };
      place = Memory::part_of(place, std::ranges::find_if(types, is_it) - types.begin());
    }
    // A trivial constructor leaves the zeros that the object may have been given.
    const auto* made = dyn_cast<clang::CXXConstructExpr>(each->getInit());
    if (made && made->getNumArgs() == 0 && made->getConstructor()->isTrivial() &&
        !made->requiresZeroInitialization())
      continue;
    memory_.store(place, evaluate(each->getInit()));
  }
}

Value Interpreter::invoke(Function function, Value self, const Values& arguments) {
  const clang::Stmt* body = function->getBody(function);
  if (std::ranges::count(frames_, function, &Frame::function) >=
      (may_nest(*function) ? kMostNested : 1)) {
    throw Refusal(fmt::format("`{}` calls itself, and a stencil cannot use recursion",
                              function->getNameAsString()),
                  "use a loop, a template, or `scan`");
  }
  const auto flag = [&] { return memory_.allocate(Value::boolean(false)); };
  frames_.push_back({function,
                     marks_[emitter_.mark],
                     std::move(self),
                     {},
                     {},
                     memory_.allocate({}),
                     flag(),
                     flag(),
                     flag()});
  const std::optional<Value> outer = std::exchange(initializing_, std::nullopt);
  const size_t mark = emitter_.mark;
  for (unsigned n = 0; n < function->getNumParams(); ++n)
    declare(*function->getParamDecl(n), arguments[n]);
  if (const auto* constructor = dyn_cast<clang::CXXConstructorDecl>(function))
    initialize_members(*constructor);
  execute(body);
  const Value result = memory_.load(frame().result, true);
  emitter_.mark = mark;
  initializing_ = outer;
  frames_.pop_back();
  return result;
}

std::string Interpreter::expand(std::string_view pattern, const Values& places, bool is_uniform,
                                bool& varies) {
  const auto text_of = [&](const Value& place) {
    const Value value = memory_.load(place);
    varies = varies || any_part_varies(value);
    return is_uniform && value.is(Kind::Handle) ? Emitter::plain_text_of(value)
                                                : emitter_.text_of(value);
  };
  std::string text;
  for (size_t at = 0; at < pattern.size(); ++at) {
    const char kind = pattern[at];
    const size_t n = at + 1 < pattern.size() ? pattern[at + 1] - '0' : SIZE_MAX;
    const bool takes_rest = kind == '&' || kind == '|';
    if ((kind != '%' && kind != '$' && !takes_rest) || n >= places.size() + takes_rest) {
      text += kind;
      continue;
    }
    ++at;
    if (kind == '$') {
      const Value target = memory_.load(places[n], true);
      if (!target.is_parameter)
        throw Refusal("the target is not a parameter of the fencil",
                      "declare it as one; a scalar must be a reference, such as `double& total`");
      text += target.text;
      continue;
    }
    std::vector<std::string> texts;
    for (const Value& place : std::span(places).subspan(n, takes_rest ? places.size() - n : 1))
      texts.push_back(text_of(place));
    text += join(texts, kind == '|' ? "; " : ", ");
  }
  return text;
}

Value Interpreter::as_function(const clang::Expr& lambda, bool is_stencil) {
  const clang::CXXRecordDecl* closure = lambda.getType()->getAsCXXRecordDecl();
  if (!closure || !closure->isLambda() || closure->isGenericLambda())
    throw Refusal("fencil::fn::builtin is private", "use `lift`, `scan`, `reduce` or `map_list`");
  Function function = closure->getLambdaCallOperator();
  const Value self = evaluate(&lambda);
  stencils_ += is_stencil;
  return emitter_.function(function->getNumParams(), is_stencil, [&](Values arguments) {
    return memory_.isolated([&] {
      for (unsigned n = 0; n < arguments.size(); ++n) {
        const clang::QualType type = function->getParamDecl(n)->getType();
        arguments[n] = typed(arguments[n], type);
        if (type->isReferenceType()) arguments[n] = memory_.allocate(arguments[n]);
      }
      return invoke(function, self, arguments);
    });
  });
}

Value Interpreter::builtin(const clang::CallExpr& e, const std::string& name) {
  if (name == "function" || name == "stencil") return as_function(*e.getArg(0), name == "stencil");
  const auto* pattern =
      e.getNumArgs() > 0 ? dyn_cast<clang::StringLiteral>(e.getArg(0)->IgnoreImpCasts()) : nullptr;
  if (!pattern)
    throw Refusal("fencil::fn::builtin is private", "use the rest of <fencil/stencil.hpp>");
  Values places;
  for (unsigned n = 1; n < e.getNumArgs(); ++n) places.push_back(evaluate(e.getArg(n)));
  bool varies = false;
  const std::string text = expand(pattern->getString(), places, name == "uniform", varies);
  if (name == "phrase") return {.kind = Kind::Handle, .text = text};
  if (name == "statement") return memory_.statement(text), Value();
  // A search along a column gains nothing from constant indices.
  const bool reads_level =
      pattern->getString().ends_with("= %2]") && is_vertical(memory_.load(places[1]));
  for (const Value& place : reads_level ? Values() : places)
    memory_.picking_counters |= memory_.load(place, true).counters;
  // A term varies with the position, unless it is a move whose amounts do not vary.
  return typed(
      emitter_.define(text, name == "term" && (varies || !derives_from(e.getType(), "move"))),
      e.getType());
}

}  // namespace fencil::cpp
