// Writes the fencil text, with a name for each operation. Names are lazy there, so a read that only
// one branch needs stays under that branch's guard wherever it was written.
#pragma once

#include <functional>

#include "frontend/cpp/value.hpp"

namespace fencil::cpp {

class Emitter {
 public:
  /// A comment with this number goes before what is written next.
  size_t mark = 0;

  /// Of a number, a handle, or a record of them. Refuses one that a stencil cannot see.
  std::string text_of(const Value& value) const;
  /// The same for a use that is alike at every position.
  static std::string plain_text_of(const Value& value);

  /// A handle for an expression.
  Value define(const std::string& text, bool varies);
  Value number(const std::string& text, DType dtype, bool varies);
  /// Each is folded if it can be. The operands have one type.
  Value compute(Op op, const Values& operands);
  /// By C++'s rules.
  Value convert(const Value& value, DType to);
  Value shift_bits(const Value& value, const Value& count, bool left);
  Value either(const Value& a, const Value& b);
  /// `a` where the condition holds, and otherwise `b`.
  Value merge(const Value& condition, const Value& a, const Value& b);

  /// It runs only if all of `conditions` hold.
  void statement(const std::string& text, const Values& conditions);
  /// `body` gets a handle for each parameter. A stencil sees nothing around it that varies.
  Value function(size_t parameters, bool is_stencil, const std::function<Value(Values)>& body);

  /// What has been written since the last time.
  std::string take();

 private:
  struct Scope {
    std::string text;
    bool is_stencil = false;
  };

  int depth() const { return static_cast<int>(scopes_.size()) - 1; }
  Value fresh(bool varies);
  void write(const std::string& line);

  std::vector<Scope> scopes_{1};
  int64_t names_ = 0;
  size_t bytes_ = 0;
};

/// As the text spells a name of the user's.
std::string quoted(const std::string& name);

}  // namespace fencil::cpp
