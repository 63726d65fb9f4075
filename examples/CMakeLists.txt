# Each example checks its own answer, and so is also a test.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

foreach(name product running_sum softmax image_filter bellman_ford heat network)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE cellwise::cellwise)
  add_test(NAME example.${name} COMMAND ${name})
  set_tests_properties(example.${name} PROPERTIES
                       ENVIRONMENT CELLWISE_CACHE_DIR=${PROJECT_BINARY_DIR}/kernel-cache)
endforeach()

find_path(stb_directory stb_image_write.h PATH_SUFFIXES stb REQUIRED)
target_include_directories(image_filter SYSTEM PRIVATE ${stb_directory})
