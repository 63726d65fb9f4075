#pragma once

#include "runtime/definition.hpp"

namespace cellwise::runtime {

/// Where a call runs. It depends on sizes and on where the arguments are, never on timing.
struct Placement {
  enum class Reason : std::uint8_t { asked, named, resident, small, large };

  device::Device* device = nullptr;
  Reason reason = Reason::asked;

  /// Small work says nothing about where the work after it belongs.
  device::Device* home_of_results() const { return reason == Reason::small ? nullptr : device; }
};

/// Also gives the variant for that device, and so throws if the arguments are wrong.
std::pair<Placement, std::shared_ptr<Variant>> place(Definition& definition, const Call& call,
                                                     const Destination& destination = {});

/// For explain(): the device and the reason.
std::string describe(const Placement& placement);

}  // namespace cellwise::runtime
