#include "frontend/cpp/interpreter.hpp"

#include <utility>

#include "frontend/support/error.hpp"

namespace fencil::cpp {
namespace {

using clang::Stmt;
using llvm::dyn_cast;

constexpr int64_t kMostSteps = 5'000'000;
constexpr int kMostDepth = 20'000;

[[noreturn]] void refuse_pointer() {
  throw Refusal("a stencil cannot use pointers",
                "use a reference, a `std::array`, or an `iterator` over a field");
}

Op op_of(clang::BinaryOperatorKind op) {
  switch (op) {
    case clang::BO_Add: return Op::Add;
    case clang::BO_Sub: return Op::Sub;
    case clang::BO_Mul: return Op::Mul;
    case clang::BO_Div: return Op::Div;
    case clang::BO_Rem: return Op::Fmod;
    case clang::BO_And: return Op::And;
    case clang::BO_Or: return Op::Or;
    case clang::BO_Xor: return Op::Xor;
    case clang::BO_EQ: return Op::Eq;
    case clang::BO_NE: return Op::Ne;
    case clang::BO_LT: return Op::Lt;
    case clang::BO_LE: return Op::Le;
    case clang::BO_GT: return Op::Gt;
    case clang::BO_GE: return Op::Ge;
    default: refuse_pointer();
  }
}

/// Returns the inner expression if `e` only wraps one, and otherwise null.
const clang::Expr* unwrapped(const clang::Expr& e) {
  if (const auto* node = dyn_cast<clang::ParenExpr>(&e)) return node->getSubExpr();
  if (const auto* node = dyn_cast<clang::FullExpr>(&e)) return node->getSubExpr();
  if (const auto* node = dyn_cast<clang::CXXDefaultArgExpr>(&e)) return node->getExpr();
  if (const auto* node = dyn_cast<clang::SubstNonTypeTemplateParmExpr>(&e))
    return node->getReplacement();
  if (const auto* node = dyn_cast<clang::CXXRewrittenBinaryOperator>(&e))
    return node->getSemanticForm();
  if (const auto* node = dyn_cast<clang::CXXBindTemporaryExpr>(&e)) return node->getSubExpr();
  const auto* list = dyn_cast<clang::InitListExpr>(&e);
  return list && list->getNumInits() == 1 && list->isTransparent() ? list->getInit(0) : nullptr;
}

[[noreturn]] void refuse_expression(const clang::Expr& e) {
  if (llvm::isa<clang::CXXNewExpr, clang::CXXDeleteExpr>(e))
    throw Refusal("a stencil cannot allocate memory", "use a local variable, or a `std::array`");
  if (llvm::isa<clang::CXXThrowExpr>(e))
    throw Refusal("a stencil cannot throw or catch", "return NaN, or assign a field of flags");
  if (llvm::isa<clang::StringLiteral, clang::PredefinedExpr>(e))
    throw Refusal("a stencil cannot use strings", "use an `enum`");
  if (e.getType()->isPointerType() || e.getType()->isNullPtrType()) refuse_pointer();
  throw Refusal(
      fmt::format("a stencil cannot use this kind of expression ({})", e.getStmtClassName()),
      "write it with numbers, structs, arrays, functions and lambdas");
}

}  // namespace

void Interpreter::count_step() {
  if (++steps_ <= kMostSteps && depth_ <= kMostDepth && make_room_(kClangDepth)) return;
  throw Refusal("expanding the loops and the calls takes too many steps, or nests too deep",
                "use `lift` for a value that is needed at several positions, and `scan` for a long "
                "recurrence");
}

Value Interpreter::evaluate(const clang::Expr* e) {
  const size_t outer = emitter_.mark;
  locate(e->getSourceRange());
  ++depth_;
  count_step();
  Value value = dispatch(*e);
  --depth_;
  emitter_.mark = outer;
  return value;
}

Value Interpreter::value_of(const clang::Expr* e) {
  return e->isGLValue() && !e->getType()->isFunctionType() ? memory_.load(evaluate(e))
                                                           : evaluate(e);
}

Value Interpreter::dispatch(const clang::Expr& e) {
  if (llvm::isa<clang::ConstantExpr>(e)) {
    if (std::optional<Value> constant = fold(e)) return *std::move(constant);
  }
  if (llvm::isa<clang::CXXBindTemporaryExpr>(e)) check_type(e.getType());
  if (const clang::Expr* inner = unwrapped(e)) return evaluate(inner);
  if (const auto* node = dyn_cast<clang::CastExpr>(&e)) return cast(*node);
  if (const auto* node = dyn_cast<clang::CallExpr>(&e)) return call(*node);
  if (const auto* node = dyn_cast<clang::CXXConstructExpr>(&e)) return construct(*node);
  if (const auto* node = dyn_cast<clang::BinaryOperator>(&e)) return binary(*node);
  switch (e.getStmtClass()) {
    case Stmt::UnaryOperatorClass: return unary(llvm::cast<clang::UnaryOperator>(e));
    case Stmt::DeclRefExprClass: {
      if (std::optional<Value> constant = fold(e)) return *std::move(constant);
      return variable(*llvm::cast<clang::DeclRefExpr>(e).getDecl());
    }
    case Stmt::CXXThisExprClass:
      return initializing_ ? *initializing_ : captured(nullptr).value_or(frame().self);
    case Stmt::CXXDefaultInitExprClass:
      return evaluate(llvm::cast<clang::CXXDefaultInitExpr>(e).getExpr());
    case Stmt::MemberExprClass: {
      const auto& node = llvm::cast<clang::MemberExpr>(e);
      const Value object = evaluate(node.getBase());
      if (const auto* field = dyn_cast<clang::FieldDecl>(node.getMemberDecl()))
        return member(object, *field);
      return variable(*node.getMemberDecl());
    }
    case Stmt::ArraySubscriptExprClass: {
      const auto& node = llvm::cast<clang::ArraySubscriptExpr>(e);
      const auto* decay = dyn_cast<clang::ImplicitCastExpr>(node.getBase());
      if (!decay || decay->getCastKind() != clang::CK_ArrayToPointerDecay) refuse_pointer();
      const Value array = evaluate(decay->getSubExpr());
      check_type(decay->getSubExpr()->getType());
      const uint64_t size =
          context_.getAsConstantArrayType(decay->getSubExpr()->getType())->getZExtSize();
      return memory_.element_of(array, evaluate(node.getIdx()), size);
    }
    case Stmt::MaterializeTemporaryExprClass:
      return memory_.allocate(
          evaluate(llvm::cast<clang::MaterializeTemporaryExpr>(e).getSubExpr()));
    case Stmt::ConditionalOperatorClass: {
      const auto& node = llvm::cast<clang::ConditionalOperator>(e);
      return memory_.branch(
          evaluate(node.getCond()), [&] { return evaluate(node.getTrueExpr()); },
          [&] { return evaluate(node.getFalseExpr()); });
    }
    case Stmt::InitListExprClass: {
      const auto& node = llvm::cast<clang::InitListExpr>(e);
      return aggregate(e.getType(), node.inits(), node.getArrayFiller());
    }
    case Stmt::CXXParenListInitExprClass: {
      const auto& node = llvm::cast<clang::CXXParenListInitExpr>(e);
      return aggregate(e.getType(), node.getInitExprs(), node.getArrayFiller());
    }
    case Stmt::LambdaExprClass: {
      Values captures;
      for (const clang::Expr* capture : llvm::cast<clang::LambdaExpr>(e).capture_inits()) {
        if (!capture) refuse_pointer();
        captures.push_back(evaluate(capture));
      }
      return Value::record(std::move(captures));
    }
    case Stmt::ArrayInitLoopExprClass: {
      const auto& node = llvm::cast<clang::ArrayInitLoopExpr>(e);
      if (!e.getType().isTriviallyCopyableType(context_)) refuse_expression(e);
      return value_of(node.getCommonExpr()->getSourceExpr());
    }
    case Stmt::ImplicitValueInitExprClass:
    case Stmt::CXXScalarValueInitExprClass:
      return e.getType()->isVoidType() ? Value() : blank(e.getType(), true);
    default: break;
  }
  if (std::optional<Value> constant = fold(e)) return *std::move(constant);
  refuse_expression(e);
}

std::optional<Value> Interpreter::captured(const clang::ValueDecl* declared) {
  const auto* method = llvm::dyn_cast_or_null<clang::CXXMethodDecl>(frame().function);
  if (!method || !method->getParent()->isLambda()) return std::nullopt;
  llvm::DenseMap<const clang::ValueDecl*, clang::FieldDecl*> fields;
  clang::FieldDecl* self = nullptr;
  method->getParent()->getCaptureFields(fields, self);
  const clang::FieldDecl* field = declared ? fields.lookup(declared) : self;
  if (!field) return std::nullopt;
  const Value place = member(frame().self, *field);
  return !declared && field->getType()->isPointerType() ? memory_.load(place) : place;
}

Value Interpreter::variable(const clang::ValueDecl& declared) {
  if (const auto found = frame().variables.find(&declared); found != frame().variables.end()) {
    if (!found->second.is(Kind::Unset)) return found->second;
    throw Refusal(fmt::format("`{}` is used in its own initializer", declared.getNameAsString()),
                  "give the part that is needed a variable of its own");
  }
  if (std::optional<Value> place = captured(&declared)) return *std::move(place);
  if (const auto* function = dyn_cast<clang::FunctionDecl>(&declared))
    return {.kind = Value::Kind::Function, .function = function};
  if (const auto found = constants_.find(&declared); found != constants_.end())
    return found->second;
  if (const auto* enumerator = dyn_cast<clang::EnumConstantDecl>(&declared))
    return *from_constant(clang::APValue(enumerator->getInitVal()), declared.getType());
  check_type(declared.getType());
  const auto keep = [&](Value value) {
    return constants_[&declared] = memory_.allocate(std::move(value));
  };
  if (const auto* object = dyn_cast<clang::TemplateParamObjectDecl>(&declared)) {
    if (std::optional<Value> value = from_constant(object->getValue(), declared.getType()))
      return keep(*std::move(value));
  }
  const auto* global = dyn_cast<clang::VarDecl>(&declared);
  const clang::Expr* initializer = global ? global->getAnyInitializer(global) : nullptr;
  const clang::CXXRecordDecl* record =
      context_.getBaseElementType(declared.getType())->getAsCXXRecordDecl();
  const bool is_constant =
      declared.getType().isConstant(context_) && !(record && record->hasMutableFields());
  if (!initializer || (!is_constant && !declared.getType()->isReferenceType())) {
    throw Refusal(fmt::format("`{}` is a global or static variable, and not a constant",
                              declared.getNameAsString()),
                  "make it `constexpr`, or a parameter of the fencil");
  }
  const auto* made = dyn_cast<clang::CXXConstructExpr>(initializer->IgnoreImplicit());
  if (derives_from(declared.getType(), "name") &&
      (made ? made->getNumArgs() == 0 : llvm::isa<clang::InitListExpr>(initializer)))
    return keep(named_handle(*global));
  if (const clang::APValue* constant = global->evaluateValue()) {
    if (std::optional<Value> value = from_constant(*constant, declared.getType()))
      return keep(*std::move(value));
  }
  // This value is not cached in `constants_`, since its names may be local to a function of the
  // fencil text.
  const Value value = evaluate(initializer);
  return declared.getType()->isReferenceType() ? value : memory_.allocate(value);
}

Value Interpreter::member(const Value& object, const clang::FieldDecl& field) {
  check_type(context_.getTypeDeclType(llvm::cast<clang::TypeDecl>(field.getParent())));
  const Value place = Memory::part_of(object, position_of(field));
  return field.getType()->isReferenceType() ? memory_.load(place) : place;
}

Value Interpreter::aggregate(clang::QualType type, llvm::ArrayRef<clang::Expr*> parts,
                             const clang::Expr* filler) {
  if (type->isScalarType()) return parts.empty() ? blank(type, true) : evaluate(parts[0]);
  if (is_handle(type)) return {};
  const Value place = memory_.allocate(blank(type, false));
  const std::vector<clang::QualType> types = parts_of(type);
  for (size_t n = 0; n < types.size(); ++n) {
    const clang::Expr* part = n < parts.size() ? parts[n] : filler;
    if (!part) break;
    const std::optional<Value> outer = initializing_;
    if (llvm::isa<clang::CXXDefaultInitExpr>(part)) initializing_ = place;
    const Value value = evaluate(part);
    initializing_ = outer;
    memory_.store(Memory::part_of(place, n), value);
  }
  return memory_.take(place);
}

Value Interpreter::cast(const clang::CastExpr& e) {
  const clang::Expr* operand = e.getSubExpr();
  switch (e.getCastKind()) {
    case clang::CK_LValueToRValue: {
      check_type(operand->getType());
      Value value = memory_.load(evaluate(operand));
      if (value.is(Value::Kind::Unset)) Emitter::plain_text_of(value);
      return value;
    }
    case clang::CK_NoOp:
    case clang::CK_ConstructorConversion:
    case clang::CK_UserDefinedConversion:
    case clang::CK_FunctionToPointerDecay: return evaluate(operand);
    case clang::CK_ToVoid: return evaluate(operand), Value();
    case clang::CK_IntegralCast:
    case clang::CK_IntegralToBoolean:
    case clang::CK_IntegralToFloating:
    case clang::CK_FloatingToIntegral:
    case clang::CK_FloatingToBoolean:
    case clang::CK_FloatingCast: {
      // A constant may pass through `long double`.
      if (operand->getType()->isSpecificBuiltinType(clang::BuiltinType::LongDouble)) {
        if (std::optional<Value> constant = fold(e)) return *std::move(constant);
      }
      return emitter_.convert(evaluate(operand), dtype_of(e.getType()));
    }
    case clang::CK_DerivedToBase:
    case clang::CK_UncheckedDerivedToBase: {
      Value place = evaluate(operand);
      clang::QualType type = operand->getType()->isPointerType()
                                 ? operand->getType()->getPointeeType()
                                 : operand->getType();
      check_type(type);
      if (is_handle(type)) return place;
      for (const clang::CXXBaseSpecifier* base : e.path()) {
        const auto bases = type->getAsCXXRecordDecl()->bases();
        type = base->getType();
        const auto is_it = [&](const clang::CXXBaseSpecifier& each) {
          return context_.hasSameUnqualifiedType(each.getType(), type);
        };
        place =
            Memory::part_of(std::move(place), std::ranges::find_if(bases, is_it) - bases.begin());
      }
      return place;
    }
    case clang::CK_BaseToDerived:
    case clang::CK_LValueBitCast:
    case clang::CK_LValueToRValueBitCast:
      throw Refusal("a stencil cannot treat an object as one of another type",
                    "convert its value with `static_cast`");
    default:
      if (llvm::isa<clang::StringLiteral>(operand)) refuse_expression(*operand);
      check_type(e.getType());
      refuse_pointer();
  }
}

Value Interpreter::unary(const clang::UnaryOperator& e) {
  const clang::Expr* operand = e.getSubExpr();
  if (e.getOpcode() == clang::UO_AddrOf && !operand->getType()->isFunctionType()) refuse_pointer();
  if (const auto* name = dyn_cast<clang::DeclRefExpr>(operand->IgnoreImpCasts());
      name && frame().cursors.contains(name->getDecl()))
    return frame().cursors.at(name->getDecl());
  Value value = evaluate(operand);
  switch (e.getOpcode()) {
    case clang::UO_AddrOf:
    case clang::UO_Deref:
    case clang::UO_Plus: return value;
    case clang::UO_Minus: return emitter_.compute(Op::Neg, {value});
    case clang::UO_LNot: return emitter_.compute(Op::Not, {value});
    case clang::UO_Not:
      return emitter_.compute(
          Op::Xor, {value, emitter_.convert(Value::number({DType::Int64, -1}), value.dtype)});
    default: break;
  }
  if (!e.isIncrementDecrementOp()) refuse_expression(e);
  const Value one = Value::number(Scalar::of(dtype_of(operand->getType()), 1));
  const Value before = memory_.load(value);
  memory_.store(value, emitter_.compute(e.isIncrementOp() ? Op::Add : Op::Sub, {before, one}));
  return e.isPostfix() ? before : value;
}

Value Interpreter::arithmetic(clang::BinaryOperatorKind op, const Value& a, const Value& b) {
  if (op == clang::BO_Shl || op == clang::BO_Shr)
    return emitter_.shift_bits(a, b, op == clang::BO_Shl);
  return emitter_.compute(op_of(op), {a, b});
}

Value Interpreter::binary(const clang::BinaryOperator& e) {
  const auto right = [&] { return evaluate(e.getRHS()); };
  if (e.getOpcode() == clang::BO_Comma) return evaluate(e.getLHS()), right();
  if (e.isLogicalOp()) {
    const bool is_or = e.getOpcode() == clang::BO_LOr;
    const Memory::Branch decided = [&] { return Value::boolean(is_or); };
    return memory_.branch(evaluate(e.getLHS()), is_or ? decided : right, is_or ? right : decided);
  }
  if (e.getOpcode() != clang::BO_Assign) dtype_of(e.getLHS()->getType());
  if (!e.isAssignmentOp()) {
    const Value left = evaluate(e.getLHS());
    return arithmetic(e.getOpcode(), left, right());
  }
  Value value = right();
  Value place = evaluate(e.getLHS());
  if (const auto* compound = dyn_cast<clang::CompoundAssignOperator>(&e)) {
    const DType wide = dtype_of(compound->getComputationLHSType());
    const auto op = clang::BinaryOperator::getOpForCompoundAssignment(e.getOpcode());
    value =
        arithmetic(op, emitter_.convert(memory_.load(place), wide), emitter_.convert(value, wide));
    value = emitter_.convert(value, dtype_of(e.getType()));
  }
  memory_.store(place, value);
  return place;
}

}  // namespace fencil::cpp
