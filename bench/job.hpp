#pragma once

#include <utility>

#include "problem.hpp"

namespace bench {

/// A size to run, as "2000" or "1000x1000x100", and how many times the best peer's speed to reach.
struct Row {
  Side side = Side::cpu;
  std::string size;
  double target = 1;
};

/// The least that any method must do.
struct Work {
  double float_operations = 0;
  double bytes = 0;
};

/// What the output should hold at some of its positions.
struct Answer {
  std::vector<std::pair<std::int64_t, double>> cells;
  double tolerance = 1e-5;  ///< On the norm of the error, relative to the norm of these cells.
  bool is_uint32 = false;   ///< Or else the output is float32.
};

/// `expected` at the first and last of `count` positions, and at about `samples` between.
Answer sampled(std::int64_t count, int samples,
               const std::function<double(std::int64_t position)>& expected);

/// One way to write a job with cellwise. Like a peer, it fills the output and gives seconds.
struct Spelling {
  std::string name;
  double (*measure)(const Problem&) = nullptr;
};

struct Job {
  std::string name;
  std::vector<Row> rows;
  std::vector<Row> other_rows;  ///< Sizes that show whether the speed is general.
  /// Makes the inputs and the output for the problem's size.
  Work (*pose)(Problem&) = nullptr;
  Answer (*solve)(const Problem&) = nullptr;
  std::vector<Spelling> spellings;  ///< The first is the one that is run by default.
};

/// For static initialisers, as `add_peers` is.
bool add_jobs(std::initializer_list<Job> jobs);

const std::vector<Job>& all_jobs();
const std::vector<Peer>& all_peers();
/// Measures them, or gives zeros if nothing knows how.
Limits limits_of(Side side);

/// How long `least_seconds` keeps trying.
void set_time_budget(double seconds);

}  // namespace bench
