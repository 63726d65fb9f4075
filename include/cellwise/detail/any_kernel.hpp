// The type-erased core under Kernel.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "cellwise/detail/any_array.hpp"
#include "cellwise/error.hpp"
#include "cellwise/settings.hpp"

namespace cellwise::runtime {
class Kernel;
}

namespace cellwise::detail {

/// An argument of a call: an array, host memory or, with neither, a number.
struct AnyArgument {
  const AnyArray* array = nullptr;
  const HostData* host = nullptr;
  Scalar scalar{};
};

struct AnyCall {
  Shape shape;
  std::span<const AnyArgument> arguments;
};

/// Host memory for `count` numbers.
struct Destination {
  void* data;
  std::size_t count;
};

class AnyKernel {
 public:
  /// `trace` runs the user's function. Unless `is_baked`, it is kept, and run again at each call to
  /// check that the host values it reads have not changed.
  AnyKernel(const std::function<void()>& trace, bool is_baked, const Settings& settings,
            Location location);

  AnyKernel with(const Settings& settings) const;
  AnyKernel on(Device device) const;

  void call(const AnyCall& call, std::span<AnyArray> results) const;
  void run_into(const AnyCall& call, std::span<const Destination> destinations) const;
  std::string explain(const AnyCall& call, bool with_code) const;

  const runtime::Kernel& get() const;

 private:
  struct State;

  std::shared_ptr<const State> state_;
  Device device_;
};

}  // namespace cellwise::detail
