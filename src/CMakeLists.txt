include(${PROJECT_SOURCE_DIR}/cmake/llvm.cmake)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(TBB REQUIRED)
pkg_check_modules(sleef REQUIRED IMPORTED_TARGET sleef)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(cellwise SHARED ${sources})
add_library(cellwise::cellwise ALIAS cellwise)
# The npm package keeps its dependencies beside the library.
set_target_properties(cellwise PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                      BUILD_RPATH $ORIGIN)
target_compile_features(cellwise PUBLIC cxx_std_20)
target_compile_definitions(cellwise PRIVATE CELLWISE_VERSION="${PROJECT_VERSION}")
target_compile_options(cellwise PRIVATE -fno-semantic-interposition)
target_include_directories(cellwise PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                           PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(cellwise PRIVATE cellwise_llvm fmt::fmt nlohmann_json::nlohmann_json TBB::tbb
                      PkgConfig::sleef libxxhash.a ${CMAKE_DL_LIBS})
# Our LLVM must stay hidden from an OpenCL driver's own, and TBB's threads outlive a dlclose.
target_link_options(cellwise PRIVATE LINKER:--exclude-libs,ALL LINKER:-z,nodelete
                    LINKER:--gc-sections LINKER:-Bsymbolic-functions)

# For the tests, the benchmarks and the addon, which see the library's inside.
add_library(cellwise_internals INTERFACE)
target_include_directories(cellwise_internals INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(cellwise_internals INTERFACE cellwise fmt::fmt)

# Clang's UBSan looks for a type tag in front of each function it calls. Generated code has none.
set_source_files_properties(device/cpu.cpp PROPERTIES COMPILE_OPTIONS
                            $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)
