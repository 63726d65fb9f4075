#include "cellwise/error.hpp"

#include <fmt/core.h>

#include <array>

namespace cellwise {

std::string to_string(Location location) {
  if (location.line == 0) return {};
  const std::string_view path = location.file;
  return fmt::format("{}:{}", path.substr(path.find_last_of('/') + 1), location.line);
}

std::string_view name_of(ErrorCode code) {
  static constexpr auto names = std::to_array<std::string_view>(
      {"bad-argument", "bad-shape", "bad-type", "out-of-bounds", "division-by-zero", "runaway-loop",
       "out-of-memory", "limit-exceeded", "no-device", "device-failure", "compile-failure",
       "cancelled", "unsupported", "native-exit", "escaped-value", "host-side-effect",
       "outside-kernel", "internal"});
  static_assert(names.size() == static_cast<std::size_t>(ErrorCode::internal) + 1);
  return names[static_cast<std::size_t>(code)];
}

Error::Error(ErrorCode code, std::string problem, Location location)
    : code_(code), location_(location), problem_(std::move(problem)) {
  if (location.line != 0) text_ = to_string(location) + ": ";
  text_ += fmt::format("error[{}]: {}", name_of(code), problem_);
}

Error Error::because(std::string_view reason) && {
  text_.append("\n  why: ").append(reason);
  return std::move(*this);
}

Error Error::fix(std::string_view remedy) && {
  text_.append("\n  fix: ").append(remedy);
  return std::move(*this);
}

}  // namespace cellwise
