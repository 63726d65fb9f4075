// A timeline of plans, compiles, transfers and launches, in the trace format that Perfetto opens.
#pragma once

#include <string>

namespace cellwise::runtime {

/// CELLWISE_PROFILE=path does the same for the whole process.
void start_profile(const std::string& path);
/// Waits for the devices, and writes the file. Does nothing if no profile was started.
void stop_profile();

}  // namespace cellwise::runtime
