#include "scheduler/ranks/communicator.hpp"

#define OMPI_SKIP_MPICXX 1
#include <mpi.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <numeric>
#include <utility>

#include "scheduler/ranks/launcher.hpp"
#include "scheduler/threads/forks.hpp"

namespace fencil {

struct Communicator::Handle {
  MPI_Comm comm = MPI_COMM_NULL;
  bool started_mpi = false;
  MPI_Op combine = MPI_OP_NULL;
  /// The MPI datatype that reduce() uses for a value of each size in bytes.
  std::map<size_t, MPI_Datatype> records;
  std::vector<MPI_Request> receives;
  std::vector<MPI_Request> sends;
};

namespace {

/// A longer message is sent in parts, because MPI counts in int.
constexpr size_t kLongestMessage = size_t{1} << 30;
constexpr size_t kMostGathered = size_t{1} << 27;

/// The function of the reduce() in progress. MPI hands its callback no context, but calls it on the
/// thread that reduces.
thread_local Communicator::Combine current_combine = nullptr;
/// Scratch memory for the callback. It is allocated beforehand, since no exception may pass through
/// MPI.
thread_local std::vector<std::byte> current_record;

// NOLINTNEXTLINE(readability-non-const-parameter): MPI's signature
void combine_records(void* earlier, void* later, int* count, MPI_Datatype* /*type*/) {
  const size_t bytes = current_record.size();
  // `count` may be 0, since some of MPI's algorithms divide the records among the ranks.
  for (size_t at = 0; at < *count * bytes; at += bytes) {
    std::memcpy(current_record.data(), static_cast<std::byte*>(earlier) + at, bytes);
    current_combine(current_record.data(), static_cast<std::byte*>(later) + at);
    std::memcpy(static_cast<std::byte*>(later) + at, current_record.data(), bytes);
  }
}

void check(int status) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  throw std::runtime_error("MPI failed: " + std::string(text.data(), length));
}

template <typename Visit>
void in_pieces(size_t bytes, const Visit& visit) {
  for (size_t done = 0; done < bytes; done += kLongestMessage)
    visit(done, static_cast<int>(std::min(bytes - done, kLongestMessage)));
}

void spread_into(MPI_Comm comm, int root, std::string& bytes) {
  in_pieces(bytes.size(), [&](size_t at, int length) {
    check(MPI_Bcast(&bytes[at], length, MPI_BYTE, root, comm));
  });
}

void spread(MPI_Comm comm, int root, std::string& bytes) {
  uint64_t size = bytes.size();
  check(MPI_Bcast(&size, 1, MPI_UINT64_T, root, comm));
  bytes.resize(size);
  spread_into(comm, root, bytes);
}

void wait_for(std::vector<MPI_Request>& requests) {
  if (requests.empty()) return;
  check(MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE));
  requests.clear();
}

bool mpi_is_running() {
  int started = 0;
  int ended = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  return started != 0 && ended == 0;
}

/// The fork depth of the process that first used MPI here. Its children share its connections, but
/// are not ranks.
std::atomic<int> mpi_fork_depth = -1;

void check_thread() {
  if (mpi_fork_depth < 0) mpi_fork_depth = fork_depth();
  if (mpi_fork_depth != fork_depth())
    throw std::invalid_argument("a process that was forked from a rank may not use MPI");
  int level = 0;
  int is_main = 0;
  // MPI allows these two queries on any thread.
  check(MPI_Query_thread(&level));
  check(MPI_Is_thread_main(&is_main));
  if (level >= MPI_THREAD_SERIALIZED || is_main != 0) return;
  throw std::invalid_argument(
      "this thread may not use MPI\nnote: call fencil from the thread that started MPI, or start "
      "that with MPI_THREAD_SERIALIZED");
}

[[noreturn]] void refuse_launch(const Launch& launch) {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  const std::string version = text.data();
  throw std::runtime_error(
      "a launcher has started several processes (" + launch.evidence +
      "), but MPI has not joined them, so each would run alone\nnote: use the mpirun of " +
      version.substr(0, version.find_first_of(",\n")) +
      ", or srun --mpi=pmix. For runs that are meant to be separate, set PMI_SIZE=1 for each");
}

}  // namespace

std::shared_ptr<Communicator> Communicator::of_launcher() {
  const Launch launch = find_launch();
  auto handle = std::make_unique<Handle>();
  int started = 0;
  MPI_Initialized(&started);
  if (!launch.invites_mpi && !mpi_is_running()) {
    if (launch.evidence.empty()) return nullptr;
    // The launcher offers MPI no way to find the other processes, so starting MPI would end this
    // one.
    refuse_launch(launch);
  }
  if (started == 0) {
    int provided = 0;
    // The thread that creates a runtime need not be the one that uses it.
    check(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided));
    handle->started_mpi = true;
  }
  if (!mpi_is_running()) throw std::invalid_argument("MPI has been ended, and cannot start again");
  int size = 0;
  check(MPI_Comm_size(MPI_COMM_WORLD, &size));
  if (size == 1 && !launch.evidence.empty()) {
    if (handle->started_mpi) MPI_Finalize();
    refuse_launch(launch);
  }
  if (size == 1 && !handle->started_mpi) return nullptr;
  check_thread();
  check(MPI_Comm_dup(MPI_COMM_WORLD, &handle->comm));
  return std::make_shared<Communicator>(std::move(handle));
}

