file(GLOB sources CONFIGURE_DEPENDS cli/*.c)
add_executable(colfs_command ${sources})
target_link_libraries(colfs_command PRIVATE cf_fs cf_engine)
set_target_properties(colfs_command PROPERTIES OUTPUT_NAME colfs
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS colfs_command RUNTIME DESTINATION ${CMAKE_INSTALL_BINDIR})

if(COLFS_TESTS AND EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/benchmark/CMakeLists.txt)
  add_subdirectory(benchmark)
endif()
