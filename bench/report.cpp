#include "report.hpp"

#include <fmt/core.h>

#include <cstdio>
#include <fstream>
#include <nlohmann/json.hpp>

namespace bench {
namespace {

constexpr std::string_view columns =
    "{:<15} {:<14} {:<9} {:>9} {:>7}  {:<19} {:>9} {:>7} {:>6} {:>6} {:>6} {:>8}  {}\n";

double speedup(const Result& result) {
  const bool has_peer = !result.peers.empty() && result.peers.front().is_right;
  return has_peer ? result.peers.front().seconds / result.ours.seconds : 0;
}

std::string milliseconds(const Timing& timing) {
  return fmt::format("{:.4g}", timing.seconds * 1e3);
}

std::string error_of(const Timing& timing) { return fmt::format("{:.1e}", timing.error); }

std::string verdict(const Result& result) {
  std::string text;
  if (!result.ours.is_right) {
    text = "WRONG";
  } else if (speedup(result) > 0) {
    text = speedup(result) >= result.target ? "met" : "short";
  }
  for (const Timing& peer : result.peers) {
    if (!peer.is_right) {
      text += fmt::format(", {} is WRONG", peer.name);
    } else if (&peer != &result.peers.front()) {
      text += fmt::format(", {} {}", peer.name, milliseconds(peer));
    }
  }
  return text;
}

nlohmann::json json_of(const Timing& timing) {
  return {{"name", timing.name},
          {"seconds", timing.seconds},
          {"error", timing.error},
          {"right", timing.is_right}};
}

}  // namespace

void print_heading(const std::string& device) {
  fmt::print("{}\n", device);
  fmt::print(columns, "job", "size", "spelling", "ms", "error", "best peer", "ms", "error", "ratio",
             "target", "limit", "peak MiB", "");
}

void print_result(const Result& result) {
  const bool has_peer = speedup(result) > 0;
  const Timing peer = has_peer ? result.peers.front() : Timing{};
  fmt::print(columns, result.job, result.size, result.ours.name, milliseconds(result.ours),
             error_of(result.ours), peer.name, has_peer ? milliseconds(peer) : "",
             has_peer ? error_of(peer) : "", has_peer ? fmt::format("{:.2f}", speedup(result)) : "",
             fmt::format("{:.2f}", result.target),
             result.share_of_limit > 0 ? fmt::format("{:.0f}%", 100 * result.share_of_limit) : "",
             fmt::format("{:.1f}", static_cast<double>(result.peak_bytes) / (1 << 20)),
             verdict(result));
  std::fflush(stdout);
}

void write_json(const std::string& path, const std::string& device,
                const std::vector<Result>& results) {
  nlohmann::json rows = nlohmann::json::array();
  for (const Result& result : results) {
    nlohmann::json peers = nlohmann::json::array();
    for (const Timing& peer : result.peers) peers.push_back(json_of(peer));
    rows.push_back({{"job", result.job},
                    {"size", result.size},
                    {"cellwise", json_of(result.ours)},
                    {"peers", peers},
                    {"ratio", speedup(result)},
                    {"target", result.target},
                    {"share_of_limit", result.share_of_limit},
                    {"peak_bytes", result.peak_bytes}});
  }
  std::ofstream file(path);
  file << nlohmann::json{{"device", device}, {"rows", rows}}.dump(1) << '\n';
  if (!file.flush()) throw std::runtime_error("cannot write " + path);
}

std::vector<OutsideTiming> read_json(const std::string& path) {
  std::ifstream file(path);
  if (!file) throw std::runtime_error("cannot read " + path);
  std::vector<OutsideTiming> timings;
  for (const nlohmann::json& row : nlohmann::json::parse(file)) {
    timings.push_back({row.at("job"), row.at("size"), {row.at("name"), row.at("seconds")}});
  }
  return timings;
}

}  // namespace bench