std::shared_ptr<Communicator> Communicator::of_host(int handle) {
  if (!mpi_is_running())
    throw std::invalid_argument("a communicator needs MPI to have been started, and not ended");
  check_thread();
  MPI_Comm comm = MPI_Comm_f2c(handle);
  int joins_groups = 0;
  if (comm && comm != MPI_COMM_NULL) check(MPI_Comm_test_inter(comm, &joins_groups));
  if (!comm || comm == MPI_COMM_NULL || joins_groups != 0)
    throw std::invalid_argument(std::to_string(handle) +
                                " is not the Fortran handle of an intracommunicator");
  int size = 0;
  check(MPI_Comm_size(comm, &size));
  if (size == 1) return nullptr;
  auto own = std::make_unique<Handle>();
  check(MPI_Comm_dup(comm, &own->comm));
  return std::make_shared<Communicator>(std::move(own));
}

Communicator::Communicator(std::unique_ptr<Handle> handle) : handle_(std::move(handle)) {
  MPI_Comm_set_errhandler(handle_->comm, MPI_ERRORS_RETURN);
  MPI_Comm_rank(handle_->comm, &rank_);
  MPI_Comm_size(handle_->comm, &size_);
  check(MPI_Op_create(combine_records, 0, &handle_->combine));
}

Communicator::~Communicator() = default;

bool Communicator::is_open() const {
  return handle_->comm != MPI_COMM_NULL && mpi_fork_depth == fork_depth() && mpi_is_running();
}

void Communicator::close() {
  if (!is_open()) return;
  check_thread();
  for (auto& record : handle_->records) MPI_Type_free(&record.second);
  MPI_Op_free(&handle_->combine);
  MPI_Comm_free(&handle_->comm);
  if (handle_->started_mpi) MPI_Finalize();
}

void Communicator::agree(std::string_view subject, uint64_t digest) {
  settle(subject, digest ^ std::hash<std::string_view>()(subject));
}

bool Communicator::any(std::string_view subject, bool flag) {
  return settle(subject, std::hash<std::string_view>()(subject), flag ? 1 : 0).second != 0;
}

bool Communicator::all_have(std::string_view subject, uint64_t digest) {
  const auto [least, greatest] =
      settle(subject, std::hash<std::string_view>()(subject), static_cast<int64_t>(digest));
  return least == greatest;
}

void Communicator::compare(std::string_view subject, std::string_view shown, uint64_t digest) {
  if (all_have(subject, digest)) return;
  const std::vector<std::string> digests = all_gather(std::to_string(digest));
  int odd = 1;
  while (digests[odd] == digests[0]) ++odd;
  std::string first = shown.empty() ? "none" : "`" + std::string(shown) + "`";
  std::string other = first;
  spread(handle_->comm, 0, first);
  spread(handle_->comm, odd, other);
  throw RankFailure({1, "the ranks do not have the same " + std::string(subject) + ": rank 0 has " +
                            first + ", and rank " + std::to_string(odd) + " has " +
                            (other == first ? "other contents under that name" : other) +
                            "\nnote: the ranks share one run; give separate runs a launch each"});
}

void Communicator::announce(Announcement failure) {
  defer(std::move(failure));
  settle({}, 0);
  throw std::logic_error("a failure was announced, and not thrown");
}

void Communicator::defer(Announcement failure) {
  if (!has_deferred()) deferred_ = std::move(failure);
}

std::pair<int64_t, int64_t> Communicator::settle(std::string_view subject, uint64_t digest,
                                                 int64_t word) {
  std::optional<Announcement> failure = std::exchange(deferred_, std::nullopt);
  check_thread();
  // The first rank that failed, whether all did, and the extremes of the digest and the word.
  std::array<int64_t, 6> least = {failure ? rank_ : size_,
                                  failure ? 1 : 0,
                                  static_cast<int64_t>(digest),
                                  ~static_cast<int64_t>(digest),
                                  word,
                                  ~word};
  check(
      MPI_Allreduce(MPI_IN_PLACE, least.data(), least.size(), MPI_INT64_T, MPI_MIN, handle_->comm));
  if (least[0] < size_) {
    const auto sender = static_cast<int>(least[0]);
    Announcement first = std::move(failure).value_or(Announcement());
    check(MPI_Bcast(&first.code, 1, MPI_INT, sender, handle_->comm));
    spread(handle_->comm, sender, first.summary);
    spread(handle_->comm, sender, first.details);
    first.rank = least[1] == 0 ? sender : -1;
    first.ranks = size_;
    throw RankFailure(std::move(first));
  }
  if (least[2] == ~least[3]) return {least[4], ~least[5]};
  std::string first(subject);
  spread(handle_->comm, 0, first);
  throw RankFailure({1, "the ranks do not have the same " + first +
                            "\nnote: every rank needs the same program, mesh, values and options"});
}

