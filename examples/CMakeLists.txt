# Each example checks its own answer, and so is also a test.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

foreach(name product running_sum softmax image_filter bellman_ford heat network)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE cellwise::cellwise)
  add_test(NAME example.${name} COMMAND ${name})
  set_tests_properties(example.${name} PROPERTIES
                       ENVIRONMENT CELLWISE_CACHE_DIR=${PROJECT_BINARY_DIR}/kernel-cache)
endforeach()

find_package(PkgConfig REQUIRED)
pkg_check_modules(stb REQUIRED IMPORTED_TARGET stb)
target_link_libraries(image_filter PRIVATE PkgConfig::stb)
