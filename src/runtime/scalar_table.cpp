#include "runtime/scalar_table.hpp"

#include "ir/rewriter.hpp"

namespace cellwise::runtime {
namespace {

class TableReader : public ir::Rewriter {
 public:
  TableReader(const ir::Function& source, ir::Builder& builder, const ir::Memory& table)
      : Rewriter(source, builder), table_(table) {}

 private:
  ir::Exprs rewrite(const ir::Node& node) override {
    if (node.op != ir::Op::argument) return copy(node);
    const ir::Expr position = builder.argument(static_cast<int>(node.immediate), Type::i32);
    const ir::Expr bits = builder.load(builder.declare(table_), {position});
    const Type type = source.type(node.result());
    if (!is_float(type)) return {bits.to(type)};
    return {builder.bitcast(type == Type::f32 ? bits.to(Type::u32) : bits, type)};
  }

  const ir::Memory& table_;
};

}  // namespace

schedule::Schedule with_scalar_table(schedule::Schedule schedule, std::int64_t scalars) {
  const ir::Memory table{.type = Type::u64,
                         .slot = static_cast<int>(schedule.buffers.size()),
                         .shape = {scalars},
                         .alignment = 8};
  schedule.buffers.push_back({plan::Buffer::Kind::external, table.type, table.shape});
  for (ir::Function& program : schedule.programs) {
    ir::Builder builder = ir::Builder::like(program);
    TableReader(program, builder, table).run();
    program = builder.finish();
  }
  return schedule;
}

}  // namespace cellwise::runtime
