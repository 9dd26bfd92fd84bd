#include "runtime/mesh/lattice/surface.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "frontend/color/lookup_table.hpp"

namespace fencil::lattice {
namespace {

constexpr size_t kMaxSides = ConnectivityLookup::kMaxWidth;

struct Link {
  int32_t edge;
  int32_t from;
  int32_t to;
};

/// A face's distinct edges with their ends; none if an end is missing.
void collect_links(std::span<const int32_t> edges, const Table& edge_nodes,
                   std::vector<Link>& links) {
  links.clear();
  for (const int32_t edge : edges) {
    const auto is_edge = [&](const Link& link) { return link.edge == edge; };
    if (edge < 0 || std::any_of(links.begin(), links.end(), is_edge)) continue;
    Link link{edge, -1, -1};
    for (const int32_t node : edge_nodes.row(edge)) {
      if (node >= 0 && link.to < 0) (link.from < 0 ? link.from : link.to) = node;
    }
    if (link.to < 0 || link.to == link.from || links.size() == kMaxSides) {
      links.clear();
      return;
    }
    links.push_back(link);
  }
}

/// Orders and turns the links so that each starts where the last ended. False if they form no ring.
bool chain(std::vector<Link>& links) {
  if (links.size() < 3) return false;
  for (auto link = links.begin() + 1; link != links.end(); ++link) {
    const int32_t node = (link - 1)->to;
    const auto next = std::find_if(link, links.end(), [&](const Link& other) {
      return other.from == node || other.to == node;
    });
    if (next == links.end()) return false;
    std::iter_swap(link, next);
    if (link->from != node) std::swap(link->from, link->to);
  }
  return links.back().to == links.front().from;
}

size_t longest_row(const Table& table) {
  std::ptrdiff_t longest = 0;
  for (int64_t row = 0; row < table.rows() && longest < table.width; ++row) {
    const auto entries = table.row(row);
    longest = std::max(longest, std::count_if(entries.begin(), entries.end(),
                                              [](int32_t entry) { return entry >= 0; }));
  }
  return static_cast<size_t>(longest);
}

}  // namespace

Surface::Surface(const Mesh& mesh, const View& view) {
  const Table& edge_nodes = *mesh.implied_table(view.edge_nodes);
  chain_faces(*mesh.implied_table(view.face_edges), edge_nodes);
  glue_faces(edge_nodes);
  count_degrees(mesh.count(view.node));
}

void Surface::chain_faces(const Table& face_edges, const Table& edge_nodes) {
  // On a mesh in random order, every edge is a cache miss.
  constexpr int32_t kLookAhead = 8;
  stride_ = std::min(longest_row(face_edges), kMaxSides);
  sizes_.assign(face_edges.rows(), 0);
  sides_.resize(sizes_.size() * stride_);
  std::vector<Link> links;
  for (int32_t face = 0; face < faces(); ++face) {
    if (face < faces() - kLookAhead) {
      for (const int32_t edge : face_edges.row(face + kLookAhead)) {
        if (edge >= 0) __builtin_prefetch(edge_nodes.row(edge).data());
      }
    }
    collect_links(face_edges.row(face), edge_nodes, links);
    if (!chain(links)) {
      closed_ = false;
      continue;
    }
    sizes_[face] = static_cast<uint8_t>(links.size());
    for (size_t k = 0; k < links.size(); ++k) {
      sides_[face * stride_ + k] = {.node = links[k].from, .edge = links[k].edge};
    }
  }
}

void Surface::glue_faces(const Table& edge_nodes) {
  // Each member combines all the sides at one edge, mostly by XOR. Where there are two sides, each
  // finds the other by taking itself out.
  struct Meeting {
    int32_t faces = 0;
    uint8_t sides = 0;
    uint8_t count = 0;
    bool upward = false;
  };
  std::vector<Meeting> meetings(edge_nodes.rows());
  for (int32_t face = 0; face < faces(); ++face) {
    for (int k = 0; k < size(face); ++k) {
      Meeting& meeting = meetings[side(face, k).edge];
      meeting.faces ^= face;
      meeting.sides ^= k;
      meeting.count = std::min(meeting.count + 1, 3);
      meeting.upward ^= side(face, k).node < side(face, k + 1 == size(face) ? 0 : k + 1).node;
    }
  }
  for (int32_t face = 0; face < faces(); ++face) {
    for (int k = 0; k < size(face); ++k) {
      Side& own = sides_[face * stride_ + k];
      const Meeting& meeting = meetings[own.edge];
      if (meeting.count != 2) continue;
      own.across = meeting.faces ^ face;
      own.twin = meeting.sides ^ k;
      own.same_direction = !meeting.upward;
    }
  }
}

void Surface::count_degrees(int64_t nodes) {
  degrees_.assign(nodes, 0);
  std::vector<int32_t> rim;
  for (int32_t face = 0; face < faces(); ++face) {
    for (int k = 0; k < size(face); ++k) {
      ++degrees_[side(face, k).node];
      if (side(face, k).across >= 0) continue;
      rim.push_back(side(face, k).node);
      rim.push_back(side(face, (k + 1) % size(face)).node);
    }
  }
  for (const int32_t node : rim) degrees_[node] = 0;
  closed_ = closed_ && rim.empty();
}

}  // namespace fencil::lattice
