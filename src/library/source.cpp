#include "library/source.hpp"

#include <map>
#include <mutex>

namespace cellwise::library {

ir::MemoryId Source::parameter(ir::Role role, Type type, int rank) {
  Shape shape;
  while (shape.rank() < rank) shape.push_back(0);
  return declare({.role = role, .type = type, .slot = slots_++, .shape = shape});
}

ir::Exprs Source::coordinates(int rank) {
  ir::Exprs coordinates;
  for (int axis = rank - 1; axis >= 0; --axis) coordinates.push_back(cell(axis));
  return coordinates;
}

ir::Expr Source::fold(ir::Expr count, ir::Expr initial,
                      const std::function<ir::Expr(ir::Expr, ir::Expr)>& step) {
  const auto round = [&](ir::Expr index, const ir::Exprs& carried) {
    return ir::Exprs{step(index, carried.front())};
  };
  return loop(count, {initial}, round).front();
}

const runtime::Kernel& kernel_for(const Key& key, const std::function<void(Source&)>& write) {
  static std::mutex mutex;
  static std::map<Key, runtime::Kernel> kernels;
  const std::lock_guard lock(mutex);
  if (const auto known = kernels.find(key); known != kernels.end()) return known->second;
  Source source(key.name);
  write(source);
  return kernels.emplace(key, source.finish()).first->second;
}

Array run(const runtime::Kernel& kernel, const Shape& cells,
          std::initializer_list<runtime::Argument> arrays, Device device,
          std::initializer_list<Scalar> scalars) {
  Array result;
  kernel({cells, arrays, scalars, device}, {&result, 1});
  return result;
}

}  // namespace cellwise::library
