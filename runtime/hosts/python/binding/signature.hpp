// A fencil's parameters as Python sees them, with each tuple in one piece.
#pragma once

#include "argument.hpp"

namespace fencil::python {

class Signature {
 public:
  /// The pointers to parameters are valid for as long as the signature lives.
  using Arguments = std::vector<std::pair<const Parameter*, Argument>>;
  enum class Missing : uint8_t { Refuse, Allow };

  Signature(const Call& call, Mesh mesh);

  const std::vector<Parameter>& components() const { return components_; }
  List names() const;
  /// The components of the parameter `name`.
  List components_of(const std::string& name) const;

  /// None counts as left out, which a scalar output may always be. The result takes the memory of
  /// `empty`.
  Arguments match(const nb::tuple& positional, const nb::dict& keywords, Missing missing,
                  Arguments empty = {}) const;

  /// None, the one scalar output, or a tuple of all. A field in a tuple of scalars is None.
  nb::object results(const Call& call) const;

 private:
  struct Tree {
    std::string name;
    /// Index into `components_`, if there are no branches.
    size_t component = 0;
    std::vector<Tree> branches;
    bool has_result = false;
  };

  void insert(size_t component);
  void collect(const Tree& tree, nb::handle value, Missing missing, Arguments& arguments) const;
  nb::object result(const Tree& tree, const Call& call) const;
  [[noreturn]] void misuse(const std::string& cause, const std::string& note = {}) const;

  Mesh mesh_;
  std::string entry_;
  std::vector<Parameter> components_;
  std::vector<Tree> parameters_;
  /// The name of each of `parameters_`.
  std::vector<nb::str> keys_;
};

}  // namespace fencil::python
