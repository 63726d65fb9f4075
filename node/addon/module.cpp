#include "frame.hpp"

namespace {

Napi::Object start(Napi::Env env, Napi::Object object) {
  using namespace cellwise::node;
  auto* state = new State(env);
  env.SetInstanceData(state);
  Napi::ArrayBuffer desk = Napi::ArrayBuffer::New(env, Frame::desk_bytes);
  state->desk = {static_cast<std::byte*>(desk.Data()), desk.ByteLength()};
  state->desk_buffer = Napi::Persistent(desk);
  object.Set("desk", desk);

  Exports exports{object, *state};
  export_kernels(exports);
  export_arrays(exports);
  export_chains(exports);
  export_rows(exports);
  export_library(exports);
  export_settings(exports);
  return object;
}

}  // namespace

NODE_API_MODULE(cellwise, start)
