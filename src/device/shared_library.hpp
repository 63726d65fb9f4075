#pragma once

#include <dlfcn.h>

namespace cellwise::device {

/// A driver's library, opened at run time and never closed.
class SharedLibrary {
 public:
  explicit SharedLibrary(const char* name)
      : handle_(dlopen(name, RTLD_LAZY | RTLD_LOCAL)), complete_(handle_ != nullptr) {}

  /// One of the library's functions, as whichever function pointer it initialises.
  struct Symbol {
    void* address;
    template <class Function>
    operator Function*() const {  // NOLINT(google-explicit-constructor)
      return reinterpret_cast<Function*>(address);
    }
  };

  Symbol operator[](const char* name) {
    void* const address = handle_ != nullptr ? dlsym(handle_, name) : nullptr;
    complete_ &= address != nullptr;
    return {address};
  }

  /// Whether the library and every function asked of it were found.
  bool complete() const { return complete_; }

 private:
  void* handle_;
  bool complete_;
};

}  // namespace cellwise::device
