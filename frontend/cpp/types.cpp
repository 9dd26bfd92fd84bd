// C++'s types and constants as values.
#include "frontend/cpp/interpreter.hpp"

#include <algorithm>

#include "frontend/support/error.hpp"

namespace fencil::cpp {
namespace {

constexpr uint64_t kMostElements = 4096;

}  // namespace

bool Interpreter::is_in_header(const clang::Decl& declared) {
  for (const auto* scope = declared.getDeclContext(); scope; scope = scope->getParent()) {
    const auto* space = llvm::dyn_cast<clang::NamespaceDecl>(scope);
    if (space && space->getName() == "fn") return space->getQualifiedNameAsString() == "fencil::fn";
  }
  return false;
}

bool Interpreter::derives_from(clang::QualType type, std::string_view name) {
  const clang::CXXRecordDecl* record = type->getAsCXXRecordDecl();
  if (!record || !record->hasDefinition()) return false;
  if (std::string_view(record->getName()) == name && is_in_header(*record)) return true;
  return std::ranges::any_of(record->bases(), [&](const clang::CXXBaseSpecifier& base) {
    return derives_from(base.getType(), name);
  });
}

DType Interpreter::dtype_of(clang::QualType type) const {
  if (const auto* enumeration = type->getAs<clang::EnumType>())
    return dtype_of(enumeration->getDecl()->getIntegerType());
  if (type->isPointerType() || type->isMemberPointerType() || type->isNullPtrType())
    throw Refusal("a stencil cannot use pointers",
                  "use a reference, a `std::array`, or an `iterator` over a field");
  if (type->isBooleanType()) return DType::Bool;
  if (type->isSpecificBuiltinType(clang::BuiltinType::Float)) return DType::Float32;
  if (type->isSpecificBuiltinType(clang::BuiltinType::Double)) return DType::Float64;
  if (type->isBuiltinType() && type->isIntegerType()) {
    const std::string name =
        fmt::format("{}int{}", type->isSignedIntegerType() ? "" : "u", context_.getTypeSize(type));
    if (const std::optional<DType> known = dtype_named(name)) return *known;
  }
  throw Refusal(fmt::format("a stencil has no numbers of type `{}`",
                            type.getUnqualifiedType().getAsString(context_.getPrintingPolicy())),
                "use `double`, `float`, `bool`, or an integer of up to 64 bits");
}

void Interpreter::check_type(clang::QualType type) const {
  type = type.getNonReferenceType();
  if (type.isVolatileQualified()) throw Refusal("a stencil cannot use `volatile`", "leave it out");
  if (type->isFunctionType() || type->isFunctionPointerType()) return;
  if (const clang::ArrayType* array = context_.getAsArrayType(type)) {
    const auto* sized = llvm::dyn_cast<clang::ConstantArrayType>(array);
    if (!sized || sized->getZExtSize() > kMostElements ||
        context_.getConstantArrayElementCount(sized) > kMostElements) {
      throw Refusal(
          fmt::format("an array needs a constant size of at most {} elements", kMostElements),
          "make a larger one a field of the fencil");
    }
    check_type(array->getElementType());
    return;
  }
  const clang::CXXRecordDecl* record = type->getAsCXXRecordDecl();
  if (!record) dtype_of(type);
  if (!record || !record->hasDefinition()) return;
  if (record->isUnion()) throw Refusal("a stencil cannot use a union", "use a struct");
  if (record->isDynamicClass())
    throw Refusal("a stencil cannot use virtual functions or bases", "use a template, or a lambda");
  if (record->hasNonTrivialDestructor())
    throw Refusal("a stencil cannot use a type with a destructor", "call a function in its place");
  if (std::ranges::any_of(record->fields(), &clang::FieldDecl::isBitField))
    throw Refusal("a stencil cannot use bit-fields", "use plain members");
  if (is_handle(type) && !is_in_header(*record))
    throw Refusal("a stencil cannot derive from a type of <fencil/stencil.hpp>",
                  "make it a member");
}

std::vector<clang::QualType> Interpreter::parts_of(clang::QualType type) const {
  check_type(type);
  if (const clang::ConstantArrayType* array = context_.getAsConstantArrayType(type))
    return {array->getZExtSize(), array->getElementType()};
  std::vector<clang::QualType> parts;
  const clang::CXXRecordDecl* record = type->getAsCXXRecordDecl();
  for (const clang::CXXBaseSpecifier& base : record->bases()) parts.push_back(base.getType());
  for (const clang::FieldDecl* field : record->fields()) parts.push_back(field->getType());
  return parts;
}

size_t Interpreter::position_of(const clang::FieldDecl& member) {
  return llvm::cast<clang::CXXRecordDecl>(member.getParent())->getNumBases() +
         member.getFieldIndex();
}

Value Interpreter::blank(clang::QualType type, bool zeroed) const {
  check_type(type);
  if (is_handle(type) || type->isReferenceType() || type->isPointerType()) return {};
  if (type->isScalarType()) return zeroed ? Value::number(Scalar::of(dtype_of(type), 0)) : Value();
  if (context_.getTypeSizeInChars(type).getQuantity() > int64_t{16 * kMostElements})
    throw Refusal("this object is too large for a stencil", "make its arrays fields of the fencil");
  Values parts;
  for (const clang::QualType part : parts_of(type)) parts.push_back(blank(part, zeroed));
  return Value::record(std::move(parts));
}

std::optional<Value> Interpreter::from_constant(const clang::APValue& constant,
                                                clang::QualType type) const {
  if (constant.isInt()) {
    const DType dtype = dtype_of(type);
    return Value::number(
        {dtype, static_cast<int64_t>(constant.getInt().extOrTrunc(64).getZExtValue())});
  }
  if (constant.isFloat()) {
    const DType dtype = dtype_of(type);
    return Value::number(Scalar::of(dtype, constant.getFloat().convertToDouble()));
  }
  if ((!constant.isArray() && !constant.isStruct()) || is_handle(type)) return std::nullopt;
  Values parts;
  for (const clang::QualType part : parts_of(type)) {
    const auto n = static_cast<unsigned>(parts.size());
    const clang::APValue& inner = constant.isArray() ? (n < constant.getArrayInitializedElts()
                                                            ? constant.getArrayInitializedElt(n)
                                                            : constant.getArrayFiller())
                                  : n < constant.getStructNumBases()
                                      ? constant.getStructBase(n)
                                      : constant.getStructField(n - constant.getStructNumBases());
    std::optional<Value> value = from_constant(inner, part);
    if (!value) return std::nullopt;
    parts.push_back(*std::move(value));
  }
  return Value::record(std::move(parts));
}

std::optional<Value> Interpreter::fold(const clang::Expr& e) const {
  clang::APValue constant;
  if (!e.isPRValue() || e.getType()->isVoidType() || !e.isCXX11ConstantExpr(context_, &constant))
    return std::nullopt;
  return from_constant(constant, e.getType());
}

Value Interpreter::typed(const Value& handle, clang::QualType type) {
  type = type.getNonReferenceType();
  if (is_handle(type)) return handle;
  Value made = handle;
  if (type->isScalarType()) {
    made.kind = Value::Kind::Number;
    made.dtype = dtype_of(type);
    return made;
  }
  Values parts;
  for (const clang::QualType part : parts_of(type)) {
    made.text = fmt::format("{}[{}]", handle.text, parts.size());
    parts.push_back(typed(made, part));
  }
  return Value::record(std::move(parts));
}

}  // namespace fencil::cpp
