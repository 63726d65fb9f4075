#include "codegen/gpu/emit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "analysis/uses.hpp"
#include "codegen/gpu/accesses.hpp"
#include "codegen/gpu/arithmetic.hpp"
#include "codegen/gpu/cooperation.hpp"
#include "codegen/gpu/tensor_cores.hpp"

namespace cellwise::codegen::gpu {
namespace {

using ir::at;
using ir::Node;
using ir::Op;
using ir::Role;
using ir::ValueId;

/// Whole 16-byte units, which keeps shared memories aligned and gives atomics whole words.
std::int64_t padded_bytes(const ir::Memory& memory) {
  return (std::max<std::int64_t>(memory.shape.count(), 1) * byte_size(memory.type) + 15) / 16 * 16;
}

void require_types(const ir::Function& program, const Target& target) {
  if (target.float64 && target.denormals) return;
  program.walk(ir::RegionId::body, [&](const Node& node) {
    for (const ValueId operand : node.operands) {
      const Type type = program.type(operand);
      if (is_float(type) && type != Type::f32 && !target.float64) {
        throw Error(ErrorCode::unsupported, "this device has no float64", node.location)
            .because("the kernel uses doubles, or whole numbers that may not fit an integer")
            .fix("use another device");
      }
      if (type == Type::f32 && !target.denormals && program.math != Math::fast &&
          (ir::is_arithmetic(node.op) || node.op == Op::atomic)) {
        throw Error(ErrorCode::unsupported, "this device flushes float32 denormals to zero",
                    node.location)
            .fix("set math to fast, or use another device");
      }
    }
  });
}

class Emitter {
 public:
  Emitter(const ir::Function& program, const Target& target)
      : program_(program),
        interface_(interface_of(program)),
        accesses_(find_accesses(program)),
        uses_(program),
        unit_(target),
        emitted_(program.nodes.size()) {}

  std::string run() {
    block(signature(), [&] {
      declare_memories();
      region(ir::RegionId::body);
    });
    return unit_.text() + "\n" + code_;
  }

 private:
  template <class... Arguments>
  void line(fmt::format_string<Arguments...> form, Arguments&&... arguments) {
    code_.append(2 * depth_, ' ');
    code_ += fmt::format(form, std::forward<Arguments>(arguments)...);
    code_ += '\n';
  }

  void block(std::string_view head, const std::function<void()>& body) {
    line("{} {{", head);
    ++depth_;
    body();
    --depth_;
    line("}}");
  }

  std::string name(ValueId value) const {
    const std::optional<Scalar> constant = program_.constant(value);
    return constant ? literal(*constant) : fmt::format("v{}", at(value));
  }

  std::string_view type(ValueId value) const { return spelling(program_.type(value)); }
  bool is_true(ValueId mask) const { return program_.integer(mask).value_or(0) != 0; }
  std::string guard(ValueId mask) const {
    return is_true(mask) ? "" : fmt::format("if ({}) ", name(mask));
  }

  /// Not `const`: clang would try to fold each such variable at each use, in exponential time.
  void define(ValueId value, std::string_view text) {
    line("{} {} = {};", type(value), name(value), text);
  }

  void assign(std::span<const ValueId> variables, std::span<const ValueId> values) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      line("{} = {};", name(variables[i]), name(values[i]));
    }
  }

  std::string pointer_type(const ir::Memory& memory, std::string_view element) const {
    return fmt::format("{}{}{}*", unit_.address_space(memory),
                       memory.role == Role::input ? "const " : "", element);
  }

  std::string signature() const {
    std::string parameters;
    const auto add = [&](const std::string& parameter) {
      parameters += (parameters.empty() ? "\n    " : ",\n    ") + parameter;
    };
    for (std::size_t id = 0; id < program_.memories.size(); ++id) {
      const ir::Memory& memory = program_.memories[id];
      if (!memory.is_global()) continue;
      const std::string pointer = pointer_type(memory, stored_spelling(memory.type));
      // Loads through a restricted pointer may cross barriers. That would hide other threads'
      // stores, and undo reading ahead.
      const bool alone = memory.role == Role::input &&
                         !accesses_.read_ahead.contains(static_cast<ir::MemoryId>(id));
      add(unit_.is_cuda() ? fmt::format("{}{} m{}", pointer, alone ? " __restrict__" : "", id)
                          : fmt::format("{0}{1} base{2}, i64 offset{2}", pointer,
                                        alone ? " restrict" : "", id));
    }
    for (const int slot : interface_.scalar_slots) add(fmt::format("u64 s{}", slot));
    // A large group that reads ahead expects a core to itself. The compiler would give up reading
    // ahead from shared memory, to leave registers for other groups.
    const bool owns_core = interface_.dynamic_shared_bytes() > 0 && !accesses_.read_ahead.empty();
    const std::string head =
        unit_.is_cuda() ? fmt::format(R"(extern "C" __global__ __launch_bounds__({}{}))",
                                      interface_.threads, owns_core ? ", 1" : "")
                        : fmt::format("__kernel __attribute__((reqd_work_group_size({}, 1, 1)))",
                                      interface_.threads);
    return fmt::format("{} void {}({})", head, entry_name, parameters);
  }

