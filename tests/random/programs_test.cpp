// Random programs give the same bits however they are run. FENCIL_TEST_SEEDS=FIRST:COUNT picks
// others.
#include <doctest/doctest.h>

#include <cctype>

#include "frontend/elaborate/builtins.hpp"
#include "frontend/print/printer.hpp"
#include "tests/random/settings.hpp"
#include "tests/run/checks.hpp"
#include "tests/support/comparison.hpp"

namespace fencil::test {
namespace {

struct Setting {
  TestMesh mesh;
  std::shared_ptr<const Topology> tables = mesh.topology(false);
  std::shared_ptr<const Topology> lattice = mesh.topology(true);
};

struct Tally {
  uint64_t valid = 0;
  uint64_t colorized = 0;
  uint64_t carried = 0;
};

/// A connectivity that only dead code uses is declared in the first printing alone.
std::string past_declarations(std::string text) {
  while (text.starts_with("periodic ") || text.starts_with("connectivity "))
    text.erase(0, text.find('\n') + 1);
  return text.substr(text.find_first_not_of('\n'));
}

/// Where `original` quotes a reduction, the printed program names the temporary that holds it.
bool is_printed_cause(std::string printed, std::string original) {
  const size_t at = original.find('`');
  const size_t end = original.find('`', at + 1);
  if (at != std::string::npos && original.find('(', at) < end && printed.find('`') == at) {
    printed.erase(at, printed.find('`', at + 1) - at);
    original.erase(at, end - at);
  }
  return printed == original;
}

std::string fault_of(const std::string& text, ProgramKind kind, const Setting& setting,
                     std::mt19937_64 random, Tally& tally) {
  const Fencil plain = load(text, setting.tables);
  const Fencil colored = plain.on(setting.lattice);
  const Arrays arguments = random_arguments(plain, kind, random);

  const std::string printed = print(plain.program());
  const Fencil reread = load(printed, setting.tables);
  // A temporary may read back as a longer equivalent. So may bins that lie where their terms land.
  if (text.find("temporary") == std::string::npos &&
      std::ranges::none_of(plain.module().fields, &FieldDecl::is_resized) &&
      past_declarations(print(reread.program())) != past_declarations(printed))
    return "printed: it reads back as another program";

  // Fusing and reordering change the last bits, but in the same way whatever the partition. So does
  // the vector library of each width.
  const bool is_relaxed = kind.math || (kind.floats && random() % 4 == 0);
  const bool colorizes = is_relaxed || random() % 4 > 0;
  const Fencil& subject = colorizes ? colored : reread;
  const Backend backend = random_backend(random, colorizes, kind.floats && !is_relaxed);
  Backend reference = is_relaxed ? random_backend(random, true, false) : interpreter();
  if (kind.math) reference.options.max_vector_bits = backend.options.max_vector_bits;

  Arrays expected;
  try {
    expected = run(is_relaxed ? colored : plain, arguments, reference).arrays;
  } catch (const Error& error) {
    // Printing writes out every range, which is the remedy for an unclear one.
    if (!colorizes && std::string_view(error.what()).find("is unclear") != std::string_view::npos)
      return {};
    const Backend other = is_relaxed ? interpreter() : backend;
    const std::string second = refusal([&] { run(subject, arguments, other); });
    // The printed text has other lines, so only there may the places differ.
    if (colorizes ? second == error.what()
                  : is_printed_cause(cause_of(second), cause_of(error.what())))
      return {};
    return fmt::format("refused: by {} with\n{}\nbut by {} with\n{}", reference.name, error.what(),
                       other.name, second);
  }
  const Outcome outcome = run(subject, arguments, backend);
  ++tally.valid;
  tally.colorized += outcome.counters.colorized > 0;
  tally.carried += outcome.counters.carried > 0;
  if (outcome.padding_hit > 0) return "padding: written by " + backend.name;
  const std::string difference = first_difference(expected, outcome.arrays);
  return difference.empty() ? ""
                            : fmt::format("differs: {} ({}; against {})", difference, backend.name,
                                          reference.name);
}

Tally check_programs(const std::vector<Setting>& settings, Seeds range) {
  Tally tally;
  for (uint64_t seed = range.first; seed < range.first + range.count; ++seed) {
    std::mt19937_64 random(seed);
    const Setting& setting = settings[random() % settings.size()];
    const ProgramKind kind = random_kind(setting.mesh, random);
    // The runs that shrink a program do not count.
    Tally next = tally;
    const auto fault = [&](const std::string& text) {
      return fault_of(text, kind, setting, random, next);
    };
    if (check_random_program(seed, kind, fault)) tally = next;
  }
  MESSAGE("programs: ", range.count, ", valid: ", tally.valid, ", colorized: ", tally.colorized,
          ", carrying a fold: ", tally.carried);
  return tally;
}

}  // namespace

TEST_SUITE("random") {
  TEST_CASE("random Cartesian programs") {
    const Seeds range = seeds(300);
    CHECK(check_programs({Setting()}, range).valid >= range.count / 2);
  }

  TEST_CASE("random programs on meshes") {
    std::vector<Setting> settings;
    for (const TestMesh& mesh : test_meshes()) settings.push_back({mesh});
    const Seeds range = seeds(200);
    const Tally tally = check_programs(settings, range);
    CHECK(tally.valid >= range.count / 2);
    CHECK(tally.colorized >= range.count / 4);
  }

  TEST_CASE("random programs on a host's numbering") {
    std::vector<Setting> settings;
    for (const TestMesh& mesh : hosts_meshes()) {
      settings.push_back({mesh});
      REQUIRE(settings.back().lattice->lattice());
    }
    const Seeds range = seeds(100);
    const Tally tally = check_programs(settings, range);
    CHECK(tally.valid >= range.count / 2);
    CHECK(tally.colorized >= range.count / 10);
  }

  TEST_CASE("the generator uses every builtin and element type") {
    std::string text;
    for (uint64_t seed = 0; seed < 200; ++seed)
      text += random_program(seed, {seed % 2 == 0, true, seed % 3 > 0, true, true});
    REQUIRE(elaboration::builtin_names().size() > 50);
    for (const std::string& name : elaboration::builtin_names()) {
      INFO(name);
      const auto is_letter = [&](size_t at) { return std::isalnum(text[at]) || text[at] == '_'; };
      size_t at = text.find(name, 1);
      while (at != std::string::npos && (is_letter(at - 1) || is_letter(at + name.size())))
        at = text.find(name, at + 1);
      CHECK(at != std::string::npos);
    }
  }

  TEST_CASE("shrinking keeps only what fails") {
    const ProgramKind kind{.large = true};
    const auto scans = [](const std::string& text) {
      return text.find("scan(") != std::string::npos;
    };
    uint64_t seed = 0;
    while (!scans(random_program(seed, kind))) ++seed;
    const std::string shrunk = shrunk_program(seed, kind, scans);
    CHECK(scans(shrunk));
    CHECK(shrunk.find("scan(") == shrunk.rfind("scan("));
    CHECK(shrunk.size() < random_program(seed, kind).size() / 2);
  }
}

}  // namespace fencil::test
