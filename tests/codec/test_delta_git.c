/* Trades deltas with Git, in packs of two blobs: a whole one, then a delta against it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "codec/delta/delta.h"
#include "tests/support/sample.h"
#include "tests/support/unit.h"

#define PACK_HEADER "PACK\0\0\0\2\0\0\0\2"
#define PACK_HEADER_BYTES 12
#define SHA1_BYTES 20
#define ROUNDS 8

enum { OBJECT_BLOB = 3, OBJECT_REF_DELTA = 7 };

static char repository[] = "/tmp/colfs-git-XXXXXX";

/* Runs a script in the repository, and returns what it printed. */
static cf_buf run(const char *script)
{
    cf_buf command = {0}, out = {0};
    char chunk[4096];

    assert_int_equal(cf_buf_printf(&command, "set -e; cd %s; %s", repository, script), 0);
    FILE *pipe = popen((const char *)command.data, "r");
    assert_non_null(pipe);
    for (size_t got; (got = fread(chunk, 1, sizeof chunk, pipe)) > 0;)
        cf_buf_add(&out, chunk, got);
    assert_int_equal(pclose(pipe), 0);
    cf_buf_free(&command);
    return out;
}

static void save(const char *name, const cf_buf *bytes)
{
    char path[64];

    snprintf(path, sizeof path, "%s/%s", repository, name);
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes->data, 1, bytes->len, file), bytes->len);
    assert_int_equal(fclose(file), 0);
}

/* Appends the bytes that a script prints in hexadecimal. */
static void add_hash(cf_buf *out, const char *script)
{
    cf_buf hex = run(script);

    assert_true(hex.len > 2 * SHA1_BYTES);
    for (size_t i = 0; i < SHA1_BYTES; i++) {
        const char digits[] = {(char)hex.data[2 * i], (char)hex.data[2 * i + 1], 0};
        cf_buf_byte(out, (uint8_t)strtoul(digits, NULL, 16));
    }
    cf_buf_free(&hex);
}

static void add_object(cf_buf *pack, unsigned type, const cf_buf *body)
{
    uLongf len = compressBound(body->len);

    cf_buf_byte(pack, (body->len > 15 ? 0x80 : 0) | type << 4 | (body->len & 15));
    if (body->len > 15)
        cf_buf_varint(pack, body->len >> 4);
    if (type == OBJECT_REF_DELTA)
        add_hash(pack, "git hash-object base");
    assert_int_equal(cf_buf_reserve(pack, len), 0);
    assert_int_equal(compress2(pack->data + pack->len, &len, body->data, body->len, 1), Z_OK);
    pack->len += len;
}

static cf_buf take_object(cf_bytes *pack, unsigned type)
{
    unsigned first = cf_bytes_byte(pack);
    uLongf len = (first & 15) | (first & 0x80 ? cf_bytes_varint(pack) << 4 : 0);
    cf_buf body = {0};

    assert_int_equal(first >> 4 & 7, type);
    if (type == OBJECT_REF_DELTA)
        cf_bytes_take(pack, SHA1_BYTES);
    uLong used = pack->left;
    assert_int_equal(cf_buf_reserve(&body, len), 0);
    assert_int_equal(uncompress2(body.data, &len, pack->at, &used), Z_OK);
    body.len = len;
    cf_bytes_take(pack, used);
    return body;
}

/* Runs a check on pairs of files from 1 KB to past 64 KiB copies and 3-byte offsets. */
static void for_each_pair(void (*check)(const cf_buf *base, const cf_buf *target))
{
    for (unsigned seed = 0; seed < ROUNDS; seed++) {
        size_t len = (size_t)1000 << (seed + seed / 3);
        cf_buf base = seed % 2 ? sample_noise(seed, len) : sample_prose(seed, len);
        cf_buf target = sample_edit(&base, seed, 3 + seed % 3 * seed);
        save("base", &base);
        save("target", &target);
        check(&base, &target);
        cf_buf_free(&base);
        cf_buf_free(&target);
    }
}

static void give_to_git(const cf_buf *base, const cf_buf *target)
{
    cf_buf delta = {0}, pack = {0};

    assert_int_equal(
        cf_delta_encode(sample_bytes(base), sample_bytes(target), target->len / 2, &delta), 0);
    cf_buf_add(&pack, PACK_HEADER, PACK_HEADER_BYTES);
    add_object(&pack, OBJECT_BLOB, base);
    add_object(&pack, OBJECT_REF_DELTA, &delta);
    save("ours", &pack);
    add_hash(&pack, "sha1sum ours");
    save("ours", &pack);
    cf_buf read = run("rm -rf .git; git init -q; git index-pack --stdin --strict <ours >/dev/null;"
                      "git cat-file blob $(git hash-object target)");
    assert_int_equal(read.len, target->len);
    assert_memory_equal(read.data, target->data, read.len);
    cf_buf_free(&read);
    cf_buf_free(&pack);
    cf_buf_free(&delta);
}

static void take_from_git(const cf_buf *base, const cf_buf *target)
{
    cf_buf pack = run("git init -q; git hash-object -w base target | git pack-objects -q --stdout");
    cf_bytes rest = sample_bytes(&pack);

    assert_memory_equal(cf_bytes_take(&rest, PACK_HEADER_BYTES), PACK_HEADER, PACK_HEADER_BYTES);
    cf_buf whole = take_object(&rest, OBJECT_BLOB), delta = take_object(&rest, OBJECT_REF_DELTA);
    /* Git chooses which of the two to keep whole. */
    bool forward = whole.len == base->len && memcmp(whole.data, base->data, whole.len) == 0;
    const cf_buf *wanted = forward ? target : base;
    uint8_t *out = malloc(wanted->len);
    assert_int_equal(cf_delta_apply(sample_bytes(&whole), sample_bytes(&delta), out, wanted->len),
                     0);
    assert_memory_equal(out, wanted->data, wanted->len);
    free(out);
    cf_buf_free(&delta);
    cf_buf_free(&whole);
    cf_buf_free(&pack);
}

static void git_applies_our_deltas(void **state)
{
    (void)state;
    for_each_pair(give_to_git);
}

static void we_apply_the_deltas_of_git(void **state)
{
    (void)state;
    for_each_pair(take_from_git);
}

static int make_repository(void **state)
{
    (void)state;
    setenv("GIT_CONFIG_GLOBAL", "/dev/null", 1);
    return mkdtemp(repository) ? 0 : -1;
}

static int remove_repository(void **state)
{
    (void)state;
    run("rm -rf .git base target ours");
    return remove(repository);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(git_applies_our_deltas),
        cmocka_unit_test(we_apply_the_deltas_of_git),
    };

    return cmocka_run_group_tests(tests, make_repository, remove_repository);
}
