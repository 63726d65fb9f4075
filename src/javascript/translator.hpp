// One attempt at lowering a program. It runs the program on values that are partly known
// (value.hpp), so calls are inlined, and what is known while compiling leaves no code behind.
#pragma once

#include <unordered_map>

#include "javascript/arrays.hpp"

namespace cellwise::javascript {

struct Scope {
  struct Binding {
    std::size_t slot;
    bool is_constant;
  };

  const Scope* parent = nullptr;
  std::unordered_map<std::string_view, Binding> names{};
  bool has_ended = false;
};

class Translator {
 public:
  Translator(const Program& program, const Variant& variant, Facts& facts, ir::Builder& builder);

  // kernel.cpp
  /// What each cell gives, as numbers: one for a scalar, several for a vector.
  struct Results {
    std::vector<Number> returned;  ///< Empty if no path returns a value.
    std::vector<Number> color;     ///< Empty if the kernel never sets it.
    std::vector<std::vector<Number>> maps;
  };

  /// Calls the kernel with the variant's arguments, followed by `operands`.
  Results run(const ir::Exprs& operands = {});
  /// What an output of this type stores.
  Expr to_output(Number number, Element element);
  const Numbers& numbers() const { return numbers_; }
  const std::vector<Type>& scalars() const { return scalars_; }
  int array_count() const { return array_count_; }
  bool is_random() const { return is_random_; }
  /// The refusal, placed where lowering stopped.
  Error explain(const Refusal& refusal) const;

 private:
  using Target = Flow::Target;
  /// If there is one, reaching the end of a statement is a jump to it.
  using Tail = std::optional<Target>;
  using Labels = std::vector<std::string_view>;
  using Nodes = std::span<const Node* const>;

  /// A statement that `break` can leave.
  struct Breakable {
    Labels labels;
    Target end;
    std::optional<Target> next_round{};
    bool needs_label = false;
  };

  struct Frame {
    const Node* function = nullptr;
    Site site{};
    std::size_t result = 0;  ///< A slot.
    Target end = 0;
    std::vector<const Node*> callbacks{};  ///< The functions among its arguments.
    std::vector<Breakable> breakables{};
    /// The slots of what stands left of each `?.` that has been tested.
    std::map<const Node*, std::size_t> tested{};
  };

  /// Something that can be assigned to: a variable, an element or a field.
  struct Place {
    std::size_t slot;  ///< Of the variable, or else holding the array or object.
    std::optional<Value> key{};
  };

  /// Marks a node as the one being lowered, unless an exception ends its visit.
  class Visit {
   public:
    Visit(Translator& translator, const Node& node);
    Visit(const Visit&) = delete;
    ~Visit();

   private:
    Translator& translator_;
    const Node* outer_;
  };

  Site site(const Node& node, std::size_t ordinal = 0);
  Value bind_kind(const Kind& kind, const std::string& name);
  std::vector<Number> components(const Value& value, int declared_width);

  // bindings.cpp
  void in_scope(const Scope* parent, const Flow::Action& action);
  void declare(std::string_view name, Value value, bool is_constant = false);
  void declare_pattern(const Node& pattern, const Value& value, bool is_constant);
  void hoist_vars(const Node& statement);
  /// Declares the `let`s, `const`s and functions of a block.
  void hoist_block(Nodes statements);
  const Scope::Binding* find(std::string_view name) const;
  Value variable(const Node& identifier);
  void variables(const Node& declaration);
  void destructure(const Node& pattern, const Value& value, bool declares);
  void destructure_array(const Node& pattern, std::size_t slot, bool declares);
  /// Leaves the array or object on the stack, for the caller to trim.
  Place place(const Node& target, bool declares = false);
  Value load(const Place& place, const Node& target);
  void store(const Place& place, const Value& value);

