#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace cellwise {
namespace device {
class Device;
}

/// A processor that runs kernels, or else the choice of leaving that to cellwise.
class Device {
 public:
  /// Leaves the choice to cellwise: CELLWISE_DEVICE if that is set, or else whatever suits the
  /// work.
  Device() = default;
  /// "cpu", "cuda", "opencl", or with a number, "cuda:1". Throws if there is no such device.
  Device(const char* name);
  Device(const std::string& name) : Device(name.c_str()) {}
  explicit Device(device::Device* device) : device_(device) {}

  /// Every device that is present.
  static std::vector<Device> all();
  /// Where large work goes when no device is named.
  static Device best();

  /// As the constructor takes it.
  std::string name() const;
  /// As its vendor calls it.
  std::string model() const;
  std::int64_t memory_bytes() const;
  /// The bytes that arrays and running work hold there now.
  std::int64_t bytes_in_use() const;

  device::Device* get() const { return device_; }
  friend bool operator==(Device, Device) = default;

 private:
  device::Device* device_ = nullptr;
};

}  // namespace cellwise
