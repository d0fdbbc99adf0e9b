/* The native methods of colfs.spark.Native: each is one call of colfs.h. */
#include <errno.h>
#include <jni.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "colfs.h"

#define NATIVE(type, name, ...)                                                                    \
    JNIEXPORT type JNICALL Java_colfs_spark_Native_##name(                                         \
        JNIEnv *env, __attribute__((unused)) jclass class, __VA_ARGS__)
#define POINTER(type, address) ((type *)(intptr_t)(address))

/* One native call: the copies of its arguments, and its outcome. */
typedef struct call {
    JNIEnv *env;
    void **copies;
    size_t count;
    colfs_error error;
} call;

static bool is_sound(const call *c)
{
    return c->error.code == 0 && !(*c->env)->ExceptionCheck(c->env);
}

static void *allocate(call *c, size_t bytes)
{
    void *memory = calloc(1, bytes + 1);

    if (!memory)
        c->error = (colfs_error){ENOMEM, "out of memory"};
    return memory;
}

/* Memory that lasts until the call ends. */
static void *borrow(call *c, size_t bytes)
{
    void **copies = realloc(c->copies, (c->count + 1) * sizeof *copies);

    if (!copies) {
        c->error = (colfs_error){ENOMEM, "out of memory"};
        return NULL;
    }
    c->copies = copies;
    return copies[c->count++] = allocate(c, bytes);
}

/* A NUL follows the copy. */
static colfs_bytes bytes_of(call *c, jbyteArray array)
{
    jsize size = (*c->env)->GetArrayLength(c->env, array);
    jbyte *copy = borrow(c, (size_t)size);

    if (copy)
        (*c->env)->GetByteArrayRegion(c->env, array, 0, size, copy);
    return (colfs_bytes){copy, (size_t)size};
}

static const char *text_of(call *c, jbyteArray array)
{
    return bytes_of(c, array).data;
}

static const colfs_bytes *list_of(call *c, jobjectArray arrays, size_t *count)
{
    *count = (size_t)(*c->env)->GetArrayLength(c->env, arrays);
    colfs_bytes *list = borrow(c, *count * sizeof *list);

    for (size_t i = 0; list && i < *count; i++) {
        jobject array = (*c->env)->GetObjectArrayElement(c->env, arrays, (jsize)i);
        list[i] = bytes_of(c, array);
        (*c->env)->DeleteLocalRef(c->env, array);
    }
    return list;
}

static const char *const *texts_of(call *c, jobjectArray arrays, size_t *count)
{
    const colfs_bytes *list = list_of(c, arrays, count);
    const char **texts = list ? borrow(c, *count * sizeof *texts) : NULL;

    for (size_t i = 0; texts && i < *count; i++)
        texts[i] = list[i].data;
    return texts;
}

/* NULL, with an exception pending, if the JVM has no memory for it. */
static jbyteArray array_of(JNIEnv *env, const void *data, size_t size)
{
    jbyteArray array = (*env)->NewByteArray(env, (jsize)size);

    if (array)
        (*env)->SetByteArrayRegion(env, array, 0, (jsize)size, data);
    return array;
}

static void throw_error(JNIEnv *env, int code, const char *message)
{
    jclass class = (*env)->FindClass(env, "colfs/spark/ColfsException");
    jmethodID make = class ? (*env)->GetMethodID(env, class, "<init>", "(I[B)V") : NULL;
    jbyteArray text = make ? array_of(env, message, strlen(message)) : NULL;
    jobject exception = text ? (*env)->NewObject(env, class, make, code, text) : NULL;

    if (exception)
        (*env)->Throw(env, exception);
}

/* Frees the copies, and throws the failure if there was one. Returns whether all went well. */
static bool end(call *c)
{
    bool sound = is_sound(c);

    for (size_t i = 0; i < c->count; i++)
        free(c->copies[i]);
    free(c->copies);
    if (!sound && !(*c->env)->ExceptionCheck(c->env))
        throw_error(c->env, c->error.code, c->error.message);
    return sound;
}

/* Ends a call that filled a struct from `allocate`, which Java then owns. */
static jlong hand_over(call *c, void *filled)
{
    if (end(c))
        return (jlong)(intptr_t)filled;
    free(filled);
    return 0;
}

/* ---- Reading ---- */

NATIVE(jlong, open, jbyteArray path, jbyteArray version, jbyteArray id)
{
    call c = {.env = env};
    const char *where = text_of(&c, path), *name = text_of(&c, version), *known = text_of(&c, id);
    colfs_dataset *dataset = NULL;

    if (is_sound(&c))
        colfs_open_version(where, *name ? name : NULL, *known ? known : NULL, &dataset, &c.error);
    end(&c);
    return (jlong)(intptr_t)dataset;
}

