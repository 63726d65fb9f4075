find_package(nlohmann_json REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(test_runtime ${sources})
set_target_properties(test_runtime PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(test_runtime PRIVATE test_support nlohmann_json::nlohmann_json)
add_test(NAME runtime COMMAND test_runtime --gtest_brief=1)
set_tests_properties(runtime PROPERTIES
                     ENVIRONMENT CELLWISE_CACHE_DIR=${PROJECT_BINARY_DIR}/kernel-cache)
