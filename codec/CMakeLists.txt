pkg_check_modules(CODEC_DEPS REQUIRED IMPORTED_TARGET GLOBAL libzstd libxxhash)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c *.cpp)
add_library(cf_codec STATIC ${sources})
if(NOT COLFS_SANITIZE)
  target_compile_options(cf_codec PRIVATE -O3)
endif()
target_link_libraries(cf_codec PUBLIC PkgConfig::CODEC_DEPS Threads::Threads m)
