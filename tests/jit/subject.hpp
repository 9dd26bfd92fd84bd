// For tests that look at the plan or the code of a program.
#pragma once

#include <doctest/doctest.h>

#include "tests/support/comparison.hpp"

namespace fencil::test {

inline int occurrences(const std::string& text, const std::string& word) {
  int count = 0;
  for (size_t at = text.find(word); at != std::string::npos; at = text.find(word, at + 1)) ++count;
  return count;
}

/// A program with made-up arguments, and the interpreter's answer.
struct Subject {
  Fencil fencil;
  Arrays arguments;
  Backend backend;

  Subject(const std::string& text, const std::map<std::string, int64_t>& extents,
          const std::shared_ptr<const Mesh>& mesh = nullptr)
      : fencil(load(text, std::make_shared<Topology>(mesh))),
        arguments(random_arguments(fencil, extents, 7)) {
    backend.options.strict = true;
  }

  Counters check(int steps = 1) const {
    const Outcome outcome = run(fencil, arguments, backend, steps);
    CHECK(first_difference(run(fencil, arguments, interpreter(), steps).arrays, outcome.arrays) ==
          "");
    return outcome.counters;
  }

  std::unique_ptr<Executable> call() const {
    std::vector<Field> fields;
    fields.reserve(fencil.arguments());
    for (FieldId id = 0; id < fencil.arguments(); ++id) {
      fields.push_back(fencil.allocate(id, arguments.at(fencil.module().fields[id].name).shape,
                                       backend.contiguous));
    }
    return std::make_unique<Executable>(fencil, fields, make_sequential_scheduler(),
                                        backend.options);
  }
  std::string plan() const { return call()->compilation()->plan_text(); }
  std::string llvm() const { return call()->compilation()->code_text(CodeForm::LlvmIr); }
};

}  // namespace fencil::test
