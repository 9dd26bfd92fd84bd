// Fields in and out of netCDF files.
#include <doctest/doctest.h>
#include <sys/resource.h>

#include <atomic>
#include <cmath>
#include <csignal>
#include <thread>

#include "runtime/io/npy.hpp"
#include "runtime/mesh/surface.hpp"
#include "runtime/tools/files/field_file.hpp"
#include "tests/io/support.hpp"
#include "tests/support/files.hpp"

namespace fencil::test::io {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;

OpenVariable open_variable(const fs::path& path, const std::string& variable) {
  return open_netcdf_variable(std::make_shared<NetcdfReader>(path), variable);
}

/// With the names of the axes for its dimensions.
Array read_netcdf_variable(const fs::path& path, const std::string& variable) {
  const OpenVariable open = open_variable(path, variable);
  Array array = open.array.whole();
  std::ranges::transform(open.dimensions, array.dimensions.begin(),
                         [](const FileDimension& d) { return d.axis.empty() ? d.name : d.axis; });
  return array;
}

/// Writes over whatever `path` holds.
void write_netcdf_fields(const fs::path& path, const std::vector<NamedArray>& fields,
                         const Mesh* mesh, const std::string& vertical) {
  write_field_file(path, "", fields, {mesh, vertical});
}

/// While it lives, a write past `bytes` fails as on a full disk.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &old_);
    const rlimit limit = {bytes, old_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~FileSizeLimit() {
    setrlimit(RLIMIT_FSIZE, &old_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  void (*handler_)(int);
  rlimit old_{};
};

/// With -1 for NaN, so that vectors compare.
std::vector<double> marked(const Array& array) {
  std::vector<double> values = to_doubles(array);
  std::ranges::replace_if(values, [](double value) { return std::isnan(value); }, -1);
  return values;
}

/// The area of all the outlines that a variable's coordinates give, on the unit sphere.
double outlined_area(const NetcdfReader& file, const std::string& variable) {
  const Names coordinates = file.get(variable).attributes.words("coordinates");
  REQUIRE(coordinates.size() == 2);
  const Array lon = file.read(file.get(file.get(coordinates[0]).attributes.text("bounds")));
  const Array lat = file.read(file.get(file.get(coordinates[1]).attributes.text("bounds")));
  const auto corner = [&](int64_t i) {
    return unit_vector({lon.data<double>()[i], lat.data<double>()[i]});
  };
  double area = 0;
  for (int64_t first = 0; first < lon.size(); first += lon.shape[1]) {
    for (int64_t i = first + 2; i < first + lon.shape[1]; ++i) {
      area += Surface{.radius = 1}.signed_area(corner(first), corner(i - 1), corner(i));
    }
  }
  return area;
}

void write_on_all_locations(const fs::path& path, const Mesh& mesh) {
  std::vector<NamedArray> fields;
  for (const Location location : kLocations) {
    const std::string axis(name_of(location));
    fields.push_back(
        {"on" + axis, counting(DType::Float32, {mesh.count(location), 2}, {axis, "K"})});
  }
  write_netcdf_fields(path, fields, &mesh, "K");
}

void check_outlines_tile_the_sphere(const std::string& source) {
  CAPTURE(source);
  const TemporaryFolder folder;
  write_on_all_locations(folder.path() / "f.nc", *Mesh::open(source));
  const NetcdfReader file(folder.path() / "f.nc");
  for (const char* variable : {"onCell", "onEdge", "onVertex"}) {
    CHECK(outlined_area(file, variable) == doctest::Approx(4 * M_PI).epsilon(1e-9));
  }
}

}  // namespace

TEST_SUITE("io") {
  TEST_CASE("fields of every type come back from netCDF") {
    const TemporaryFolder folder;
    const fs::path path = folder.path() / "f.nc";
    for (int type = 0; type <= static_cast<int>(DType::Float64); ++type) {
      for (const std::vector<int64_t>& shape : {std::vector<int64_t>{4, 3, 2}, {4, 0, 0}}) {
        const Array array = counting(static_cast<DType>(type), shape, {"I", "J", "Level"});
        write_netcdf_fields(path, {{"u", array}}, nullptr, "Level");
        const Array back = read_netcdf_variable(path, "");
        CHECK(back.dimensions == Names{"Level", "J", "I"});
        CHECK(back.dtype == array.dtype);
        CHECK(transposed(back, {2, 1, 0}).shape == shape);
        CHECK(transposed(back, {2, 1, 0}).bytes == array.bytes);
      }
    }
    write_netcdf_fields(path, {{"s", array_of(DType::Float64, {}, {2.5})}}, nullptr, "K");
    CHECK(read_netcdf_variable(path, "").shape.empty());
    CHECK(to_doubles(read_netcdf_variable(path, "s")) == std::vector{2.5});
    CHECK(NetcdfReader(path).attributes().number("fencil_format") == 1);
  }

  TEST_CASE("axes keep their names through clashes of names and extents") {
    const TemporaryFolder folder;
    const fs::path path = folder.path() / "f.nc";
    const auto mesh = Mesh::open("torus:3x3");
    const Array sparse = counting(DType::Float64, {18, 3, 4}, {"Cell", "C2E", "K"});
    write_netcdf_fields(path,
                        {{"cell", counting(DType::Int32, {18, 4}, {"Cell", "K"})},
                         {"clon", counting(DType::Int32, {5, 18}, {"K", "Cell"})},
                         {"w", sparse}},
                        mesh.get(), "K");
    CHECK(read_netcdf_variable(path, "cell").dimensions == Names{"K", "cell"});
    CHECK(read_netcdf_variable(path, "clon").dimensions == Names{"K", "cell"});
    CHECK(read_netcdf_variable(path, "clon").shape == std::vector<int64_t>{5, 18});
    CHECK(read_netcdf_variable(path, "w").dimensions == Names{"C2E", "K", "cell"});
    CHECK(transposed(read_netcdf_variable(path, "w"), {2, 0, 1}).bytes == sparse.bytes);
    check_error([&] { read_netcdf_variable(path, ""); }, {"several variables: cell, clon, w\n"});
    check_error([&] { read_netcdf_variable(path, "q"); }, {"f.nc has no variable `q`"});
    check_error(
        [&] {
          write_netcdf_fields(path, {{"u", counting(DType::Int8, {5}, {"Edge"})}}, mesh.get(), "K");
        },
        {"`u` has 5 elements along Edge", "27"});
  }

  TEST_CASE("the outlines of cells, edges and vertices each tile a generated sphere") {
    check_outlines_tile_the_sphere("icosahedral:R3B1");
  }

  TEST_CASE("fields on real meshes get coordinates" * doctest::skip(!have_shared())) {
    for (const char* name : {"generated_icon_R3B2.nc", "mpas_QU_162.nc", "ugrid_cubed_C12.nc"}) {
      check_outlines_tile_the_sphere(shared_path("meshes") / name);
    }
    const TemporaryFolder folder;
    const fs::path path = folder.path() / "f.nc";
    const auto limited = Mesh::open(shared_path("meshes/icon_lam_ch_4444.nc"));
    write_on_all_locations(path, *limited);
    CHECK(read_netcdf_variable(path, "elon").bytes == limited->variable("elon").bytes);
    const double area = outlined_area(NetcdfReader(path), "onCell");
    CHECK(outlined_area(NetcdfReader(path), "onEdge") == doctest::Approx(area).scale(0));
    CHECK(outlined_area(NetcdfReader(path), "onVertex") ==
          doctest::Approx(area).scale(0).epsilon(0.01));

    const auto planar = Mesh::open(shared_path("meshes/ugrid_elevation_nl.nc"));
    write_on_all_locations(path, *planar);
    CHECK(read_netcdf_variable(path, "cx").bytes == planar->variable("mesh2d_face_x").bytes);
    CHECK(read_netcdf_variable(planar->name(), "").bytes == planar->variable("elevation").bytes);
  }

  TEST_CASE("packed, unsigned and filled values are read as they are meant") {
    Dataset data;
    Attributes& packed = data.add("packed", array_of(DType::Int16, {3}, {2, -99, 4}, {"n"}));
    packed.set_number("scale_factor", 0.5, DType::Float32);
    packed.set_number("add_offset", 10, DType::Float32);
    packed.set_number("_FillValue", -99, DType::Int16);
    data.add("bytes", array_of(DType::Int8, {3}, {1, -2, -1}, {"n"})).set_text("_Unsigned", "true");
    Attributes& both = data.add("both", data.values("bytes"));
    both.set_text("_Unsigned", "true");
    both.set_number("scale_factor", 2);
    both.set_number("_FillValue", -1, DType::Int8);
    data.add("missing", array_of(DType::Float32, {3}, {1, 1e20, 3}, {"n"}))
        .set_number("missing_value", 1e20);
    data.add("unwritten", array_of(DType::Float64, {3}, {1, 2, 9.9692099683868690e+36}, {"n"}));
    data.add("whole", array_of(DType::Int32, {3}, {1, -9, 3}, {"n"}))
        .set_number("_FillValue", -9, DType::Int32);
    const TemporaryFolder folder;
    const std::string path = data.write(folder.path() / "f.nc");
    const auto check = [&](const char* name, DType dtype, const std::vector<double>& values) {
      CAPTURE(name);
      CHECK(read_netcdf_variable(path, name).dtype == dtype);
      CHECK(marked(read_netcdf_variable(path, name)) == values);
    };
    check("packed", DType::Float32, {11, -1, 12});
    check("bytes", DType::UInt8, {1, 254, 255});
    check("both", DType::Float64, {2, 508, -1});
    check("missing", DType::Float32, {1, -1, 3});
    check("unwritten", DType::Float64, {1, 2, -1});
    check("whole", DType::Int32, {1, -9, 3});
  }

  TEST_CASE("a netCDF file that is cut short is refused") {
    const TemporaryFolder folder;
    const fs::path cut = folder.path() / "cut.nc";
    for (const DType dtype : {DType::Int32, DType::Int64}) {
      for (const char* unlimited : {"", "time"}) {
        Dataset data;
        data.add("a", counting(DType::Int16, {2, 3}, {"time", "n"})).set_text("units", "m");
        data.add("b", counting(dtype, {2, 3}, {"time", "n"}));
        const std::string whole = read_text(data.write(cut, unlimited));
        CHECK(read_netcdf_variable(cut, "b").bytes == data.values("b").bytes);
        for (size_t size = 8; size < whole.size(); ++size) {
          write_text(cut, whole.substr(0, size));
          check_error([&] { read_netcdf_variable(cut, "a"); }, {"cut.nc is truncated"});
        }
      }
    }
    write_netcdf_fields(cut, {{"u", counting(DType::Int8, {0}, {"I"})}}, nullptr, "K");
    REQUIRE(read_text(cut).substr(1, 3) == "HDF");
    fs::resize_file(cut, 1000);
    check_error([&] { read_netcdf_variable(cut, "u"); }, {"cut.nc", "truncated"});
    write_text(cut, "some text that is long enough");
    check_error([&] { read_netcdf_variable(cut, "u"); }, {"cut.nc is not a netCDF file"});
  }

  TEST_CASE("a file that is written over while it is open is not read on") {
    const TemporaryFolder folder;
    const fs::path path = folder.path() / "f.nc";
    const Array array = counting(DType::Int32, {100000}, {"I"});
    write_netcdf_fields(path, {{"u", array}}, nullptr, "K");
    const LazyArray opened = open_variable(path, "u").array;
    fs::permissions(path, fs::perms::owner_all);
    CHECK(opened.whole().bytes == array.bytes);
    fs::resize_file(path, fs::file_size(path) / 2);
    check_error([&] { opened.whole(); }, {"f.nc has changed since it was opened"});
    write_netcdf_fields(path, {{"v", array}}, nullptr, "K");
    check_error([&] { opened.whole(); }, {"f.nc has changed since it was opened"});
  }

  TEST_CASE("a file of a later format is refused") {
    const TemporaryFolder folder;
    Dataset data;
    data.add("a", counting(DType::Int16, {}));
    data.attributes.set_number("fencil_format", 2);
    check_error([&] { read_netcdf_variable(data.write(folder.path() / "f.nc"), ""); },
                {"format 2"});
  }

  TEST_CASE("a path that looks like a URL is a path") {
    const TemporaryFolder folder;
    fs::create_directory(folder.path() / "file:");
    const std::string path = folder.path().string() + "/file://f.nc#mode=nczarr,file";
    write_netcdf_fields(path, {{"u", counting(DType::Int8, {2}, {"I"})}}, nullptr, "K");
    CHECK(fs::is_regular_file(path));
    CHECK(read_netcdf_variable(path, "u").size() == 2);
  }

  TEST_CASE("a write that does not fit is an error") {
    const TemporaryFolder folder;
    const fs::path path = folder.path() / "full";
    const auto limited = [](const auto& write) {
      check_error(
          [&] {
            const FileSizeLimit limit(500);
            write();
          },
          {"cannot write", "full", "File too large"});
    };
    // The small one fails only when the buffer is flushed.
    for (const int64_t size : {100, 200'000}) {
      const NamedArray field = {"u", counting(DType::Float64, {size}, {"I"})};
      const NamedArray empty = {"v", counting(DType::Float64, {0}, {"J"})};
      limited([&] { write_npy(path, field.array); });
      limited([&] { write_netcdf_fields(path, {field}, nullptr, "K"); });
      limited([&] { write_netcdf_fields(path, {field, empty}, nullptr, "K"); });
    }
  }

  TEST_CASE("threads read and write netCDF at the same time") {
    const TemporaryFolder folder;
    std::atomic<int> right = 0;
    const Array array = counting(DType::Float64, {500}, {"I"});
    std::array<std::thread, 4> threads;
    for (size_t t = 0; t < threads.size(); ++t) {
      threads[t] = std::thread([&, path = folder.path() / std::to_string(t)] {
        for (int i = 0; i < 20; ++i) {
          write_netcdf_fields(path, {{"u", array}}, nullptr, "K");
          right += read_netcdf_variable(path, "u").bytes == array.bytes;
        }
      });
    }
    for (std::thread& thread : threads) thread.join();
    CHECK(right == 80);
  }
}

}  // namespace fencil::test::io
