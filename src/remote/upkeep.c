/* Vacuum and verification of a store in a bucket. */
#include <errno.h>

#include "src/remote/link.h"
#include "src/remote/parallel.h"

#define CHECKS_AT_ONCE 4

/* Even a dry run really vacuums the checkout, which is thrown away. */
static int vacuum_once(const char *address, const cf_vacuum_options *options, cf_vacuumed *out,
                       cf_error *err)
{
    cf_vacuum_options real = *options;
    char dataset[CF_NAME_MAX + 1];
    cf_traffic removed = {0};
    cf_store *checkout;
    int rc = cf_remote_open(address, CF_REMOTE_STORE, 0, CF_STORE_CACHE, dataset, &checkout, err);

    real.dry_run = false;
    if (rc == 0)
        rc = cf_vacuum(checkout, &real, out, err);
    if (rc == 0)
        rc = cf_bucket_rewrite(&cf_bucket_link(checkout)->bucket, checkout, options->dry_run,
                               &removed, err);
    out->files = removed.files;
    out->bytes = removed.bytes;
    cf_store_close(checkout);
    return rc;
}

int cf_remote_vacuum(cf_store *store, const cf_vacuum_options *options, cf_vacuumed *out,
                     cf_error *err)
{
    unsigned attempts = 0;
    int rc;

    if (!cf_bucket_link(store))
        return cf_vacuum(store, options, out, err);
    do
        rc = vacuum_once(cf_remote_name(store), options, out, err);
    while (cf_remote_retry(rc, &attempts));
    return rc;
}

typedef struct checker {
    cf_link *link;
    cf_file_list files;
    cf_fault_fn report;
    void *context;
    cf_verified *out;
    pthread_mutex_t reporting;
} checker;

/* Damage is a fault, but a server that cannot be asked ends the check. */
static int judge(checker *c, int rc, cf_error *err)
{
    cf_buf line = {0};

    if (rc != -ENOENT && rc != -EBADMSG)
        return rc;
    cf_escape_line(&line, err->message, strlen(err->message));
    if ((rc = cf_check(err, cf_buf_byte(&line, 0))) == 0) {
        pthread_mutex_lock(&c->reporting);
        c->report(c->context, (const char *)line.data);
        c->out->faults++;
        pthread_mutex_unlock(&c->reporting);
    }
    cf_buf_free(&line);
    return rc;
}

static int check_file(void *context, size_t index, cf_error *err)
{
    checker *c = context;
    cf_file_ref file = c->files.at[index];
    cf_datafile_record record = {.id = file.id, .size = file.size};

    if (index > 0 && c->files.at[index - 1].id == file.id)
        return 0;
    file.origin = cf_bucket_origin(&c->link->bucket, file.epoch, record.origin);
    /* What was cached may have come from an object that has since been mended. */
    cf_ranges_forget(c->link->ranges, &record);
    return judge(c, cf_file_check(&file, err), err);
}

int cf_remote_verify(cf_store *store, cf_fault_fn report, void *context, cf_verified *out,
                     cf_error *err)
{
    checker c = {cf_bucket_link(store), {0}, report, context, out, PTHREAD_MUTEX_INITIALIZER};
    int rc = cf_verify(store, report, context, out, err);

    if (rc < 0 || !c.link)
        return rc;
    cf_bucket *bucket = &c.link->bucket;
    bucket->uncached = true;
    rc = judge(&c, cf_bucket_pull(bucket, NULL, NULL, err), err);
    c.files = bucket->files;
    return rc < 0 ? rc : cf_parallel(c.files.count, CHECKS_AT_ONCE, check_file, &c, err);
}
