/* libcolfs: reads and writes colfs datasets as Arrow batches, with no mount.
 *
 * Errors. A function that returns int gives 0, or a positive errno value and a message in `error`,
 * which may be NULL. A failed call leaves its outputs empty: NULL, zero or released. It changes no
 * dataset, unless the last sync of a write failed, and then the message says that the version is
 * committed. A stream that has failed keeps failing, and get_last_error has the message.
 *
 * Ownership. Strings, options and bytes that are passed in are read only during the call. A stream
 * that is passed in is released by the call, also on failure. Each dataset, schema, stream and
 * batch that is handed out belongs to the caller, who may close or release them in any order: a
 * stream outlives its dataset, and a batch its stream. Batches are the decoder's own buffers. They
 * must not be written to, and a stream decodes into them again once they are released.
 *
 * Threads. Any number of threads may use one dataset at once. They may also draw from one
 * stream, which gives each batch to one of them, and any thread may release a batch. A stream that
 * is passed in is called only on the calling thread. The library works on threads of its own, one
 * for each CPU or $COLFS_THREADS.
 *
 * Fork. Datasets, streams and batches keep working in both processes after a fork, provided that
 * no other thread was inside a call to the library at that moment.
 *
 * Growth. An options struct starts with its own size, so that later releases can add members, for
 * which zero will mean what happens today. Start from its _INIT macro. A program that was built
 * with an earlier release keeps working. */
#ifndef COLFS_H
#define COLFS_H
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The Arrow C data and stream interfaces, under the guards that their specification prescribes. */
#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE
#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
    const char *format;
    const char *name;
    const char *metadata;
    int64_t flags;
    int64_t n_children;
    struct ArrowSchema **children;
    struct ArrowSchema *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};

struct ArrowArray {
    int64_t length;
    int64_t null_count;
    int64_t offset;
    int64_t n_buffers;
    int64_t n_children;
    const void **buffers;
    struct ArrowArray **children;
    struct ArrowArray *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
};
#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE
struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *out);
    int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *out);
    const char *(*get_last_error)(struct ArrowArrayStream *);
    void (*release)(struct ArrowArrayStream *);
    void *private_data;
};
#endif

#define COLFS_API __attribute__((visibility("default")))

typedef struct colfs_error {
    int code;
    char message[1024];
} colfs_error;

/* The library's release, such as "0.2.0". */
COLFS_API const char *colfs_library_version(void);
/* Frees what a function says to free with it. Accepts NULL. */
COLFS_API void colfs_free(void *memory);
/* From now on, waits and long work on the calling thread ask `interrupted`, up to 20 times a
 * second, and fail with EINTR once it returns other than 0. NULL ends that. */
COLFS_API void colfs_set_interrupt(int (*interrupted)(void *context), void *context);

/* ---- Reading ---- */

/* One version of a dataset. It never changes, and vacuum spares it while it or a stream is open. */
typedef struct colfs_dataset colfs_dataset;

/* `path`, here and below, is STORE/NAME, MNT/NAME or s3://BUCKET/PREFIX/NAME. Version 0 is the
 * newest. What is missing is ENOENT. */
COLFS_API int colfs_open(const char *path, int64_t version, colfs_dataset **out,
                         colfs_error *error);
/* The same by a VERSION: a number, a tag or @TIME, and NULL for the newest. Unless `id` is NULL, a
 * version with another colfs_version_id is ENOENT. */
COLFS_API int colfs_open_version(const char *path, const char *version, const char *id,
                                 colfs_dataset **out, colfs_error *error);
COLFS_API void colfs_close(colfs_dataset *dataset); /* Accepts NULL. */
COLFS_API int64_t colfs_version(const colfs_dataset *dataset);
/* Text that no other version of any dataset has, valid until the dataset is closed. A name and a
 * number may come to mean other data, so keep this with them. */
COLFS_API const char *colfs_version_id(const colfs_dataset *dataset);
/* STORE/NAME as an absolute path, valid until the dataset is closed. */
COLFS_API const char *colfs_path(const colfs_dataset *dataset);

/* Without a list of columns, give the blob columns too. A blob column is large_binary. */
#define COLFS_READ_BLOBS 1U
/* Give each decimal column as float64. */
#define COLFS_READ_FLOATS 4U

