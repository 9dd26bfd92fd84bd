// The ranks of a run, and all that they say to each other. Only one thread may use it.
//
// A failure on one rank must not leave the others waiting. So every collective operation starts
// with the same small one, agree(). A rank that has failed, wherever that was, joins whichever
// comes next by announce(), and all of them throw RankFailure from there. Messages and reduce()
// have no such start, for speed: a rank that fails between them calls defer(), and goes on with its
// part in them.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace fencil {

/// What a rank that has failed tells the others. The communicator only carries it.
struct Announcement {
  /// Not 0. The communicator's own failures have 1.
  int code = 1;
  /// The failure in words. For the communicator's own failures, it is "cause\nnote: remedy".
  std::string summary;
  /// Any bytes. The communicator's own failures have none.
  std::string details;
  /// Set on arrival: the first rank that failed, or -1 if all did, and the number of ranks.
  int rank = -1;
  int ranks = 1;
};

/// The same on every rank. `what()` is the summary.
class RankFailure : public std::runtime_error {
 public:
  explicit RankFailure(Announcement announced)
      : std::runtime_error(announced.summary),
        announcement_(std::make_shared<Announcement>(std::move(announced))) {}

  const Announcement& announcement() const { return *announcement_; }

 private:
  /// Shared, since copying an exception must not throw.
  std::shared_ptr<const Announcement> announcement_;
};

class Communicator {
 public:
  /// Null, with MPI left alone, unless a launcher such as mpirun has started several processes.
  /// Throws if MPI does not find the others.
  static std::shared_ptr<Communicator> of_launcher();

  /// Collective. A duplicate of the communicator with this Fortran handle; null if it has one rank.
  static std::shared_ptr<Communicator> of_host(int handle);

  struct Handle;
  explicit Communicator(std::unique_ptr<Handle> handle);
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  ~Communicator();

  /// Collective, so the destructor does not do it. Ends MPI if it was started here.
  void close();

  int rank() const { return rank_; }
  int size() const { return size_; }
  /// Neither closed, nor outlived by the host's MPI, nor inherited through a fork.
  bool is_open() const;

  /// Throws RankFailure if a rank has failed, or if they differ in `subject` or `digest`. The
  /// subject ends the sentence "the ranks do not have the same".
  void agree(std::string_view subject, uint64_t digest = 0);
  /// The same, and whether `flag` is set on any rank.
  bool any(std::string_view subject, bool flag);
  /// As agree(). The message quotes `shown`, which may differ between ranks, for two that disagree.
  void compare(std::string_view subject, std::string_view shown, uint64_t digest);
  /// Agrees on `subject`, and returns whether all ranks have the same `digest`.
  bool all_have(std::string_view subject, uint64_t digest);
  [[noreturn]] void announce(Announcement failure);
  /// The next agreement announces the failure. Only the first failure counts.
  void defer(Announcement failure);
  bool has_deferred() const { return deferred_.has_value(); }

  /// Each rank gets the bytes of the root that it names. A root names itself.
  std::string broadcast(int root, std::string bytes);
  /// By rank.
  std::vector<std::string> all_gather(const std::string& bytes);
  /// Takes letters by addressee, and returns those for this rank by sender. None is empty.
  std::map<int, std::string> deliver(const std::map<int, std::string>& letters);

  /// Combines its second argument into the first. Neither need be aligned.
  using Combine = void (*)(std::byte* into, const std::byte* other);
  /// Every rank ends with the combination of all, in the order of the ranks.
  void reduce(std::span<std::byte> value, Combine combine);

  /// These two return at once. Between two ranks, messages arrive in order.
  void receive(int peer, std::span<std::byte> bytes);
  void send(int peer, std::span<const std::byte> bytes);
  /// Moves messages along; MPI has no thread of its own for that.
  void poll();
  void wait_for_received();
  void wait_for_sent();

 private:
  /// Returns the least and the greatest of the ranks' `word`.
  std::pair<int64_t, int64_t> settle(std::string_view subject, uint64_t digest, int64_t word = 0);

  std::unique_ptr<Handle> handle_;
  int rank_ = 0;
  int size_ = 1;
  std::optional<Announcement> deferred_;
};

}  // namespace fencil
