#include "passes/pass.hpp"

namespace cellwise::passes {

using namespace ir;

Exprs LoopExtender::extend_loop(const Node& loop, Expr count, const Exprs& extra, bool merges_by_or,
                                const std::function<Exprs(const Exprs&)>& round) {
  const Exprs initial = joined(mapped(std::span(loop.operands).subspan(1)), extra);
  const Exprs operands = joined({count}, initial);
  const std::vector<Type> types = types_of(initial);
  Node made{.op = Op::loop,
            .flags = loop.flags,
            .operands = ids_of(operands),
            .regions = {build_region(builder, types_of(operands), round)}};
  if (!loop.is_regroupable_loop() || !merges_by_or) {
    made.flags.ordered = false;
    return builder.append(std::move(made), types);
  }

  const std::size_t own = loop.results.size();
  const std::size_t all = initial.size();
  made.regions.push_back(build_region(builder, joined(types, types), [&](const Exprs& both) {
    Exprs merged =
        inline_region(loop.regions[1], joined(slice(both, 0, own), slice(both, all, own)));
    for (std::size_t i = own; i < all; ++i) merged.push_back(both[i] | both[all + i]);
    return merged;
  }));
  made.regions.push_back(build_region(builder, {}, [&](const Exprs&) {
    return joined(inline_region(loop.regions[2], {}), Exprs(extra.size(), builder.boolean(false)));
  }));
  return builder.append(std::move(made), types);
}

}  // namespace cellwise::passes
