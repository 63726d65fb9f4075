#pragma once

#include <cstdint>
#include <exception>
#include <string>
#include <string_view>

namespace cellwise {

/// A place in a user's source. `file` lives as long as the process; line 0 means unknown.
struct Location {
  const char* file = "";
  std::uint32_t line = 0;
  std::uint32_t column = 0;
};

/// For messages: "mandelbrot.cpp:14", or nothing if the place is unknown.
std::string to_string(Location location);

enum class ErrorCode : std::uint8_t {
  bad_argument,
  bad_shape,
  bad_type,
  out_of_bounds,
  division_by_zero,
  runaway_loop,
  out_of_memory,
  limit_exceeded,
  no_device,
  device_failure,
  compile_failure,
  cancelled,
  unsupported,
  native_exit,
  escaped_value,
  host_side_effect,
  outside_kernel,
  internal,
};

std::string_view name_of(ErrorCode code);

/// Everything that cellwise throws: where, what, why, and the way out.
class Error : public std::exception {
 public:
  Error(ErrorCode code, std::string problem, Location location = {});

  Error because(std::string_view reason) &&;
  Error fix(std::string_view remedy) &&;

  ErrorCode code() const { return code_; }
  Location location() const { return location_; }
  /// What went wrong, without the place, the reason or the fix.
  const std::string& problem() const { return problem_; }
  const char* what() const noexcept override { return text_.c_str(); }

 private:
  ErrorCode code_;
  Location location_;
  std::string problem_;
  std::string text_;
};

}  // namespace cellwise
