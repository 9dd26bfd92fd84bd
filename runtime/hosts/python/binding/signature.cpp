#include "signature.hpp"

namespace fencil::python {

Signature::Signature(const Call& call, Mesh mesh)
    : mesh_(std::move(mesh)), entry_(call.entry()), components_(call.parameters()) {
  for (size_t component = 0; component < components_.size(); ++component) insert(component);
  for (const Tree& parameter : parameters_) keys_.push_back(decode(parameter.name));
}

// Components come depth first, so "p[1][0]" extends the last branch at each level or starts one.
void Signature::insert(size_t component) {
  const std::string& name = components_[component].name;
  std::vector<Tree>* level = &parameters_;
  for (size_t end = name.find('[');; end = name.find('[', end + 1)) {
    const std::string prefix = name.substr(0, end);
    if (level->empty() || level->back().name != prefix) level->push_back({prefix, component});
    level->back().has_result |= is_result(components_[component]);
    if (end == std::string::npos) return;
    level = &level->back().branches;
  }
}

List Signature::names() const {
  List names;
  for (const Tree& parameter : parameters_) names.push_back(parameter.name);
  return names;
}

List Signature::components_of(const std::string& name) const {
  List found;
  for (const Parameter& component : components_)
    if (component.name == name || component.name.starts_with(name + "["))
      found.push_back(component.name);
  if (found.empty()) misuse("has no parameter `" + name + "`");
  return found;
}

void Signature::misuse(const std::string& cause, const std::string& note) const {
  std::string all;
  for (const Tree& parameter : parameters_) all += (all.empty() ? "" : ", ") + parameter.name;
  fail(FENCIL_BAD_USAGE, "`" + entry_ + "` " + cause,
       "it is called as " + entry_ + "(" + all + ")" + (note.empty() ? "" : "\nnote: " + note));
}

Signature::Arguments Signature::match(const nb::tuple& positional, const nb::dict& keywords,
                                      Missing missing, Arguments empty) const {
  if (positional.size() > parameters_.size())
    misuse("takes " + std::to_string(parameters_.size()) + " arguments, and is given " +
           std::to_string(positional.size()));
  const auto by_keyword = [&](size_t p) { return PyDict_GetItem(keywords.ptr(), keys_[p].ptr()); };
  size_t known = 0;
  for (size_t p = 0; p < parameters_.size() && known < keywords.size(); ++p) {
    if (!by_keyword(p)) continue;
    if (p < positional.size()) misuse("is given `" + parameters_[p].name + "` twice");
    ++known;
  }
  if (known < keywords.size())
    for (const auto [key, value] : keywords)
      if (std::ranges::none_of(keys_, [&](const nb::str& name) { return name.equal(key); }))
        misuse(std::string("has no parameter `") + nb::str(key).c_str() + "`");

  Arguments arguments = std::move(empty);
  arguments.reserve(components_.size());
  for (size_t p = 0; p < parameters_.size(); ++p) {
    PyObject* value = p < positional.size() ? PyTuple_GetItem(positional.ptr(), p) : by_keyword(p);
    collect(parameters_[p], value ? nb::handle(value) : nb::none(), missing, arguments);
  }
  return arguments;
}

void Signature::collect(const Tree& tree, nb::handle value, Missing missing,
                        Arguments& arguments) const {
  if (tree.branches.empty()) {
    const Parameter& parameter = components_[tree.component];
    if (!value.is_none())
      arguments.emplace_back(&parameter, to_argument(value, parameter, mesh_));
    else if (missing == Missing::Refuse && !is_result(parameter))
      misuse(
          "needs a value for `" + tree.name + "`",
          mesh_.get() ? "only `initialize` takes what is left out from the mesh's variables" : "");
    return;
  }
  const size_t size = tree.branches.size();
  if (!value.is_none() && !(nb::isinstance<nb::tuple>(value) && nb::len(value) == size))
    misuse("takes a tuple of " + std::to_string(size) + " for `" + tree.name + "`");
  for (size_t b = 0; b < size; ++b)
    collect(tree.branches[b], value.is_none() ? value : PyTuple_GetItem(value.ptr(), b), missing,
            arguments);
}

nb::object Signature::result(const Tree& tree, const Call& call) const {
  if (!tree.has_result) return nb::none();
  if (tree.branches.empty()) return get_number(call, components_[tree.component]);
  nb::list items;
  for (const Tree& branch : tree.branches) items.append(result(branch, call));
  return nb::tuple(items);
}

nb::object Signature::results(const Call& call) const {
  const auto count = std::ranges::count_if(parameters_, &Tree::has_result);
  if (count == 0) return nb::none();
  if (count == 1) return result(*std::ranges::find_if(parameters_, &Tree::has_result), call);
  nb::list items;
  for (const Tree& parameter : parameters_)
    if (parameter.has_result) items.append(result(parameter, call));
  return nb::tuple(items);
}

}  // namespace fencil::python
