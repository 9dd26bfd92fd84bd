// What the statements of a block assign, as far as their text tells. A loop has to know that before
// its block is elaborated.
#pragma once

#include <map>
#include <set>

#include "frontend/text/syntax.hpp"

namespace fencil::elaboration {

class AssignedNames {
 public:
  struct Found {
    std::set<std::string> all;
    /// Those that a loop, a fold or a called fencil assigns. They need memory.
    std::set<std::string> stored;
  };

  explicit AssignedNames(const syntax::File& file) : file_(file) {}

  /// Throws Error for a call of an unknown fencil, and for a recursive call.
  Found in(std::span<const syntax::Statement> block);

  const syntax::Fencil& callee(const syntax::Statement& call) const;
  /// Whether the fencil of `call` assigns its parameter `n`.
  bool assigns(const syntax::Statement& call, size_t n);

  void refuse_recursion(const syntax::Statement& call) { assigned_by(call); }

 private:
  const Found& assigned_by(const syntax::Statement& call);
  void add(const syntax::Statement& statement, bool is_in_loop, Found& found);

  const syntax::File& file_;
  /// What each fencil assigns. An entry is empty while its fencil is being followed.
  std::map<const syntax::Fencil*, std::optional<Found>> by_fencil_;
};

/// The name in `p` or `p[0][1]`, with the subscripts. Returns nothing for any other term.
std::optional<syntax::Target> as_target(const syntax::Term& term);

}  // namespace fencil::elaboration
