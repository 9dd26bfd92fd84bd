#include "runtime/ranks/shared_code.hpp"

#include <algorithm>

#include "runtime/disk_cache.hpp"

namespace fencil {

std::vector<std::string> share_objects(Communicator& ranks, const Compilation& compilation,
                                       const std::function<std::vector<std::string>()>& generate) {
  const std::vector<std::string> kinds = ranks.all_gather(compilation.code_digest());
  const auto first =
      static_cast<int>(std::ranges::find(kinds, kinds[ranks.rank()]) - kinds.begin());
  return split_parts(ranks.broadcast(first, first == ranks.rank() ? join_parts(generate()) : ""))
      .value();
}

}  // namespace fencil
