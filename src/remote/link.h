/* What ties an open store to where its data lies. For src/remote alone. */
#ifndef CF_REMOTE_LINK_H
#define CF_REMOTE_LINK_H
#include <pthread.h>

#include "src/remote/bucket/bucket.h"
#include "src/remote/lazy/disk_cache.h"
#include "src/remote/lazy/ranges.h"
#include "src/remote/remote.h"

typedef struct cf_link {
    cf_ranges *ranges;
    cf_bucket bucket; /* zeroed for a local store */
    cf_cache_folder folder;
    pid_t follower_in; /* the process that runs the thread, or 0 */
    pthread_t follower;
    int stop; /* an eventfd that ends it */
} cf_link;

/* NULL unless the store stands for one in a bucket. */
cf_link *cf_bucket_link(const cf_store *store);
#endif
