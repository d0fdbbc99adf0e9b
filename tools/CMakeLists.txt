file(GLOB_RECURSE sources CONFIGURE_DEPENDS cli/*.c)
add_executable(colfs_command ${sources})
target_link_libraries(colfs_command PRIVATE cf_fs cf_engine)
set_target_properties(colfs_command PROPERTIES OUTPUT_NAME colfs
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS colfs_command RUNTIME DESTINATION ${CMAKE_INSTALL_BINDIR})

configure_file(cli/colfs.1.in colfs.1 @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/colfs.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES cli/completion.bash RENAME colfs
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)

if(COLFS_TESTS AND EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/benchmark/CMakeLists.txt)
  add_subdirectory(benchmark)
endif()
