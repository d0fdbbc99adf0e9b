#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "src/manifest/packed/packed.h"
#include "tests/support/table.h"

#define KEYS 6000

/* What the table should hold under each key; 0 for nothing. */
typedef struct model {
    cf_packed table;
    uint64_t values[KEYS];
    size_t next;
} model;

static cf_packed_record record_of(size_t key, uint64_t value, char name[16])
{
    snprintf(name, 16, "k/%05u", (unsigned)key / 2);
    return (cf_packed_record){.at = {cf_bytes_of(name, strlen(name)), key % 2},
                              .numbers = {value, 1000 * key, [5] = value % 3 ? 0 : UINT64_MAX},
                              .bytes = cf_bytes_of(name, value % 5),
                              .removed = value == 0};
}

static void assert_record(const cf_packed_record *got, size_t key, uint64_t value)
{
    char name[16];
    cf_packed_record wanted = record_of(key, value, name);

    assert_int_equal(got->at.serial, wanted.at.serial);
    assert_int_equal(got->at.key.left, wanted.at.key.left);
    assert_memory_equal(got->at.key.at, name, got->at.key.left);
    assert_memory_equal(got->numbers, wanted.numbers, sizeof wanted.numbers);
    assert_int_equal(got->bytes.left, wanted.bytes.left);
    assert_memory_equal(got->bytes.at, name, got->bytes.left);
}

static size_t next_key(model *m)
{
    while (m->next < KEYS && m->values[m->next] == 0)
        m->next++;
    return m->next++;
}

static int check_next(void *context, const cf_packed_record *record, cf_error *unused)
{
    model *m = context;
    size_t key = next_key(m);

    (void)unused;
    assert_in_range(key, 0, KEYS - 1);
    assert_record(record, key, m->values[key]);
    return 0;
}

static void check(model *m, uint64_t *seed)
{
    cf_packed_reader reader = {.table = m->table};
    cf_packed_record got;
    char name[16];

    m->next = 0;
    assert_ok(cf_packed_scan(m->table, (cf_packed_at){0}, NULL, check_next, m, &err));
    assert_int_equal(next_key(m), KEYS);
    for (size_t i = 0; i < 300; i++) {
        size_t key = i < 200 ? test_random(seed) % KEYS : 1000 + i;
        assert_int_equal(cf_packed_get(&reader, record_of(key, 1, name).at, &got, NULL),
                         m->values[key] != 0);
        if (m->values[key])
            assert_record(&got, key, m->values[key]);
    }
    cf_packed_reader_free(&reader);
}

static int remove_most(void *context, cf_packed_record *record, cf_error *unused)
{
    model *m = context;
    size_t key = record->numbers[1] / 1000;

    (void)unused;
    if (key < KEYS / 2 || key % 3 == 0)
        m->values[key] = 0;
    return record->removed = m->values[key] == 0;
}

static void records_read_the_same_wherever_they_lie(void **state)
{
    cf_manifest *manifest = cf_store_manifest(*state);
    model *m = calloc(1, sizeof *m);
    cf_packed_batch batch = {0};
    uint64_t seed = 1;
    char name[16];
    int lock = cf_store_lock(*state, NULL);

    m->table = (cf_packed){manifest, CF_PACKED_PATH, 7, 0};
    assert_ok(cf_manifest_begin(manifest, &err));
    for (unsigned round = 0; round < 24; round++) {
        for (size_t count = test_random(&seed) % (round % 3 ? 2500 : 30); count > 0; count--) {
            size_t key = test_random(&seed) % KEYS;
            m->values[key] = test_random(&seed) % 8 ? test_random(&seed) >> round : 0;
            cf_packed_record record = record_of(key, m->values[key], name);
            assert_ok(round % 2 ? cf_packed_put(m->table, &record, &err)
                                : cf_packed_batch_add(&batch, &record, &err));
        }
        assert_ok(cf_packed_write(m->table, &batch, &err));
        if (round % 7 == 6)
            assert_ok(cf_packed_settle(manifest, &err));
        if (round % 10 == 9)
            assert_ok(cf_packed_rewrite(m->table, (cf_packed_at){0}, NULL, remove_most, m, &err));
        check(m, &seed);
    }
    cf_manifest_rollback(manifest);
    memset(m->values, 0, sizeof m->values);
    check(m, &seed);
    cf_store_unlock(lock);
    cf_packed_batch_free(&batch);
    free(m);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(records_read_the_same_wherever_they_lie, test_store_setup,
                                        test_store_teardown),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
