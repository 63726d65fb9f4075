#pragma once

#include "plan/step.hpp"

namespace cellwise::plan {

/// The i64 words of a status buffer. All start at 0.
struct Status {
  /// The greatest of INT64_MAX - (row-major position), over cells where a bad value was used.
  static constexpr int failed_cell = 0;
  /// One more than the source line of a guarded loop that ran out of rounds.
  static constexpr int runaway_line = 1;
  static constexpr int read_past_edge = 2;
  static constexpr int loop_capped = 3;
  static constexpr int words = 4;
};

struct Buffer {
  enum class Kind : std::uint8_t {
    external,  ///< An argument or result: the caller binds it.
    scratch,   ///< Dense, aligned, undefined until written, and dead when the plan ends.
    status,    ///< Where a kernel reports errors and notices: see Status.
    view,      ///< Another buffer's elements, under another shape or other strides.
  };
  Kind kind = Kind::scratch;
  Type type = Type::f32;
  Shape shape;
  int base = -1;            ///< The buffer that a view shows, which is not itself a view.
  std::int64_t offset = 0;  ///< Of a view's first element from its base's, in elements.
};

/// Something that a pass did, or the reason it could not, in the user's terms.
struct Remark {
  bool fired = true;
  std::string rewrite;
  std::string text;
  Location location;
};
using Remarks = std::vector<Remark>;

/// What is to run for given shapes. A global memory's slot indexes `buffers`; for a single kernel
/// the slots of its source function come first. Steps run in order.
struct Plan {
  std::vector<Buffer> buffers;
  std::vector<Step> steps;
  Remarks remarks;
  /// The slot of one i32. A step that starts while it is not 0 does nothing, which is how a loop
  /// ends without the host. Only a step of one cell may write it, as a target.
  std::optional<int> stop;

  /// Adds a buffer, and gives the memory by which a function can use it.
  ir::Memory add_buffer(Buffer::Kind kind, Type type, const Shape& shape, ir::Role role);
  /// The buffer that holds a slot's elements: a view's base, or else the slot itself.
  int storage_of(int slot) const;
};

}  // namespace cellwise::plan