  // statements.cpp
  void statement(const Node& node, Tail tail, Labels labels = {});
  void statements(Nodes nodes, Tail tail);
  bool if_statement(const Node& node, Tail tail, const Flow::Action& rest);
  Target target_of(const Node& jump);
  void breakable(Labels labels, bool needs_label, const std::function<void(Target)>& body);
  void switch_statement(const Node& node);
  void switch_cases(Nodes cases, std::span<const Expr> matches, Target end);
  void loop(const Node& node, const Labels& labels);
  void repeat(const Node& node, const std::function<void(Target end)>& round);
  void loop_body(const Node& body, const Labels& labels, Target end);
  void leave_unless(const Node& test, Target end);
  /// A loop over the array in a slot. `round` gets each element and its index.
  void for_each(const Node& node, std::size_t slot,
                const std::function<void(Value element, Number index, Target end)>& round);

  // expressions.cpp
  Value expression(const Node& node);
  /// The same, but a view that has all its subscripts is not read yet.
  Value reference(const Node& node);
  Number number(const Node& node);
  Number number(const Value& value);
  Expr condition(const Node& node);
  Expr truth(const Value& value);
  /// Whether the value is undefined or null, as far as each is asked about.
  Expr is_missing(const Value& value, bool undefined, bool null);
  /// The same, but a row past the edge of its array counts as undefined.
  Expr is_absent(const Value& value, bool undefined, bool null);
  Expr equals(const Value& left, const Value& right, bool strict);
  Expr has_type(const Value& value, std::string_view type);
  Value unary(const Node& node);
  Value binary(const Node& node);
  Value logical(std::string_view name, const Value& left, const std::function<Value()>& right);
  Value assignment(const Node& node);
  Value object(const Node& node);
  /// Pushes the values of a list of arguments or elements, so that later writes reach them.
  void push_all(Nodes nodes);
  std::vector<Value> pop_to(std::size_t height);

  // members.cpp
  /// The element that `.r`, `.g`, `.b` or `.a` stands for.
  static std::optional<int> channel_of(std::string_view name);
  Value key(const Node& node, bool computed);
  Value member(const Node& node);
  Value optional_chain(const Node& node);
  Value member(const Value& holder, const Value& key, const Node& node);
  Value field(const Compound& record, std::string_view name, const Node& node);
  Value builtin_member(const Builtin& builtin, std::string_view name);
  /// The array or object behind a value that may be missing.
  const Value& require_array(const Value& value);

  // calls.cpp
  Value call(const Node& node);
  /// `count` tells apart the calls that one node makes.
  Value call(const Value& callee, std::vector<Value> arguments, const Node& node,
             std::size_t count = 0);
  /// The object is on top of the stack.
  Value call_method(const Node& node, const Node& callee);
  /// `f.call(...)` or `f.apply(...)`. The function is on top of the stack.
  Value call_indirectly(const Node& node, bool spreads);
  Value call_on(const Value& self, Value callee, std::vector<Value> arguments, const Node& node);
  /// `callee(...array)`
  Value call_spread(const Value& self, const Value& callee, const Value& array, const Node& node);
  Value inline_function(const Closure& closure, std::vector<Value> arguments, Site site);
  void bind_parameters(const Closure& closure, std::size_t first, std::size_t count);
  Value as_declared(const Value& value, int width, Site site);

  // builtins.cpp
  static std::optional<Value> global(std::string_view name, const Numbers& numbers);
  Value call_builtin(const Builtin& builtin, const std::vector<Value>& arguments, const Node& node);
  /// `filling` is the argument of a `.fill()` that follows at once.
  Value construct(const Node& node, const Node* filling = nullptr);
  Value array_from(std::vector<Value> arguments, std::optional<Element> element, const Node& node);
  Value array_method(std::string_view name, std::size_t slot, const Node& node);
  std::size_t known_count(const Value& value);
  Number random();

  const Program& program_;
  const Variant& variant_;
  Facts& facts_;
  ir::Builder& builder_;
  Numbers numbers_;
  Joins joins_;
  Flow flow_;
  Arrays arrays_;

  std::deque<Scope> scopes_;
  Scope* scope_ = nullptr;
  const Scope* globals_ = nullptr;
  std::deque<Frame> frames_{1};
  const Node* current_;
  int depth_ = 0;

  Value constants_;
  std::vector<Type> scalars_;
  int array_count_ = 0;
  std::size_t bound_kinds_ = 0;
  bool is_random_ = false;
  // Slots.
  std::size_t draws_;
  std::size_t color_;
  std::size_t first_map_ = 0;
};

}  // namespace cellwise::javascript
