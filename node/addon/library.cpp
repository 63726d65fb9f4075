#include "library/library.hpp"

#include "javascript/lower.hpp"
#include "state.hpp"

namespace cellwise::node {
namespace {

using runtime::Array;

/// JavaScript's numbers are float64, where C++'s integer arithmetic would wrap.
Array as_real(const Array& array, library::Device device) {
  return is_float(array.type()) ? array : library::convert(array, Type::f64, device);
}

/// One call of the library, but for its arrays.
struct Job {
  std::string name;
  library::Device device = nullptr;
  std::optional<int> axis;
  double bins = 0;
  double low = 0;
  double high = 0;
  double identity = 0;
  std::string program;  ///< With `variant`, the user's operator.
  std::string variant;
};

Job job_of(State& state, std::string name, const Napi::Object& options) {
  const auto number = [&](const char* key) { return options.Get(key).ToNumber().DoubleValue(); };
  const auto text = [&](const char* key) { return options.Get(key).ToString().Utf8Value(); };
  std::optional<int> axis;
  if (options.Get("axis").IsNumber()) axis = options.Get("axis").ToNumber().Int32Value();
  return {std::move(name),
          state.devices.at(id_of(options.Get("device"))),
          axis,
          number("bins"),
          number("low"),
          number("high"),
          number("identity"),
          text("program"),
          text("variant")};
}

Array run_job(const Job& job, const Arrays& in) {
  const std::string& name = job.name;
  const std::optional<int> axis = job.axis;
  const library::Device device = job.device;
  const auto as_whole = [&](const Array& array) {
    return library::convert(array, Type::u32, device);
  };
  const Array& array = in.at(0);

  if (name == "sum") return as_real(library::sum(array, axis, device), device);
  if (name == "min") return library::min(array, axis, device);
  if (name == "max") return library::max(array, axis, device);
  if (name == "argmin") return as_whole(library::argmin(array, axis, device));
  if (name == "argmax") return as_whole(library::argmax(array, axis, device));
  if (name == "cumsum") return as_real(library::cumsum(array, axis.value_or(-1), device), device);
  if (name == "softmax") return library::softmax(array, axis.value_or(-1), device);
  if (name == "matmul")
    return library::matmul(as_real(array, device), as_real(in.at(1), device), device);
  if (name == "transpose") return library::transpose(array, device);
  if (name == "compact") return library::compact(array, in.at(1), device);
  if (name == "histogram") {
    const std::int64_t bins = Scalar::of(job.bins).as_integer();
    return as_whole(library::histogram(array, bins, job.low, job.high, device));
  }
  const Scalar identity =
      Scalar::of(job.identity).to(array.type() == Type::f32 ? Type::f32 : Type::f64);
  const javascript::BinaryOperator combine({job.program, job.variant});
  return name == "scan" ? library::scan(array, identity, combine, axis.value_or(-1), device)
                        : library::reduce(array, identity, combine, axis, device);
}

/// A result's type and shape. Work on zeros that nothing reads is never run.
Array model_of(const Job& job, Arrays in) {
  // Its length depends on the data, so this is only the most it can be.
  if (job.name == "compact") return Array::zeros(in.at(0).type(), {in.at(0).shape().count()});
  for (Array& array : in) array = Array::zeros(array.type(), array.shape());
  return run_job(job, in);
}

/// (name, ids, options)
Napi::Value call(const Napi::CallbackInfo& info) {
  State& state = State::of(info);
  const Job job = job_of(state, text_of(info[0]), info[2].As<Napi::Object>());
  const Arrays in = state.arrays(info[1]);
  const auto action = [job](const Arrays& given) { return Arrays{run_job(job, given)}; };
  const Arrays made =
      state.script ? state.script->add_call(in, action, {model_of(job, in)}) : action(in);
  return Napi::Number::New(info.Env(), state.add(made.front()));
}

}  // namespace

void export_library(Exports& exports) { exports.add<call>("library"); }

}  // namespace cellwise::node
