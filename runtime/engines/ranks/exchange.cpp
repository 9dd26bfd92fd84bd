#include "runtime/engines/ranks/exchange.hpp"

#include <cstring>

#include "runtime/data/field_copy.hpp"
#include "runtime/engines/ranks/local_work.hpp"
#include "runtime/io/memory_limit.hpp"

namespace fencil {
namespace {

void make_room_for(const Field& field, const Region& ghosts) {
  for (const ProductSet& product : ghosts.products()) field.make_room(product);
}

}  // namespace

Exchange::Exchange(Environment& environment, const std::map<FieldId, Region>& needs,
                   Mailbox& mailbox)
    : ranks_(environment.topology().ranks()), mailbox_(&mailbox) {
  const auto item = [&](FieldId id, Packing packing) {
    return Item{id, &environment.field(id), std::move(packing.order),
                std::make_shared<const Region>(std::move(packing.region))};
  };
  std::map<int, std::string> requests;
  for (const auto& [id, region] : needs) {
    for (const ProductSet& product : region.products())
      require_in_array(environment, id, product, {});
    for (auto& [owner, part] : environment.field(id).distributed->by_owner(region)) {
      Packing packing{environment.field(id).order(), std::move(part)};
      packing.encode(requests[owner].append(reinterpret_cast<const char*>(&id), sizeof id));
      // A lack of memory shows here, while all ranks can still stop together.
      make_room_for(environment.field(id), packing.region);
      incoming_[owner].push_back(item(id, std::move(packing)));
    }
  }
  for (const auto& [peer, request] : ranks_->deliver(requests)) {
    for (std::string_view rest = request; !rest.empty();) {
      FieldId id = kNone;
      std::memcpy(&id, rest.data(), sizeof id);
      rest.remove_prefix(sizeof id);
      outgoing_[peer].push_back(item(id, Packing::decode(rest)));
    }
  }
  make_room(incoming_, mailbox.in);
  make_room(outgoing_, mailbox.out);
}

void Exchange::make_room(const Items& items, std::vector<std::byte>& bytes) {
  int64_t total = 0;
  for (const auto& entry : items) {
    for (const Item& item : entry.second) total += item.bytes(*item.needed);
  }
  require_memory(total, "an exchange between ranks");
  if (total > std::ssize(bytes)) bytes.resize(total);
}

void Exchange::start() {
  if (empty()) return;
  is_receiving_ = !incoming_.empty();
  std::byte* next = mailbox_->in.data();
  for (auto& [peer, items] : incoming_) {
    std::byte* first = next;
    for (Item& item : items) {
      make_room_for(*item.field, *item.needed);
      item.moving = item.field->distributed->held.fetch(peer, item.needed);
      if (item.moving) next += item.bytes(*item.moving);
    }
    ranks_->receive(peer, {first, next});
  }
  next = mailbox_->out.data();
  for (const auto& [peer, items] : outgoing_) {
    std::byte* first = next;
    for (const Item& item : items) {
      if (const GhostLedger::Shared moving = item.field->distributed->lent.fetch(peer, item.needed))
        next = pack(*item.field, *moving, item.order, next);
    }
    ranks_->send(peer, {first, next});
    mailbox_->messages += next > first ? 1 : 0;
    mailbox_->bytes += next - first;
  }
}

void Exchange::receive() {
  if (!std::exchange(is_receiving_, false)) return;
  ranks_->wait_for_received();
  const std::byte* next = mailbox_->in.data();
  for (auto& entry : incoming_) {
    for (Item& item : entry.second) {
      if (const GhostLedger::Shared moved = std::move(item.moving))
        next = unpack(*item.field, *moved, item.order, next);
    }
  }
}

void Exchange::finish() {
  receive();
  if (!outgoing_.empty()) ranks_->wait_for_sent();
}

void Exchange::copy_ghosts(FieldId id, const Field& to) const {
  for (const auto& entry : incoming_) {
    for (const Item& item : entry.second) {
      if (item.id != id) continue;
      make_room_for(to, *item.needed);
      copy_region(to, *item.field, *item.needed);
    }
  }
}

}  // namespace fencil
