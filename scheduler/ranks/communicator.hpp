// The ranks of a run, and all communication between them. Only one thread at a time may use a
// Communicator.
//
// A failure on one rank must not leave the others waiting. So every collective operation starts
// with the same small agreement, agree(). A rank that has failed calls announce(), which joins the
// next agreement, and all ranks then throw RankFailure. For speed, send(), receive() and reduce()
// start with no agreement. A rank that fails between them calls defer(), and still does its part in
// them.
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

struct fencil_mpi_plugin;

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
  /// Returns a duplicate of MPI_COMM_WORLD, and starts MPI if a launcher such as mpirun may have
  /// started several processes. Returns null, with MPI left alone, for a process that is known to
  /// run alone. Throws if MPI does not find the launcher's other processes.
  static std::shared_ptr<Communicator> of_launcher();

  /// Collective. Returns a duplicate of the MPI communicator with this Fortran handle, or null if
  /// that communicator has one rank.
  static std::shared_ptr<Communicator> of_host(int handle);

  struct Handle;
  explicit Communicator(std::unique_ptr<Handle> handle);
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  ~Communicator();

  /// Frees the communicator, and ends MPI if of_launcher() started it. This is collective, so the
  /// destructor does not do it.
  void close();

  int rank() const { return rank_; }
  int size() const { return size_; }
  /// Whether the communicator can be used. It cannot after close(), after the host has ended MPI,
  /// or in a forked child.
  bool is_open() const;

  /// Throws RankFailure if a rank has failed, or if the ranks differ in `subject` or `digest`. The
  /// subject ends the sentence "the ranks do not have the same".
  void agree(std::string_view subject, uint64_t digest = 0);
  /// Agrees on `subject`, and returns whether `flag` is set on any rank.
  bool any(std::string_view subject, bool flag);
  /// Like agree(), but the error quotes `shown` from two ranks that disagree. `shown` itself is not
  /// compared.
  void compare(std::string_view subject, std::string_view shown, uint64_t digest);
  /// Agrees on `subject`, and returns whether all ranks have the same `digest`.
  bool all_have(std::string_view subject, uint64_t digest);
  /// The least and the greatest of all ranks' numbers.
  int64_t least(int64_t own);
  int64_t greatest(int64_t own);
  /// The sum of all ranks' numbers, which may wrap around.
  uint64_t sum(uint64_t own);
  [[noreturn]] void announce(Announcement failure);
  /// The next agreement announces the failure. Only the first failure counts.
  void defer(Announcement failure);
  bool has_deferred() const { return deferred_.has_value(); }

  /// Returns the `bytes` of the rank `root`. Ranks may name different roots, and each root must
  /// name itself.
  std::string broadcast(int root, std::string bytes);
  /// Returns the `bytes` of every rank, indexed by rank.
  std::vector<std::string> all_gather(const std::string& bytes);
  /// Sends each letter to the rank that is its key. Returns the letters for this rank, by sender.
  /// Empty letters are not delivered. Beyond the agreements, only senders and receivers talk.
  std::map<int, std::string> deliver(const std::map<int, std::string>& letters);

  /// Combines its second argument into the first. Neither need be aligned.
  using Combine = void (*)(std::byte* into, const std::byte* other);
  /// Replaces `value` on every rank by the values of all ranks, combined in the order of the ranks.
  void reduce(std::span<std::byte> value, Combine combine);

  /// receive() and send() start a message and return at once. Between two ranks, messages arrive in
  /// order.
  void receive(int peer, std::span<std::byte> bytes);
  void send(int peer, std::span<const std::byte> bytes);
  /// Lets pending messages make progress, since MPI has no thread of its own to move them.
  void poll();
  void wait_for_received();
  void wait_for_sent();

  /// A file that exists, and into which several ranks write pieces through MPI-IO. Nothing here is
  /// collective, and nothing throws.
  class File {
   public:
    explicit File(const std::string& path);
    File(const File&) = delete;
    File& operator=(const File&) = delete;
    ~File() { close(); }

    void write(int64_t offset, std::span<const std::byte> bytes);
    /// Waits until the bytes are on the disk. Returns whether all has worked since the opening.
    bool close();

   private:
    const fencil_mpi_plugin& mpi_;
    intptr_t handle_ = 0;
    bool is_open_;
    bool is_sound_;
  };

 private:
  /// Runs one agreement, and returns the least and the greatest `word` of all ranks.
  std::pair<int64_t, int64_t> settle(std::string_view subject, uint64_t digest, int64_t word = 0);

  std::unique_ptr<Handle> handle_;
  int rank_ = 0;
  int size_ = 1;
  std::optional<Announcement> deferred_;
};

}  // namespace fencil
