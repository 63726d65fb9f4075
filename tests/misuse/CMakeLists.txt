set(source ${CMAKE_CURRENT_SOURCE_DIR}/misuse.cpp)
set(compile ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only -I${PROJECT_SOURCE_DIR}/include ${source})
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})

add_library(misuse_none OBJECT ${source})
target_link_libraries(misuse_none PRIVATE cellwise)

file(STRINGS ${source} cases REGEX "^#(el)?if defined")
foreach(case IN LISTS cases)
  string(REGEX MATCH "defined\\((.*)\\) +// (.*)" case "${case}")
  add_test(NAME misuse.${CMAKE_MATCH_1} COMMAND ${compile} -D${CMAKE_MATCH_1})
  set_tests_properties(misuse.${CMAKE_MATCH_1} PROPERTIES
                       PASS_REGULAR_EXPRESSION "error[^\n]*(${CMAKE_MATCH_2})")
endforeach()
