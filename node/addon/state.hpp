#pragma once

#include <span>
#include <variant>

#include "handles.hpp"
#include "javascript/lower.hpp"
#include "runtime/hooks.hpp"
#include "runtime/kernel.hpp"
#include "script.hpp"

namespace cellwise::node {

struct Compiled {
  runtime::Kernel kernel;
  std::vector<Type> scalars;
  std::vector<javascript::Output> outputs;
  std::vector<int> targets;
};

/// Unlike a WeakRef, it does not keep its objects until the event loop turns.
using WeakList = std::vector<Napi::ObjectReference>;

/// What the addon keeps for one JavaScript thread.
class State {
 public:
  explicit State(Napi::Env env);
  static State& of(const Napi::CallbackInfo& info) { return *static_cast<State*>(info.Data()); }

  using Held = std::variant<runtime::Array, Compiled, std::shared_ptr<Script>, WeakList>;

  std::uint32_t add(Held value) { return handles_.add(std::move(value)); }
  const runtime::Array& array(std::uint32_t id) { return std::get<runtime::Array>(handles_[id]); }
  const Compiled& compiled(std::uint32_t id) { return std::get<Compiled>(handles_[id]); }
  std::shared_ptr<Script> written(std::uint32_t id) {
    return std::get<std::shared_ptr<Script>>(handles_[id]);
  }
  WeakList& weak_list(std::uint32_t id) { return std::get<WeakList>(handles_[id]); }
  void adopt(std::uint32_t id, const Napi::Object& owner);
  void release(std::uint32_t id) { handles_.release(id); }
  void sweep();

  std::vector<runtime::Array> arrays(const Napi::Value& ids);
  Napi::Array add_all(std::span<const runtime::Array> arrays);

  /// While there is one, calls are added to it and not made.
  Script* script = nullptr;
  /// Number 0 leaves the choice to the runtime.
  std::vector<device::Device*> devices{nullptr};
  /// Memory that JavaScript shares, in which it describes each call: see frame.hpp.
  std::span<std::byte> desk;
  Napi::Reference<Napi::ArrayBuffer> desk_buffer;

 private:
  void report_memory();

  Napi::Env env_;
  Handles<Held> handles_;
  std::size_t next_sweep_ = 0;
  std::int64_t reported_bytes_ = 0;
  Napi::ObjectReference witness_;
  runtime::CollectorHook collector_;
};

/// Adds functions to the addon's exports.
struct Exports {
  Napi::Object object;
  State& state;

  template <auto function>
  void add(const char* name) {
    object.Set(name, Napi::Function::New<function>(object.Env(), name, &state));
  }
};

void export_kernels(Exports& exports);
void export_arrays(Exports& exports);
void export_chains(Exports& exports);
void export_rows(Exports& exports);
void export_library(Exports& exports);
void export_settings(Exports& exports);

inline std::uint32_t id_of(const Napi::Value& value) {
  return value.As<Napi::Number>().Uint32Value();
}
inline std::string text_of(const Napi::Value& value) {
  return value.As<Napi::String>().Utf8Value();
}
inline runtime::Detail detail_of(const Napi::Value& wants_code) {
  return wants_code.ToBoolean() ? runtime::Detail::code : runtime::Detail::plan;
}
/// The memory of a typed array, which must be `bytes` long if that is given.
std::span<std::byte> bytes_of(const Napi::Value& typed_array,
                              std::optional<std::int64_t> bytes = {});

}  // namespace cellwise::node
