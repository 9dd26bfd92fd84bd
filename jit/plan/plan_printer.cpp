#include <algorithm>

#include "frontend/print/expression_printer.hpp"
#include "jit/plan/plan.hpp"

namespace fencil {
namespace {

std::string loops_of(const Module& m, const Kernel& kernel) {
  std::vector<std::string> words;
  for (const AxisId axis : kernel.loops) {
    std::string word = m.axes[axis].name;
    if (axis == kernel.location && kernel.list != kNone) word += " (listed)";
    if (axis == kernel.paired) word += " (in pairs)";
    if (axis == kernel.vector_axis) word += " (vector)";
    if (kernel.is_scan() && axis == kernel.loops.back())
      word += kernel.forward ? " (scan)" : " (scan, backward)";
    words.push_back(word);
  }
  return words.empty() ? "one point" : join(words);
}

std::map<FieldId, std::string> name_buffers(const Module& m, const Nest& nest, NamePool& names) {
  std::map<FieldId, std::string> named;
  for (const Buffer& buffer : nest.buffers) {
    if (!named.contains(buffer.field))
      named[buffer.field] = names.fresh(m.fields[buffer.field].name);
  }
  return named;
}

}  // namespace

std::map<FieldId, std::string> buffer_names(const Module& module, const Nest& nest) {
  NamePool names(module);
  return name_buffers(module, nest, names);
}

std::string print(Module& module, const Nest& nest) {
  NamePool names(module);
  Spelling spelling{name_buffers(module, nest, names)};
  for (size_t n = 0; n < nest.uniforms.size(); ++n)
    spelling.parameters.push_back(names.fresh("uniform"));

  std::string text = nest.name + ":\n";
  if (nest.rolled != kNone)
    text += fmt::format("  tiles roll along {}\n", module.axes[nest.rolled].name);
  for (size_t k = 0; k < nest.kernels.size(); ++k) {
    const Kernel& kernel = nest.kernels[k];
    text += fmt::format(
        "  kernel {} over {}{}\n", k, loops_of(module, kernel),
        kernel.joins == kNone ? "" : fmt::format(", joined to kernel {}", kernel.joins));
    ExpressionPrinter show(module, spelling, names);
    const std::vector<Kernel::Store> stores = kernel.all_stores();
    std::vector<Expr> values(stores.size());
    std::ranges::transform(stores, values.begin(), &Kernel::Store::value);
    for (Expr value : values) {
      for (const int variable : value->free)
        show.name_variable(variable, "state", values.size() > 1);
    }
    for (Expr start : kernel.starts) text += fmt::format("    state starts as {}\n", show(start));
    for (const auto& [name, value] : show.share(values))
      text += fmt::format("    {} = {}\n", name, value);
    for (const Kernel::Store& store : stores) {
      text += fmt::format("    {} <- {}\n", spelling.fields[nest.buffers[store.buffer].field],
                          show(store.value));
    }
  }
  return text;
}

}  // namespace fencil
