# Compiles and runs every ```cpp block of the manual, with `assert` on.
#
# A block with a `main` is a program of its own. The other blocks of a page make one program, in
# which each sees those before it: one that starts with a function's definition goes at file scope,
# and the rest are statements.

function(add_sample name code)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  file(GENERATE OUTPUT ${source} CONTENT "${code}")
  add_executable(docs_${name} ${source})
  target_link_libraries(docs_${name} PRIVATE cellwise_internals)
  target_compile_options(docs_${name} PRIVATE -O0 -UNDEBUG -Wno-unused)
  add_test(NAME docs.${name} COMMAND docs_${name})
  set_tests_properties(docs.${name} PROPERTIES
                       ENVIRONMENT CELLWISE_CACHE_DIR=${PROJECT_BINARY_DIR}/kernel-cache)
endfunction()

function(add_samples page)
  cmake_path(GET page STEM name)
  file(READ ${page} rest)
  set(definitions "")
  set(statements "")
  set(braces "")
  set(programs 0)
  while(rest MATCHES "\n```cpp\n([^`]*)```(.*)")
    set(block "${CMAKE_MATCH_1}")
    set(rest "${CMAKE_MATCH_2}")
    if(block MATCHES "int main\\(")
      math(EXPR programs "${programs} + 1")
      add_sample(${name}_${programs} "${block}")
    elseif(block MATCHES "^[A-Za-z][^=(\n]* [a-z_]+\\([^\n]*\\) {\n")
      string(APPEND definitions "${block}")
    else()
      string(REGEX REPLACE "#include <(cellwise/cellwise.hpp|iostream|vector)>" "" block "${block}")
      string(APPEND statements "{\n${block}")
      string(APPEND braces "}")
    endif()
  endwhile()
  if(NOT "${definitions}${statements}" STREQUAL "")
    add_sample(${name} "#include <cassert>
#include <cellwise/cellwise.hpp>
#include <cmath>
#include <iostream>
#include <vector>
namespace cw = cellwise;
${definitions}
int main() {
${statements}${braces}
}
")
  endif()
endfunction()

file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages})
foreach(page IN LISTS pages)
  add_samples(${page})
endforeach()
