/* Times the two halves of `colfs index` on a dataset: computing every column's zones from its
 * pages, and consolidating them into one committed segment for each column.
 *
 * Each round adds a version to the dataset. The fastest round of each half is printed, as JSON. */
#include <math.h>
#include <stdio.h>
#include <time.h>

#include "src/table/write/txn.h"
#include "src/table/zonemap/zone.h"

#define ROUNDS 5

typedef struct seconds {
    double wall, cpu;
} seconds;

static double read_clock(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static seconds now(void)
{
    return (seconds){read_clock(CLOCK_MONOTONIC), read_clock(CLOCK_PROCESS_CPUTIME_ID)};
}

static void keep_fastest(seconds *best, seconds start)
{
    seconds end = now();

    *best =
        (seconds){fmin(best->wall, end.wall - start.wall), fmin(best->cpu, end.cpu - start.cpu)};
}

static int compute(cf_txn *txn, cf_zones *zones, cf_error *err)
{
    const cf_schema *schema = cf_txn_schema(txn);
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < schema->count; i++)
        if (schema->fields[i].type.kind != CF_BLOB)
            rc = cf_zonemap_compute(cf_txn_snapshot(txn), &schema->fields[i], CF_PAGE_ROWS,
                                    &zones[i], err);
    return rc;
}

static int consolidate(cf_txn *txn, const cf_zones *zones, cf_error *err)
{
    const cf_schema *schema = cf_txn_schema(txn);
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < schema->count; i++)
        if (schema->fields[i].type.kind != CF_BLOB)
            rc = cf_zonemap_store(cf_txn_snapshot(txn), &schema->fields[i], 0, &zones[i], err);
    return rc < 0 ? rc : cf_txn_commit(txn, CF_OP_INDEX, NULL, err);
}

static int run_round(cf_store *store, const char *dataset, seconds best[2], cf_error *err)
{
    static cf_zones zones[CF_COLUMNS_MAX];
    cf_txn *txn = NULL;

    int rc = cf_txn_begin(store, dataset, 0, &txn, err);
    seconds start = now();
    if (rc == 0)
        rc = compute(txn, zones, err);
    keep_fastest(&best[0], start);
    start = now();
    if (rc == 0)
        rc = consolidate(txn, zones, err);
    keep_fastest(&best[1], start);
    cf_txn_end(txn);
    for (size_t i = 0; i < CF_COUNT(zones); i++)
        cf_buf_free(&zones[i].packed);
    return rc;
}

int main(int argc, char **argv)
{
    seconds best[2] = {{INFINITY, INFINITY}, {INFINITY, INFINITY}};
    cf_store *store = NULL;
    cf_error err = {0};

    if (argc != 3) {
        fprintf(stderr, "usage: %s STORE DATASET\n", argv[0]);
        return 2;
    }
    int rc = cf_store_open(argv[1], 0, CF_STORE_CACHE, &store, &err);
    for (int round = 0; rc == 0 && round < ROUNDS; round++)
        rc = run_round(store, argv[2], best, &err);
    cf_store_close(store);
    if (rc < 0) {
        fprintf(stderr, "%s\n", err.message);
        return 1;
    }
    printf("{\"compute_seconds\": %.6f, \"consolidate_seconds\": %.6f, "
           "\"compute_cpu_seconds\": %.6f, \"consolidate_cpu_seconds\": %.6f}\n",
           best[0].wall, best[1].wall, best[0].cpu, best[1].cpu);
    return 0;
}
