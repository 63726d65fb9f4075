// Respells two searches for a best element that cannot be regrouped as they are written.
#pragma once

#include "ir/function.hpp"

namespace cellwise::passes {

/// Carries an element along with its place, where each round would read it again:
///
///   if (a[k] > a[j]) j = k;          ->   if (a[k] > best) { j = k; best = a[k]; }
///
/// Sound because `best` is a[j] at the start of every round. Nothing if there is no such loop.
std::optional<ir::Function> carry_best_elements(const ir::Function& step);

/// Tries max first, where a comparison would start afresh after a NaN:
///
///   m = m > a[k] ? m : a[k];         ->   m = max(m, a[k]); and, if m ends as NaN, the old loop
///
/// Sound because max gives NaN if it meets one, and otherwise the two differ only in the sign of a
/// zero, which strict math keeps. Nothing if there is no such loop.
std::optional<ir::Function> try_without_nan(const ir::Function& step);

}  // namespace cellwise::passes
