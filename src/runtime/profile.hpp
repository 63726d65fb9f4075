// A timeline of plans, compiles, transfers and launches, in the trace format that Perfetto opens.
#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace cellwise::device {
class Device;
}

namespace cellwise::runtime {

/// CELLWISE_PROFILE=path does the same for the whole process.
void start_profile(const std::string& path);
/// Waits for the devices, and writes the file. Does nothing if no profile was started.
void stop_profile();
bool is_profiling();

/// Puts its own lifetime on the timeline: as the host's time, or, given a device with a queue, as
/// the time that the work queued meanwhile takes there.
class ProfileSpan {
 public:
  ProfileSpan(const char* category, std::string_view name, device::Device* device = nullptr);
  ProfileSpan(const ProfileSpan&) = delete;
  ProfileSpan& operator=(const ProfileSpan&) = delete;
  ~ProfileSpan();

  struct Entry;

 private:
  std::unique_ptr<Entry> entry_;
};

}  // namespace cellwise::runtime
