#include "runtime/profile.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <deque>
#include <fstream>
#include <map>
#include <mutex>
#include <nlohmann/json.hpp>

#include "runtime/devices.hpp"

namespace cellwise::runtime {

struct ProfileSpan::Entry {
  const char* category;
  std::string name;
  device::Device* device;
  double start;  ///< In microseconds.
  std::shared_ptr<device::Event> before{};
  std::shared_ptr<device::Event> after{};
};

namespace {

double microseconds() {
  using namespace std::chrono;
  return duration<double, std::micro>(steady_clock::now().time_since_epoch()).count();
}

/// Writes events as they finish, so that a long profile takes no memory. The format allows the
/// closing bracket to be missing, so the file of a process that died still opens.
class Profile {
 public:
  std::atomic<bool> active = false;

  void start(const std::string& path) {
    stop();
    const std::lock_guard lock(mutex_);
    file_.open(path);
    if (!file_) {
      throw Error(ErrorCode::bad_argument, fmt::format("cannot write a profile to `{}`", path))
          .fix("name a file in a folder that exists and can be written");
    }
    file_ << "["
          << nlohmann::json{{"name", "process_name"},
                            {"ph", "M"},
                            {"pid", getpid()},
                            {"args", {{"name", "cellwise"}}}};
    active = true;
  }

  void stop() {
    const std::lock_guard lock(mutex_);
    if (!active.exchange(false)) return;
    write_queued(true);
    tracks_.clear();
    file_ << "]\n";
    file_.close();
  }

  void add(ProfileSpan::Entry entry) {
    const std::lock_guard lock(mutex_);
    if (!active) return;
    if (entry.device == nullptr) {
      write(entry, gettid(), entry.start, microseconds() - entry.start);
    } else {
      queued_.push_back(std::move(entry));
    }
    write_queued(false);
  }

 private:
  /// A device's row, whose clock is tied to the host's at its first event.
  struct Track {
    int id;
    double start;
    std::shared_ptr<device::Event> origin;
  };

  void write(const ProfileSpan::Entry& entry, int track, double start, double duration) {
    const nlohmann::json event{{"name", entry.name}, {"cat", entry.category}, {"ph", "X"},
                               {"pid", getpid()},    {"tid", track},          {"ts", start},
                               {"dur", duration}};
    file_ << ",\n" << event.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  }

  const Track& track_of(const ProfileSpan::Entry& entry) {
    const int id = INT32_MAX - static_cast<int>(tracks_.size());
    const auto [track, added] = tracks_.emplace(entry.device, Track{id, entry.start, entry.before});
    if (added) {
      file_ << ",\n"
            << nlohmann::json{{"name", "thread_name"},
                              {"ph", "M"},
                              {"pid", getpid()},
                              {"tid", id},
                              {"args", {{"name", entry.device->name()}}}};
    }
    return track->second;
  }

  void write_queued(bool wait) try {
    for (; !queued_.empty(); queued_.pop_front()) {
      const ProfileSpan::Entry& entry = queued_.front();
      if (wait) entry.after->wait();
      if (!entry.after->done()) return;
      const Track& track = track_of(entry);
      write(entry, track.id, track.start + 1e6 * entry.before->seconds_since(*track.origin),
            1e6 * entry.after->seconds_since(*entry.before));
    }
  } catch (const Error&) {
    queued_.clear();  // The device is lost, or its driver has shut down.
  }

  std::mutex mutex_;
  std::ofstream file_;
  std::deque<ProfileSpan::Entry> queued_;
  std::map<device::Device*, Track> tracks_;
};

Profile& profile() {
  static Profile& instance = *[] {
    auto made = std::make_unique<Profile>();
    const char* path = std::getenv("CELLWISE_PROFILE");
    if (path != nullptr && *path != '\0') made->start(path);
    std::atexit(stop_profile);
    return made.release();
  }();
  return instance;
}

}  // namespace

void start_profile(const std::string& path) { profile().start(path); }
void stop_profile() { profile().stop(); }
bool is_profiling() { return profile().active.load(std::memory_order_relaxed); }

ProfileSpan::ProfileSpan(const char* category, std::string_view name, device::Device* device) {
  if (!is_profiling()) return;
  if (device != nullptr && is_host(*device)) device = nullptr;
  entry_ = std::make_unique<Entry>(Entry{category, std::string(name), device, microseconds()});
  if (device != nullptr) entry_->before = device->mark(device::Queue::compute, true);
}

ProfileSpan::~ProfileSpan() {
  if (!entry_) return;
  try {
    if (entry_->before) entry_->after = entry_->device->mark(device::Queue::compute, true);
  } catch (const Error&) {
    return;  // The work itself reports a lost device.
  }
  profile().add(std::move(*entry_));
}

}  // namespace cellwise::runtime
