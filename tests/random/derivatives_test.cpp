// The two modes agree with each other and with finite differences on random programs, and a
// derivative gives the same bits however it is run. FENCIL_TEST_SEEDS=FIRST:COUNT picks others.
#include "tests/random/derivatives.hpp"

#include <doctest/doctest.h>

#include <cmath>
#include <regex>

#include "frontend/print/printer.hpp"
#include "tests/random/time_loops.hpp"
#include "tests/run/checks.hpp"
#include "tests/support/comparison.hpp"

namespace fencil::test {
namespace {

struct SlopeTally {
  /// Programs whose dot product is a finite number other than zero.
  uint64_t products = 0;
  /// Elements whose slope is not zero, and has been compared with a finite difference.
  uint64_t differences = 0;
};

void set_numbers(Array& array, const Numbers& values) {
  array = array_of(array.dtype, array.shape, values);
}

class DerivativeTrial {
 public:
  DerivativeTrial(const Fencil& fencil, Arrays arguments, bool is_precise, std::mt19937_64& random)
      : fencil_(fencil),
        random_(random),
        derivative_(random_derivative(fencil, random)),
        arguments_(std::move(arguments)),
        is_precise_(is_precise) {
    // Equal values would put many positions at a kink.
    std::uniform_real_distribution<double> jitter(0, 0.01);
    for (auto& [name, array] : arguments_) {
      if (!is_float(array.dtype)) continue;
      Numbers values = to_doubles(array);
      for (double& value : values) value += jitter(random);
      set_numbers(array, values);
    }
  }

  std::string fault(const std::shared_ptr<const Topology>& lattice, bool has_math,
                    SlopeTally& tally) {
    if (derivative_.outputs.empty() ||
        refusal([&] { results_ = values_at(arguments_); }) != "no error")
      return {};
    const Fencil reverse = fencil_.differentiated(derivative_);
    derivative_.kind = Derivative::Kind::Jvp;
    const Fencil forward = fencil_.differentiated(derivative_);
    Arrays weights = with_twins(reverse, arguments_, random_);
    for (const std::string& name : derivative_.outputs) {
      // A missing value has no slope.
      Array& cotangent = weights.at(twin_of(reverse, name, kCotangent));
      Numbers values = to_doubles(cotangent);
      std::ranges::transform(values, to_doubles(results_.at(name)), values.begin(),
                             [](double x, double result) { return std::isfinite(result) ? x : 0; });
      set_numbers(cotangent, values);
    }
    const Arrays direction = with_twins(forward, arguments_, random_);
    const Arrays gradients = run(reverse, weights, interpreter()).arrays;
    const Arrays tangents = run(forward, direction, interpreter()).arrays;
    for (const Arrays* both : {&gradients, &tangents}) {
      if (const std::string found = first_difference(results_, *both); !found.empty())
        return "results: " + found;
    }
    if (!has_blown_up()) {
      std::string found = product_fault(reverse, gradients, forward, direction, tangents, tally);
      if (found.empty() && is_precise_)
        found = difference_fault(forward, direction, tangents, tally);
      if (!found.empty()) return found;
    }
    return random_() % 4 > 0 ? bits_fault(reverse, weights, gradients, lattice, has_math)
                             : bits_fault(forward, direction, tangents, lattice, has_math);
  }

 private:
  Arrays values_at(const Arrays& arguments) const {
    return run(fencil_, arguments, interpreter(), static_cast<int>(derivative_.steps)).arrays;
  }

  /// Such values cancel, as in `a - b + b`, and leave slopes that are nothing but rounding.
  bool has_blown_up() const {
    return std::ranges::any_of(derivative_.outputs, [&](const std::string& name) {
      return std::ranges::any_of(to_doubles(results_.at(name)),
                                 [](double x) { return std::isfinite(x) && std::abs(x) > 1e12; });
    });
  }

