#include <fmt/core.h>

#include <utility>

#include "ir/syntax.hpp"
#include "ir/text.hpp"

namespace cellwise::ir {
namespace {

class Printer {
 public:
  explicit Printer(const Function& function)
      : function_(function), numbers_(function.values.size(), -1) {}

  std::string print() && {
    header();
    for (std::size_t i = 0; i < function_.memories.size(); ++i) memory(i, function_.memories[i]);
    contents(function_.body(), 1);
    text_ += "}\n";
    return std::move(text_);
  }

 private:
  template <class... Args>
  void put(fmt::format_string<Args...> format, Args&&... args) {
    text_ += fmt::format(format, std::forward<Args>(args)...);
  }

  void header() {
    text_ += "func";
    if (function_.math != Math::standard) put(" math={}", syntax::maths[at(function_.math)]);
    if (function_.boundary != Boundary::error) {
      put(" boundary={}", syntax::boundaries[at(function_.boundary)]);
    }
    if (function_.warns_past_edge) text_ += " warns";
    if (const auto& cells = function_.domain) {
      put(" domain=[{}, {}, {}]", (*cells)[0], (*cells)[1], (*cells)[2]);
    }
    if (const auto& grid = function_.grid) put(" grid=[{}, {}]", grid->groups, grid->threads);
    text_ += " {\n";
  }

  void memory(std::size_t number, const Memory& memory) {
    put("  @{} = {} ", number, syntax::roles[at(memory.role)]);
    if (memory.is_global()) put("{} ", memory.slot);
    const bool is_source = !function_.domain && !function_.grid;
    const bool is_unknown = is_source && memory.is_global() && memory.role != Role::output;
    put("{}[", name_of(memory.type));
    for (int axis = 0; axis < memory.shape.rank(); ++axis) {
      put("{}{}", axis == 0 ? "" : ", ", is_unknown ? "?" : std::to_string(memory.shape[axis]));
    }
    text_ += ']';
    if (memory.effective_strides() != memory.shape.dense_strides()) {
      put(" strides {}", to_string(memory.strides));
    }
    if (memory.alignment != 1) put(" align {}", memory.alignment);
    text_ += '\n';
  }

  void values(const std::vector<ValueId>& list, bool with_types = false) {
    const char* separator = "";
    for (const ValueId id : list) {
      text_ += std::exchange(separator, ", ");
      if (id == ValueId::none) {
        text_ += "%undefined";
      } else if (const auto constant = function_.constant(id)) {
        text_ += to_string(*constant);
      } else {
        if (numbers_[at(id)] < 0) numbers_[at(id)] = next_number_++;
        put("%{}", numbers_[at(id)]);
        if (with_types) put(":{}", name_of(function_.type(id)));
      }
    }
  }

  void contents(const Region& region, std::size_t depth) {
    for (const NodeId id : region.nodes) {
      if (function_[id].op != Op::constant) node(function_[id], depth);
    }
    if (region.yields.empty()) return;
    text_.append(2 * depth, ' ').append("yield ");
    values(region.yields);
    text_ += '\n';
  }

  void node(const Node& node, std::size_t depth) {
    text_.append(2 * depth, ' ');
    values(node.results);
    put("{}{}", node.results.empty() ? "" : " = ", name_of(node.op));
    const auto set = syntax::unpack(node.flags);
    for (std::size_t i = 0; i < set.size(); ++i) {
      if (set[i]) put(" !{}", syntax::flags[i]);
    }
    if (node.memory != MemoryId::none) put(" @{}", at(node.memory));
    if (node.immediate != 0 && (node.op == Op::write || node.op == Op::atomic)) {
      put(" {}", name_of(static_cast<Op>(node.immediate)));
    } else if (node.immediate != 0 || syntax::has_number(node.op)) {
      put(" {}", node.immediate);
    }
    if (!node.operands.empty()) text_ += ' ';
    values(node.operands);
    if (syntax::states_type(node.op)) put(" : {}", name_of(function_.type(node.result())));
    for (const RegionId id : node.regions) {
      if (const auto& parameters = function_[id].parameters; !parameters.empty()) {
        text_ += " (";
        values(parameters, node.op != Op::loop);
        text_ += ')';
      }
      text_ += " {\n";
      contents(function_[id], depth + 1);
      text_.append(2 * depth, ' ').append("}");
    }
    text_ += '\n';
  }

  const Function& function_;
  std::vector<int> numbers_;
  int next_number_ = 0;
  std::string text_;
};

}  // namespace

std::string to_string(Scalar value) {
  const std::string_view type = name_of(value.type);
  if (value.type == Type::boolean) return value.bits != 0 ? "true" : "false";
  if (is_signed(value.type)) return fmt::format("{}:{}", value.as_integer(), type);
  if (is_unsigned(value.type)) return fmt::format("{}:{}", value.bits, type);
  if (value.type == Type::f32) return fmt::format("{}:f32", static_cast<float>(value.as_double()));
  return fmt::format("{}:{}", value.as_double(), type);
}

std::string print(const Function& function) { return Printer(function).print(); }

}  // namespace cellwise::ir
