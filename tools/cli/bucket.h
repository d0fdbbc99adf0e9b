/* What lets any command work on a store in a bucket. */
#ifndef CF_CLI_BUCKET_H
#define CF_CLI_BUCKET_H
#include "tools/cli/command.h"

#define CF_CACHE_OPTIONS                                                                           \
    {"cache-dir", "DIR", .help = "where to keep what is fetched from a bucket"},                   \
    {                                                                                              \
        "cache-size", "SIZE", .help = "the most to keep there (default 4G)"                        \
    }

/* Runs a parsed call, and publishes what it changed in a bucket. If another writer came first, it
 * runs the whole command again. It heeds CF_CACHE_OPTIONS if they were given. */
int cf_call_run(cf_call *call);
#endif
