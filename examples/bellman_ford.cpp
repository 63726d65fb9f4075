// Shortest paths by Bellman-Ford, on a dense matrix and on an edge list. The loop runs on the
// device until no distance changes. If they still change after a round for each node, there is a
// negative cycle.
#include <algorithm>
#include <cellwise/cellwise.hpp>
#include <cmath>
#include <iostream>
#include <queue>
#include <random>

namespace cw = cellwise;

constexpr int nodes = 1000;

struct Graph {
  std::vector<int> from, to;
  std::vector<float> cost;

  void add(int source, int destination, float price) {
    from.push_back(source);
    to.push_back(destination);
    cost.push_back(price);
  }
};

using Distances = cw::Array<float>;

std::vector<float> at_start() {
  std::vector<float> distances(nodes, INFINITY);
  distances[0] = 0;
  return distances;
}

template <class Relax>
cw::Iterated<Distances> settle(const Relax& relax) {
  const cw::Kernel unchanged = [](cw::Cell, cw::In<float> before, cw::In<float> after) {
    cw::Bool same = true;
    for (auto i : cw::range(before.size())) same &= before(i) == after(i);
    return same;
  };
  return cw::iterate(Distances(at_start()), nodes, [&](const Distances& distances) {
    const Distances next = relax(distances);
    return cw::until(next, unchanged({1}, distances, next));
  });
}

// A cell for each node, which looks at every edge into it.
cw::Iterated<Distances> on_matrix(const Graph& graph) {
  const cw::Kernel relax = [](cw::Cell cell, cw::In<float> distance, cw::In<float, 2> cost) {
    cw::Float best = distance(cell.x);
    for (auto from : cw::range(cost.rows())) best = min(best, distance(from) + cost(from, cell.x));
    return best;
  };
  std::vector<float> host(nodes * nodes, INFINITY);
  for (std::size_t i = 0; i < graph.cost.size(); ++i) {
    float& cost = host[graph.from[i] * nodes + graph.to[i]];
    cost = std::min(cost, graph.cost[i]);
  }
  const cw::Array cost(host, {nodes, nodes});
  return settle([&](const Distances& distances) { return relax({nodes}, distances, cost); });
}

// A cell for each edge, which lowers the distance of the node that it leads to.
cw::Iterated<Distances> on_edges(const Graph& graph) {
  const cw::Kernel relax = [](cw::Cell edge, cw::In<int> from, cw::In<int> to, cw::In<float> cost,
                              cw::In<float> distance, cw::Target<float> next) {
    next(to(edge.x)).min(distance(from(edge.x)) + cost(edge.x));
  };
  const cw::Array from(graph.from), to(graph.to);
  const cw::Array cost(graph.cost);
  return settle([&](const Distances& distances) {
    return relax(cost.shape(), from, to, cost, distances, distances);
  });
}

std::vector<float> dijkstra(const Graph& graph) {
  std::vector<std::vector<std::size_t>> leaving(nodes);
  for (std::size_t i = 0; i < graph.cost.size(); ++i) leaving[graph.from[i]].push_back(i);
  std::vector<float> distances = at_start();
  using Entry = std::pair<float, int>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue;
  for (queue.emplace(0, 0); !queue.empty();) {
    const auto [distance, node] = queue.top();
    queue.pop();
    for (const std::size_t i : leaving[node]) {
      if (distance + graph.cost[i] >= distances[graph.to[i]]) continue;
      distances[graph.to[i]] = distance + graph.cost[i];
      queue.emplace(distances[graph.to[i]], graph.to[i]);
    }
  }
  return distances;
}

int main() {
  std::mt19937 random(1);
  const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
  Graph graph;
  for (int i = 0; i < 8 * nodes; ++i)
    graph.add(i / 8, below(nodes), static_cast<float>(1 + below(99)));
  Graph cyclic = graph;
  cyclic.add(graph.to[0], 0, -graph.cost[0] - 1);

  bool is_right = true;
  for (const auto& [name, solve] : {std::pair{"matrix", &on_matrix}, {"edge list", &on_edges}}) {
    const auto [distances, rounds, converged] = solve(graph);
    const bool agrees = converged && distances.to_vector() == dijkstra(graph);
    const bool finds_cycle = !solve(cyclic).converged;
    std::cout << name << ": settled in " << rounds << " rounds, and "
              << (agrees ? "agrees" : "DISAGREES") << " with Dijkstra; with one more edge, "
              << (finds_cycle ? "found" : "MISSED") << " the negative cycle\n";
    is_right = is_right && agrees && finds_cycle;
  }
  return is_right ? 0 : 1;
}
