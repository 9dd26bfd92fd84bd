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

  /// Returns a call of the instance for these arguments. Constants among the arguments and the
  /// structure of tuples, lists and iterators become part of the instance. Returns nothing if the
  /// call has to be inlined, as when an argument is a closure or depends on a variable, the body
  /// needs its arguments' fields, or the result is not one number.
  std::optional<Value> call(const syntax::Definition& definition, Values arguments,
                            const std::function<Value(Values)>& body);

 private:
  Context& context_;
  /// The slot variable that every list argument is given, so that equal calls have equal arguments.
  int slot_;
  /// The instance for each definition and form of arguments, or kNone if such a call must be
  /// inlined.
  std::unordered_map<std::vector<int64_t>, FunctionId, WordsHash> known_;
  std::unordered_map<const syntax::Definition*, int> counts_;
};

}  // namespace fencil::elaboration
