// Marks the loops that may be regrouped, by attaching their merge and identity (see Op::loop).
//
//   before                              after
//   %s = loop %n, 5 (%k, %sum) {        %s = loop %n, 5 (%k, %sum) { ...the same... }
//     %x = load @a %k                     (%earlier, %later) { yield add %earlier, %later }
//     yield add %sum, %x                  { yield 0 }
//   }
//
// The round stays as written, and analysis::prove_accumulation says why it may be run on parts of
// the range. Where ties or the order of writes matter, the loop also carries the round that set the
// value, so that every merge commutes. Each part must still run its rounds in rising order.
#pragma once

#include <functional>

#include "ir/function.hpp"

namespace cellwise::passes {

/// A merge that a front end attached stays, unless a commuting one can be proved.
ir::Function attach_merges(const ir::Function& step);

/// Puts every loop that is not chosen back in the written order.
ir::Function keep_merges(const ir::Function& step,
                         const std::function<bool(const ir::Node& loop)>& is_chosen);

/// Starts a regroupable loop from its identity, and merges the initial values in afterwards.
/// `reversed` also runs its rounds from last to first.
ir::Function detach_initial(const ir::Function& step, const ir::Node& loop, bool reversed = false);

}  // namespace cellwise::passes
