#pragma once

#include "device/device.hpp"

namespace cellwise::runtime {

/// `cpu`, `cuda[:N]` or `opencl[:N]`. Throws if it is missing.
device::Device& find_device(std::string_view name);
std::vector<device::Device*> all_devices();
/// The one that CELLWISE_DEVICE names, or else the best present.
device::Device& default_device();
/// Names the device for every call that names none, as CELLWISE_DEVICE does. Null undoes it.
void set_default_device(device::Device* device);
/// The one that `set_default_device` or CELLWISE_DEVICE names, or null.
device::Device* named_device();

/// Whether the device works in the host's own memory, and finishes before a launch returns.
inline bool is_host(const device::Device& device) { return &device == &device::cpu_device(); }

}  // namespace cellwise::runtime
