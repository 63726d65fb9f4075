#include "frame.hpp"
#include "runtime/iterate.hpp"

namespace cellwise::node {
namespace {

std::int64_t bytes_in(const runtime::Array& array) {
  return array.shape().count() * byte_size(array.type());
}

void adopt(const Napi::CallbackInfo& info) {
  State::of(info).adopt(id_of(info[0]), info[1].As<Napi::Object>());
}
void release(const Napi::CallbackInfo& info) { State::of(info).release(id_of(info[0])); }
void sweep(const Napi::CallbackInfo& info) { State::of(info).sweep(); }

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

void read(const Napi::CallbackInfo& info) {
  const runtime::Array array = State::of(info).array(id_of(info[0]));
  array.read(bytes_of(info[1], bytes_in(array)).data());
}

/// Computes arrays on one of libuv's threads, and reads them if it was given places for them.
class Reader : public Napi::AsyncWorker {
 public:
  Reader(std::vector<runtime::Array> arrays, const Napi::Array& destinations)
      : Napi::AsyncWorker(destinations.Env()),
        arrays_(std::move(arrays)),
        keep_alive_(Napi::Persistent(destinations)),
        deferred_(destinations.Env()) {
    for (std::uint32_t i = 0; i < destinations.Length(); ++i) {
      destinations_.push_back(bytes_of(destinations.Get(i), bytes_in(arrays_.at(i))).data());
    }
  }

  Napi::Promise promise() const { return deferred_.Promise(); }

 private:
  void Execute() override {
    runtime::wait(arrays_);
    for (std::size_t i = 0; i < destinations_.size(); ++i) arrays_[i].read(destinations_[i]);
  }
  void OnOK() override { deferred_.Resolve(Env().Undefined()); }
  void OnError(const Napi::Error& error) override { deferred_.Reject(error.Value()); }

  std::vector<runtime::Array> arrays_;
  std::vector<void*> destinations_;
  Napi::Reference<Napi::Array> keep_alive_;
  Napi::Promise::Deferred deferred_;
};

Napi::Value read_async(const Napi::CallbackInfo& info) {
  // It deletes itself when it has settled the promise.
  auto* reader = new Reader(State::of(info).arrays(info[0]), info[1].As<Napi::Array>());
  reader->Queue();
  return reader->promise();
}

Napi::Value explain(const Napi::CallbackInfo& info) {
  return Napi::String::New(info.Env(),
                           runtime::explain(State::of(info).arrays(info[0]), detail_of(info[1])));
}

/// (ids, limit, round): `round` maps the state's ids to the next state's, and then perhaps the id
/// of the condition.
Napi::Value iterate(const Napi::CallbackInfo& info) {
  State& state = State::of(info);
  const auto round = [&](const std::vector<runtime::Array>& before) {
    runtime::Round made{state.arrays(info[2].As<Napi::Function>().Call({state.add_all(before)}))};
    if (made.state.size() > before.size()) {
      made.done = made.state.back();
      made.state.pop_back();
    }
    return made;
  };
  const runtime::Iterated ended =
      runtime::iterate(state.arrays(info[0]), info[1].As<Napi::Number>().Int64Value(), round);
  Napi::Object result = Napi::Object::New(info.Env());
  result.Set("ids", state.add_all(ended.state));
  result.Set("rounds", static_cast<double>(ended.rounds));
  result.Set("converged", ended.converged);
  return result;
}

}  // namespace

void export_arrays(Exports& exports) {
  exports.add<adopt>("adopt");
  exports.add<release>("release");
  exports.add<sweep>("sweep");
  exports.add<capture>("capture");
  exports.add<zeros_like>("zerosLike");
  exports.add<describe>("describe");
  exports.add<wait>("wait");
  exports.add<read>("read");
  exports.add<read_async>("readAsync");
  exports.add<explain>("explainArrays");
  exports.add<iterate>("iterate");
}

}  // namespace cellwise::node
