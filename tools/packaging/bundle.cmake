# Run as a wheel is installed: puts the libraries that libcolfs needs beside it, in colfs/libs.
#
# Each gets a name of its own, so that it can neither stand in for another copy in the process nor
# be replaced by one. The C and C++ runtimes stay the system's, as they do for pyarrow.
# Takes PATCHELF, and CURL, the library that is loaded on first use.
set(package $ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/colfs)
file(GET_RUNTIME_DEPENDENCIES LIBRARIES ${package}/libcolfs.so ${CURL} RESOLVED_DEPENDENCIES_VAR needed
     PRE_EXCLUDE_REGEXES "^(ld-linux.*|lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\\+\\+))\\.so")
list(APPEND needed ${CURL})

set(renames)
foreach(library IN LISTS needed)
  get_filename_component(name ${library} NAME)
  list(APPEND renames --replace-needed ${name} colfs-${name})
endforeach()

# Older releases of patchelf damage a file when they are given several kinds of change at once.
function(patch file)
  execute_process(COMMAND ${PATCHELF} ${ARGN} ${file} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

file(MAKE_DIRECTORY ${package}/libs)
foreach(library IN LISTS needed)
  get_filename_component(name ${library} NAME)
  get_filename_component(real ${library} REALPATH)
  set(copy ${package}/libs/colfs-${name})
  configure_file(${real} ${copy} COPYONLY)
  patch(${copy} --set-soname colfs-${name})
  patch(${copy} ${renames})
  patch(${copy} --set-rpath $ORIGIN)
endforeach()
patch(${package}/libcolfs.so ${renames})
patch(${package}/libcolfs.so --set-rpath $ORIGIN/libs)
