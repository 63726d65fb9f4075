#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace bench {

struct Timing {
  std::string name;  ///< Of the spelling or the peer.
  double seconds = 0;
  double error = 0;  ///< The norm of the error, relative to that of the answer.
  bool is_right = true;
};

struct Result {
  std::string job;
  std::string size;
  Timing ours;
  std::vector<Timing> peers;  ///< The right ones first, fastest first.
  double target = 1;
  double share_of_limit = 0;
  std::int64_t peak_bytes = 0;
};

/// A peer that another program timed.
struct OutsideTiming {
  std::string job;
  std::string size;
  Timing timing;
};

void print_heading(const std::string& device);
void print_result(const Result& result);
void write_json(const std::string& path, const std::string& device,
                const std::vector<Result>& results);
/// Reads what peers/gpu_peers.py prints.
std::vector<OutsideTiming> read_json(const std::string& path);

}  // namespace bench
