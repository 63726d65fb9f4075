#include "cellwise/settings.hpp"

#include "runtime/devices.hpp"
#include "runtime/settings.hpp"

namespace cellwise {

void set_device(Device device) { runtime::set_default_device(device.get()); }

void set_fusion(Fusion fusion) {
  runtime::set_fusion(fusion == Fusion::off      ? runtime::Fusion::off
                      : fusion == Fusion::always ? runtime::Fusion::always
                                                 : runtime::Fusion::automatic);
}

void set_memory_limit(std::int64_t bytes) { runtime::set_memory_limit(bytes); }

void set_cache_directory(std::string path) { runtime::set_cache_directory(std::move(path)); }

}  // namespace cellwise
