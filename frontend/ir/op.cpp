#include "frontend/ir/op.hpp"

#include <array>

namespace fencil {
namespace {

using enum OpKind;

constexpr auto kOps = std::to_array<OpInfo>({
    {Op::Add, "plus", 2, Arithmetic, "+"},
    {Op::Sub, "minus", 2, Arithmetic, "-"},
    {Op::Mul, "multiplies", 2, Arithmetic, "*"},
    {Op::Div, "divides", 2, Arithmetic, "/"},
    {Op::FloorDiv, "floordiv", 2, Arithmetic, ""},
    {Op::Mod, "mod", 2, Arithmetic, "%"},
    {Op::Fmod, "fmod", 2, Arithmetic, ""},
    {Op::Power, "power", 2, Arithmetic, ""},
    {Op::Min, "minimum", 2, Arithmetic, ""},
    {Op::Max, "maximum", 2, Arithmetic, ""},
    {Op::Eq, "eq", 2, Comparison, "=="},
    {Op::Ne, "not_eq", 2, Comparison, "!="},
    {Op::Lt, "less", 2, Comparison, "<"},
    {Op::Le, "less_equal", 2, Comparison, "<="},
    {Op::Gt, "greater", 2, Comparison, ">"},
    {Op::Ge, "greater_equal", 2, Comparison, ">="},
    {Op::And, "and_", 2, Logical, "and"},
    {Op::Or, "or_", 2, Logical, "or"},
    {Op::Xor, "xor_", 2, Logical, ""},
    {Op::Not, "not_", 1, Logical, "not"},
    {Op::Neg, "neg", 1, Arithmetic, "-"},
    {Op::Abs, "abs", 1, Arithmetic, ""},
    {Op::Floor, "floor", 1, Arithmetic, ""},
    {Op::Ceil, "ceil", 1, Arithmetic, ""},
    {Op::Trunc, "trunc", 1, Arithmetic, ""},
    {Op::Round, "round", 1, Arithmetic, ""},
    {Op::Sign, "sign", 1, Arithmetic, ""},
    {Op::IsFinite, "isfinite", 1, Predicate, ""},
    {Op::IsInf, "isinf", 1, Predicate, ""},
    {Op::IsNan, "isnan", 1, Predicate, ""},
    {Op::Sqrt, "sqrt", 1, Math, ""},
    {Op::Cbrt, "cbrt", 1, Math, ""},
    {Op::Exp, "exp", 1, Math, ""},
    {Op::Log, "log", 1, Math, ""},
    {Op::Gamma, "gamma", 1, Math, ""},
    {Op::Sin, "sin", 1, Math, ""},
    {Op::Cos, "cos", 1, Math, ""},
    {Op::Tan, "tan", 1, Math, ""},
    {Op::ArcSin, "arcsin", 1, Math, ""},
    {Op::ArcCos, "arccos", 1, Math, ""},
    {Op::ArcTan, "arctan", 1, Math, ""},
    {Op::Sinh, "sinh", 1, Math, ""},
    {Op::Cosh, "cosh", 1, Math, ""},
    {Op::Tanh, "tanh", 1, Math, ""},
    {Op::ArcSinh, "arcsinh", 1, Math, ""},
    {Op::ArcCosh, "arccosh", 1, Math, ""},
    {Op::ArcTanh, "arctanh", 1, Math, ""},
    {Op::ArcTan2, "arctan2", 2, Math, ""},
    {Op::Hypot, "hypot", 2, Math, ""},
    {Op::Log10, "log10", 1, Math, ""},
    {Op::Log2, "log2", 1, Math, ""},
    {Op::Log1p, "log1p", 1, Math, ""},
    {Op::Expm1, "expm1", 1, Math, ""},
    {Op::Erf, "erf", 1, Math, ""},
    {Op::Erfc, "erfc", 1, Math, ""},
});

constexpr size_t row_of(Op op) { return static_cast<size_t>(op) - static_cast<size_t>(Op::Add); }

static_assert(
    [] {
      for (size_t i = 0; i < kOps.size(); ++i) {
        if (row_of(kOps[i].op) != i) return false;
      }
      return true;
    }(),
    "the table follows the enum");

}  // namespace

std::span<const OpInfo> builtin_ops() { return kOps; }

const OpInfo& info_of(Op op) { return kOps.at(row_of(op)); }

}  // namespace fencil
