#include "src/table/zonemap/zone.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "codec/core/order.h"
#include "src/dataset/dataset.h"
#include "src/table/zonemap/zone_segment.h"
#include "tests/support/step.h"
#include "tests/support/table.h"
#include "tests/support/typed.h"

#define FRAGMENT_ROWS 100

static const cf_type int64 = {.kind = CF_INT64};

static void assert_bounds_equal(const cf_bound *a, const cf_bound *b)
{
    assert_true(a->len == b->len && a->cut == b->cut && memcmp(a->bytes, b->bytes, a->len) == 0);
}

static void assert_zones_equal(const cf_zone *a, const cf_zone *b)
{
    assert_true(a->fragment == b->fragment && a->start == b->start && a->length == b->length);
    assert_true(a->nulls == b->nulls && a->nans == b->nans);
    assert_bounds_equal(&a->min, &b->min);
    assert_bounds_equal(&a->max, &b->max);
}

static void assert_survives_storage(const cf_zone *zone, cf_type type)
{
    cf_zones zones = {.type = type}, back = {0};
    cf_buf stored = {0};
    cf_zone got;

    assert_int_equal(cf_zones_add(&zones, zone), 0);
    assert_int_equal(cf_segment_encode(&zones, &stored), 0);
    for (size_t len = 0; len < stored.len; len++)
        assert_int_equal(cf_segment_decode(cf_bytes_of(stored.data, len), &back), -EBADMSG);
    assert_int_equal(cf_segment_decode(cf_bytes_of(stored.data, stored.len), &back), 0);
    for (size_t len = 1; len < back.packed.len; len++)
        assert_int_equal(cf_zones_next(&(cf_bytes){back.packed.data, len, false}, type, &got),
                         -EBADMSG);
    cf_bytes packed = cf_bytes_of(back.packed.data, back.packed.len);
    assert_int_equal(cf_zones_next(&packed, back.type, &got), 1);
    assert_zones_equal(&got, zone);
    assert_int_equal(cf_zones_next(&packed, back.type, &got), 0);
    cf_buf_free(&zones.packed);
    cf_buf_free(&back.packed);
    cf_buf_free(&stored);
}

static void zones_of_every_type_join_and_survive_storage(void **state)
{
    cf_vector values = {0};
    uint64_t seed = 1;

    (void)state;
    for (size_t i = 0; i < test_type_count * 12; i++) {
        cf_type type = test_type(test_type_names[i / 12]);
        uint32_t count = 2 + test_random(&seed) % 40, cut = 1 + test_random(&seed) % (count - 1);
        cf_zone whole = {.fragment = i, .start = i % 2}, joined = whole, rest;
        test_typed_values(type, count, i % 4, &seed, &values);
        cf_zone_compute(&values, 0, count, &whole);
        cf_zone_compute(&values, 0, cut, &joined);
        cf_zone_compute(&values, cut, count - cut, &rest);
        cf_zone_join(&joined, &rest, type);
        assert_zones_equal(&joined, &whole);
        assert_int_equal(whole.nulls, values.nulls);
        assert_survives_storage(&whole, type);
    }
    cf_vector_free(&values);
}

static void nans_are_counted_and_are_no_bound(void **state)
{
    static const double numbers[] = {NAN, 2, -NAN, -1};
    cf_vector values = {.type = {.kind = CF_FLOAT64}};
    cf_zone zone;

    (void)state;
    for (size_t i = 0; i < CF_COUNT(numbers); i++)
        assert_int_equal(cf_vector_push(&values, &numbers[i], sizeof(double)), 0);
    cf_zone_compute(&values, 0, 4, &zone);
    assert_int_equal(zone.nans, 2);
    assert_memory_equal(zone.min.bytes, &numbers[3], sizeof(double));
    assert_memory_equal(zone.max.bytes, &numbers[1], sizeof(double));
    cf_zone_compute(&values, 0, 1, &zone);
    assert_false(cf_zone_has_bounds(&zone));
    cf_vector_free(&values);
}

/* Appends the numbers from `first` on to column n of dataset t. */
static void append_numbers(cf_store *store, int64_t first, uint32_t count)
{
    cf_field field = {.name = "n", .type = int64};
    cf_vector values = {.type = int64};

    for (int64_t n = first; n < first + count; n++)
        assert_int_equal(cf_vector_push(&values, &n, sizeof n), 0);
    test_table_write(store, "t", CF_WRITE_APPEND, &(cf_schema){&field, 1, 1},
                     &(cf_batch){&values, 1, 1, count}, FRAGMENT_ROWS);
    cf_vector_free(&values);
}

static int collect(void *list, const cf_zone *zone)
{
    return cf_buf_add(list, zone, sizeof *zone);
}

/* Fills `list` with the zones of column n, and returns how many segments hold them. */
static uint64_t read_zones(cf_store *store, cf_buf *list)
{
    cf_snapshot *snapshot = NULL;
    uint64_t segments = 0;

    cf_buf_clear(list);
    assert_ok(cf_snapshot_open(store, "t", 0, &snapshot, &err));
    const cf_field *field = &cf_snapshot_schema(snapshot)->fields[0];
    assert_ok(cf_zonemap_visit(snapshot, field, collect, list, &err));
    assert_ok(cf_zonemap_segments(snapshot, field->id, &segments, &err));
    cf_snapshot_close(snapshot);
    return segments;
}

typedef struct offer {
    const char *refusal;
    cf_kind kind;
    uint64_t first;
    uint64_t zones[2][3]; /* fragment, start, length */
} offer;