  std::string product_fault(const Fencil& reverse, const Arrays& gradients, const Fencil& forward,
                            const Arrays& direction, const Arrays& tangents,
                            SlopeTally& tally) const {
    double size = 0;
    const auto dot = [&](const Array& a, const Array& b) {
      const Numbers others = to_doubles(b);
      double sum = 0;
      for (size_t n = 0; const double x : to_doubles(a)) {
        const double term = x == 0 ? 0 : x * others[n];
        sum += term;
        size += std::abs(term);
        ++n;
      }
      return sum;
    };
    double from_outputs = 0;
    double from_inputs = 0;
    for (const std::string& name : derivative_.outputs) {
      from_outputs += dot(gradients.at(twin_of(reverse, name, kCotangent)),
                          tangents.at(twin_of(forward, name, kTangent)));
    }
    for (const std::string& name : derivative_.inputs) {
      from_inputs += dot(direction.at(twin_of(forward, name, kTangent)),
                         gradients.at(twin_of(reverse, name, kGradient)));
    }
    // An infinite slope may become NaN in one mode, and be discarded in the other.
    if (!std::isfinite(size)) return {};
    tally.products += size > 0;
    if (std::abs(from_outputs - from_inputs) <= (is_precise_ ? 1e-9 : 1e-3) * (size + 1)) return {};
    return fmt::format("product: {} forward, but {} in reverse", from_outputs, from_inputs);
  }

  std::string difference_fault(const Fencil& forward, const Arrays& direction,
                               const Arrays& tangents, SlopeTally& tally) const {
    constexpr double kStep = 1e-7;
    const auto moved_by = [&](double step) {
      Arrays moved = arguments_;
      for (const std::string& name : derivative_.inputs) {
        Numbers values = to_doubles(moved.at(name));
        std::ranges::transform(values, to_doubles(direction.at(twin_of(forward, name, kTangent))),
                               values.begin(), [&](double x, double by) { return x + step * by; });
        set_numbers(moved.at(name), values);
      }
      return values_at(moved);
    };
    const std::array moved = {moved_by(-kStep), moved_by(kStep), moved_by(kStep / 3)};
    for (const std::string& name : derivative_.outputs) {
      const Numbers here = to_doubles(results_.at(name));
      const std::array there = {to_doubles(moved[0].at(name)), to_doubles(moved[1].at(name)),
                                to_doubles(moved[2].at(name))};
      const Numbers slopes = to_doubles(tangents.at(twin_of(forward, name, kTangent)));
      for (size_t n = 0; n < here.size(); ++n) {
        const std::array quotients = {(here[n] - there[0][n]) / kStep,
                                      (there[1][n] - here[n]) / kStep,
                                      (there[2][n] - here[n]) / (kStep / 3)};
        const auto [least, most] = std::ranges::minmax(quotients);
        // The program is smooth here if the quotients agree, and are more than rounding.
        const bool is_smooth = std::isfinite(quotients[0] + quotients[1] + quotients[2]) &&
                               most - least < 1e-5 * std::abs(most) &&
                               std::abs(most) > 1e-3 * std::abs(here[n]);
        if (!is_smooth || !std::isfinite(slopes[n])) continue;
        ++tally.differences;
        if (std::abs(slopes[n] - most) > 1e-3 * std::abs(most))
          return fmt::format("slope: {} at element {} of {}, not {}", slopes[n], n, name, most);
      }
    }
    return {};
  }

  std::string bits_fault(const Fencil& derived, const Arrays& arguments, const Arrays& interpreted,
                         const std::shared_ptr<const Topology>& lattice, bool has_math) {
    // Bounds that are known to be equal let terms be added earlier, which changes their last bits.
    std::vector<ArgumentShape> shapes(derived.arguments());
    for (FieldId id = 0; id < derived.arguments(); ++id) {
      for (const int64_t extent : arguments.at(derived.module().fields[id].name).shape)
        shapes[id].bounds.emplace_back(0, extent);
    }
    const Fencil reread = load(print(derived.elaborated(false, {}, shapes)), derived.topology());
    Arrays renamed;
    Arrays expected;
    for (FieldId id = 0; id < derived.arguments(); ++id) {
      const std::string& name = derived.module().fields[id].name;
      renamed[reread.module().fields[id].name] = arguments.at(name);
      expected[reread.module().fields[id].name] = interpreted.at(name);
    }
    std::string found = first_difference(expected, run(reread, renamed, interpreter()).arrays);
    if (!found.empty()) return "printed: " + found;

    const bool is_relaxed = has_math || random_() % 4 == 0;
    const bool colorizes = is_relaxed || random_() % 4 > 0;
    const Fencil subject = colorizes ? derived.on(lattice) : derived;
    const Backend backend = random_backend(random_, colorizes, !is_relaxed);
    Backend reference = random_backend(random_, true, false);
    reference.options.max_vector_bits = backend.options.max_vector_bits;
    const Outcome outcome = run(subject, arguments, backend);
    if (outcome.padding_hit > 0) return "padding: written by " + backend.name;
    found = first_difference(is_relaxed ? run(subject, arguments, reference).arrays : interpreted,
                             outcome.arrays);
    return found.empty() ? "" : fmt::format("differs: {} ({})", found, backend.name);
  }

