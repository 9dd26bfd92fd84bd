// The messages that bring one statement its ghosts: at most one from each other rank.
#pragma once

#include "runtime/run/environment.hpp"

namespace fencil {

/// The buffers that all exchanges of one executable share. Only one exchange is under way at a
/// time.
struct Mailbox {
  std::vector<std::byte> in;
  std::vector<std::byte> out;
  /// The totals that this rank has sent.
  int64_t messages = 0;
  int64_t bytes = 0;
  int64_t deep_exchanges = 0;
};

class Exchange {
 public:
  Exchange() = default;
  /// Collective: tells the owners what this rank needs.
  Exchange(Environment& environment, const std::map<FieldId, Region>& needs, Mailbox& mailbox);

  /// Whether this rank has nothing to receive and nothing to send.
  bool empty() const { return incoming_.empty() && outgoing_.empty(); }

  /// Posts the receives, and sends the values of which other ranks have no valid ghost. The fields
  /// may be written from then on.
  void start();
  bool is_receiving() const { return is_receiving_; }
  /// Waits until the ghosts are in their fields.
  void receive();
  /// Waits until the mailbox is free.
  void finish();

  /// Brings the ghosts that this rank needs of a field into a copy of that field.
  void copy_ghosts(FieldId id, const Field& to) const;

 private:
  struct Item {
    FieldId id = kNone;
    const Field* field = nullptr;
    std::vector<int> order;
    GhostLedger::Shared needed;
    /// The part of `needed` that is being received, or null.
    GhostLedger::Shared moving;

    int64_t bytes(const Region& region) const { return region.volume() * size_of(field->dtype); }
  };
  /// The items to exchange with each other rank.
  using Items = std::map<int, std::vector<Item>>;

  static void make_room(const Items& items, std::vector<std::byte>& bytes);

  Communicator* ranks_ = nullptr;
  Mailbox* mailbox_ = nullptr;
  Items incoming_;
  Items outgoing_;
  bool is_receiving_ = false;
};

}  // namespace fencil
