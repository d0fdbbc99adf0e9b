#include "src/remote/s3/libcurl.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>

/* A wheel brings its own. */
#ifndef CURL_LIBRARY
#define CURL_LIBRARY "libcurl.so.4"
#endif
#define FIND(name) found = found && (*(void **)&cf_curl.name = dlsym(library, #name));

cf_libcurl cf_curl;
static cf_error failure;

static void load(void)
{
    void *library = dlopen(CURL_LIBRARY, RTLD_LAZY);
    bool found = library;

    CF_CURL_FUNCTIONS(FIND)
    if (!found)
        cf_fail(&failure, -ENOTSUP, "buckets need libcurl: %s", dlerror());
    else if (cf_curl.curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        cf_fail(&failure, -ENOTSUP, "libcurl could not start");
}

int cf_libcurl_load(cf_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, load);
    return failure.code ? cf_fail(err, failure.code, "%s", failure.message) : 0;
}
