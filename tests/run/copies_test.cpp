// Copies between fields of different layouts, which go tile by tile.
#include <doctest/doctest.h>

#include <numeric>
#include <random>

#include "runtime/data/field_copy.hpp"
#include "tests/support/fences.hpp"

namespace fencil::test {

TEST_SUITE("run") {
  TEST_CASE("a copy between any two layouts moves the values of its region, and no others") {
    for (uint64_t seed = 0; seed < 60; ++seed) {
      INFO("seed ", seed);
      std::mt19937_64 random(seed);
      const DType dtype =
          std::array{DType::UInt8, DType::Int16, DType::Int32, DType::Int64}[random() % 4];
      std::vector<Dimension> dimensions(1 + random() % 3);
      ProductSet region;
      for (Dimension& d : dimensions) {
        // The first two dimensions may span several tiles.
        d.hi = 1 + static_cast<int64_t>(random() % (region.size() < 2 ? 220 : 3));
        const auto gap = static_cast<int64_t>(random() % d.hi);
        region.push_back(subtract(runs_of(0, d.hi), runs_of(gap + 1, gap + 3)));
      }
      const auto any_layout = [&] {
        std::vector<int> order(dimensions.size());
        std::iota(order.begin(), order.end(), 0);
        std::ranges::shuffle(order, random);
        return FencedField(Field::allocate(dtype, dimensions, order), true, random);
      };
      const std::array<FencedField, 2> sides = {any_layout(), any_layout()};
      const Field& from = sides[0].field();
      const Field& to = sides[1].field();
      const auto for_each_point = [&](const auto& visit) {
        for (int64_t n = 0; n < from.bounds().volume(); ++n) {
          std::array addresses = {from.data, to.data};
          bool is_inside = true;
          for (int64_t d = 0, rest = n; d < std::ssize(dimensions); rest /= dimensions[d++].hi) {
            const int64_t i = rest % dimensions[d].hi;
            addresses = {addresses[0] + i * from.dimensions[d].stride,
                         addresses[1] + i * to.dimensions[d].stride};
            is_inside = is_inside && contains(region[d], i);
          }
          visit(Scalar{dtype, n % 101}, addresses[0], addresses[1], is_inside);
        }
      };
      for_each_point([&](Scalar value, std::byte* source, std::byte* target, bool /*is_inside*/) {
        value.store(source);
        Scalar{dtype, 127}.store(target);
      });
      copy_region(to, from, Region(region));
      int64_t wrong = 0;
      for_each_point([&](Scalar value, std::byte* /*source*/, std::byte* target, bool is_inside) {
        wrong += Scalar::load(dtype, target).bits != (is_inside ? value.bits : 127);
      });
      CHECK(wrong == 0);
      CHECK(sides[1].check_padding());
    }
  }
}

}  // namespace fencil::test
