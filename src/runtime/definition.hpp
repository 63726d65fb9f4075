#pragma once

#include "passes/pipeline.hpp"
#include "runtime/kernel.hpp"
#include "runtime/routine.hpp"

namespace cellwise::runtime {

/// One of the arrays that a call gives.
struct Result {
  int slot = 0;
  Type type = Type::f32;
  Shape shape;
  std::int64_t bytes = 0;
};

/// How a call's outputs lie in memory.
struct Destination {
  /// On a CPU, whether they start on a cache line, as all of the runtime's own arrays do.
  bool aligned = true;
  /// For a kernel with one output, which is written into a view. Empty means dense.
  Shape strides;
  friend bool operator==(const Destination&, const Destination&) = default;
};

/// A kernel, planned for one device and for every call that meets one signature.
class Variant {
 public:
  /// `in_stream` says that the kernel has met many other signatures.
  Variant(const Definition& definition, device::Device& device, plan::Signature signature,
          bool in_stream = false);

  /// Scheduled on first use. In a stream it is at first one whose code other shapes share, until it
  /// has run often or long enough to deserve its own. Both give the same bits.
  Routine& routine();
  /// Whether its results cost little more to compute again than to store and load.
  bool is_cheap() const;

  const std::uint64_t id;
  device::Device& device;
  const plan::Signature signature;
  const std::vector<Result> results;
  const plan::Plan plan;
  const double work;

 private:
  const std::int64_t shared_runs_;
  std::mutex scheduling_;
  std::unique_ptr<Routine> shared_routine_;
  std::unique_ptr<Routine> routine_;
  std::atomic<bool> scheduled_ = false;
};

class Definition {
 public:
  /// The one for this source, which is made if no recent kernel had the same.
  static std::shared_ptr<Definition> of(const ir::Function& source);
  explicit Definition(const ir::Function& source);

  /// Each throws if the arguments do not suit the kernel.
  std::shared_ptr<Variant> variant(device::Device& device, const Call& call,
                                   const Destination& destination = {});
  std::shared_ptr<Variant> variant(device::Device& device, const Shape& shape,
                                   std::span<const Array> arrays, std::span<const Scalar> scalars,
                                   const Destination& destination = {});

  /// The global memory with this slot.
  const ir::Memory& memory(int slot) const { return memories_[slot]; }
  /// Inputs and targets, whose slots come before those of outputs.
  int argument_count() const { return argument_count_; }
  int slot_count() const { return static_cast<int>(memories_.size()); }
  /// Of the outputs, and then of the targets.
  const std::vector<int>& result_slots() const { return result_slots_; }
  bool has_targets() const { return std::ssize(result_slots_) > slot_count() - argument_count_; }

  /// For messages: "kernel `blur`", and "argument `image` of kernel `blur`".
  std::string title() const;
  std::string title_of(int slot) const;

  const ir::Function function;

 private:
  /// What decides a variant, about an argument of either kind.
  struct Operand {
    Type type;
    const Shape* shape;
    const Shape* strides;
    std::int64_t offset;
  };
  struct Request {
    device::Device* device;
    const Shape& shape;
    std::span<const Operand> arrays;
    std::span<const Scalar> scalars;
    const Destination& destination;
  };

  Operand operand_of(const Array& array, int slot) const;
  std::shared_ptr<Variant> find_or_plan(const Request& request);
  void check(const Request& request) const;
  bool fits_arrays(const Variant& variant, const Request& request) const;
  bool fits_scalar(const Variant& variant, std::size_t slot, Scalar value) const;
  plan::Signature signature_for(const Request& request) const;

  std::vector<ir::Memory> memories_;
  int argument_count_ = 0;
  std::vector<int> result_slots_;
  std::vector<std::optional<Type>> scalar_types_;
  std::vector<passes::ScalarUse> scalar_uses_;

  std::mutex mutex_;
  std::vector<std::shared_ptr<Variant>> variants_;  ///< Most recently used first.
};

}  // namespace cellwise::runtime
