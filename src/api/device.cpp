#include "cellwise/device.hpp"

#include "runtime/devices.hpp"
#include "runtime/statistics.hpp"

namespace cellwise {
namespace {

device::Device& chosen(Device device) { return *(device.get() ? device : Device::best()).get(); }

}  // namespace

Device::Device(const char* name) : device_(&runtime::find_device(name ? name : "")) {}

std::vector<Device> Device::all() {
  std::vector<Device> devices;
  for (device::Device* device : runtime::all_devices()) devices.emplace_back(device);
  return devices;
}

Device Device::best() { return Device(&runtime::default_device()); }

std::string Device::name() const { return chosen(*this).name(); }

std::string Device::model() const { return chosen(*this).capabilities().model; }

std::int64_t Device::memory_bytes() const { return chosen(*this).capabilities().memory_bytes; }

std::int64_t Device::bytes_in_use() const { return runtime::memory_use(chosen(*this)).in_use; }

}  // namespace cellwise
