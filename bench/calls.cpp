// A worker for bench/calls.py, which uses fencil as a host does. Its one variant is a bound call.
#include <chrono>
#include <fencil/fencil.hpp>
#include <filesystem>
#include <iostream>
#include <nlohmann/json.hpp>

namespace {

using Json = nlohmann::json;

template <typename Work>
double elapsed_ms(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

class Worker {
 public:
  Json answer(const Json& request) {
    if (request["do"] == "prepare") return prepare(request["job"], request.value("mesh", ""));
    if (request["do"] == "result") return write_result(request["folder"]);
    std::vector<double> times(request["steps"].get<size_t>());
    for (double& ms : times) ms = elapsed_ms([&] { call_.run(); });
    return times;
  }

 private:
  Json prepare(const Json& job, const std::string& mesh_spec) {
    outputs_ = job["outputs"];
    fencil::List values;
    for (const auto& [name, axes] : job["axes"].items()) {
      const std::string file = job["folder"].get<std::string>() + "/" + name + ".npy";
      if (std::filesystem::exists(file)) values.push_back(name + "=" + file);
    }

    std::optional<fencil::Runtime> runtime;
    double ms =
        elapsed_ms([&] { runtime = fencil::Runtime({"threads=" + job["threads"].dump()}); });
    fencil::Mesh mesh;
    if (!mesh_spec.empty()) {
      mesh = runtime->mesh(mesh_spec);
      // This finds the lattice, which is part of reading a mesh and not of loading a program.
      mesh.describe();
    }
    ms += elapsed_ms([&] { call_ = runtime->load(job["source"], mesh).call(job["entry"]); });
    call_.initialize(values);
    ms += elapsed_ms([&] { call_.compile(); });
    return {{"bound", {{"ready_ms", ms}, {"compilations", call_.statistic("compilations")}}}};
  }

  Json write_result(const std::string& folder) const {
    call_.run();
    for (const std::string& name : outputs_)
      call_.save({name + "=" + folder + "/" + name + ".npy"});
    return outputs_;
  }

  fencil::Call call_;
  fencil::List outputs_;
};

}  // namespace

int main() try {
  Worker worker;
  for (std::string line; std::getline(std::cin, line);)
    std::cout << worker.answer(Json::parse(line)) << '\n' << std::flush;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
