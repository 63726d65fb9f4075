#pragma once

#include <napi.h>

#include <optional>
#include <vector>

namespace cellwise::node {

/// Native values that JavaScript names by number. Each lives until it is released, or until the
/// object that adopted it is collected. Finalizers would not do: they wait for the event loop,
/// which a synchronous loop of calls never reaches.
template <class Value>
class Handles {
 public:
  std::uint32_t add(Value value) {
    if (free_.empty()) {
      free_.push_back(static_cast<std::uint32_t>(entries_.size()));
      entries_.emplace_back();
    }
    const std::uint32_t id = free_.back();
    free_.pop_back();
    entries_[id].value = std::move(value);
    return id;
  }

  void adopt(std::uint32_t id, const Napi::Object& owner) { entry(id).owner = Napi::Weak(owner); }
  Value& operator[](std::uint32_t id) { return *entry(id).value; }
  std::size_t size() const { return entries_.size() - free_.size(); }

  void release(std::uint32_t id) {
    entry(id) = {};
    free_.push_back(id);
  }

  /// Releases what the garbage collector has found to be unreachable.
  void sweep(Napi::Env env) {
    const Napi::HandleScope scope(env);
    for (std::uint32_t id = 0; id < entries_.size(); ++id) {
      const Napi::ObjectReference& owner = entries_[id].owner;
      if (!owner.IsEmpty() && owner.Value().IsEmpty()) release(id);
    }
  }

 private:
  struct Entry {
    std::optional<Value> value;
    Napi::ObjectReference owner;
  };

  Entry& entry(std::uint32_t id) {
    if (id >= entries_.size() || !entries_[id].value) throw std::out_of_range("a stale handle");
    return entries_[id];
  }

  std::vector<Entry> entries_;
  std::vector<std::uint32_t> free_;
};

}  // namespace cellwise::node