NATIVE(void, close, jlong dataset)
{
    (void)env;
    colfs_close(POINTER(colfs_dataset, dataset));
}

NATIVE(jbyteArray, path, jlong dataset)
{
    const char *path = colfs_path(POINTER(colfs_dataset, dataset));

    return array_of(env, path, strlen(path));
}

NATIVE(jlong, version, jlong dataset)
{
    (void)env;
    return colfs_version(POINTER(colfs_dataset, dataset));
}

NATIVE(jbyteArray, versionId, jlong dataset)
{
    const char *id = colfs_version_id(POINTER(colfs_dataset, dataset));

    return array_of(env, id, strlen(id));
}

NATIVE(jlong, schema, jlong dataset)
{
    colfs_read_options options = COLFS_READ_OPTIONS_INIT;
    call c = {.env = env};
    struct ArrowSchema *schema = allocate(&c, sizeof *schema);

    options.flags = COLFS_READ_BLOBS;
    if (schema)
        colfs_schema(POINTER(colfs_dataset, dataset), &options, schema, &c.error);
    return hand_over(&c, schema);
}

NATIVE(jlong, count, jlong dataset)
{
    call c = {.env = env};
    uint64_t rows = 0;

    colfs_count(POINTER(colfs_dataset, dataset), NULL, &rows, &c.error);
    end(&c);
    return (jlong)rows;
}

NATIVE(jobjectArray, split, jlong dataset, jobjectArray columns, jobjectArray where, jlong rows)
{
    colfs_read_options options = COLFS_READ_OPTIONS_INIT;
    call c = {.env = env};
    colfs_bytes *splits = NULL;
    size_t count = 0;

    options.columns = texts_of(&c, columns, &options.column_count);
    options.where = texts_of(&c, where, &options.where_count);
    if (is_sound(&c))
        colfs_split(POINTER(colfs_dataset, dataset), &options, (uint64_t)rows, &splits, &count,
                    &c.error);
    jclass bytes = end(&c) ? (*env)->FindClass(env, "[B") : NULL;
    jobjectArray all = bytes ? (*env)->NewObjectArray(env, (jsize)count, bytes, NULL) : NULL;
    for (size_t i = 0; all && i < count; i++) {
        jbyteArray split = array_of(env, splits[i].data, splits[i].size);
        if (!split)
            break;
        (*env)->SetObjectArrayElement(env, all, (jsize)i, split);
        (*env)->DeleteLocalRef(env, split);
    }
    colfs_free(splits);
    return all;
}

NATIVE(jlongArray, splitSize, jbyteArray split)
{
    call c = {.env = env};
    colfs_bytes bytes = bytes_of(&c, split);
    uint64_t size[2] = {0};

    if (is_sound(&c))
        colfs_split_size(&bytes, &size[0], &size[1], &c.error);
    jlongArray pair = end(&c) ? (*env)->NewLongArray(env, 2) : NULL;
    if (pair)
        (*env)->SetLongArrayRegion(env, pair, 0, 2, (const jlong *)size);
    return pair;
}

NATIVE(jlong, scanSplit, jbyteArray path, jbyteArray split, jint batch_rows)
{
    colfs_read_options options = COLFS_READ_OPTIONS_INIT;
    call c = {.env = env};
    const char *where = text_of(&c, path);
    colfs_bytes bytes = bytes_of(&c, split);
    struct ArrowArrayStream *stream = allocate(&c, sizeof *stream);

    options.batch_rows = (uint32_t)batch_rows;
    if (is_sound(&c))
        colfs_scan_split(where, &options, &bytes, stream, &c.error);
    return hand_over(&c, stream);
}

NATIVE(jlong, next, jlong address)
{
    struct ArrowArrayStream *stream = POINTER(struct ArrowArrayStream, address);
    call c = {.env = env};
    struct ArrowArray *array = allocate(&c, sizeof *array);
    int code = array ? stream->get_next(stream, array) : 0;

    if (code)
        throw_error(env, code, stream->get_last_error(stream));
    if (array && !array->release) {
        free(array);
        array = NULL;
    }
    return hand_over(&c, array);
}

#define RELEASE(name, type)                                                                        \
    NATIVE(void, name, jlong address)                                                              \
    {                                                                                              \
        (void)env;                                                                                 \
        POINTER(struct type, address)->release(POINTER(struct type, address));                     \
        free(POINTER(void, address));                                                              \
    }

