/* Uses only what the first release's colfs.h has.
 *
 *     counter write DATASET N    appends the numbers below N
 *     counter commit DATASET N   the same, as a worker and its coordinator do
 *     counter sum DATASET PRED   prints the rows of all, and the sum of `id` over those that match
 *     counter idle DATASET       opens it, forks as a server does, and waits for its input to end
 */
#include <colfs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ROWS_MAX 20000

static int64_t numbers[ROWS_MAX], count;

static void release_schema(struct ArrowSchema *schema)
{
    schema->release = NULL;
}

static void release_array(struct ArrowArray *array)
{
    array->release = NULL;
}

static void release_stream(struct ArrowArrayStream *stream)
{
    stream->release = NULL;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out)
{
    static struct ArrowSchema column = {.format = "l", .name = "id", .release = release_schema};
    static struct ArrowSchema *columns[] = {&column};

    (void)stream;
    *out = (struct ArrowSchema){
        .format = "+s", .n_children = 1, .children = columns, .release = release_schema};
    return 0;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out)
{
    static const void *buffers[] = {NULL, numbers};
    static struct ArrowArray column, *columns[] = {&column};

    (void)stream;
    column = (struct ArrowArray){
        .length = count, .n_buffers = 2, .buffers = buffers, .release = release_array};
    *out = (struct ArrowArray){.length = count,
                               .n_buffers = 1,
                               .buffers = buffers,
                               .n_children = 1,
                               .children = columns,
                               .release = count ? release_array : NULL};
    count = 0;
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream)
{
    (void)stream;
    return NULL;
}

static int append(const char *path, int rows, int distributed, colfs_error *error)
{
    struct ArrowArrayStream stream = {get_schema, get_next, get_last_error, release_stream, NULL};
    colfs_write_options options = COLFS_WRITE_OPTIONS_INIT;
    colfs_bytes *part = NULL;
    char *worker = NULL;

    options.mode = COLFS_APPEND;
    for (count = 0; count < rows && count < ROWS_MAX; count++)
        numbers[count] = count;
    if (!distributed)
        return colfs_write(path, &options, &stream, error);
    int rc = colfs_prepare(path, &worker, error);
    if (rc == 0)
        rc = colfs_stage(worker, &options, &stream, &part, error);
    if (rc == 0)
        rc = colfs_commit(path, &options, part, 1, error);
    colfs_free(part);
    colfs_free(worker);
    return rc;
}

static int print_sum(colfs_dataset *dataset, const char *where, colfs_error *error)
{
    colfs_read_options options = COLFS_READ_OPTIONS_INIT;
    const char *column = "id";
    struct ArrowArrayStream stream;
    struct ArrowArray batch;
    uint64_t rows = 0;
    long long sum = 0;
    int rc = colfs_count(dataset, &options, &rows, error);

    options.columns = &column;
    options.column_count = 1;
    options.where = &where;
    options.where_count = 1;
    if (rc != 0 || (rc = colfs_scan(dataset, &options, &stream, error)) != 0)
        return rc;
    while ((rc = stream.get_next(&stream, &batch)) == 0 && batch.release) {
        const int64_t *values = batch.children[0]->buffers[1];
        for (int64_t row = 0; row < batch.length; row++)
            sum += values[batch.children[0]->offset + row];
        batch.release(&batch);
    }
    stream.release(&stream);
    printf("%llu %lld\n", (unsigned long long)rows, sum);
    return rc;
}

static void idle(void)
{
    if (fork() == 0)
        _exit(0);
    puts("open");
    fflush(stdout);
    while (getchar() != EOF)
        continue;
}

int main(int argc, char **argv)
{
    colfs_dataset *dataset = NULL;
    colfs_error error = {0};
    int rc;

    if (argc == 4 && strcmp(argv[1], "sum") != 0)
        rc = append(argv[2], (int)strtol(argv[3], NULL, 10), !strcmp(argv[1], "commit"), &error);
    else if ((rc = colfs_open(argv[2], 0, &dataset, &error)) == 0 && argc == 4)
        rc = print_sum(dataset, argv[3], &error);
    else if (rc == 0)
        idle();
    colfs_close(dataset);
    if (rc != 0)
        fprintf(stderr, "%s\n", error.message);
    return rc != 0;
}