/* The kinds of view, and what their text holds. */
#define COLFS_WHERE 0U    /* a predicate, or ".or" between two */
#define COLFS_WHERE_IN 1U /* COLUMN= (%3D for an = in it), then the lines of a column file */
#define COLFS_RANGE 2U    /* FIRST-LAST, from 1 */
#define COLFS_SAMPLE 3U   /* N or N,SEED */
#define COLFS_NEAR 4U     /* COLUMN,K,PREDICATE */
#define COLFS_NEAREST 5U  /* COLUMN,K,METRIC,[X,Y,...], with cosine, l2 or dot; adds _distance */

typedef struct colfs_view {
    uint32_t kind;
    const char *text;
} colfs_view;

/* NULL options ask for every row, and for every column but the blob ones. An unknown column or an
 * unreadable predicate or view is ENOENT. */
typedef struct colfs_read_options {
    size_t size;
    const char *const *columns; /* if not NULL, exactly these, in this order */
    size_t column_count;
    const char *const *where; /* predicates that must all hold, such as "fare.gt.50" */
    size_t where_count;
    /* Rows in each batch but the last; fewer where strings or blobs are large. With 0, batches
     * come as they are stored, which is quickest. */
    uint32_t batch_rows;
    uint32_t flags;
    const colfs_view *views; /* after `where`, each takes the rows of the one before */
    size_t view_count;
    /* If set, this is called with a line for each predicate that looks like a slip. */
    void (*note)(void *context, const char *line);
    void *context;
} colfs_read_options;

#define COLFS_READ_OPTIONS_INIT                                                                    \
    {                                                                                              \
        sizeof(colfs_read_options), NULL, 0, NULL, 0, 0, 0, NULL, 0, NULL, NULL                    \
    }

/* A struct with a child for each column. */
COLFS_API int colfs_schema(colfs_dataset *dataset, const colfs_read_options *options,
                           struct ArrowSchema *out, colfs_error *error);
COLFS_API int colfs_count(colfs_dataset *dataset, const colfs_read_options *options, uint64_t *rows,
                          colfs_error *error);
/* The rows in their order. No batch is empty. */
COLFS_API int colfs_scan(colfs_dataset *dataset, const colfs_read_options *options,
                         struct ArrowArrayStream *out, colfs_error *error);
/* The listed rows, counted from 0 among those that a scan gives, in the order of the list. A number
 * may repeat; one past the end is ERANGE. */
COLFS_API int colfs_take(colfs_dataset *dataset, const colfs_read_options *options,
                         const uint64_t *rows, size_t count, struct ArrowArrayStream *out,
                         colfs_error *error);
/* What `colfs stats --json` prints. Free it. */
COLFS_API int colfs_stats(colfs_dataset *dataset, const colfs_read_options *options, char **json,
                          colfs_error *error);

/* One file of a blob column. It outlives its dataset, and any number of threads may read it. */
typedef struct colfs_file colfs_file;

COLFS_API int colfs_file_open(colfs_dataset *dataset, const char *column, const char *path,
                              colfs_file **out, colfs_error *error);
COLFS_API uint64_t colfs_file_size(const colfs_file *file);
/* Decodes only what the range needs. *got is less than `size` only at the end of the file. */
COLFS_API int colfs_file_read(colfs_file *file, uint64_t offset, void *buffer, size_t size,
                              size_t *got, colfs_error *error);
COLFS_API void colfs_file_close(colfs_file *file); /* Accepts NULL. */

/* ---- Writing ---- */

/* Every mode but the last makes the store and the dataset if they are missing. */
#define COLFS_CREATE 0U    /* EEXIST if the dataset is there */
#define COLFS_APPEND 1U    /* columns match by name; missing ones are null and new ones are added */
#define COLFS_OVERWRITE 2U /* earlier versions stay */
#define COLFS_MERGE 3U     /* rows whose key is stored get the new values; the rest are appended */
#define COLFS_COLUMNS 4U   /* adds or replaces columns, given a value for each row */

