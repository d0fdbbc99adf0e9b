/* libcurl and libcrypto, loaded on first use: with the thirty libraries that they need, they would
 * slow the start of every command several times over. */
#ifndef CF_S3_LIBRARIES_H
#define CF_S3_LIBRARIES_H
#include <curl/curl.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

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
#define CF_CRYPTO_FUNCTIONS(X) X(SHA256) X(HMAC) X(EVP_sha256)
#define CF_FUNCTION_POINTER(name) __typeof__(name) *(name);

typedef struct cf_libraries {
    CF_CURL_FUNCTIONS(CF_FUNCTION_POINTER)
    CF_CRYPTO_FUNCTIONS(CF_FUNCTION_POINTER)
} cf_libraries;

/* Usable once cf_libraries_load has succeeded. */
extern cf_libraries cf_lib;

int cf_libraries_load(cf_error *err);
#endif
