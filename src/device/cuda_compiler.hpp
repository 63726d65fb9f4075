#pragma once

#include <memory>
#include <optional>
#include <string>

namespace cellwise::device::cuda {

/// NVRTC, opened at run time and set up for one kind of card. It needs no driver.
class Compiler {
 public:
  /// The newest installed version that knows the card, and whose code a driver of that major
  /// version loads.
  static std::optional<Compiler> find(int compute_capability, int driver_major);

  /// The version and the architecture.
  std::string identity() const;
  /// Machine code, or PTX for a card that is newer than the compiler.
  std::string compile(const std::string& source) const;

 private:
  struct Library;

  std::shared_ptr<const Library> library_;
  std::string architecture_;
};

}  // namespace cellwise::device::cuda
