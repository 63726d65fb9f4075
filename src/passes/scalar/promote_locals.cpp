// Turns the elements of local memories into SSA values.
//
//   before                               after
//   write @sum 0                         %total = loop %n, 0 (%k, %sum) {
//   loop %n (%k) {                         %next = add %sum, %k
//     %old = read @sum                     yield %next
//     %next = add %old, %k               }
//     write @sum %next
//   }
//   %total = read @sum
//
// Sound for a memory whose every index is a constant within its shape: each element is then a
// variable that nothing else can reach. A branch or loop passes on only the variables that it
// writes and that outlive it, which keeps the work near the number of accesses.
#include <map>
#include <unordered_map>

#include "passes/pass.hpp"
#include "passes/scalar.hpp"

namespace cellwise::passes {
namespace {

using namespace ir;

constexpr int no_variable = -1;

bool is_local_access(const Function& function, const Node& node) {
  return node.memory != MemoryId::none && function[node.memory].role == Role::local;
}

/// The element that a plain access names, if it is known and exists.
std::optional<std::int64_t> element_of(const Function& function, const Node& node) {
  const bool is_plain = reads_memory(node.op) || node.op == Op::store || node.op == Op::write;
  if (!is_plain || node.immediate != 0) return std::nullopt;
  std::int64_t element = 0;
  for (int axis = 0; axis < std::ssize(node.indices()); ++axis) {
    const std::optional<Scalar> index = function.constant(node.indices()[axis]);
    const std::int64_t size = size_for(function[node.memory], node, axis);
    if (!index || !(index->as_double() >= 0) || index->as_integer() >= size) return std::nullopt;
    element = element * size + index->as_integer();
  }
  return element;
}

bool overwrites(const Function& function, const Node& node) {
  return node.op == Op::write || (node.op == Op::store && function.integer(node.operands[0]) == 1);
}

bool raises_flag(const Function& function, const Node& node) {
  return node.op == Op::store && function.type(node.operands[1]) == Type::boolean &&
         function.integer(node.operands[1]) == 1;
}

/// Which accesses become variables, and which variables each branch and loop passes on.
struct Variables {
  struct Variable {
    Type type;
    RegionId scope;  ///< It is set on entry to this region before anything reads it.
  };
  struct Passed {
    std::vector<int> variables;
    bool only_raises_flags = true;
  };

  explicit Variables(const Function& function) : of_node(function.nodes.size(), no_variable) {
    std::vector<bool> promotable(function.memories.size(), true);
    std::vector<const Node*> accesses;
    function.walk(RegionId::body, [&](const Node& node) {
      if (!is_local_access(function, node)) return;
      accesses.push_back(&node);
      if (!element_of(function, node)) promotable[at(node.memory)] = false;
    });
    std::erase_if(accesses, [&](const Node* node) { return !promotable[at(node->memory)]; });

    std::map<std::pair<MemoryId, std::int64_t>, int> numbers;
    for (const Node* node : accesses) {
      const auto [entry, is_new] =
          numbers.try_emplace({node->memory, *element_of(function, *node)}, std::ssize(all));
      if (is_new) {
        all.push_back({function[node->memory].type,
                       overwrites(function, *node) ? node->parent : RegionId::body});
      }
      RegionId& scope = all[entry->second].scope;
      if (!function.encloses(scope, node->parent)) scope = RegionId::body;
      of_node[at(function.id_of(*node))] = entry->second;
    }
    for (const Node* node : accesses) note(function, *node);
    for (auto& [owner, list] : passed) {
      std::ranges::sort(list.variables);
      const auto repeats = std::ranges::unique(list.variables);
      list.variables.erase(repeats.begin(), repeats.end());
    }
  }

  void note(const Function& function, const Node& access) {
    const int variable = of_node[at(function.id_of(access))];
    const bool is_flag = all[variable].type == Type::boolean;
    for (RegionId region = access.parent; region != all[variable].scope;) {
      const NodeId owner = function[region].owner;
      if (writes_memory(access.op)) passed[owner].variables.push_back(variable);
      if ((is_flag || writes_memory(access.op)) && !raises_flag(function, access)) {
        passed[owner].only_raises_flags = false;
      }
      region = function[owner].parent;
    }
  }

  std::vector<Variable> all;
  std::vector<int> of_node;
  std::unordered_map<NodeId, Passed> passed;
};

class Promotion : public LoopExtender {
 public:
  Promotion(const Function& source, Builder& builder, Variables& variables)
      : LoopExtender(source, builder), variables_(variables), current_(variables.all.size()) {}

 private:
  Exprs rewrite(const Node& node) override {
    if (const int variable = variables_.of_node[at(source.id_of(node))]; variable != no_variable) {
      return access(node, variable);
    }
    if (node.op == Op::branch) return rewrite_branch(node);
    if (node.op == Op::loop) return rewrite_loop(node);
    if (node.op == Op::exit) return copy(node, joined(mapped(node.operands), get(*carried_)));
    return copy(node);
  }

  Exprs access(const Node& node, int variable) {
    if (node.op == Op::read) return {get(variable)};
    const Expr first = mapped(node.operands[0]);
    if (node.op == Op::load) {
      return {builder.select(first, get(variable), builder.constant(get(variable).type(), 0))};
    }
    current_[variable] = node.op == Op::write ? first
                         : raises_flag(source, node)
                             ? get(variable) | first
                             : builder.select(first, mapped(node.operands[1]), get(variable));
    return {};
  }

  Expr get(int variable) {
    const Expr value = current_[variable];
    return value.defined() ? value : builder.constant(variables_.all[variable].type, 0);
  }

  Exprs get(const std::vector<int>& variables) {
    Exprs values;
    for (const int variable : variables) values.push_back(get(variable));
    return values;
  }

  /// Sets the variables from the last of `values`, and gives those before them.
  Exprs set(const std::vector<int>& variables, Exprs values) {
    const std::size_t first = values.size() - variables.size();
    for (std::size_t i = 0; i < variables.size(); ++i) current_[variables[i]] = values[first + i];
    values.resize(first);
    return values;
  }

  Exprs rewrite_branch(const Node& node) {
    const std::vector<int>& passed = variables_.passed[source.id_of(node)].variables;
    const Exprs entry = get(passed);
    const auto arm = [&](int which) {
      set(passed, entry);
      const Exprs yields = inline_region(node.regions[which], {});
      return joined(yields, get(passed));
    };
    return set(
        passed,
        builder.branch(mapped(node.operands[0]), [&] { return arm(0); }, [&] { return arm(1); }));
  }

  Exprs rewrite_loop(const Node& node) {
    const auto& [passed, only_raises_flags] = variables_.passed[source.id_of(node)];
    const std::vector<int>* outer = carried_;
    const std::vector<int>* own = carried_ = &passed;
    const Exprs results =
        extend_loop(node, mapped(node.operands[0]), get(passed),
                    only_raises_flags || passed.empty(), [&](const Exprs& parameters) {
                      const Exprs yields = inline_region(node.regions[0], set(*own, parameters));
                      return joined(yields, get(*own));
                    });
    carried_ = outer;
    return set(passed, results);
  }

  Variables& variables_;
  Exprs current_;
  const std::vector<int>* carried_ = nullptr;
};

}  // namespace

Function promote_locals(Function function) {
  const auto is_local = [](const Memory& memory) { return memory.role == Role::local; };
  if (std::ranges::none_of(function.memories, is_local)) return function;
  Variables variables(function);
  return variables.all.empty() ? std::move(function) : rewrite_with<Promotion>(function, variables);
}

}  // namespace cellwise::passes
