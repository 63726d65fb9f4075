#include "ir/interpreter.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "ir/evaluate.hpp"

namespace cellwise::ir {
namespace {

/// Why a value is bad: a failed `check`, or a `read` past an edge.
struct Fault {
  const Node* node = nullptr;
  std::array<double, Shape::max_rank> indices{};
};

struct Slot {
  Scalar value;
  std::int32_t fault = -1;  ///< A position in the cell's faults.
};

struct Place {
  std::byte* data = nullptr;
  Shape shape;
  Shape strides;
  std::int64_t count = 0;
};

/// The index that the boundary rule puts in the place of one outside 0..size-1, if any.
std::optional<std::int64_t> fold_index(Boundary rule, std::int64_t index, std::int64_t size) {
  if (size == 0) return std::nullopt;
  const auto modulo = [&](std::int64_t period) { return (index % period + period) % period; };
  switch (rule) {
    case Boundary::clamp: return std::clamp<std::int64_t>(index, 0, size - 1);
    case Boundary::wrap: return modulo(size);
    case Boundary::mirror: return std::min(modulo(2 * size), 2 * size - 1 - modulo(2 * size));
    default: return std::nullopt;
  }
}

class Machine {
 public:
  Machine(const Function& function, const Cells& cells, std::span<const HostArray> arrays,
          std::span<const Scalar> scalars)
      : function_(function), cells_(cells), scalars_(scalars), slots_(function.values.size()) {
    locals_.reserve(function.memories.size());
    for (const Memory& memory : function.memories) places_.push_back(place_of(memory, arrays));
  }

  void run_cell(const Cells& cell) {
    cell_ = cell;
    faults_.clear();
    if (!stored_faults_.empty()) stored_faults_.clear();
    run(function_.body());
  }

  Notices notices;

 private:
  Place place_of(const Memory& memory, std::span<const HostArray> arrays) {
    if (!memory.is_global()) {
      const std::int64_t count = memory.shape.count();
      auto& bytes = locals_.emplace_back(count * byte_size(memory.type));
      return {bytes.data(), memory.shape, memory.effective_strides(), count};
    }
    if (memory.slot >= std::ssize(arrays)) return {};
    const HostArray& array = arrays[memory.slot];
    auto* data = static_cast<std::byte*>(array.data);
    if (function_.domain)
      return {data, memory.shape, memory.effective_strides(), memory.shape.count()};
    const Shape strides = array.strides.rank() > 0 ? array.strides : array.shape.dense_strides();
    return {data, array.shape, strides, array.shape.count()};
  }

  Slot& operator[](ValueId id) { return slots_[at(id)]; }

  /// The value, where a bad one is an error.
  Scalar use(ValueId id) {
    if (const Slot& slot = (*this)[id]; slot.fault >= 0) raise(faults_[slot.fault]);
    return (*this)[id].value;
  }

  /// All sources are read before any destination is written.
  void assign(std::span<const ValueId> to, std::span<const ValueId> from) {
    moving_.clear();
    for (const ValueId id : from) moving_.push_back((*this)[id]);
    for (std::size_t i = 0; i < to.size(); ++i) (*this)[to[i]] = moving_[i];
  }

  /// Gives the `exit` that was taken, if any.
  const Node* run(const Region& region) {
    for (const NodeId id : region.nodes) {
      const Node& node = function_[id];
      if (node.op == Op::exit) {
        if (use(node.operands[0]).bits != 0) return &node;
      } else if (node.op == Op::branch) {
        const Region& arm = function_[node.regions[use(node.operands[0]).bits != 0 ? 0 : 1]];
        if (const Node* exit = run(arm)) return exit;
        assign(node.results, arm.yields);
      } else if (node.op == Op::loop) {
        run_loop(node);
      } else if (writes_memory(node.op)) {
        run_write(node);
      } else {
        (*this)[node.result()] = value_of(node);
      }
    }
    return nullptr;
  }

  void run_loop(const Node& loop) {
    const Region& body = function_[loop.regions[0]];
    const auto carried = std::span(body.parameters).subspan(1);
    const Scalar count = use(loop.operands[0]);
    assign(carried, std::span(loop.operands).subspan(1));
    for (std::int64_t index = 0; index < count.as_integer(); ++index) {
      (*this)[body.parameters[0]] = {{count.type, static_cast<std::uint64_t>(index)}};
      if (const Node* exit = run(body)) {
        assign(loop.results, std::span(exit->operands).subspan(1));
        return;
      }
      assign(carried, body.yields);
    }
    if (loop.flags.guarded) {
      throw Error(ErrorCode::runaway_loop,
                  fmt::format("this loop passed {} rounds in {}", count.as_integer(), cell_name()),
                  loop.location);
    }
    notices.loop_capped |= loop.flags.capped;
    assign(loop.results, carried);
  }

