// Any text is refused with an Error, or is a function whose printed form parses again.
#include "ir/text.hpp"
#include "ir/verifier.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  namespace ir = cellwise::ir;
  ir::Function function;
  try {
    // Nearly all the grammar lies past the header, so an input that has none is given one.
    const std::string text(reinterpret_cast<const char*>(data), size);
    function = ir::parse(text.starts_with("func") ? text
                                                  : "func { @a = input 0 f32[?] @t = local i32[4] "
                                                    "@o = output 1 f32[] %x = cell 0 : i64 " +
                                                        text + "}");
    ir::verify(function);
  } catch (const cellwise::Error&) {
    return 0;
  }
  ir::verify(ir::parse(ir::print(function)));
  return 0;
}
