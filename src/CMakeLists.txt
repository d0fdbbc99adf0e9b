pkg_check_modules(ENGINE_DEPS REQUIRED IMPORTED_TARGET GLOBAL sqlite3>=3.37 zlib liblz4
                  libarchive uchardet simdjson libpcre2-8 snappy libbrotlidec libcrypto)
# libcurl is loaded on first use, since it would slow the start of every command.
pkg_check_modules(CURL REQUIRED libcurl)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c *.cpp)
list(FILTER sources EXCLUDE REGEX "/src/api/[^/]*$")
add_library(cf_engine STATIC ${sources})
target_link_libraries(cf_engine PUBLIC cf_codec PkgConfig::ENGINE_DEPS)
target_include_directories(cf_engine PUBLIC ${CURL_INCLUDE_DIRS})

add_subdirectory(api)
