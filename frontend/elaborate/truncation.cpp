#include "frontend/elaborate/truncation.hpp"

#include <algorithm>

namespace fencil::elaboration {
namespace {

constexpr size_t kMostWarnings = 100;

bool has_only_literals(const syntax::Term* term) {
  return term->kind == syntax::Term::Kind::Literal ||
         (term->kind == syntax::Term::Kind::Operator &&
          std::ranges::all_of(term->children, has_only_literals));
}

}  // namespace

bool drops_remainder(const syntax::Term& term, const Values& operands) {
  const auto is_integer_literal = [](const Value& value) {
    return value.weak && value.expr->is_literal() && value.expr->dtype == DType::Int64;
  };
  if (term.op != Op::Div || !std::ranges::all_of(operands, is_integer_literal) ||
      term.span.source->is_generated)
    return false;
  const auto is_zero = [&](Op op) {
    return apply(op, operands[0].expr->literal(), operands[1].expr->literal()).bits == 0;
  };
  // With names, as in `levels / 2`, the integer is often meant. A quotient of 0 hardly ever is.
  return !is_zero(Op::Fmod) && (has_only_literals(&term) || is_zero(Op::Div));
}

Value with_truncation(Value result, Op op, const Values& operands) {
  constexpr std::array kRounding = {Op::FloorDiv, Op::Mod,   Op::Fmod, Op::Floor,
                                    Op::Ceil,     Op::Trunc, Op::Round};
  if (!result.weak || !is_integer(result.expr->dtype) || std::ranges::count(kRounding, op) > 0)
    return result;
  for (const Value& operand : operands) {
    if (!result.truncated) result.truncated = operand.truncated;
  }
  return result;
}

void warn_of_truncation(Context& context, const Value& number, DType to) {
  const syntax::Term* division = number.truncated;
  std::vector<Diagnostic>& warnings = context.module.warnings;
  if (!division || !is_float(to) || !is_integer(number.expr->dtype) ||
      warnings.size() == kMostWarnings || !context.warned.insert(division).second)
    return;
  const auto operand = [&](size_t n) {
    const syntax::Term& child = *division->children[n];
    return fmt::format(fmt::runtime(child.children.size() > 1 ? "({})" : "{}"),
                       child.span.quoted());
  };
  const bool is_plain = division->children[1]->kind == syntax::Term::Kind::Literal;
  warnings.push_back(diagnose_at(
      division->span,
      fmt::format("`{}` divides integers, so it drops the remainder", division->span.quoted()),
      fmt::format("for the fraction, {}; to keep the integer, use `floordiv`",
                  is_plain ? fmt::format("write `{} / {}.0`", operand(0), operand(1))
                           : "write one of the numbers with `.0`")));
  warnings.back().is_warning = true;
}

}  // namespace fencil::elaboration
