pkg_check_modules(FUSE REQUIRED IMPORTED_TARGET GLOBAL fuse3>=3.12)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(cf_fs STATIC ${sources})
target_compile_definitions(cf_fs PRIVATE FUSE_USE_VERSION=312)
target_link_libraries(cf_fs PUBLIC cf_engine PkgConfig::FUSE)
