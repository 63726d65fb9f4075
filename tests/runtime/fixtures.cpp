#include "fixtures.hpp"

#include <numeric>

namespace cellwise::runtime {

Kernel kernel_of(const std::string& name, std::string_view text) {
  ir::Function function = ir::parse(text);
  function.name = name;
  function.warns_past_edge = function.boundary == Boundary::zero;
  for (ir::Memory& memory : function.memories) memory.name = static_cast<char>('a' + memory.slot);
  return Kernel(function);
}

Kernel add() {
  static const Kernel kernel = kernel_of("add", R"(func {
    @a = input 0 f32[?]
    @b = input 1 f32[?]
    @out = output 2 f32[]
    %x = cell 0 : i64
    %a = read @a %x
    %b = read @b %x
    %sum = add %a, %b
    result @out %sum
  })");
  return kernel;
}

Kernel scale() {
  static const Kernel kernel = kernel_of("scale", R"(func {
    @a = input 0 f32[?]
    @out = output 1 f32[]
    %x = cell 0 : i64
    %factor = argument 0 : f32
    %a = read @a %x
    %product = mul %a, %factor
    result @out %product
  })");
  return kernel;
}

Kernel shift() {
  static const Kernel kernel = kernel_of("shift", R"(func {
    @a = input 0 f32[?]
    @out = output 1 f32[]
    %x = cell 0 : i64
    %by = argument 0 : i32
    %wide = convert %by : i64
    %at = add %x, %wide
    %a = read @a %at
    result @out %a
  })");
  return kernel;
}

Kernel smooth() {
  static const Kernel kernel = kernel_of("smooth", R"(func boundary=zero {
    @a = input 0 f32[?]
    @out = output 1 f32[]
    %x = cell 0 : i64
    %before = sub %x, 1:i64
    %after = add %x, 1:i64
    %left = read @a %before
    %right = read @a %after
    %sum = add %left, %right
    %mean = mul %sum, 0.5:f32
    result @out %mean
  })");
  return kernel;
}

Kernel total() {
  static const Kernel kernel = kernel_of("total", R"(func {
    @a = input 0 f32[?]
    @out = output 1 f32[]
    %n = size @a 0 : i64
    %sum = loop %n, 0:f32 (%k, %so_far) {
      %a = read @a %k
      %next = add %so_far, %a
      yield %next
    }
    result @out %sum
  })");
  return kernel;
}

Kernel below() {
  static const Kernel kernel = kernel_of("below", R"(func {
    @a = input 0 f32[?]
    @out = output 1 i32[]
    %limit = argument 0 : f32
    %a = read @a 0:i64
    %less = lt %a, %limit
    %flag = convert %less : i32
    result @out %flag
  })");
  return kernel;
}

Kernel tally() {
  static const Kernel kernel = kernel_of("tally", R"(func {
    @a = input 0 f32[?]
    @b = target 1 f32[?]
    %x = cell 0 : i64
    %a = read @a %x
    %bin = convert %a : i64
    write @b add 1:f32, %bin
  })");
  return kernel;
}

Kernel transpose() {
  static const Kernel kernel = kernel_of("transpose", R"(func {
    @a = input 0 f32[?, ?]
    @out = output 1 f32[]
    %x = cell 0 : i64
    %y = cell 1 : i64
    %a = read @a %x, %y
    result @out %a
  })");
  return kernel;
}

Floats ramp(std::int64_t count, float first) {
  Floats values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

HostArray host(const Floats& values, const Shape& shape) {
  return {const_cast<float*>(values.data()), Type::f32,
          shape.rank() > 0 ? shape : Shape{std::ssize(values)}};
}

Array array_of(const Floats& values, device::Device* device) {
  return Array::copy_of(host(values), device);
}

Floats read(const Array& array) {
  Floats values(array.shape().count());
  array.read(values.data());
  return values;
}

Array call(const Kernel& kernel, const Shape& cells, std::vector<Argument> arrays,
           std::vector<Scalar> scalars) {
  return kernel({cells, arrays, scalars}).front();
}

Array sum_of(const Array& left, const Array& right) {
  return call(add(), left.shape(), {left, right});
}

Array times(const Array& array, float factor) {
  return call(scale(), array.shape(), {array}, {Scalar::of(factor)});
}

Array shifted(const Array& array, int by) {
  return call(shift(), array.shape(), {array}, {Scalar::of(by)});
}

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

Scene::Scene(device::Device* device, Fusion mode) {
  set_default_device(device);
  set_fusion(mode);
  set_cache_directory("");
}

Scene::~Scene() {
  set_default_device(nullptr);
  set_fusion(Fusion::automatic);
  set_memory_limit(0);
  set_cache_directory(cache_);
}

void OnDevice::SetUp() {
  OnEachDevice::SetUp();
  if (!IsSkipped()) set_default_device(&device());
}

void OnDevice::TearDown() {
  set_default_device(nullptr);
  set_fusion(Fusion::automatic);
}

}  // namespace cellwise::runtime