#define COLFS_DRY_RUN 1U /* count the rows, and change nothing */
#define COLFS_STRICT 2U  /* the dataset must exist, with these columns, and no type may change */
#define COLFS_UPDATE_ONLY 4U    /* a merge refuses a key that is not stored */
#define COLFS_REMOVE_MISSING 8U /* colfs_add removes the files that its source lacks */
#define COLFS_FORCE 16U         /* colfs_tag moves a tag; colfs_copy tops a diverged target */
#define COLFS_LAZY 32U          /* colfs_copy leaves the data to be fetched when it is read */
#define COLFS_NESTED 64U        /* colfs_import reads JSON's arrays and objects as such */

/* What became of the rows, or for colfs_add of the files. */
typedef struct colfs_result {
    int64_t version; /* that was made, or 0 if nothing changed */
    uint64_t added, changed, removed, unchanged;
} colfs_result;

typedef struct colfs_assignment {
    const char *column;
    const char *value; /* as text, with no escapes; NULL for null */
} colfs_assignment;

/* Every function that changes a dataset takes these. For a table, NULL options create it. */
typedef struct colfs_write_options {
    size_t size;
    uint32_t mode;
    uint32_t flags;
    /* If set, a column name that cannot be a file's name is changed as `colfs import` changes it,
     * and this is called with a line for each change. Otherwise such a name is EINVAL. */
    void (*renamed)(void *context, const char *line);
    void *context;
    const char *message; /* for the log */
    int64_t if_version;  /* unless 0, ESTALE if this is not the newest version */
    /* If set, this is called with a line for each thing that was guessed, retyped or doubtful. */
    void (*note)(void *context, const char *line);
    colfs_result *result;   /* filled in, unless NULL */
    const char *const *key; /* the columns that a merge matches rows by */
    size_t key_count;
    const colfs_read_options *replace; /* rows that an append deletes, in the same version */
    const char *const *blobs;          /* binary or struct<bytes,path> columns to store as files */
    size_t blob_count;
    /* These are for colfs_import alone. */
    const char *const *columns; /* if there are any, only these are read */
    size_t column_count;
    const colfs_assignment *types; /* each value names its column's type, such as "int32" */
    size_t type_count;
    const char *const *nulls; /* further spellings of null in text */
    size_t null_count;
} colfs_write_options;

#define COLFS_WRITE_OPTIONS_INIT                                                                   \
    {                                                                                              \
        sizeof(colfs_write_options), COLFS_CREATE, 0, NULL, NULL, NULL, 0, NULL, NULL, NULL, 0,    \
            NULL, NULL, 0, NULL, 0, NULL, 0, NULL, 0                                               \
    }

/* Writes a stream of record batches as one version, which survives a power cut. A type that cannot
 * be stored, or a value outside its type, is EINVAL. Rows written to a dataset that has a blob
 * column are merged on `path`. */
COLFS_API int colfs_write(const char *path, const colfs_write_options *options,
                          struct ArrowArrayStream *rows, colfs_error *error);
/* The same from table files, or directories of them, in any mix of formats, as `colfs import` reads
 * them. Names are changed where they must be, and `note` hears of that. */
COLFS_API int colfs_import(const char *path, const colfs_write_options *options,
                           const char *const *files, size_t count, colfs_error *error);
/* Stores the contents of a directory, or of a tar or zip archive, in a blob column as one version.
 * The store, the dataset and the column are made if they are missing. */
COLFS_API int colfs_add(const char *path, const colfs_write_options *options, const char *column,
                        const char *source, colfs_error *error);

/* These two take the rows that the predicates of `rows` choose, and need at least one. A predicate
 * that the stored values show to be a slip, such as city!='Oslo', is ENOENT. */
COLFS_API int colfs_delete(const char *path, const colfs_write_options *options,
                           const colfs_read_options *rows, colfs_error *error);

COLFS_API int colfs_update(const char *path, const colfs_write_options *options,
                           const colfs_read_options *rows, const colfs_assignment *sets,
                           size_t count, colfs_error *error);

/* ---- Versions ---- */

/* What `colfs log --json` prints. Free it. */
COLFS_API int colfs_log(const char *path, char **json, colfs_error *error);
/* A JSON object with the version of each tag. Free it. */
COLFS_API int colfs_tags(const char *path, char **json, colfs_error *error);
/* Names a VERSION, or the newest for NULL, and so keeps vacuum from it. A name that another version
 * has is EEXIST. */
