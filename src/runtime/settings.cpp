#include "runtime/settings.hpp"

#include <fmt/core.h>

#include <atomic>
#include <charconv>
#include <cstdlib>
#include <mutex>

#include "cellwise/error.hpp"

namespace cellwise::runtime {
namespace {

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

Fusion initial_fusion() {
  const std::string_view text = environment("CELLWISE_FUSION");
  if (text == "off" || text == "0") return Fusion::off;
  if (text == "always") return Fusion::always;
  if (text.empty() || text == "auto" || text == "on" || text == "1") return Fusion::automatic;
  throw Error(ErrorCode::bad_argument, fmt::format("CELLWISE_FUSION is `{}`", text))
      .fix("set it to off, auto or always");
}

std::int64_t initial_memory_limit() {
  const std::string_view text = environment("CELLWISE_MEMORY_LIMIT");
  if (text.empty()) return 0;
  double number = -1;
  const char* end = std::from_chars(text.begin(), text.end(), number).ptr;
  std::string_view unit(end, text.end());
  while (unit.starts_with(' ')) unit.remove_prefix(1);
  if (const auto power = std::string_view("KkMmGgTt").find(unit.empty() ? ' ' : unit[0]);
      power != std::string_view::npos) {
    number *= static_cast<double>(std::int64_t{1024} << (10 * (power / 2)));
    unit.remove_prefix(unit.substr(1).starts_with('i') ? 2 : 1);
  }
  if (number >= 0 && number < 0x1p62 && (unit.empty() || unit == "B" || unit == "b")) {
    return static_cast<std::int64_t>(number);
  }
  throw Error(ErrorCode::bad_argument, fmt::format("CELLWISE_MEMORY_LIMIT is `{}`", text))
      .fix("set it to a number of bytes, such as 1000000, 512M or 1.5G");
}

std::string initial_cache_directory() {
  if (const char* chosen = std::getenv("CELLWISE_CACHE_DIR")) return chosen;
  if (const auto caches = environment("XDG_CACHE_HOME"); !caches.empty()) {
    return fmt::format("{}/cellwise", caches);
  }
  const std::string_view home = environment("HOME");
  return home.empty() ? "" : fmt::format("{}/.cache/cellwise", home);
}

struct Settings {
  std::atomic<Fusion> fusion = initial_fusion();
  std::atomic<std::int64_t> memory_limit = initial_memory_limit();
  std::mutex mutex;
  std::string cache_directory = initial_cache_directory();
};

Settings& settings() {
  // The runtime's singletons are never destroyed, so that arrays and threads may outlive `main`.
  static auto& instance = *new Settings;
  return instance;
}

}  // namespace

Fusion fusion() { return settings().fusion; }
void set_fusion(Fusion fusion) { settings().fusion = fusion; }

std::int64_t memory_limit() { return settings().memory_limit; }

void set_memory_limit(std::int64_t bytes) {
  if (bytes < 0) {
    throw Error(ErrorCode::bad_argument, fmt::format("the memory limit {} is negative", bytes))
        .fix("give a number of bytes, or 0 for no limit");
  }
  settings().memory_limit = bytes;
}

std::string cache_directory() {
  const std::lock_guard lock(settings().mutex);
  return settings().cache_directory;
}

void set_cache_directory(std::string path) {
  const std::lock_guard lock(settings().mutex);
  settings().cache_directory = std::move(path);
}

}  // namespace cellwise::runtime
