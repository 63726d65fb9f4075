include(CMakePackageConfigHelpers)

set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/cellwise)
install(TARGETS cellwise EXPORT cellwise INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/cellwise TYPE INCLUDE)
install(EXPORT cellwise NAMESPACE cellwise:: FILE cellwise-config.cmake
        DESTINATION ${package_directory})
write_basic_package_version_file(cellwise-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/cellwise-config-version.cmake DESTINATION ${package_directory})
