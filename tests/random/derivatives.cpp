#include "tests/random/derivatives.hpp"

namespace fencil::test {

Derivative random_derivative(const Fencil& fencil, std::mt19937_64& random) {
  Derivative derivative{.kind = Derivative::Kind::Vjp,
                        .steps = random() % 5 == 0 ? 4 : 1,
                        .checkpoint_bytes = int64_t{1} << 30,
                        .most_checkpoints = std::array{2, 3, 45}[random() % 3]};
  const bool takes_all = random() % 2 == 0;
  for (FieldId id = 0; id < fencil.arguments(); ++id) {
    const FieldDecl& field = fencil.module().fields[id];
    if (!is_float(field.dtype)) continue;
    if (fencil.is_output(id)) derivative.outputs.push_back(field.name);
    if (takes_all || derivative.inputs.empty() || random() % 2 == 0)
      derivative.inputs.push_back(field.name);
  }
  return derivative;
}

Arrays with_twins(const Fencil& derived, Arrays arguments, std::mt19937_64& random) {
  const Module& m = derived.module();
  std::uniform_real_distribution<double> number(-1, 1);
  for (FieldId id = 0; id < derived.arguments(); ++id) {
    if (m.fields[id].of == kNone) continue;
    Array& twin = arguments[m.fields[id].name] = arguments.at(m.fields[m.fields[id].of].name);
    for (int64_t n = 0; n < twin.size(); ++n) {
      cast(Scalar::of(DType::Float64, number(random)), twin.dtype)
          .store(&twin.bytes[n * size_of(twin.dtype)]);
    }
  }
  return arguments;
}

std::string twin_of(const Fencil& fencil, const std::string& name, std::string_view suffix) {
  const Module& m = fencil.module();
  for (FieldId id = 0; id < fencil.arguments(); ++id) {
    const FieldDecl& field = m.fields[id];
    if (field.of != kNone && m.fields[field.of].name == name && field.name.ends_with(suffix))
      return field.name;
  }
  throw std::out_of_range(name + " has no twin");
}

}  // namespace fencil::test
