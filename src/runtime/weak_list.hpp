#pragma once

#include <memory>
#include <mutex>
#include <vector>

namespace cellwise::runtime {

/// Keeps track of objects without keeping them alive, in space proportional to those that are.
template <class T>
class WeakList {
 public:
  void add(std::weak_ptr<T> item) {
    const std::lock_guard lock(mutex_);
    if (items_.size() >= sweep_at_) {
      std::erase_if(items_, [](const std::weak_ptr<T>& old) { return old.expired(); });
      sweep_at_ = 2 * items_.size() + 64;
    }
    items_.push_back(std::move(item));
  }

  /// Oldest first.
  std::vector<std::shared_ptr<T>> alive() {
    std::vector<std::shared_ptr<T>> found;
    const std::lock_guard lock(mutex_);
    for (const std::weak_ptr<T>& item : items_) {
      if (auto locked = item.lock()) found.push_back(std::move(locked));
    }
    return found;
  }

 private:
  std::mutex mutex_;
  std::vector<std::weak_ptr<T>> items_;
  std::size_t sweep_at_ = 0;
};

}  // namespace cellwise::runtime
