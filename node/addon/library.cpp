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

Array apply(const std::string& name, const std::vector<Array>& in, const Napi::Object& options,
            library::Device device) {
  const auto number = [&](const char* key) {
    return options.Get(key).As<Napi::Number>().DoubleValue();
  };
  const auto as_whole = [&](const Array& array) {
    return library::convert(array, Type::u32, device);
  };
  const Array& array = in.at(0);
  std::optional<int> axis;
  if (!options.Get("axis").IsUndefined())
    axis = options.Get("axis").As<Napi::Number>().Int32Value();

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
    const std::int64_t bins = Scalar::of(number("bins")).as_integer();
    return as_whole(library::histogram(array, bins, number("low"), number("high"), device));
  }
  const Scalar identity =
      Scalar::of(number("identity")).to(array.type() == Type::f32 ? Type::f32 : Type::f64);
  const javascript::BinaryOperator combine(
      {text_of(options.Get("program")), text_of(options.Get("variant"))});
  return name == "scan" ? library::scan(array, identity, combine, axis.value_or(-1), device)
                        : library::reduce(array, identity, combine, axis, device);
}

/// (name, ids, options)
Napi::Value call(const Napi::CallbackInfo& info) {
  State& state = State::of(info);
  const auto options = info[2].As<Napi::Object>();
  const Array result = apply(text_of(info[0]), state.arrays(info[1]), options,
                             state.devices.at(id_of(options.Get("device"))));
  return Napi::Number::New(info.Env(), state.add(result));
}

}  // namespace

void export_library(Exports& exports) { exports.add<call>("library"); }

}  // namespace cellwise::node
