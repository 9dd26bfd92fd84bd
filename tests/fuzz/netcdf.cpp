// Classic netCDF files. netCDF-C must survive every header that our check lets through.
#include "runtime/io/netcdf.hpp"

#include "runtime/io/netcdf_variables.hpp"
#include "tests/fuzz/target.hpp"

int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace fencil;
  if (!std::string_view(data, size).starts_with("CDF")) return -1;
  const std::string path = fuzz::file_with({data, size});
  fuzz::accepts([&] {
    const NetcdfReader file(path);
    for (const NetcdfVariable& variable : file.variables())
      fuzz::accepts([&] { file.read(variable, {}, DType::Float32); });
    open_netcdf_variable(std::make_shared<NetcdfReader>(path), "time=1").array.whole();
  });
  return 0;
}
