#include "runtime/placement.hpp"

#include <fmt/core.h>

#include "runtime/devices.hpp"

namespace cellwise::runtime {
namespace {

using Reason = Placement::Reason;

/// About what one CPU core does during a round trip to a GPU.
constexpr std::int64_t small_work = 500'000;

device::Device* home_of_arguments(const Call& call) {
  device::Device* found = nullptr;
  for (const Argument& argument : call.arrays) {
    const auto* array = std::get_if<Array>(&argument);
    device::Device* home = array != nullptr ? array->device() : nullptr;
    if (home == nullptr) continue;
    if (!is_host(*home)) return home;
    found = home;
  }
  return found;
}

}  // namespace

std::pair<Placement, std::shared_ptr<Variant>> place(Definition& definition, const Call& call,
                                                     const Destination& destination) {
  const auto on = [&](device::Device* device, Reason reason) {
    return std::pair(Placement{device, reason}, definition.variant(*device, call, destination));
  };
  if (call.device != nullptr) return on(call.device, Reason::asked);
  if (device::Device* named = named_device()) return on(named, Reason::named);
  if (device::Device* home = home_of_arguments(call)) return on(home, Reason::resident);
  if (call.shape.count() <= small_work) {
    auto placed = on(&device::cpu_device(), Reason::small);
    if (placed.second->work <= small_work) return placed;
  }
  return on(&default_device(), Reason::large);
}

std::string describe(const Placement& placement) {
  const auto why = [&]() -> std::string {
    switch (placement.reason) {
      case Reason::asked: return "the call names it";
      case Reason::named: return "it is named as the default";
      case Reason::resident: return "an argument is there";
      case Reason::small:
        return fmt::format("the data is on the host, and the work is at most {} operations",
                           small_work);
      case Reason::large: break;
    }
    return fmt::format("it is the best present, and the work is over {} operations", small_work);
  };
  return fmt::format("{} ({}), because {}", placement.device->name(),
                     placement.device->capabilities().model, why());
}

}  // namespace cellwise::runtime
