// Keeps the user's functions as functions of the core IR, one for each way in which they are used.
#pragma once

#include <optional>
#include <unordered_map>

#include "frontend/elaborate/context.hpp"
#include "frontend/support/hash.hpp"
#include "frontend/text/syntax.hpp"

namespace fencil::elaboration {

class Instances {
 public:
  explicit Instances(Context& context) : context_(context), slot_(context.module.new_variable()) {}

  /// A Call node; or nothing where the call has to be inlined, because an argument is a closure or
  /// depends on a variable, or the result is not one number. Constants among the arguments and the
  /// structure of tuples, lists and iterators become part of the instance.
  std::optional<Value> call(const syntax::Definition& definition, Values arguments,
                            const std::function<Value(Values)>& body);

 private:
  Context& context_;
  /// The variable of every list that is passed, so that like calls have like arguments.
  int slot_;
  /// kNone marks a use that must be inlined.
  std::unordered_map<std::vector<int64_t>, FunctionId, WordsHash> known_;
  std::unordered_map<const syntax::Definition*, int> counts_;
};

}  // namespace fencil::elaboration
