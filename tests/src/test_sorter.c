#include "src/table/write/sorter.h"
#include "tests/support/table.h"

#define RECORDS 50000

typedef struct tally {
    uint64_t records, groups, sum, past;
} tally;

/* A record is its address, cut to a length that the address gives. */
static cf_bytes record_of(const uint64_t *address)
{
    return cf_bytes_of(address, *address % 9);
}

static int check_group(void *context, const cf_sorted *group, cf_error *err)
{
    tally *seen = context;

    (void)err;
    assert_true(group->addresses[0] >= seen->past);
    for (uint32_t i = 0; i < group->count; i++) {
        cf_bytes expected = record_of(&group->addresses[i]);
        assert_true(i == 0 || group->addresses[i - 1] <= group->addresses[i]);
        assert_int_equal(group->records[i].left, expected.left);
        assert_memory_equal(group->records[i].at, expected.at, expected.left);
        seen->sum += group->addresses[i];
    }
    seen->past = group->addresses[group->count - 1] + 1;
    seen->records += group->count;
    seen->groups++;
    return 0;
}

/* Returns how many groups there were. */
static uint64_t sort_random(cf_store *store, size_t budget, uint64_t count, uint64_t range)
{
    cf_sorter sorter = {.store = store, .budget = budget};
    uint64_t seed = range, sum = 0;
    tally seen = {0};

    for (uint64_t i = 0; i < count; i++) {
        uint64_t address = test_random(&seed) % range;
        assert_int_equal(cf_sorter_add(&sorter, address, record_of(&address), NULL), 0);
        sum += address;
    }
    assert_int_equal(cf_sorter_drain(&sorter, check_group, &seen, NULL), 0);
    cf_sorter_free(&sorter);
    assert_int_equal(seen.records, count);
    assert_int_equal(seen.sum, sum);
    return seen.groups;
}

static void what_fits_in_memory_is_one_group(void **state)
{
    assert_int_equal(sort_random(*state, 0, 0, 1), 0);
    assert_int_equal(sort_random(*state, 0, RECORDS, 1U << 30), 1);
}

static void what_does_not_fit_comes_in_ascending_groups(void **state)
{
    assert_true(sort_random(*state, 64 << 10, RECORDS, 1000000) > 10);
    assert_true(sort_random(*state, 64 << 10, RECORDS, UINT64_C(1) << 50) > 10);
}

static void records_of_one_address_stay_together(void **state)
{
    assert_int_equal(sort_random(*state, 4 << 10, RECORDS, 3), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STORE_TEST(what_fits_in_memory_is_one_group),
        STORE_TEST(what_does_not_fit_comes_in_ascending_groups),
        STORE_TEST(records_of_one_address_stay_together),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