  void declare_memories() {
    const bool dynamic = unit_.is_cuda() && interface_.dynamic_shared_bytes() > 0;
    if (dynamic) line("extern __shared__ __align__(1024) u8 pool[];");
    std::int64_t used = 0;
    for (std::size_t id = 0; id < program_.memories.size(); ++id) {
      const ir::Memory& memory = program_.memories[id];
      const std::string_view element = stored_spelling(memory.type);
      if (memory.is_global()) {
        if (unit_.is_cuda()) continue;
        line("{0} const m{1} = ({0})(({2})base{1} + offset{1});", pointer_type(memory, element), id,
             pointer_type(memory, "u8"));
      } else if (memory.role == Role::local) {
        line("{} m{}[{}];", element, id, std::max<std::int64_t>(memory.shape.count(), 1));
      } else if (dynamic) {
        line("{0}* const m{1} = ({0}*)(pool + {2});", element, id, used);
        used += padded_bytes(memory);
      } else {
        line("{} {} m{}[{}] __attribute__((aligned(16)));",
             unit_.is_cuda() ? "__shared__" : "__local", element, id,
             padded_bytes(memory) / byte_size(memory.type));
      }
    }
  }

  void region(ir::RegionId id) {
    for (const ir::NodeId node : program_[id].nodes) emit_once(program_[node]);
  }

  void emit_once(const Node& node) {
    const std::size_t id = at(program_.id_of(node));
    if (emitted_[id]) return;
    emitted_[id] = true;
    if (const int pack = accesses_.pack_of[id]; pack < 0) {
      emit(node);
    } else if (at(accesses_.packs[pack].place) == id) {
      emit_pack(accesses_.packs[pack]);
    }
  }

  /// Computes a value of pure arithmetic ahead of its turn.
  void hoist(ValueId value) {
    const Node* node = program_.definition(value);
    if (node == nullptr || emitted_[at(program_.id_of(*node))]) return;
    for (const ValueId operand : node->operands) hoist(operand);
    emit_once(*node);
  }

  void emit(const Node& node) {
    const std::vector<ValueId>& operands = node.operands;
    switch (node.op) {
      case Op::constant:
      case Op::prefetch: return;  // A GPU hides latency with its other threads.
      case Op::argument:
        return define(node.result(), argument(node.immediate, program_.type(node.result())));
      case Op::group: return define(node.result(), "get_group_id(0)");
      case Op::thread: return define(node.result(), "get_local_id(0)");
      case Op::bounded:
      case Op::opaque: return define(node.result(), name(operands[0]));
      case Op::load:
        if (is_true(operands[0])) return define(node.result(), element(node));
        return define(node.result(), fmt::format("{} ? {} : 0", name(operands[0]), element(node)));
      case Op::store:
        return line("{}{} = {};", guard(operands[0]), element(node), name(operands[1]));
      case Op::atomic:
        return line("{}{}(&{}, {});", guard(operands[0]),
                    atomic_function(unit_, static_cast<Op>(node.immediate), program_[node.memory]),
                    element(node), name(operands[1]));
      case Op::branch: return branch(node);
      case Op::loop: return loop(node);
      case Op::exit:
        return block(fmt::format("if ({})", name(operands[0])), [&] {
          assign(loops_.back()->results, std::span(operands).subspan(1));
          line("break;");
        });
      case Op::barrier: return line("barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);");
      case Op::shuffle:
        return define(
            node.result(),
            fmt::format("{}({}, (i32){})", shuffle_function(unit_, program_.type(operands[0])),
                        name(operands[0]), name(operands[1])));
      case Op::tensor_product: return tensor_product(node);
      default: return arithmetic(node);
    }
  }

  static std::string argument(std::int64_t slot, Type type) {
    return from_word(type, fmt::format("({})s{}", spelling(word_of(type)), slot));
  }

  /// The root, if the node is an exact float32 `1 / sqrt(x)` and nothing else needs that root.
  const Node* lone_root_under_one(const Node& node) const {
    if (node.op != Op::div || program_.constant(node.operands[0]) != Scalar::of(1.0F))
      return nullptr;
    const Node* root = program_.definition(node.operands[1], Op::sqrt);
    const bool is_exact = root != nullptr && !root->flags.approximate && !node.flags.approximate;
    return is_exact && uses_.count(root->result()) == 1 ? root : nullptr;
  }

