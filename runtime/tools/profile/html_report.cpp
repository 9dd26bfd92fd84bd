// A profile as one page, with no script and nothing to fetch.
#include <array>
#include <map>

#include "frontend/support/error.hpp"
#include "runtime/tools/profile/summary.hpp"

namespace fencil {
namespace {

constexpr const char* kHead = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>fencil profile</title><style>
:root { color-scheme: light dark; --ink: #1c2330; --faint: #667085; --rule: #d9dee7; --paper: #fff }
@media (prefers-color-scheme: dark) { :root { --ink: #e6e9ef; --faint: #9aa4b5; --rule: #3a4252; --paper: #161a22 } }
body { font: 15px/1.5 system-ui, sans-serif; color: var(--ink); background: var(--paper); max-width: 1000px; margin: 2em auto; padding: 0 1em }
h2 { margin-top: 1.8em } h2, h3, p, li { overflow-wrap: anywhere } p { margin: .3em 0 }
h3, code, td:nth-child(-n+2) { font: 13px ui-monospace, monospace } h3 { font-weight: bold; margin: 1.2em 0 0 }
ul { margin: .3em 0 } .note, .kernels summary { color: var(--faint) } .kernels { margin-left: 2.5em }
summary { cursor: pointer } summary h2 { display: inline; font-size: 17px } body > details { margin: .8em 0 }
table { border-collapse: collapse; width: 100%; margin: 1em 0; font-variant-numeric: tabular-nums }
td, th { text-align: right; padding: .2em .5em; border-bottom: 1px solid var(--rule); white-space: nowrap }
td:nth-child(-n+2), th:nth-child(-n+2), .words { text-align: left; white-space: normal; overflow-wrap: anywhere }
td:nth-child(2) { min-width: 14ch } td.words { font: 13px ui-monospace, monospace }
.share { min-width: 4em; background: linear-gradient(to right, #2f6fb766 var(--share), transparent 0) }
svg { font: 12px system-ui, sans-serif; fill: var(--ink); width: 100% } line { stroke: var(--rule) }
.roof { fill: none; stroke: var(--ink); stroke-width: 2 } rect, circle { stroke: var(--paper); stroke-width: .5 }
rect:hover, circle:hover { stroke: var(--ink); stroke-width: 1.5 } .on { fill: #fff; pointer-events: none; font-size: 11px }
.call { fill: #667085 } .statement { fill: #2f6fb7 } rect.kernel { fill: #1f8a70 } .compile, .prepare { fill: #8a5cc2 }
.wait { fill: #c8443c } .exchange { fill: #c97a12 } .copy, .reorder { fill: #a8608a }
</style></head><body><h1>fencil profile</h1>
)";
constexpr auto kCategories = std::to_array<std::string_view>(
    {"call", "statement", "kernel", "exchange", "wait", "copy", "reorder", "prepare", "compile"});
constexpr size_t kMostBars = 4000;
constexpr size_t kMostNamedPoints = 12;

std::string escaped(std::string_view text) {
  std::string safe;
  for (const char c : text) {
    const auto code = static_cast<unsigned char>(c);
    safe += std::string_view("<>&\"'").find(c) != std::string_view::npos
                ? fmt::format("&#{};", code)
            : code < ' ' ? " "
                         : std::string(1, c);
  }
  return safe;
}

/// What stands in backquotes is code.
std::string marked_up(const std::string& sentence) {
  std::string html;
  bool is_code = false;
  for (const char c : escaped(sentence))
    html += c != '`' ? std::string(1, c) : (is_code = !is_code) ? "<code>" : "</code>";
  return is_code ? html + "</code>" : html;
}

/// What fits the legend of the roofline.
std::string shortened(std::string name) {
  size_t end = 42;
  if (name.size() <= end) return name;
  // The cut must not divide a character.
  while (end > 0 && (name[end] & 0xC0) == 0x80) --end;
  return name.erase(end) + "...";
}

std::string label(double x, double y, const char* anchor, std::string_view text) {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", x, y, anchor,
                     escaped(text));
}

std::string rule(double x1, double y1, double x2, double y2) {
  return fmt::format(R"(<line x1="{:.1f}" y1="{:.1f}" x2="{:.1f}" y2="{:.1f}"/>)", x1, y1, x2, y2);
}

/// The third column is a share, which also gets a bar.
std::string table_of(const TextTable& table) {
  if (table.empty()) return {};
  std::string html = "<table>";
  for (const Cells& row : table) {
    html += "<tr>";
    const bool is_heading = &row == table.data();
    for (size_t c = 0; c < row.size(); ++c) {
      std::string kind = table[0][c] == "symbol" ? R"( class="words")" : "";
      if (c == 2 && !is_heading)
        kind = fmt::format(R"( class="share" style="--share: {}")", row[c]);
      html += fmt::format("<{0}{1}>{2}</{0}>", is_heading ? "th" : "td", kind, escaped(row[c]));
    }
    html += "</tr>\n";
  }
  return html + "</table>\n";
}

std::string body_of(const Section& section) {
  std::string html;
  for (const std::string& fact : section.facts) html += "<p>" + marked_up(fact) + "</p>\n";
  html += table_of(section.table);
  for (const auto& [heading, sentences, kernels] : section.remarks) {
    html += "<h3>" + escaped(heading) + "</h3><ul>";
    for (const std::string& sentence : sentences) html += "<li>" + marked_up(sentence) + "</li>";
    html += "</ul>\n";
    if (!kernels.empty()) {
      html += R"(<details class="kernels"><summary>Its kernels</summary>)" + table_of(kernels) +
              "</details>\n";
    }
  }
  return html;
}

/// Whole powers of ten around some values, along a stretch of the page.
struct LogScale {
  LogScale(double least, double most, double start, double stop)
      : first(static_cast<int>(std::clamp(std::floor(std::log10(least)), -9.0, 9.0))),
        last(static_cast<int>(std::clamp(std::ceil(std::log10(most)), first + 1.0, 10.0))),
        from(start),
        to(stop) {}
  double operator()(double value) const {
    return from + (to - from) * (std::log10(value) - first) / (last - first);
  }

  int first;
  int last;
  double from;
  double to;
};

std::string roofline(const Profile& profile) {
  struct Point {
    const Cost* cost;
    double intensity;
    double rate;
  };
  std::vector<Point> points;
  Limits limits;
  // The rates of a scalar's statement would stretch the scale.
  const double least_ms = total_ms(profile) / 1000;
  for (const FencilProfile& fencil : profile.fencils) {
    if (fencil.limits.gb_per_s > limits.gb_per_s) limits = fencil.limits;
    for (const StatementProfile& s : fencil.statements) {
      if (s.bytes > 0 && s.time.rate(s.flops) > 0 && s.time.total_ms >= least_ms)
        points.push_back({&s, s.flops / s.bytes, s.time.rate(s.flops)});
    }
  }
  std::string html = "<h2>Roofline</h2>\n";
  if (points.empty() || limits.gb_per_s <= 0 || limits.gflop_per_s <= 0)
    return html +
           R"(<p class="note">No statement has both bytes and floating-point operations.</p>)";
  std::ranges::sort(points, std::greater(), [](const Point& p) { return p.cost->time.total_ms; });
  const double ridge = limits.gflop_per_s / limits.gb_per_s;
  const auto [left, right] = std::ranges::minmax(points, {}, &Point::intensity);
  const auto [low, high] = std::ranges::minmax(points, {}, &Point::rate);
  const LogScale x(std::min(left.intensity, ridge) / 1.5, std::max(right.intensity, ridge) * 1.5,
                   60, 640);
  const double start = std::pow(10, x.first);
  const LogScale y(std::min(low.rate, start * limits.gb_per_s) / 1.2,
                   std::max(high.rate, limits.gflop_per_s) * 1.2, 330, 20);
  html += R"(<svg viewBox="0 0 1000 375" role="img" aria-label="Roofline">)";
  for (int n = x.first; n <= x.last; ++n) {
    const double at = x(std::pow(10, n));
    html += rule(at, y.from, at, y.to) +
            label(at, y.from + 16, "middle", fmt::format("{:g}", std::pow(10, n)));
  }
  for (int n = y.first; n <= y.last; ++n) {
    const double at = y(std::pow(10, n));
    html += rule(x.from, at, x.to, at) +
            label(x.from - 6, at + 4, "end", fmt::format("{:g}", std::pow(10, n)));
  }
  html += label(350, 368, "middle", "operations per compulsory byte") +
          label(0, 11, "start", "GFLOP/s") +
          label(x.to - 4, y(limits.gflop_per_s) - 6, "end",
                fmt::format("{} GFLOP/s; memory {} GB/s", figure(limits.gflop_per_s),
                            figure(limits.gb_per_s)));
  html += fmt::format(R"(<path class="roof" d="M{:.1f} {:.1f}L{:.1f} {:.1f}H{}"/>)", x.from,
                      y(start * limits.gb_per_s), x(ridge), y(limits.gflop_per_s), x.to);
  for (size_t n = points.size(); n-- > 0;) {
    const auto& [cost, intensity, rate] = points[n];
    html += fmt::format(
        R"(<circle class="statement" cx="{:.1f}" cy="{:.1f}" r="{}"><title>{}: {}</title></circle>)",
        x(intensity), y(rate), n < kMostNamedPoints ? 9 : 4, escaped(cost->place),
        escaped(cost->name));
    if (n >= kMostNamedPoints) continue;
    html += R"(<g class="on">)" +
            label(x(intensity), y(rate) + 4, "middle", std::to_string(n + 1)) + "</g>" +
            label(660, 32 + 20.0 * static_cast<double>(n), "start",
                  fmt::format("{}. {}", n + 1, shortened(cost->name)));
  }
  return html + "</svg>\n";
}

std::string timeline(const Profile& profile) {
  // Compiling and measuring the limits take far longer than a call, and would leave no room.
  std::vector<Event> events;
  std::ranges::copy_if(profile.events, std::back_inserter(events),
                       [&](const Event& e) { return profile.labels[e.category] != "compile"; });
  std::ranges::sort(events, {}, &Event::start_us);
  const bool is_cut = events.size() > kMostBars || profile.dropped_events > 0;
  events.resize(std::min(events.size(), kMostBars));
  if (events.empty()) return {};
  const auto row_of = [&](const Event& e) {
    const std::string& category = profile.labels[e.category];
    return std::tuple(e.rank, e.caller, e.worker,
                      category == "call" || e.worker >= 0 ? 0
                      : category == "statement"           ? 1
                                                          : 2);
  };
  std::map<decltype(row_of(events[0])), double> rows;
  const double start = events[0].start_us;
  double length = 1;
  for (const Event& e : events) {
    rows[row_of(e)];
    length = std::max(length, e.start_us + e.us - start);
  }
  const auto x = [&](double us) { return 150 + 830 * us / length; };
  std::string body;
  double y = 0;
  for (auto& [key, top] : rows) {
    const auto [rank, caller, worker, depth] = key;
    top = y + (depth == 0 ? (worker < 0 ? 12 : 4) : 0);
    y = top + 18;
    const std::string name = depth == 0   ? track_name(caller, worker)
                             : depth == 1 ? "statements"
                                          : "other";
    body += label(142, top + 13, "end",
                  profile.ranks.size() > 1 ? fmt::format("rank {}, {}", rank, name) : name);
  }
  for (int n = 0; n <= 5; ++n)
    body += rule(x(length * n / 5), 6, x(length * n / 5), y + 6) +
            label(x(length * n / 5), y + 20, n == 5 ? "end" : "middle",
                  figure(length * n / 5e3) + " ms");
  for (const Event& e : events) {
    const double left = x(e.start_us - start);
    const double width = x(e.us) - x(0);
    const std::string& name = profile.labels[e.name];
    body += fmt::format(
        R"(<rect class="{}" x="{:.2f}" y="{}" width="{:.2f}" height="17"><title>{}: {} ms</title></rect>)"
        "\n",
        escaped(profile.labels[e.category]), left, rows.at(row_of(e)), std::max(width, 0.6),
        escaped(name), figure(e.us / 1e3));
    if (width > 6.5 * static_cast<double>(name.size()) + 6)
      body +=
          R"(<g class="on">)" + label(left + 3, rows.at(row_of(e)) + 12.5, "start", name) + "</g>";
  }
  double left = 150;
  for (const std::string_view category : kCategories) {
    if (std::ranges::none_of(
            events, [&](const Event& e) { return profile.labels[e.category] == category; }))
      continue;
    body += fmt::format(R"(<rect class="{}" x="{}" y="{}" width="12" height="12"/>)", category,
                        left, y + 34) +
            label(left + 17, y + 44, "start", category);
    left += 100;
  }
  return fmt::format(
      R"(<h2>Timeline</h2>{}<svg viewBox="0 0 1000 {}" role="img" aria-label="Timeline">{}</svg>)"
      "\n",
      is_cut ? R"(<p class="note">This is the start of the run. The trace has more.</p>)" : "",
      y + 52, body);
}

}  // namespace

std::string to_html(const Profile& profile) {
  std::string html = kHead + fmt::format(R"(<p class="note">{} rank{}; CPU {}</p>)"
                                         "\n",
                                         profile.ranks.size(), profile.ranks.size() == 1 ? "" : "s",
                                         escaped(profile.cpu));
  for (const std::string& problem : profile.cache_problems)
    html += R"(<p class="note">)" + escaped(problem) + "</p>\n";
  for (const Section& section : opening_of(profile))
    html += "<h2>" + escaped(section.title) + "</h2>\n" + body_of(section);
  html += roofline(profile) + timeline(profile);
  for (const Section& section : details_of(profile)) {
    html += fmt::format("<details{}><summary><h2>{}</h2></summary>\n{}</details>\n",
                        profile.fencils.size() == 1 ? " open" : "", escaped(section.title),
                        body_of(section));
  }
  return html + "</body></html>\n";
}

}  // namespace fencil
