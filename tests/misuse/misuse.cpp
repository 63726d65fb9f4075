// Each case must fail to compile, with a message that holds the text after its name. With no case
// chosen, the file must compile.
#include <algorithm>
#include <cellwise/cellwise.hpp>

namespace cw = cellwise;

cw::Float body([[maybe_unused]] cw::Cell cell, [[maybe_unused]] cw::In<float, 2> a, cw::Float x) {
#if defined(native_if)  // Use cw::if_
  if (x < 0) x = 0;
#elif defined(native_conditional)       // Use cw::if_
  x = x < 0 ? x : x * 2;
#elif defined(native_loop)              // Use cw::if_
  for (cw::Int i = 0; i < cell.x; ++i) x += 1;
#elif defined(standard_min)             // Use cw::if_
  x = std::min(x, x * 2);
#elif defined(return_from_branch)       // would only leave this lambda
  cw::if_(x < 0, [&] { return x; });
#elif defined(condition_computed_once)  // pass it as a lambda
  cw::while_(x < 9, [&] { x += 1; });
#elif defined(fractional_index)         // an index must be an integer
  x = a(x, 0);
#elif defined(missing_index)            // one index for each axis
  x = a(cell.x);
#elif defined(write_to_input)           // operator=|overloaded '='|discards qualifiers
  a(0, 0) = x;
#elif defined(alias_of_element)         // could mean the element or a copy
  cw::Local<float, 2> pair;
  auto first = pair[0];
  first = x;
#endif
  return x;
}

void define([[maybe_unused]] float scale) {
  [[maybe_unused]] const cw::Kernel kernel = body;
#if defined(capture)  // cw::bake
  cw::Kernel scaled = [&](cw::Cell cell) { return cell.x * scale; };
#elif defined(host_parameter)      // in place of float or int
  cw::Kernel scaled = [](cw::Cell cell, float factor) { return cell.x * factor; };
#elif defined(missing_cell)        // first parameter of a kernel is a cw::Cell
  cw::Kernel same = [](cw::Float x) { return x; };
#elif defined(wrong_element_type)  // no match
  (void)kernel({2}, cw::Array<double, 2>::zeros({2, 2}), 1);
#endif
}
