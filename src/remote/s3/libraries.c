#include "src/remote/s3/libraries.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>

#define CURL_LIBRARY "libcurl.so.4"
#define CRYPTO_LIBRARY "libcrypto.so." OPENSSL_MSTR(OPENSSL_SHLIB_VERSION)
#define FIND(name) found = found && (*(void **)&cf_lib.name = dlsym(library, #name));

cf_libraries cf_lib;
static cf_error failure;

static void load(void)
{
    void *library = dlopen(CURL_LIBRARY, RTLD_LAZY);
    bool found = library;

    CF_CURL_FUNCTIONS(FIND)
    found = found && (library = dlopen(CRYPTO_LIBRARY, RTLD_LAZY));
    CF_CRYPTO_FUNCTIONS(FIND)
    if (!found)
        cf_fail(&failure, -ENOTSUP, "buckets need libcurl and libcrypto: %s", dlerror());
    else if (cf_lib.curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        cf_fail(&failure, -ENOTSUP, "libcurl could not start");
}

int cf_libraries_load(cf_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, load);
    return failure.code ? cf_fail(err, failure.code, "%s", failure.message) : 0;
}