  /// The instruction for an approximate select that keeps the lesser or greater of two floats.
  const char* extremum_of(const Node& node) const {
    if (node.op != Op::select || !node.flags.approximate) return nullptr;
    const Node* test = program_.definition(node.operands[0]);
    if (test == nullptr || (test->op != Op::lt && test->op != Op::le) ||
        !std::ranges::is_permutation(test->operands, std::span(node.operands).subspan(1))) {
      return nullptr;
    }
    return test->operands[0] == node.operands[1] ? "min.f32" : "max.f32";
  }

  void arithmetic(const Node& node) {
    if (!ir::is_arithmetic(node.op) || node.op == Op::wrap) {
      throw Error(ErrorCode::internal,
                  fmt::format("`{}` cannot stand in a GPU program", ir::name_of(node.op)));
    }
    if (const Node* root = lone_root_under_one(node); root != nullptr && unit_.has_ptx(70)) {
      return define(node.result(),
                    fmt::format("{}({})", one_over_root_function(unit_), name(root->operands[0])));
    }
    if (const char* extremum = extremum_of(node); extremum != nullptr && unit_.has_ptx(70)) {
      return define(node.result(), fmt::format("{}({}, {})", unit_.define_instruction(extremum, 2),
                                               name(node.operands[1]), name(node.operands[2])));
    }
    Operation operation{.op = node.op,
                        .type = program_.type(node.operands.back()),
                        .result = program_.type(node.result()),
                        .operands = {},
                        .approximate = node.flags.approximate,
                        .location = node.location};
    for (const ValueId operand : node.operands) operation.operands.push_back(name(operand));
    define(node.result(), expression(unit_, operation));
  }

  std::string element(const Node& node, std::int64_t step = 0) const {
    const Index& index = accesses_.indices[at(program_.id_of(node))];
    const std::int64_t offset = index.offset + step;
    std::string rest = name(index.anchor);
    if (offset == 0 && index.anchor_offset == 0)
      return fmt::format("m{}[{}]", at(node.memory), rest);
    const Type type = program_.type(index.anchor);
    if (index.anchor_offset != 0) {
      rest =
          from_word(type, fmt::format("{} - {}", to_word(type, rest),
                                      literal(Scalar::of(index.anchor_offset).to(word_of(type)))));
    }
    return fmt::format("(m{} + {})[{}]", at(node.memory), rest, offset);
  }

  void emit_pack(const Pack& pack) {
    const Node& place = program_[pack.place];
    const ir::Memory& memory = program_[place.memory];
    const int width = static_cast<int>(pack.members.size());
    const auto member = [&](int lane) -> const Node& { return program_[pack.members[lane]]; };
    const std::int64_t start =
        accesses_.indices[at(pack.members[0])].offset - accesses_.indices[at(pack.place)].offset;
    const std::string vector = vector_spelling(memory.type, width);
    const std::string whole =
        fmt::format("*({})&{}", pointer_type(memory, vector), element(place, start));
    const std::string variable = fmt::format("p{}", at(pack.place));
    const auto part = [&](int lane) { return fmt::format("{}.{}", variable, "xyzw"[lane]); };
    const bool loads = place.op == Op::load;
    const auto move = [&](const std::string& in_memory, const std::string& in_registers) {
      return fmt::format("{} = {};", loads ? in_registers : in_memory,
                         loads ? in_memory : in_registers);
    };

    std::string all;
    bool one_mask = true;
    line("{} {};", vector, variable);
    for (int lane = 0; lane < width; ++lane) {
      const ValueId mask = member(lane).operands[0];
      hoist(mask);
      one_mask &= mask == place.operands[0];
      all += (lane == 0 ? "" : " & ") + name(mask);
      if (!loads) line("{} = {};", part(lane), name(member(lane).operands[1]));
      if (loads && !is_true(mask)) line("{} = 0;", part(lane));
    }
    if (one_mask) {
      line("{}{}", guard(place.operands[0]), move(whole, variable));
    } else {
      line("if ({}) {}", all, move(whole, variable));
      block("else", [&] {
        for (int lane = 0; lane < width; ++lane) {
          line("{}{}", guard(member(lane).operands[0]),
               move(element(place, start + lane), part(lane)));
        }
      });
    }
    for (int lane = 0; loads && lane < width; ++lane) define(member(lane).result(), part(lane));
  }

