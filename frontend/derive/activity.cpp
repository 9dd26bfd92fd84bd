#include "frontend/derive/activity.hpp"

#include <algorithm>

namespace fencil::derive {

bool is_smooth_in(Expr e, size_t i) {
  constexpr std::array kSteps = {Op::Floor, Op::Ceil, Op::Trunc, Op::Round, Op::Sign, Op::FloorDiv};
  return is_float(e->dtype) && is_float((*e)[i]->dtype) && std::ranges::count(kSteps, e->op) == 0;
}

FieldSet Activity::spread(const Body& body, FieldSet inputs) {
  for (size_t known = 0; std::exchange(known, inputs.size()) < inputs.size();) {
    for_each_statement(body, [&](const Statement& statement) {
      Activity is_active(inputs);
      const bool folds = statement.kind == Statement::Kind::Fold;
      if (folds && is_active(statement.value)) inputs.insert(statement.target);
      for (const Segment& segment : statement.segments) {
        for (const Output& output : segment.outputs) {
          if (is_active(output.value)) inputs.insert(folds ? statement.target : output.target);
        }
      }
    });
  }
  return inputs;
}

bool Activity::operator()(Expr e, const std::function<bool(State)>& is_varied) {
  const Sources& sources = sources_of(e);
  return sources.has_field || (is_varied && std::ranges::any_of(sources.states, is_varied));
}

bool Activity::Sources::add(const Sources& other, int bound_variable) {
  bool is_new = other.has_field && !std::exchange(has_field, true);
  for (const State& state : other.states)
    is_new = (state.first != bound_variable && states.insert(state).second) || is_new;
  return is_new;
}

const Activity::Sources& Activity::sources_of(Expr e) {
  if (const auto found = known_.find(e); found != known_.end()) return found->second;
  Sources sources;
  if (!is_float(e->dtype)) return known_[e];
  if (e->op == Op::Field) {
    sources.has_field = has(e->ref);
  } else if (e->op == Op::Var) {
    sources.states.emplace(e->ref, e->attr);
  } else if (e->op == Op::Get) {
    sources = sources_of_loop((*e)[0])[e->ref];
  } else if (e->op == Op::Let) {
    const Sources& body = sources_of((*e)[1]);
    sources.add(body, e->variable());
    if (body.states.contains({e->variable(), 0})) sources.add(sources_of((*e)[0]));
  } else {
    for (size_t i = 0; i < e->operands.size(); ++i) {
      if (is_smooth_in(e, i)) sources.add(sources_of((*e)[i]));
    }
  }
  return known_[e] = std::move(sources);
}

std::vector<Activity::Sources> Activity::sources_of_loop(Expr loop) {
  std::vector<Sources> all(loop->states());
  for (size_t n = 0; n < all.size(); ++n) {
    all[n].add(sources_of(loop->starts()[n]));
    all[n].add(sources_of(loop->nexts()[n]), loop->variable());
  }
  for (bool has_grown = true; std::exchange(has_grown, false);) {
    for (size_t n = 0; n < all.size(); ++n) {
      for (const auto& [variable, component] : sources_of(loop->nexts()[n]).states) {
        if (variable == loop->variable() && std::cmp_not_equal(component, n))
          has_grown = all[n].add(all[component]) || has_grown;
      }
    }
  }
  return all;
}

}  // namespace fencil::derive
