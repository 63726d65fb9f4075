#include "device/cpu_loader.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <llvm-c/Core.h>
#include <llvm-c/LLJIT.h>

#include <mutex>
#include <vector>

// Declared here because SLEEF's header brings in every vector intrinsic.
extern "C" double Sleef_exp_u10(double);

namespace cellwise::device {
namespace {

using codegen::cpu::check;

/// Every object defines the same symbol, so each has a library of its own. ORC's C interface can
/// empty a library but not delete it, so empty ones are used again.
class Linker {
 public:
  static Linker& instance() {
    static Linker& linker = *new Linker;
    return linker;
  }

  std::pair<LLVMOrcJITDylibRef, codegen::cpu::Entry> link(const std::string& object) {
    const std::scoped_lock lock(mutex_);
    if (empty_.empty()) empty_.push_back(make_library());
    LLVMOrcJITDylibRef library = empty_.back();
    try {
      check(LLVMOrcLLJITAddObjectFile(
          jit_, library,
          LLVMCreateMemoryBufferWithMemoryRangeCopy(object.data(), object.size(), "kernel")));
      const codegen::cpu::Entry entry = find_entry(library);
      empty_.pop_back();
      return {library, entry};
    } catch (const Error&) {
      LLVMConsumeError(LLVMOrcJITDylibClear(library));
      throw;
    }
  }

  void unlink(LLVMOrcJITDylibRef library) {
    const std::scoped_lock lock(mutex_);
    LLVMConsumeError(LLVMOrcJITDylibClear(library));
    empty_.push_back(library);
  }

 private:
  Linker() {
    codegen::cpu::initialize_llvm();
    check(LLVMOrcCreateLLJIT(&jit_, nullptr));
    session_ = LLVMOrcLLJITGetExecutionSession(jit_);
    // A failed lookup is thrown, so it need not be printed as well.
    LLVMOrcExecutionSessionSetErrorReporter(
        session_, [](void*, LLVMErrorRef error) { LLVMConsumeError(error); }, nullptr);
  }

  LLVMOrcJITDylibRef make_library() {
    LLVMOrcJITDylibRef library = LLVMOrcExecutionSessionCreateBareJITDylib(
        session_, fmt::format("kernel {}", libraries_made_++).c_str());
    // In a Node addon, SLEEF's symbols are not among the process's global ones.
    Dl_info sleef{};
    dladdr(reinterpret_cast<void*>(&Sleef_exp_u10), &sleef);
    LLVMOrcDefinitionGeneratorRef symbols = nullptr;
    check(LLVMOrcCreateDynamicLibrarySearchGeneratorForPath(&symbols, sleef.dli_fname, 0, nullptr,
                                                            nullptr));
    LLVMOrcJITDylibAddGenerator(library, symbols);
    check(LLVMOrcCreateDynamicLibrarySearchGeneratorForProcess(&symbols, 0, nullptr, nullptr));
    LLVMOrcJITDylibAddGenerator(library, symbols);
    return library;
  }

  /// The session has no threads of its own, so the answer comes before the lookup returns.
  codegen::cpu::Entry find_entry(LLVMOrcJITDylibRef library) {
    struct Answer {
      LLVMErrorRef error = nullptr;
      LLVMOrcExecutorAddress address = 0;
    } answer;
    const auto receive = [](LLVMErrorRef error, LLVMOrcCSymbolMapPairs found, std::size_t,
                            void* context) {
      *static_cast<Answer*>(context) = {error, error == nullptr ? found->Sym.Address : 0};
    };
    LLVMOrcCJITDylibSearchOrderElement where{library, LLVMOrcJITDylibLookupFlagsMatchAllSymbols};
    LLVMOrcCLookupSetElement what{LLVMOrcLLJITMangleAndIntern(jit_, codegen::cpu::entry_symbol),
                                  LLVMOrcSymbolLookupFlagsRequiredSymbol};
    LLVMOrcExecutionSessionLookup(session_, LLVMOrcLookupKindStatic, &where, 1, &what, 1, receive,
                                  &answer);
    check(answer.error);
    return reinterpret_cast<codegen::cpu::Entry>(answer.address);
  }

  std::mutex mutex_;
  LLVMOrcLLJITRef jit_ = nullptr;
  LLVMOrcExecutionSessionRef session_ = nullptr;
  std::vector<LLVMOrcJITDylibRef> empty_;
  int libraries_made_ = 0;
};

}  // namespace

LoadedObject::LoadedObject(const std::string& object) {
  std::tie(library_, entry) = Linker::instance().link(object);
}

LoadedObject::~LoadedObject() { Linker::instance().unlink(library_); }

}  // namespace cellwise::device
