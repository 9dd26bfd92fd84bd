// A mesh that is read piece by piece has what the whole mesh has.
#include "runtime/mesh/atlas.hpp"

#include <doctest/doctest.h>

#include <random>

#include "frontend/elaborate/connectivities.hpp"
#include "runtime/data/slot_pairs.hpp"

namespace fencil::test {
namespace {

constexpr std::array kSpecs = {"icosahedral:R1B0", "icosahedral:R1B1", "icosahedral:R3B0",
                               "icosahedral:R3B2", "torus:3x3",        "torus:5x9",
                               "torus:8x6",        "torus:128x7",      "torus:4x31"};

std::vector<int32_t> all_of(const Mesh& mesh, Location location) {
  return numbers_from(0, mesh.count(location));
}

}  // namespace

TEST_SUITE("mesh") {
  TEST_CASE("sparse positions are the inverse of their numbers") {
    std::mt19937_64 random(1);
    for (const int64_t count : {1, 64, 1000, 100'000}) {
      for (const int64_t held : {int64_t{0}, count / 50, count / 3, count}) {
        std::vector<int32_t> numbers = numbers_from(0, count);
        std::ranges::shuffle(numbers, random);
        numbers.resize(held);
        numbers.insert(numbers.begin() + held / 2, 3, -1);
        std::vector<int32_t> expected(count, -1);
        for (int32_t n = 0; n < std::ssize(numbers); ++n) {
          if (numbers[n] >= 0) expected[numbers[n]] = n;
        }
        const Numbering numbering = Numbering::of(numbers, count);
        std::vector<int32_t> found(count);
        for (int64_t n = 0; n < count; ++n) found[n] = numbering.position[n];
        CHECK(found == expected);
        CHECK(numbering.position.is_dense() == (held == count));
        CHECK(numbering.repeated_number() == -1);
      }
    }
    CHECK(Numbering::of({7, INT32_MAX - 1, 7}, INT32_MAX).repeated_number() == 7);
    CHECK(Numbering::of({7, INT32_MAX - 1}, INT32_MAX).position[INT32_MAX - 1] == 1);
  }

  TEST_CASE("the atlas of a generated mesh has the lattice that is discovered in it") {
    for (const std::string spec : kSpecs) {
      CAPTURE(spec);
      const std::shared_ptr<const Mesh> mesh = Mesh::open(spec);
      const std::shared_ptr<const Atlas> found = atlas_of(*mesh, *discover_lattice(*mesh).lattice);
      const Atlas& generated = *mesh->parts().atlas;
      CHECK(generated.layout().filled == found->layout().filled);
      CHECK(generated.layout().lattice->pitch == found->layout().lattice->pitch);
      REQUIRE(generated.layout().places.values == found->layout().places.values);
      for (const std::string& name : elaboration::standard_connectivity_names()) {
        const Location from = ends_of(name)[0];
        const std::vector<int32_t> places = numbers_from(0, generated.layout().places[from]);
        CHECK(generated.numbers(from, places) == found->numbers(from, places));
        CHECK(generated.rows(name, places).entries == found->rows(name, places).entries);
        CHECK(mesh->slots(name).width == mesh->table(name).width);
        CHECK(mesh->slots(name).first_gap == count_slots(mesh->table(name)).first_gap);
      }
      CHECK(mesh->parts().disagreements == slot_disagreements(*mesh));
    }
  }

  TEST_CASE("a generated mesh gives its variables without being whole") {
    for (const std::string spec : kSpecs) {
      CAPTURE(spec);
      const std::shared_ptr<const Mesh> whole = Mesh::open(spec);
      const std::shared_ptr<const Mesh> lazy = Mesh::open(spec, Readers());
      for (const std::string& name : whole->variable_names()) {
        const LazyArray expected = whole->variable(name);
        Part part = Part::whole(expected.shape);
        CHECK(lazy->variable(name).bytes == expected.read(part).bytes);
        for (size_t d = 0; d < part.shape.size(); ++d)
          part.shape[d] -= part.start[d] = part.shape[d] / 2;
        CHECK(lazy->lazy_variable(name).read(part).bytes == expected.read(part).bytes);
      }
      CHECK(lazy->uuid() == whole->uuid());
      CHECK(lazy->rows("E2C2V", all_of(*lazy, Location::Edge)).entries ==
            whole->table("E2C2V").entries);
      CHECK(!lazy->is_whole());
      CHECK(lazy->table("V2C").entries == whole->table("V2C").entries);
    }
  }

  TEST_CASE("the generated tables agree with each other") {
    for (const std::string spec : kSpecs) {
      CAPTURE(spec);
      CHECK_NOTHROW(Mesh::from_tables(Mesh::open(spec)->parts().tables));
    }
  }
}

}  // namespace fencil::test