  const Fencil& fencil_;
  std::mt19937_64& random_;
  Derivative derivative_;
  Arrays arguments_;
  /// Whether all floats are float64.
  bool is_precise_;
  Arrays results_;
};

std::string in_float64(const std::string& text) {
  return std::regex_replace(text, std::regex("float32"), "float64");
}

void check_derivatives(const std::vector<TestMesh>& meshes, uint64_t usual_count) {
  std::vector<std::array<std::shared_ptr<const Topology>, 2>> topologies(meshes.size());
  std::ranges::transform(meshes, topologies.begin(), [](const TestMesh& mesh) {
    return std::array{mesh.topology(false), mesh.topology(true)};
  });
  const Seeds range = seeds(usual_count);
  SlopeTally tally;
  for (uint64_t seed = range.first; seed < range.first + range.count; ++seed) {
    std::mt19937_64 random(seed);
    const size_t choice = random() % meshes.size();
    const ProgramKind kind{meshes[choice].mesh != nullptr, meshes[choice].triangles, true,
                           random() % 3 == 0};
    const bool is_precise = random() % 5 > 0;
    // The runs that shrink a program do not count.
    SlopeTally next = tally;
    const auto fault = [&](const std::string& text) {
      std::mt19937_64 own = random;
      const Fencil fencil = load(is_precise ? in_float64(text) : text, topologies[choice][0]);
      return DerivativeTrial(fencil, random_arguments(fencil, kind, own), is_precise, own)
          .fault(topologies[choice][1], kind.math, next);
    };
    if (check_random_program(seed, kind, fault)) tally = next;
  }
  MESSAGE("programs: ", range.count, ", dot products: ", tally.products,
          ", finite differences: ", tally.differences);
  CHECK(tally.products >= range.count / 5);
  CHECK(tally.differences >= range.count);
}

void check_derivatives_of_loops(const std::vector<TestMesh>& meshes, uint64_t usual_count) {
  const Seeds range = seeds(usual_count);
  SlopeTally tally;
  for (uint64_t seed = range.first; seed < range.first + range.count; ++seed) {
    const TestMesh& mesh = meshes[seed % meshes.size()];
    const TimeLoop loop = random_time_loop(seed, mesh, false);
    if (loop.is_wide) continue;
    INFO("seed ", seed, "\n", loop.text);
    std::mt19937_64 random(seed);
    const Fencil fencil = load(in_float64(loop.text), mesh.topology(false));
    CHECK(DerivativeTrial(fencil, random_arguments(fencil, loop.extents, seed), true, random)
              .fault(mesh.topology(true), false, tally) == "");
  }
  MESSAGE("loops: ", range.count, ", dot products: ", tally.products);
  CHECK(tally.products >= range.count / 5);
}

}  // namespace

TEST_SUITE("derivatives") {
  TEST_CASE("derivatives of random Cartesian programs") { check_derivatives({{}}, 150); }
  TEST_CASE("derivatives of random programs on meshes") { check_derivatives(test_meshes(), 100); }
  TEST_CASE("derivatives of random programs on a host's numbering") {
    check_derivatives(hosts_meshes(), 30);
  }
  TEST_CASE("derivatives of random time loops") { check_derivatives_of_loops({{}}, 15); }
}

}  // namespace fencil::test