std::string Communicator::broadcast(int root, std::string bytes) {
  agree("sequence of steps", 1);
  MPI_Comm group = MPI_COMM_NULL;
  check(MPI_Comm_split(handle_->comm, root, rank_ == root ? 0 : 1, &group));
  spread(group, 0, bytes);
  MPI_Comm_free(&group);
  return bytes;
}

std::vector<std::string> Communicator::all_gather(const std::string& bytes) {
  agree("sequence of steps", 2);
  const uint64_t own = bytes.size();
  std::vector<uint64_t> lengths(size_);
  check(MPI_Allgather(&own, 1, MPI_UINT64_T, lengths.data(), 1, MPI_UINT64_T, handle_->comm));
  std::vector<std::string> parts(size_);
  // Large parts are broadcast one by one, since MPI_Allgatherv has int offsets and needs room for
  // all parts twice.
  if (std::reduce(lengths.begin(), lengths.end()) > kMostGathered) {
    for (int r = 0; r < size_; ++r) parts[r].resize(lengths[r]);
    parts[rank_] = bytes;
    // Agree again, since a rank may have had no memory for what it receives.
    agree("sequence of steps", 5);
    for (int r = 0; r < size_; ++r) spread_into(handle_->comm, r, parts[r]);
    return parts;
  }
  const std::vector<int> sizes(lengths.begin(), lengths.end());
  std::vector<int> starts(size_ + 1);
  std::partial_sum(sizes.begin(), sizes.end(), starts.begin() + 1);
  std::string all(starts.back(), '\0');
  check(MPI_Allgatherv(bytes.data(), sizes[rank_], MPI_BYTE, all.data(), sizes.data(),
                       starts.data(), MPI_BYTE, handle_->comm));
  for (int r = 0; r < size_; ++r) parts[r] = all.substr(starts[r], sizes[r]);
  return parts;
}

std::map<int, std::string> Communicator::deliver(const std::map<int, std::string>& letters) {
  std::vector<uint64_t> sizes(size_);
  for (const auto& [peer, letter] : letters) sizes[peer] = letter.size();
  agree("sequence of steps", 3);
  check(MPI_Alltoall(MPI_IN_PLACE, 1, MPI_UINT64_T, sizes.data(), 1, MPI_UINT64_T, handle_->comm));
  std::map<int, std::string> arrived;
  for (int peer = 0; peer < size_; ++peer) {
    if (sizes[peer] > 0) arrived[peer].resize(sizes[peer]);
  }
  // Agree again, since a rank may have had no memory for what it receives.
  agree("sequence of steps", 4);
  for (auto& [peer, letter] : arrived) receive(peer, std::as_writable_bytes(std::span(letter)));
  for (const auto& [peer, letter] : letters) send(peer, std::as_bytes(std::span(letter)));
  wait_for_received();
  wait_for_sent();
  return arrived;
}

void Communicator::reduce(std::span<std::byte> value, Combine combine) {
  const auto [record, is_new] = handle_->records.try_emplace(value.size());
  if (is_new) {
    check(MPI_Type_contiguous(static_cast<int>(value.size()), MPI_BYTE, &record->second));
    check(MPI_Type_commit(&record->second));
  }
  current_combine = combine;
  current_record.resize(value.size());
  check(MPI_Allreduce(MPI_IN_PLACE, value.data(), 1, record->second, handle_->combine,
                      handle_->comm));
}

void Communicator::receive(int peer, std::span<std::byte> bytes) {
  in_pieces(bytes.size(), [&](size_t at, int length) {
    check(MPI_Irecv(&bytes[at], length, MPI_BYTE, peer, 0, handle_->comm,
                    &handle_->receives.emplace_back()));
  });
}

void Communicator::send(int peer, std::span<const std::byte> bytes) {
  in_pieces(bytes.size(), [&](size_t at, int length) {
    check(MPI_Isend(&bytes[at], length, MPI_BYTE, peer, 0, handle_->comm,
                    &handle_->sends.emplace_back()));
  });
}

void Communicator::poll() {
  for (std::vector<MPI_Request>* requests : {&handle_->receives, &handle_->sends}) {
    if (requests->empty()) continue;
    int done = 0;
    check(MPI_Testall(static_cast<int>(requests->size()), requests->data(), &done,
                      MPI_STATUSES_IGNORE));
    if (done != 0) requests->clear();
  }
}

void Communicator::wait_for_received() { wait_for(handle_->receives); }

void Communicator::wait_for_sent() { wait_for(handle_->sends); }

}  // namespace fencil
