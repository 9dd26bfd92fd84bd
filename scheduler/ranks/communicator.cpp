#include "scheduler/ranks/communicator.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <numeric>
#include <utility>

#include "scheduler/ranks/mpi_library.hpp"
#include "scheduler/threads/forks.hpp"

namespace fencil {

struct Communicator::Handle {
  /// It is 0 once it has been freed.
  fencil_mpi_handle comm = 0;
  bool started_mpi = false;
  /// Arrays of MPI's requests.
  std::vector<std::byte> receives;
  std::vector<std::byte> sends;
};

namespace {

/// A longer message is sent in parts, because MPI counts in int.
constexpr size_t kLongestMessage = size_t{1} << 30;
constexpr size_t kMostGathered = size_t{1} << 27;

/// Only for when of_launcher() or of_host() has opened the plug-in.
const fencil_mpi_plugin& mpi() { return *open_mpi({}).calls; }

/// The function of the reduce() in progress. MPI hands its callback no context, but calls it on the
/// thread that reduces.
thread_local Communicator::Combine current_combine = nullptr;
/// Scratch memory for the callback. It is allocated beforehand, since no exception may pass through
/// MPI.
thread_local std::vector<std::byte> current_record;

// NOLINTNEXTLINE(readability-non-const-parameter): MPI's signature
void combine_records(void* earlier, void* later, int* count, void* /*type*/) {
  const size_t bytes = current_record.size();
  // `count` may be 0, since some of MPI's algorithms divide the records among the ranks.
  for (size_t at = 0; at < *count * bytes; at += bytes) {
    std::memcpy(current_record.data(), static_cast<std::byte*>(earlier) + at, bytes);
    current_combine(current_record.data(), static_cast<std::byte*>(later) + at);
    std::memcpy(static_cast<std::byte*>(later) + at, current_record.data(), bytes);
  }
}

void check(int status) {
  if (status == 0) return;
  std::array<char, 1024> text{};
  mpi().describe_error(status, text.data(), text.size());
  throw std::runtime_error("MPI failed: " + std::string(text.data()));
}

template <typename Visit>
void in_pieces(size_t bytes, const Visit& visit) {
  for (size_t done = 0; done < bytes; done += kLongestMessage)
    visit(done, static_cast<int>(std::min(bytes - done, kLongestMessage)));
}

void spread_into(fencil_mpi_handle comm, int root, std::string& bytes) {
  in_pieces(bytes.size(),
            [&](size_t at, int length) { check(mpi().broadcast(comm, root, &bytes[at], length)); });
}

void spread(fencil_mpi_handle comm, int root, std::string& bytes) {
  uint64_t size = bytes.size();
  check(mpi().broadcast(comm, root, &size, sizeof(size)));
  bytes.resize(size);
  spread_into(comm, root, bytes);
}

void* add_request(std::vector<std::byte>& requests) {
  requests.resize(requests.size() + mpi().request_bytes);
  return &requests[requests.size() - mpi().request_bytes];
}

int count_of(const std::vector<std::byte>& requests) {
  return static_cast<int>(requests.size() / mpi().request_bytes);
}

void wait_for(std::vector<std::byte>& requests) {
  if (requests.empty()) return;
  check(mpi().wait_all(requests.data(), count_of(requests)));
  requests.clear();
}

int count_ranks(fencil_mpi_handle comm) {
  int rank = 0;
  int size = 0;
  check(mpi().place(comm, &rank, &size));
  return size;
}

bool host_runs_mpi() {
  const std::optional<MpiLibrary> library = MpiLibrary::loaded();
  return library && library->is_running();
}

/// The fork depth of the process that first used MPI here. Its children share its connections, but
/// are not ranks.
std::atomic<int> mpi_fork_depth = -1;

void check_thread() {
  if (mpi_fork_depth < 0) mpi_fork_depth = fork_depth();
  if (mpi_fork_depth != fork_depth())
    throw std::invalid_argument("a process that was forked from a rank may not use MPI");
  int allowed = 0;
  check(mpi().may_call(&allowed));
  if (allowed != 0) return;
  throw std::invalid_argument(
      "this thread may not use MPI\nnote: call fencil from the thread that started MPI, or start "
      "that with MPI_THREAD_SERIALIZED");
}

/// `launcher` names the mpirun that would work.
[[noreturn]] void refuse_launch(const Launch& launch, const std::string& launcher) {
  throw std::runtime_error(
      "a launcher has started several processes (" + launch.evidence +
      "), but MPI has not joined them, so each would run alone\nnote: use " + launcher +
      ", or srun --mpi=pmix. For runs that are meant to be separate, set PMI_SIZE=1 for each");
}

}  // namespace

std::shared_ptr<Communicator> Communicator::of_launcher() {
  const Launch launch = find_launch();
  if (!launch.invites_mpi && !host_runs_mpi()) {
    if (launch.evidence.empty()) return nullptr;
    // The launcher offers MPI no way to find the other processes, so starting MPI would end this
    // one.
    refuse_launch(launch, "mpirun");
  }
  const MpiLibrary& library = open_mpi(launch).library;
  auto handle = std::make_unique<Handle>();
  if (!library.was_started()) {
    check(mpi().start());
    handle->started_mpi = true;
  }
  if (!library.is_running())
    throw std::invalid_argument("MPI has been ended, and cannot start again");
  const int size = count_ranks(mpi().world());
  if (size == 1 && !launch.evidence.empty()) {
    if (handle->started_mpi) mpi().finish();
    refuse_launch(launch, "the mpirun of " + library.name());
  }
  if (size == 1 && !handle->started_mpi) return nullptr;
  check_thread();
  check(mpi().duplicate(mpi().world(), &handle->comm));
  return std::make_shared<Communicator>(std::move(handle));
}

std::shared_ptr<Communicator> Communicator::of_host(int handle) {
  if (!host_runs_mpi())
    throw std::invalid_argument("a communicator needs MPI to have been started, and not ended");
  check_thread();
  const fencil_mpi_handle comm = mpi().from_fortran(handle);
  if (comm == 0)
    throw std::invalid_argument(std::to_string(handle) +
                                " is not the Fortran handle of an intracommunicator");
  if (count_ranks(comm) == 1) return nullptr;
  auto own = std::make_unique<Handle>();
  check(mpi().duplicate(comm, &own->comm));
  return std::make_shared<Communicator>(std::move(own));
}

Communicator::Communicator(std::unique_ptr<Handle> handle) : handle_(std::move(handle)) {
  check(mpi().place(handle_->comm, &rank_, &size_));
}

Communicator::~Communicator() = default;

bool Communicator::is_open() const {
  return handle_->comm != 0 && mpi_fork_depth == fork_depth() && open_mpi({}).library.is_running();
}

void Communicator::close() {
  if (!is_open()) return;
  check_thread();
  mpi().free_comm(std::exchange(handle_->comm, 0));
  if (handle_->started_mpi) mpi().finish();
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

int64_t Communicator::least(int64_t own) { return settle("sequence of steps", 6, own).first; }

int64_t Communicator::greatest(int64_t own) { return settle("sequence of steps", 7, own).second; }

uint64_t Communicator::sum(uint64_t own) {
  agree("sequence of steps", 8);
  reduce(std::as_writable_bytes(std::span(&own, 1)), [](std::byte* into, const std::byte* other) {
    uint64_t total = 0;
    uint64_t term = 0;
    std::memcpy(&total, into, sizeof total);
    std::memcpy(&term, other, sizeof term);
    total += term;
    std::memcpy(into, &total, sizeof total);
  });
  return own;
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
  check(mpi().least(handle_->comm, least.data(), least.size()));
  if (least[0] < size_) {
    const auto sender = static_cast<int>(least[0]);
    Announcement first = std::move(failure).value_or(Announcement());
    check(mpi().broadcast(handle_->comm, sender, &first.code, sizeof(first.code)));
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
  fencil_mpi_handle group = 0;
  check(mpi().split(handle_->comm, root, rank_ == root ? 0 : 1, &group));
  spread(group, 0, bytes);
  mpi().free_comm(group);
  return bytes;
}

std::vector<std::string> Communicator::all_gather(const std::string& bytes) {
  agree("sequence of steps", 2);
  std::vector<uint64_t> lengths(size_);
  check(mpi().gather_numbers(handle_->comm, bytes.size(), lengths.data()));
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
  check(mpi().gather_bytes(handle_->comm, bytes.data(), sizes[rank_], all.data(), sizes.data(),
                           starts.data()));
  for (int r = 0; r < size_; ++r) parts[r] = all.substr(starts[r], sizes[r]);
  return parts;
}

std::map<int, std::string> Communicator::deliver(const std::map<int, std::string>& letters) {
  std::vector<uint64_t> sent(size_);
  std::vector<uint64_t> sizes(size_);
  std::vector<std::byte> requests(letters.size() * mpi().request_bytes);
  for (const auto& [peer, letter] : letters) sent[peer] = letter.size();
  agree("sequence of steps", 3);
  check(mpi().trade_numbers(handle_->comm, sent.data(), sizes.data(), requests.data()));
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
  current_combine = combine;
  current_record.resize(value.size());
  check(mpi().reduce(handle_->comm, value.data(), static_cast<int>(value.size()), combine_records));
}

void Communicator::receive(int peer, std::span<std::byte> bytes) {
  in_pieces(bytes.size(), [&](size_t at, int length) {
    check(mpi().receive(handle_->comm, peer, &bytes[at], length, add_request(handle_->receives)));
  });
}

void Communicator::send(int peer, std::span<const std::byte> bytes) {
  in_pieces(bytes.size(), [&](size_t at, int length) {
    check(mpi().send(handle_->comm, peer, &bytes[at], length, add_request(handle_->sends)));
  });
}

void Communicator::poll() {
  for (std::vector<std::byte>* requests : {&handle_->receives, &handle_->sends}) {
    if (requests->empty()) continue;
    int done = 0;
    check(mpi().test_all(requests->data(), count_of(*requests), &done));
    if (done != 0) requests->clear();
  }
}

void Communicator::wait_for_received() { wait_for(handle_->receives); }

void Communicator::wait_for_sent() { wait_for(handle_->sends); }

Communicator::File::File(const std::string& path)
    : mpi_(mpi()), is_open_(mpi_.open_file(path.c_str(), &handle_) == 0), is_sound_(is_open_) {}

void Communicator::File::write(int64_t offset, std::span<const std::byte> bytes) {
  in_pieces(bytes.size(), [&](size_t at, int length) {
    is_sound_ = is_sound_ && mpi_.write_file(handle_, offset + at, &bytes[at], length) == 0;
  });
}

bool Communicator::File::close() {
  if (std::exchange(is_open_, false)) is_sound_ = mpi_.close_file(handle_) == 0 && is_sound_;
  return is_sound_;
}

}  // namespace fencil
