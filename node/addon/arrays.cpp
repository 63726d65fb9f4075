#include "frame.hpp"

namespace cellwise::node {
namespace {

void adopt(const Napi::CallbackInfo& info) {
  State::of(info).adopt(id_of(info[0]), info[1].As<Napi::Object>());
}
void release(const Napi::CallbackInfo& info) { State::of(info).release(id_of(info[0])); }
void sweep(const Napi::CallbackInfo& info) { State::of(info).sweep(); }

/// Gives a function that gives the object, until that is collected. A WeakRef would keep the object
/// until the event loop turns.
Napi::Value weaken(const Napi::CallbackInfo& info) {
  const auto weak = std::make_shared<Napi::ObjectReference>(Napi::Weak(info[0].As<Napi::Object>()));
  return Napi::Function::New(
      info.Env(), [weak](const Napi::CallbackInfo&) -> Napi::Value { return weak->Value(); });
}

/// Copies the frame's first array.
Napi::Value capture(const Napi::CallbackInfo& info) {
  State& state = State::of(info);
  const Frame frame(state, info[0]);
  const auto host = std::get<runtime::HostArray>(frame.array(0));
  return Napi::Number::New(info.Env(), state.add(runtime::Array::copy_of(host, frame.device())));
}

Napi::Value zeros_like(const Napi::CallbackInfo& info) {
  State& state = State::of(info);
  const runtime::Array model = state.array(id_of(info[0]));
  return Napi::Number::New(info.Env(),
                           state.add(runtime::Array::zeros(model.type(), model.shape())));
}

/// [type, ...shape]
Napi::Value describe(const Napi::CallbackInfo& info) {
  const runtime::Array& array = State::of(info).array(id_of(info[0]));
  Napi::Array words = Napi::Array::New(info.Env());
  words.Set(0U, static_cast<int>(array.type()));
  for (const std::int64_t size : array.shape())
    words.Set(words.Length(), static_cast<double>(size));
  return words;
}

void wait(const Napi::CallbackInfo& info) { runtime::wait(State::of(info).arrays(info[0])); }

Napi::Value explain(const Napi::CallbackInfo& info) {
  return Napi::String::New(info.Env(),
                           runtime::explain(State::of(info).arrays(info[0]), detail_of(info[1])));
}

}  // namespace

void export_arrays(Exports& exports) {
  exports.add<adopt>("adopt");
  exports.add<release>("release");
  exports.add<sweep>("sweep");
  exports.add<weaken>("weaken");
  exports.add<capture>("capture");
  exports.add<zeros_like>("zerosLike");
  exports.add<describe>("describe");
  exports.add<wait>("wait");
  exports.add<explain>("explainArrays");
}

}  // namespace cellwise::node
