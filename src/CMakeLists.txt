pkg_check_modules(ENGINE_DEPS REQUIRED IMPORTED_TARGET GLOBAL sqlite3>=3.37 zlib liblz4
                  libarchive uchardet simdjson libpcre2-8 snappy libbrotlidec libcurl libcrypto)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c *.cpp)
list(FILTER sources EXCLUDE REGEX "/src/api/[^/]*$")
add_library(cf_engine STATIC ${sources})
target_link_libraries(cf_engine PUBLIC cf_codec PkgConfig::ENGINE_DEPS)

add_subdirectory(api)
