#pragma once

#include <string>

#include "codegen/cpu/compiler.hpp"

struct LLVMOrcOpaqueJITDylib;

namespace cellwise::device {

/// An object file linked into this process, for as long as this lives.
class LoadedObject {
 public:
  explicit LoadedObject(const std::string& object);
  ~LoadedObject();
  LoadedObject(const LoadedObject&) = delete;
  LoadedObject& operator=(const LoadedObject&) = delete;

  codegen::cpu::Entry entry = nullptr;

 private:
  LLVMOrcOpaqueJITDylib* library_;
};

}  // namespace cellwise::device