  void branch(const Node& node) {
    for (const ValueId result : node.results) line("{} {};", type(result), name(result));
    const auto arm = [&](std::string_view head, ir::RegionId id) {
      block(head, [&] {
        region(id);
        assign(node.results, program_[id].yields);
        if (unit_.target.is_pocl_on_cpu) join_paths(id);
      });
    };
    arm(fmt::format("if ({})", name(node.operands[0])), node.regions[0]);
    if (!node.results.empty() || !program_[node.regions[1]].nodes.empty()) {
      arm("else", node.regions[1]);
    }
  }

  /// PoCL copies the code after an arm with a barrier once for each edge out of the arm, and sends
  /// all threads down the first one's edge. A statement that it cannot move leaves only one edge.
  void join_paths(ir::RegionId arm) {
    bool has_barrier = false;
    program_.walk(arm, [&](const Node& node) { has_barrier |= node.op == Op::barrier; });
    if (has_barrier) line(R"(__asm__ volatile("/* {} */");)", at(arm));
  }

  /// The loop's results hold the carried values from round to round.
  void loop(const Node& node) {
    const ir::Region& body = program_[node.regions[0]];
    for (std::size_t i = 0; i < node.results.size(); ++i) {
      line("{} {} = {};", type(node.results[i]), name(node.results[i]), name(node.operands[i + 1]));
    }
    if (node.flags.unrolled && program_.constant(node.operands[0])) line("#pragma unroll");
    loops_.push_back(&node);
    const ValueId index = body.parameters[0];
    block(fmt::format("for ({0} {1} = 0; {1} < {2}; ++{1})", type(index), name(index),
                      name(node.operands[0])),
          [&] {
            for (std::size_t i = 0; i < node.results.size(); ++i) {
              define(body.parameters[i + 1], name(node.results[i]));
            }
            region(node.regions[0]);
            assign(node.results, body.yields);
          });
    loops_.pop_back();
  }

  void tensor_product(const Node& node) {
    define_tensor_cores(unit_);
    const ir::Region& blocks = program_[node.regions[0]];
    const std::vector<ValueId>& given = program_[node.regions[1]].parameters;
    const std::string job = name(blocks.parameters[0]);
    const std::string operands = fmt::format("{}, {}, {}", name(blocks.yields[0]),
                                             name(blocks.yields[1]), name(blocks.yields[2]));
    line("TensorCores cores(pool + {}, m{}, {});", interface_.shared_bytes - tensor_shared_bytes,
         at(node.memory), name(node.operands[1]));
    const std::string_view unroll = node.flags.unrolled ? "#pragma unroll" : "#pragma unroll 1";
    const auto each_row = [&] {
      define(given[0], job);
      define(given[1], "cores.warp * 16 + row");
      define(given[2], fmt::format("cores.column({})", node.immediate));
      line("const float4 four = cores.four(row, {});", node.immediate);
      for (int i = 0; i < 4; ++i) define(given[3 + i], fmt::format("four.{}", "xyzw"[i]));
      region(node.regions[1]);
    };
    const auto each_job = [&] {
      region(node.regions[0]);
      block("if (cores.feeds())", [&] {
        line("cores.feed({});", operands);
        line("continue;");
      });
      line("f32 sums[64] = {{}};");
      line("cores.multiply(sums, {});", operands);
      line("{}", unroll);
      block("for (u32 first = 0; first < 16; first += 8)", [&] {
        line("cores.show(sums, first);");
        line("{}", unroll);
        block("for (u32 row = first; row < first + 8; ++row)", each_row);
      });
    };
    block(fmt::format("for (i32 {0} = blockIdx.x; {0} < {1}; {0} += gridDim.x)", job,
                      name(node.operands[0])),
          each_job);
  }

  const ir::Function& program_;
  const Interface interface_;
  const Accesses accesses_;
  const analysis::Uses uses_;
  Unit unit_;
  std::vector<bool> emitted_;
  std::vector<const Node*> loops_;
  std::string code_;
  std::size_t depth_ = 0;
};

}  // namespace

Interface interface_of(const ir::Function& program) {
  Interface interface{.threads = program.grid->threads};
  for (const ir::Memory& memory : program.memories) {
    if (memory.role == Role::shared) interface.shared_bytes += padded_bytes(memory);
  }
  std::set<int> slots;
  for (const Node& node : program.nodes) {
    if (node.op == Op::argument) slots.insert(static_cast<int>(node.immediate));
    if (node.op == Op::tensor_product) {
      // Whole 128-byte lines, so that the tensor cores read without bank conflicts.
      interface.shared_bytes = (interface.shared_bytes + 127) / 128 * 128 + tensor_shared_bytes;
    }
  }
  interface.scalar_slots.assign(slots.begin(), slots.end());
  return interface;
}

std::string emit(const ir::Function& program, const Target& target) {
  require_types(program, target);
  return Emitter(program, target).run();
}

}  // namespace cellwise::codegen::gpu