static int make_offer(cf_store *store, const offer *given, cf_error *refusal)
{
    cf_zones zones = {.type = {.kind = given->kind}};
    cf_txn *txn = NULL;

    for (size_t i = 0; i == 0 || (i < 2 && given->zones[i][2]); i++) {
        const uint64_t *at = given->zones[i];
        cf_zone zone = {.fragment = at[0], .start = at[1], .length = at[2]};
        assert_int_equal(cf_zones_add(&zones, &zone), 0);
    }
    zones.packed.len -= given->refusal && strstr(given->refusal, "malformed");
    assert_ok(cf_txn_begin(store, "t", 0, &txn, &err));
    int rc = cf_zonemap_store(cf_txn_snapshot(txn), &cf_txn_schema(txn)->fields[0], given->first,
                              &zones, refusal);
    if (rc == 0)
        assert_ok(cf_txn_commit(txn, CF_OP_INDEX, NULL, &err));
    cf_txn_end(txn);
    cf_buf_free(&zones.packed);
    return rc;
}

static void the_coordinator_refuses_unsound_zones(void **state)
{
    static const offer offers[] = {{"of type float64 do not fit", CF_FLOAT64, 0, {{0, 0, 100}}},
                                   {"not among those written", CF_INT64, 0, {{3, 0, 100}}},
                                   {"not among those written", CF_INT64, 2, {{1, 0, 100}}},
                                   {"past the last fragment", CF_INT64, 4, {{0, 0, 100}}},
                                   {"has no rows", CF_INT64, 0, {{0, 0, 0}}},
                                   {"past its fragment", CF_INT64, 0, {{0, 1, 100}}},
                                   {"past row 2^32", CF_INT64, 0, {{0, UINT32_MAX, 2}}},
                                   {"past row 2^32", CF_INT64, 0, {{0, 2, UINT64_MAX}}},
                                   {"overlaps", CF_INT64, 0, {{0, 0, 60}, {0, 59, 41}}},
                                   {"precedes", CF_INT64, 0, {{1, 0, 100}, {0, 0, 100}}},
                                   {"malformed", CF_INT64, 0, {{0, 0, 100}}}};
    cf_buf list = {0};
    cf_error err = {0};

    append_numbers(*state, 0, 3 * FRAGMENT_ROWS);
    for (size_t i = 0; i < CF_COUNT(offers); i++) {
        assert_int_equal(make_offer(*state, &offers[i], &err), -EINVAL);
        if (!strstr(err.message, offers[i].refusal) || !strstr(err.message, "t: column n"))
            fail_msg("%s", err.message);
    }
    assert_int_equal(STEP(*state, "t", cf_change_index, 0, &err), -EINVAL);
    assert_int_equal(read_zones(*state, &list), 1);
    assert_int_equal(list.len / sizeof(cf_zone), 3);
    cf_buf_free(&list);
}

static void rows_left_out_of_a_fragment_become_null_zones(void **state)
{
    cf_buf list = {0};

    append_numbers(*state, 0, 3 * FRAGMENT_ROWS);
    assert_ok(make_offer(*state, &(offer){NULL, CF_INT64, 0, {{1, 10, 20}}}, &err));
    read_zones(*state, &list);
    const cf_zone *zones = (const cf_zone *)list.data;
    assert_int_equal(list.len / sizeof *zones, 3);
    assert_zones_equal(&zones[0], &(cf_zone){.fragment = 1, .length = 10, .nulls = 10});
    assert_zones_equal(&zones[2],
                       &(cf_zone){.fragment = 1, .start = 30, .length = 70, .nulls = 70});
    cf_buf_free(&list);
}

static void after_deletes_a_zone_spans_more_than_its_nominal_rows(void **state)
{
    static const char *const where[] = {"n.ge.10", "n.lt.40"};
    cf_buf list = {0};
    uint64_t deleted;

    append_numbers(*state, 0, 2 * FRAGMENT_ROWS);
    assert_ok(STEP(*state, "t", delete_where, where, 2, &deleted, &err));
    assert_ok(STEP(*state, "t", cf_change_index, 50, &err));
    assert_int_equal(read_zones(*state, &list), 1);
    const cf_zone *zones = (const cf_zone *)list.data;
    assert_int_equal(list.len / sizeof *zones, 4);
    assert_int_equal(zones[0].length, 80);
    assert_int_equal(zones[1].length, 20);
    assert_int_equal(zones[2].length, 50);
    cf_buf_free(&list);
}

static void segments_of_small_appends_merge_and_lose_no_zone(void **state)
{
    enum { APPENDS = 150 };
    cf_buf list = {0};
    int64_t next = 0;

    for (int64_t i = 0; i < APPENDS; i++)
        append_numbers(*state, i * FRAGMENT_ROWS, FRAGMENT_ROWS);
    assert_in_range(read_zones(*state, &list), 1, 20);
    const cf_zone *zones = (const cf_zone *)list.data;
    for (size_t i = 0; i < list.len / sizeof *zones; i++) {
        assert_true(cf_order_key(int64, zones[i].min.bytes) == next);
        next += (int64_t)zones[i].length;
        assert_true(cf_order_key(int64, zones[i].max.bytes) == next - 1);
    }
    assert_int_equal(next, APPENDS * FRAGMENT_ROWS);
    cf_buf_free(&list);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(zones_of_every_type_join_and_survive_storage),
        cmocka_unit_test(nans_are_counted_and_are_no_bound),
        STORE_TEST(the_coordinator_refuses_unsound_zones),
        STORE_TEST(rows_left_out_of_a_fragment_become_null_zones),
        STORE_TEST(after_deletes_a_zone_spans_more_than_its_nominal_rows),
        STORE_TEST(segments_of_small_appends_merge_and_lose_no_zone),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