  Slot value_of(const Node& node) {
    const Type type = function_.type(node.result());
    switch (node.op) {
      case Op::constant: return {{type, static_cast<std::uint64_t>(node.immediate)}};
      case Op::argument: return {scalars_[node.immediate].to(type)};
      case Op::cell: return {Scalar::of(cell_[node.immediate]).to(type)};
      case Op::extent: return {Scalar::of(cells_[node.immediate])};
      case Op::size: return {Scalar::of(places_[at(node.memory)].shape[int(node.immediate)])};
      case Op::opaque:
      case Op::bounded: return (*this)[node.operands[0]];
      case Op::read:
      case Op::load: return read(node, type);
      case Op::select: {
        const Slot condition = (*this)[node.operands[0]];
        Slot chosen = (*this)[node.operands[condition.value.bits != 0 ? 1 : 2]];
        if (condition.fault >= 0) chosen.fault = condition.fault;
        return chosen;
      }
      default: break;
    }
    std::array<Scalar, 3> operands;
    std::int32_t fault = -1;
    for (std::size_t i = 0; i < node.operands.size(); ++i) {
      const Slot& operand = (*this)[node.operands[i]];
      operands.at(i) = operand.value;
      if (fault < 0) fault = operand.fault;
    }
    if (node.op == Op::check) {
      return {operands[1], fault < 0 && operands[0].bits == 0 ? record({&node}) : fault};
    }
    if (!is_arithmetic(node.op)) {
      throw Error(ErrorCode::internal, fmt::format("{} is not for one cell", name_of(node.op)));
    }
    return {evaluate(node.op, type, std::span(operands).first(node.operands.size())), fault};
  }

  Slot read(const Node& node, Type type) {
    const Slot zero{{type, 0}};
    if (node.op == Op::load && use(node.operands[0]).bits == 0) return zero;
    const std::byte* address =
        locate(node, node.op == Op::read ? function_.boundary : Boundary::error);
    if (address != nullptr) {
      const auto stored = stored_faults_.find(address);
      return {Scalar::read(type, address), stored == stored_faults_.end() ? -1 : stored->second};
    }
    if (node.op == Op::load) raise(fault_of(node));
    return function_.boundary == Boundary::error ? Slot{zero.value, record(fault_of(node))} : zero;
  }

  void run_write(const Node& node) {
    const bool is_masked = node.op == Op::store || node.op == Op::atomic;
    if (is_masked && use(node.operands[0]).bits == 0) return;
    const ValueId written = node.operands[is_masked ? 1 : 0];
    const Memory& memory = function_[node.memory];
    // A local variable may hold a bad value, as long as nothing uses it.
    Scalar value = memory.is_global() ? use(written) : (*this)[written].value;
    if (memory.is_global() && places_[at(node.memory)].data == nullptr &&
        memory.role == Role::output) {
      return;
    }
    std::byte* address =
        node.op == Op::result ? locate_result(node) : locate(node, Boundary::error);
    if (address == nullptr) {
      if (is_masked || function_.boundary == Boundary::error) raise(fault_of(node));
      return;
    }
    if (node.op != Op::result && node.immediate != 0) {
      const std::array operands{Scalar::read(value.type, address), value};
      value = evaluate(static_cast<Op>(node.immediate), value.type, operands);
    }
    value.write(address);
    if (const std::int32_t fault = (*this)[written].fault; fault >= 0) {
      stored_faults_[address] = fault;
    } else if (!stored_faults_.empty()) {
      stored_faults_.erase(address);
    }
  }

  std::byte* locate_result(const Node& node) {
    const Memory& memory = function_[node.memory];
    const Place& place = places_[at(node.memory)];
    const int rank = place.shape.rank() - memory.shape.rank();
    std::int64_t offset = memory.shape.rank() > 0 ? node.immediate * place.strides[rank] : 0;
    for (int axis = 0; axis < rank; ++axis) offset += cell_[rank - 1 - axis] * place.strides[axis];
    return place.data + offset * byte_size(memory.type);
  }

