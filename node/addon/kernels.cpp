#include "frame.hpp"
#include "javascript/lower.hpp"

namespace cellwise::node {
namespace {

/// A call's lists. They are kept for the thread's next call, so that a warm call allocates nothing.
class Lists {
 public:
  Lists() : kept_(kept()) {}
  Lists(const Lists&) = delete;
  Lists& operator=(const Lists&) = delete;
  ~Lists() {
    kept_.arguments.clear();
    kept_.scalars.clear();
    kept_.destinations.clear();
  }

  runtime::Call call(const Frame& frame, int inputs) {
    return frame.call(inputs, kept_.arguments, kept_.scalars);
  }
  std::vector<void*>& destinations() { return kept_.destinations; }

 private:
  struct Kept {
    std::vector<runtime::Argument> arguments;
    std::vector<Scalar> scalars;
    std::vector<void*> destinations;
  };
  static Kept& kept() {
    thread_local Kept lists;
    return lists;
  }

  Kept& kept_;
};

Napi::Value notices_of(Napi::Env env, const runtime::Kernel& kernel) {
  const ir::Notices notices = kernel.take_notices();
  if (!notices.read_past_edge && !notices.loop_capped) return {};
  return Napi::Number::New(env, int{notices.read_past_edge} | int{notices.loop_capped} << 1);
}

Napi::Value lower(const Napi::CallbackInfo& info) {
  const Napi::Env env = info.Env();
  const javascript::Lowered lowered = javascript::lower({text_of(info[0]), text_of(info[1])});
  Napi::Array outputs = Napi::Array::New(env);
  for (const javascript::Output& output : lowered.outputs) {
    Napi::Object entry = Napi::Object::New(env);
    entry.Set("map", output.map);
    entry.Set("type", static_cast<int>(output.type));
    entry.Set("components", output.components);
    outputs.Set(outputs.Length(), entry);
  }
  Napi::Array targets = Napi::Array::New(env);
  for (const int slot : lowered.targets) targets.Set(targets.Length(), slot);

  Napi::Object result = Napi::Object::New(env);
  result.Set("id", State::of(info).add(Compiled{runtime::Kernel(lowered.function), lowered.scalars,
                                                lowered.outputs, lowered.targets}));
  result.Set("outputs", outputs);
  result.Set("targets", targets);
  result.Set("isRandom", lowered.seed_slot >= 0);
  result.Set("returnType", lowered.return_type);
  return result;
}

/// Runs the frame's call now. Its last arrays receive the results.
Napi::Value run(const Napi::CallbackInfo& info) {
  const Frame frame(State::of(info), info[0]);
  const runtime::Kernel& kernel = frame.compiled().kernel;
  const int inputs = frame.array_count() - kernel.result_count();
  Lists lists;
  for (int slot = inputs; slot < frame.array_count(); ++slot) {
    lists.destinations().push_back(std::get<runtime::HostArray>(frame.array(slot)).data);
  }
  kernel.run_into(lists.call(frame, inputs), lists.destinations());
  return notices_of(info.Env(), kernel);
}

Arrays add_to(Script& script, const Compiled& compiled, const runtime::Call& call) {
  Arrays operands;
  for (const runtime::Argument& argument : call.arrays) {
    const auto* host = std::get_if<runtime::HostArray>(&argument);
    operands.push_back(host != nullptr ? runtime::Array::copy_of(*host)
                                       : std::get<runtime::Array>(argument));
  }
  Arrays models;
  for (const javascript::Output& output : compiled.outputs) {
    Shape shape = call.shape;
    if (output.components > 1) shape.push_back(output.components);
    models.push_back(runtime::Array::zeros(output.type, shape));
  }
  for (const int slot : compiled.targets) models.push_back(operands[slot]);
  const auto action = [kernel = compiled.kernel, shape = call.shape, device = call.device,
                       scalars =
                           std::vector(call.scalars.begin(), call.scalars.end())](Arrays given) {
    const std::vector<runtime::Argument> arguments(std::move_iterator(given.begin()),
                                                   std::move_iterator(given.end()));
    return kernel({shape, arguments, scalars, device});
  };
  return script.add_call(operands, action, models);
}

/// Records the frame's call, and leaves the ids of its results at the start of the desk.
Napi::Value call(const Napi::CallbackInfo& info) {
  State& state = State::of(info);
  const Frame frame(state, info[0]);
  const runtime::Kernel kernel = frame.compiled().kernel;
  Lists lists;
  const runtime::Call described = lists.call(frame, frame.array_count());
  auto* id = reinterpret_cast<double*>(state.desk.data());
  for (runtime::Array& result :
       state.script ? add_to(*state.script, frame.compiled(), described) : kernel(described)) {
    *id++ = state.add(std::move(result));
  }
  return notices_of(info.Env(), kernel);
}

Napi::Value explain(const Napi::CallbackInfo& info) {
  const Frame frame(State::of(info), info[0]);
  return Napi::String::New(info.Env(),
                           frame.compiled().kernel.explain(Lists().call(frame, frame.array_count()),
                                                           detail_of(info[1])));
}

Napi::Value notices(const Napi::CallbackInfo& info) {
  return notices_of(info.Env(), State::of(info).compiled(id_of(info[0])).kernel);
}

}  // namespace

void export_kernels(Exports& exports) {
  exports.add<lower>("lower");
  exports.add<run>("run");
  exports.add<call>("call");
  exports.add<explain>("explain");
  exports.add<notices>("notices");
}

}  // namespace cellwise::node
