// Writes the fencil text, with a name for each operation. A name in that text is evaluated only
// where it is used, so a read that only one branch needs stays under that branch's guard wherever
// it was written.
#pragma once

#include <functional>

#include "frontend/cpp/value.hpp"

namespace fencil::cpp {

class Emitter {
 public:
  /// The current mark, which stands for a range of the C++ source. Each line that is written gets a
  /// comment with this number before it.
  size_t mark = 0;
  /// How many statements have been written.
  size_t statements = 0;

  /// Returns the text of a number, a handle, or a record of them. Refuses a varying value that was
  /// defined outside the current stencil.
  std::string text_of(const Value& value) const;
  /// Like text_of(), but allows a varying value from outside the stencil. This is for uses that are
  /// the same at every position.
  static std::string plain_text_of(const Value& value);

  /// Gives the expression `text` a new name, and returns a handle for the name.
  Value define(const std::string& text, bool varies);
  /// Like define(), but returns a number of type `dtype`.
  Value number(const std::string& text, DType dtype, bool varies);
  /// Applies `op` to operands of one type. Constant operands give a constant.
  Value compute(Op op, const Values& operands);
  /// Converts a number by the rules of C++.
  Value convert(const Value& value, DType to);
  Value shift_bits(const Value& value, const Value& count, bool left);
  /// Returns `a || b`.
  Value either(const Value& a, const Value& b);
  /// Returns `a` where the condition holds, and `b` elsewhere.
  Value merge(const Value& condition, const Value& a, const Value& b);

  /// Writes a statement that runs only if all of `conditions` hold.
  void statement(const std::string& text, const Values& conditions);
  /// Declares a scalar temporary, and returns its value.
  Value temporary(DType dtype);
  /// Writes `head`, and then a block with what `body` writes.
  void block(const std::string& head, const std::function<void()>& body);
  /// Writes a function, and returns a handle for it. `body` gets a handle for each parameter. A
  /// stencil may not capture a value that varies.
  Value function(size_t parameters, bool is_stencil, const std::function<Value(Values)>& body);

  struct Savepoint {
    size_t scopes = 0;
    size_t length = 0;
    size_t bytes = 0;
    size_t statements = 0;
    size_t mark = 0;
  };
  Savepoint save() const {
    return {scopes_.size(), scopes_.back().text.size(), bytes_, statements, mark};
  }
  /// Erases what has been written since save().
  void roll_back(const Savepoint& saved);

  /// Returns the text that has been written since the last take().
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

/// Returns a C++ name as the fencil text spells it. Refuses a name that the text cannot spell.
std::string quoted(const std::string& name);

}  // namespace fencil::cpp