COLFS_API int colfs_tag(const char *path, const colfs_write_options *options, const char *name,
                        const char *version, colfs_error *error);
COLFS_API int colfs_untag(const char *path, const char *name, colfs_error *error);
/* Brings a VERSION back as a new one; NULL undoes the last action. Unless `columns` is NULL, only
 * those come back, which is ESTALE if rows have come or gone since. */
COLFS_API int colfs_restore(const char *path, const colfs_write_options *options,
                            const char *version, const char *const *columns, size_t count,
                            colfs_error *error);
/* The rows in which two versions differ, of one dataset or of two, as `colfs diff` gives them. A
 * NULL `from` is the version before `to`. Without a key, rows are compared whole. */
COLFS_API int colfs_diff(colfs_dataset *from, colfs_dataset *to, const char *const *key,
                         size_t key_count, struct ArrowArrayStream *out, colfs_error *error);
/* The same as a JSON object: the counts `added`, `removed` and `changed`, of which `unkeyed` rows
 * have a null or repeated key, and in `columns` a line for each change of schema. Free it. */
COLFS_API int colfs_diff_summary(colfs_dataset *from, colfs_dataset *to, const char *const *key,
                                 size_t key_count, char **json, colfs_error *error);

/* Copies a dataset, or a whole store, as `colfs copy` does: with its history and tags, or else just
 * one VERSION. The result's `added` counts the versions. A target that has diverged is EEXIST. */
COLFS_API int colfs_copy(const char *source, const char *target, const colfs_write_options *options,
                         const char *version, colfs_error *error);

/* ---- Distributed work ----
 *
 * A coordinator, on the store's host, plans and commits. Workers need only the store's files, on a
 * shared filesystem, and the same release of the library. They exchange opaque bytes. */

typedef struct colfs_bytes {
    const void *data;
    size_t size;
} colfs_bytes;

/* Coordinator: cuts a scan into splits of about `rows` rows (0 is about a million), in row order.
 * There may be none. One colfs_free(*splits) frees them all. Splits do not hold vacuum off, so keep
 * the dataset open while they are read. A search is ENOTSUP. A split of blob columns ends at about
 * 128 MiB of files, and can be read until a vacuum repacks them. */
COLFS_API int colfs_split(colfs_dataset *dataset, const colfs_read_options *options, uint64_t rows,
                          colfs_bytes **splits, size_t *count, colfs_error *error);
/* Either: for a planner, the most rows that a split can give, and about how many bytes they take in
 * memory. The rows are exact if the scan has no predicate. */
COLFS_API int colfs_split_size(const colfs_bytes *split, uint64_t *rows, uint64_t *bytes,
                               colfs_error *error);
/* Worker: reads one split. `path` is the coordinator's colfs_path. The split fixes the rows and the
 * columns, so only `batch_rows` and COLFS_READ_FLOATS apply. */
COLFS_API int colfs_scan_split(const char *path, const colfs_read_options *options,
                               const colfs_bytes *split, struct ArrowArrayStream *out,
                               colfs_error *error);

/* Coordinator: makes the store if it is missing, and gives the path for workers. Free it. */
COLFS_API int colfs_prepare(const char *path, char **worker_path, colfs_error *error);
/* Worker: writes rows and their zones where no reader sees them, and describes them as a part.
 * Free *part, which holds its bytes too. Only `renamed` of the options applies. */
COLFS_API int colfs_stage(const char *path, const colfs_write_options *options,
                          struct ArrowArrayStream *rows, colfs_bytes **part, colfs_error *error);
/* Coordinator: commits at least one part, in this order, as one version. All have one schema. Pass
 * one part for each task, however often it ran. The mode is one of the first three. */
COLFS_API int colfs_commit(const char *path, const colfs_write_options *options,
                           const colfs_bytes *parts, size_t count, colfs_error *error);
/* Either: removes parts, unless they were committed. Vacuum removes any that are a day old. */
COLFS_API int colfs_discard(const char *path, const colfs_bytes *parts, size_t count,
                            colfs_error *error);

#ifdef __cplusplus
}
#endif
#endif