RELEASE(releaseSchema, ArrowSchema)
RELEASE(releaseArray, ArrowArray)
RELEASE(releaseStream, ArrowArrayStream)

/* ---- Writing ---- */

/* A Native.Rows as a stream. Java owns the structs, and learns when a batch is released. */
typedef struct producer {
    JNIEnv *env;
    jobject rows;
    jmethodID next, release;
    struct ArrowSchema *schema;
} producer;

/* The private data of a batch that is lent. */
typedef struct loan {
    const producer *from;
    jlong address;
} loan;

static void return_schema(struct ArrowSchema *schema)
{
    schema->release = NULL;
}

static void lend_schema(struct ArrowSchema *schema)
{
    schema->release = return_schema;
    for (int64_t i = 0; i < schema->n_children; i++)
        lend_schema(schema->children[i]);
}

static void return_array(struct ArrowArray *array)
{
    loan *lent = array->private_data;

    array->release = NULL;
    if (lent && !(*lent->from->env)->ExceptionCheck(lent->from->env))
        (*lent->from->env)
            ->CallVoidMethod(lent->from->env, lent->from->rows, lent->from->release, lent->address);
    free(lent);
}

static void lend_array(struct ArrowArray *array)
{
    array->release = return_array;
    for (int64_t i = 0; i < array->n_children; i++)
        lend_array(array->children[i]);
}

static int give_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out)
{
    *out = *((producer *)stream->private_data)->schema;
    lend_schema(out);
    return 0;
}

static int give_batch(struct ArrowArrayStream *stream, struct ArrowArray *out)
{
    const producer *from = stream->private_data;
    JNIEnv *env = from->env;
    jlong address =
        (*env)->ExceptionCheck(env) ? -1 : (*env)->CallLongMethod(env, from->rows, from->next);

    out->release = NULL;
    if (address == -1 || (*env)->ExceptionCheck(env))
        return ECANCELED;
    loan *lent = address ? malloc(sizeof *lent) : NULL;
    if (!lent)
        return address ? ENOMEM : 0;
    *lent = (loan){from, address};
    *out = *POINTER(struct ArrowArray, address);
    out->private_data = lent;
    lend_array(out);
    return 0;
}

static const char *give_error(struct ArrowArrayStream *stream)
{
    (void)stream;
    return "the task gave up";
}

static void end_stream(struct ArrowArrayStream *stream)
{
    stream->release = NULL;
}

NATIVE(jbyteArray, stage, jbyteArray path, jlong schema, jobject rows)
{
    jclass type = (*env)->GetObjectClass(env, rows);
    producer from = {env, rows, (*env)->GetMethodID(env, type, "next", "()J"),
                     (*env)->GetMethodID(env, type, "release", "(J)V"),
                     POINTER(struct ArrowSchema, schema)};
    struct ArrowArrayStream stream = {give_schema, give_batch, give_error, end_stream, &from};
    call c = {.env = env};
    const char *where = text_of(&c, path);
    colfs_bytes *part = NULL;

    if (is_sound(&c))
        colfs_stage(where, NULL, &stream, &part, &c.error);
    jbyteArray bytes = end(&c) ? array_of(env, part->data, part->size) : NULL;
    colfs_free(part);
    return bytes;
}

NATIVE(jbyteArray, prepare, jbyteArray path)
{
    call c = {.env = env};
    const char *where = text_of(&c, path);
    char *prepared = NULL;

    if (is_sound(&c))
        colfs_prepare(where, &prepared, &c.error);
    jbyteArray bytes = end(&c) ? array_of(env, prepared, strlen(prepared)) : NULL;
    colfs_free(prepared);
    return bytes;
}

NATIVE(void, commit, jbyteArray path, jboolean overwrite, jobjectArray parts)
{
    colfs_write_options options = COLFS_WRITE_OPTIONS_INIT;
    call c = {.env = env};
    const char *where = text_of(&c, path);
    size_t count;
    const colfs_bytes *list = list_of(&c, parts, &count);

    options.mode = overwrite ? COLFS_OVERWRITE : COLFS_APPEND;
    if (is_sound(&c))
        colfs_commit(where, &options, list, count, &c.error);
    end(&c);
}

NATIVE(void, discard, jbyteArray path, jobjectArray parts)
{
    call c = {.env = env};
    const char *where = text_of(&c, path);
    size_t count;
    const colfs_bytes *list = list_of(&c, parts, &count);

    if (is_sound(&c))
        colfs_discard(where, list, count, &c.error);
    end(&c);
}
