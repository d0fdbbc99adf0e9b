pkg_check_modules(CODEC_DEPS REQUIRED IMPORTED_TARGET GLOBAL libzstd libxxhash>=0.8)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c *.cpp)
add_library(cf_codec STATIC ${sources})
if(NOT COLFS_SANITIZE)
  target_compile_options(cf_codec PRIVATE -O3)
endif()
target_compile_options(cf_codec PUBLIC -Wno-missing-field-initializers)
target_link_libraries(cf_codec PUBLIC PkgConfig::CODEC_DEPS Threads::Threads m)

# xxHash picks its instructions by the flags that a file is compiled with.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set_source_files_properties(kernel/avx2.c PROPERTIES COMPILE_OPTIONS -mavx2)
  set_source_files_properties(kernel/avx512.c PROPERTIES COMPILE_OPTIONS -mavx512f)
endif()
