#include "frame.hpp"

namespace cellwise::node {
namespace {

void adopt(const Napi::CallbackInfo& info) {
  State::of(info).adopt(id_of(info[0]), info[1].As<Napi::Object>());
}
void release(const Napi::CallbackInfo& info) { State::of(info).release(id_of(info[0])); }
void sweep(const Napi::CallbackInfo& info) { State::of(info).sweep(); }

Napi::Value make_weak_list(const Napi::CallbackInfo& info) {
  return Napi::Number::New(info.Env(), State::of(info).add(WeakList{}));
}

/// (list, object)
void remember(const Napi::CallbackInfo& info) {
  WeakList& list = State::of(info).weak_list(id_of(info[0]));
  if (list.size() == list.capacity()) {
    std::erase_if(list, [](const Napi::ObjectReference& weak) { return weak.Value().IsEmpty(); });
    list.reserve(2 * list.size() + 64);
  }
  list.push_back(Napi::Weak(info[1].As<Napi::Object>()));
}

/// Those of a list's objects that have not been collected.
Napi::Value recall(const Napi::CallbackInfo& info) {
  Napi::Array alive = Napi::Array::New(info.Env());
  for (const Napi::ObjectReference& weak : State::of(info).weak_list(id_of(info[0]))) {
    if (const Napi::Object object = weak.Value(); !object.IsEmpty())
      alive.Set(alive.Length(), object);
  }
  return alive;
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
  exports.add<make_weak_list>("makeWeakList");
  exports.add<remember>("remember");
  exports.add<recall>("recall");
  exports.add<capture>("capture");
  exports.add<zeros_like>("zerosLike");
  exports.add<describe>("describe");
  exports.add<wait>("wait");
  exports.add<explain>("explainArrays");
}

}  // namespace cellwise::node
