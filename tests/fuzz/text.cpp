// Fencil text, through elaboration. What is printed of a program must be a program again.
#include "frontend/elaborate/builtins.hpp"
#include "frontend/elaborate/elaborate.hpp"
#include "frontend/print/printer.hpp"
#include "frontend/support/deep_stack.hpp"
#include "frontend/text/parser.hpp"
#include "tests/fuzz/target.hpp"
#include "tests/fuzz/words.hpp"

namespace fencil::fuzz {
namespace {

TableShape made_up_table(const TableRequest& request) {
  const int width = request.from == "Edge" ? 2 : 3;
  return {.width = width, .first_gap = request.to == "Cell" ? 0 : width, .reach = 12};
}

std::shared_ptr<const Source> source_of(const std::string& text) {
  return std::make_shared<Source>(Source{"input.fen", text});
}

void read_text(const std::string& text) {
  accepts([&] { parse_items(source_of(text)); });
  syntax::File file;
  if (!accepts([&] { file = parse(source_of(text)); })) return;
  for (const syntax::Fencil& fencil : file.fencils) {
    const ElaborateOptions options{fencil.name.text, made_up_table, text.size() % 2 == 0};
    std::string printed;
    if (accepts([&] { printed = print(elaborate(file, options)); }))
      elaborate(parse(source_of(printed)), options);
  }
}

}  // namespace
}  // namespace fencil::fuzz

int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  fencil::with_deep_stack(0, [&] { fencil::fuzz::read_text({data, size}); });
  return 0;
}

size_t LLVMFuzzerCustomMutator(char* data, size_t size, size_t room, unsigned seed) {
  static const std::vector<std::string> names = fencil::elaboration::builtin_names();
  return fencil::fuzz::mutate_words(data, size, room, seed, names);
}