  /// Null if the element is past an edge and the rule names no other.
  std::byte* locate(const Node& node, Boundary rule) {
    const Place& place = places_[at(node.memory)];
    const auto indices = node.indices();
    const bool is_flat = std::ssize(indices) != place.shape.rank();
    for (const ValueId index : indices) use(index);
    std::int64_t offset = 0;
    for (int axis = 0; axis < std::ssize(indices); ++axis) {
      const Scalar given = (*this)[indices[axis]].value;
      const std::int64_t size = is_flat ? place.count : place.shape[axis];
      const bool is_nan = std::isnan(given.as_double());
      std::optional<std::int64_t> index = given.as_integer();
      if (is_nan || *index < 0 || *index >= size) {
        notices.read_past_edge |= node.op == Op::read && function_.warns_past_edge;
        index = fold_index(rule, is_nan ? -1 : *index, size);
        if (!index) return nullptr;
      }
      offset += is_flat ? flat_offset(place, *index) : *index * place.strides[axis];
    }
    return place.data + offset * byte_size(function_[node.memory].type);
  }

  static std::int64_t flat_offset(const Place& place, std::int64_t position) {
    std::int64_t offset = 0;
    for (int axis = place.shape.rank() - 1; axis >= 0; --axis) {
      offset += position % place.shape[axis] * place.strides[axis];
      position /= place.shape[axis];
    }
    return offset;
  }

  Fault fault_of(const Node& node) {
    Fault fault{&node};
    std::transform(node.indices().begin(), node.indices().end(), fault.indices.begin(),
                   [&](ValueId index) { return (*this)[index].value.as_double(); });
    return fault;
  }

  std::int32_t record(const Fault& fault) {
    faults_.push_back(fault);
    return static_cast<std::int32_t>(faults_.size() - 1);
  }

  std::string cell_name() const {
    std::string name = fmt::format("cell x={}", cell_[0]);
    if (cells_[1] > 1 || cells_[2] > 1) name += fmt::format(", y={}", cell_[1]);
    if (cells_[2] > 1) name += fmt::format(", z={}", cell_[2]);
    return function_.name.empty() ? name : fmt::format("{} of {}", name, function_.name);
  }

  [[noreturn]] void raise(const Fault& fault) const {
    const Node& node = *fault.node;
    if (node.op == Op::check) {
      const auto code = static_cast<ErrorCode>(node.immediate);
      const char* what = "the step of a range is 0";
      if (code == ErrorCode::division_by_zero) what = "integer division by zero";
      if (code == ErrorCode::out_of_bounds) what = "an index is outside a local array";
      throw Error(code, fmt::format("{} in {}", what, cell_name()), node.location);
    }
    const Memory& memory = function_[node.memory];
    std::string array = memory.is_global() ? fmt::format("array argument {}", memory.slot + 1)
                                           : std::string("a local array");
    if (!memory.name.empty()) array = memory.name;
    std::string index;
    for (std::size_t axis = 0; axis < node.indices().size(); ++axis) {
      index += fmt::format("{}{}", axis == 0 ? "" : ", ", fault.indices[axis]);
    }
    const bool is_checked = node.op == Op::read || node.op == Op::write;
    throw Error(is_checked ? ErrorCode::out_of_bounds : ErrorCode::internal,
                fmt::format("{} {} {} at [{}], outside its shape {}", cell_name(),
                            reads_memory(node.op) ? "read" : "wrote", array, index,
                            to_string(places_[at(node.memory)].shape)),
                node.location)
        .fix("keep the index in range, or choose another `boundary` rule");
  }

  const Function& function_;
  Cells cells_;
  std::span<const Scalar> scalars_;
  Cells cell_{};
  std::vector<Slot> slots_;
  std::vector<Slot> moving_;
  std::vector<Place> places_;
  std::vector<std::vector<std::byte>> locals_;
  std::vector<Fault> faults_;
  std::unordered_map<const std::byte*, std::int32_t> stored_faults_;
};

}  // namespace

Notices interpret(const Function& function, const Cells& cells, std::span<const HostArray> arrays,
                  std::span<const Scalar> scalars, std::optional<Box> box) {
  const auto [origin, size] = box.value_or(Box{.size = cells});
  Machine machine(function, cells, arrays, scalars);
  for (std::int64_t z = 0; z < size[2]; ++z) {
    for (std::int64_t y = 0; y < size[1]; ++y) {
      for (std::int64_t x = 0; x < size[0]; ++x) {
        machine.run_cell({origin[0] + x, origin[1] + y, origin[2] + z});
      }
    }
  }
  return machine.notices;
}

}  // namespace cellwise::ir
