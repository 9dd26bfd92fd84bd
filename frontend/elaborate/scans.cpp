#include "frontend/elaborate/scans.hpp"

#include <algorithm>

#include "frontend/elaborate/loop_state.hpp"
#include "frontend/ir/extent.hpp"

namespace fencil::elaboration {
namespace {

using Kind = Value::Kind;

bool is_inferred(const Values& settings) {
  return settings.size() == 4 && settings[3].callable && settings[3].callable->name == kInferred;
}

class ScanBuilder {
 public:
  ScanBuilder(Context& context, const Values& settings, Values arguments)
      : c_(context),
        m_(context.module),
        settings_(settings),
        start_(c_.data(settings[2])),
        arguments_(std::move(arguments)) {
    arguments_.insert(arguments_.begin(), start_);
  }

  Value build() {
    const LoopState state = find_loop_state(c_, "the scan", start_, [&](Value before) {
      arguments_[0] = std::move(before);
      return c_.call(settings_[0], arguments_);
    });
    for (Expr start : state.starts) {
      if (start->axes.has(m_.vertical)) {
        c_.refuse(fmt::format("the start value of a scan cannot vary along {}", vertical()),
                  fmt::format("pick a level, as in `x[{} = 0]`", vertical()));
      }
    }
    const Extent levels = range(state.nexts);
    const bool forward = c_.number(settings_[1]).expr->is(1);
    Expr scan = c_.located(m_.scan(m_.vertical, forward, state.variable, levels.lo, levels.hi,
                                   state.starts, state.nexts));
    if (std::ranges::any_of(
            scan->free, [&](int v) { return c_.states.contains(v) || c_.pinned.contains(v); })) {
      c_.refuse(
          "a scan cannot depend on the state of another scan or an `iterate` around it, or on a "
          "`let_here`",
          "run one scan after the other, or carry both states in a tuple");
    }
    return state.result_of(m_, scan);
  }

 private:
  const std::string& vertical() const { return m_.axes[m_.vertical].name; }

  Extent range(std::vector<Expr> reads) {
    if (is_inferred(settings_))
      return {m_.integer(-kUnbounded - ++c_.open_scans), m_.integer(kUnbounded)};
    if (settings_.size() == 4) return {settings_[3].ranges[0].lb, settings_[3].ranges[0].ub};
    for (Expr& e : reads) e = c_.transparent(e);
    const Extent levels = shared_extent(m_, reads, m_.vertical);
    if (!levels) {
      c_.refuse(
          fmt::format("this scan reads no field along {}, so its levels are unknown", vertical()),
          fmt::format("give it a range, `scan(f, forward, init, ({}: lb .. ub))`, or name the "
                      "vertical axis with `vertical Name;`",
                      vertical()));
    }
    return levels;
  }

  Context& c_;
  Module& m_;
  const Values& settings_;
  Value start_;
  Values arguments_;
};

}  // namespace

Value make_scan(Context& context, const Values& settings) {
  Module& m = context.module;
  if (settings.size() != 3 && settings.size() != 4) {
    context.refuse(fmt::format("`scan` takes 3 or 4 arguments, but gets {}", settings.size()),
                   "write `scan(f, forward, init)(arguments...)`");
  }
  if (Expr forward = context.number(settings[1]).expr;
      !forward->is_literal() || forward->dtype != DType::Bool) {
    context.refuse("the direction of a scan must be `true` (forward) or `false`");
  }
  const bool has_range = settings.size() == 4 && !is_inferred(settings);
  if (has_range) {
    const std::vector<AxisRange>& set = settings[3].ranges;
    if (set.size() != 1 || set[0].axis != m.vertical || !set[0].step->is(1) ||
        !set[0].width->is(1)) {
      context.refuse(
          fmt::format("the range of a scan is written `({}: lb .. ub)`, or is `inferred`",
                      m.axes[m.vertical].name));
    }
  }
  Callable scan{"scan", kNone, [&context, settings](Values arguments) {
                  return ScanBuilder(context, settings, std::move(arguments)).build();
                }};
  if (!has_range) {
    scan.over_levels = [&context, settings](const AxisRange& levels) {
      Values ranged(settings.begin(), settings.begin() + 3);
      ranged.push_back({.kind = Kind::Set, .ranges = {levels}});
      return make_scan(context, ranged);
    };
  }
  return Value::function(std::move(scan));
}

}  // namespace fencil::elaboration
