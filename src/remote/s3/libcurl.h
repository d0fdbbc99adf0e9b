/* libcurl, loaded on first use: with the thirty libraries that it needs, it would
 * slow the start of every command. */
#ifndef CF_S3_LIBCURL_H
#define CF_S3_LIBCURL_H
#include <curl/curl.h>

#include "src/base/error.h"

/* libcurl's header makes macros of these, for checks that a call through a pointer cannot have. */
#undef curl_easy_setopt
#undef curl_easy_getinfo

#define CF_CURL_FUNCTIONS(X)                                                                       \
    X(curl_global_init)                                                                            \
    X(curl_easy_init)                                                                              \
    X(curl_easy_setopt)                                                                            \
    X(curl_easy_perform)                                                                           \
    X(curl_easy_getinfo)                                                                           \
    X(curl_easy_reset)                                                                             \
    X(curl_easy_cleanup)                                                                           \
    X(curl_easy_strerror)                                                                          \
    X(curl_slist_append)                                                                           \
    X(curl_slist_free_all)
#define CF_FUNCTION_POINTER(name) __typeof__(name) *(name);

typedef struct cf_libcurl {
    CF_CURL_FUNCTIONS(CF_FUNCTION_POINTER)
} cf_libcurl;

/* Usable once cf_libcurl_load has succeeded. */
extern cf_libcurl cf_curl;

int cf_libcurl_load(cf_error *err);
#endif
