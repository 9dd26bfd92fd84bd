// The messages that bring one statement its ghosts: at most one from each other rank.
#pragma once

#include "runtime/exec/environment.hpp"

namespace fencil {

/// What the exchanges of one call share. One at a time is under way.
struct Mailbox {
  std::vector<std::byte> in;
  std::vector<std::byte> out;
  /// Sent by this rank.
  int64_t messages = 0;
  int64_t bytes = 0;
};

class Exchange {
 public:
  Exchange() = default;
  /// Collective: tells the owners what this rank needs.
  Exchange(Environment& environment, const std::map<FieldId, Region>& needs, Mailbox& mailbox);

  /// This rank neither needs nor is asked for anything.
  bool empty() const { return incoming_.empty() && outgoing_.empty(); }

  /// Sends off what is not valid at the other end. The fields may be written from then on.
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
    /// The part that is under way, or null.
    GhostLedger::Shared moving;

    int64_t bytes(const Region& region) const { return region.volume() * size_of(field->dtype); }
  };
  /// By rank.
  using Items = std::map<int, std::vector<Item>>;

  static void make_room(const Items& items, std::vector<std::byte>& bytes);

  Communicator* ranks_ = nullptr;
  Mailbox* mailbox_ = nullptr;
  Items incoming_;
  Items outgoing_;
  bool is_receiving_ = false;
};

}  // namespace fencil
