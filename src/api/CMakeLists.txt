file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(cf_api OBJECT ${sources})
target_link_libraries(cf_api PUBLIC cf_engine)

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
add_library(libcolfs SHARED)
target_link_libraries(libcolfs PRIVATE cf_api)
# Worker threads outlive every handle, so the code must never be unloaded.
target_link_options(libcolfs PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete)
if(NOT COLFS_SANITIZE AND NOT COLFS_FUZZ)
  target_link_options(libcolfs PRIVATE LINKER:--no-undefined)
endif()
set_target_properties(libcolfs PROPERTIES OUTPUT_NAME colfs LINK_DEPENDS ${exports}
                      LINKER_LANGUAGE CXX LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

if(SKBUILD)
  # A wheel holds no symlinks, so its library has no version in its name.
  install(TARGETS libcolfs LIBRARY DESTINATION colfs)
  return()
endif()

set_target_properties(libcolfs PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
install(TARGETS libcolfs LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(FILES ../include/colfs.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

# Paths relative to colfs.pc stay right under `cmake --install --prefix`.
set(pc_directory ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
file(RELATIVE_PATH pc_to_include ${pc_directory} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(colfs.pc.in colfs.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/colfs.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
