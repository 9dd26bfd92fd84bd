// A worker for bench/calls.py, which uses fencil as a host does. Each variant is a bound call in
// a runtime of its own, and the one called "profiled" is profiled.
#include <chrono>
#include <fencil/fencil.hpp>
#include <filesystem>
#include <iostream>
#include <map>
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
    if (request["do"] == "prepare") {
      Json facts;
      for (const std::string name : request.value("variants", Json({"bound"})))
        facts[name] = prepare(name, request["job"], request.value("mesh", ""));
      return facts;
    }
    const fencil::Runtime& runtime = variants_.at(request["variant"]).first;
    const fencil::Call& call = variants_.at(request["variant"]).second;
    if (request["do"] == "result") return write_result(call, request["folder"]);
    if (request["do"] == "profile") return Json::parse(runtime.profile(true).json())["fencils"][0];
    std::vector<double> times(request["steps"].get<size_t>());
    for (double& ms : times) ms = elapsed_ms([&] { call.run(); });
    return times;
  }

 private:
  Json prepare(const std::string& variant, const Json& job, const std::string& mesh_spec) {
    outputs_ = job["outputs"];
    fencil::List values;
    for (const auto& [name, axes] : job["axes"].items()) {
      const std::string file = job["folder"].get<std::string>() + "/" + name + ".npy";
      if (std::filesystem::exists(file)) values.push_back(name + "=" + file);
    }

    std::optional<fencil::Runtime> runtime;
    const fencil::List options = {"threads=" + job["threads"].dump(),
                                  variant == "profiled" ? "profile=true" : "profile=false"};
    double ms = elapsed_ms([&] { runtime = fencil::Runtime(options); });
    fencil::Mesh mesh;
    if (!mesh_spec.empty()) {
      mesh = runtime->mesh(mesh_spec);
      // This finds the lattice, which is part of reading a mesh and not of loading a program.
      mesh.describe();
    }
    fencil::Call call;
    ms += elapsed_ms([&] { call = runtime->load(job["source"], mesh).call(job["entry"]); });
    call.initialize(values);
    // Where fields lie changes the time by a few percent. Those on a mesh cannot be shared.
    for (const fencil::Parameter& parameter : call.parameters()) {
      if (!variants_.empty() && mesh_spec.empty() && parameter.rank > 0)
        call.bind(parameter.name, variants_.begin()->second.second.field(parameter.name));
    }
    ms += elapsed_ms([&] { call.compile(); });
    variants_.insert_or_assign(variant, std::pair(*runtime, call));
    return {{"ready_ms", ms}, {"compilations", call.statistic("compilations")}};
  }

  Json write_result(const fencil::Call& call, const std::string& folder) const {
    call.run();
    for (const std::string& name : outputs_) call.save({name + "=" + folder + "/" + name + ".npy"});
    return outputs_;
  }

  std::map<std::string, std::pair<fencil::Runtime, fencil::Call>> variants_;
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
