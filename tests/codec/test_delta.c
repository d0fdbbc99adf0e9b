#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "codec/delta/delta.h"
#include "tests/support/sample.h"
#include "tests/support/unit.h"

#define TEXT(literal) cf_bytes_of(literal, sizeof(literal) - 1)

/* Returns the length of the delta, having checked that it gives the target back. */
static size_t round_trip(cf_bytes base, cf_bytes target)
{
    uint8_t *out = malloc(target.left + 1);
    cf_buf delta = {0};

    assert_int_equal(cf_delta_encode(base, target, SIZE_MAX, &delta), 0);
    assert_int_equal(cf_delta_apply(base, sample_bytes(&delta), out, target.left), 0);
    assert_memory_equal(out, target.at, target.left);
    size_t len = delta.len;
    cf_buf_free(&delta);
    free(out);
    return len;
}

static void every_pair_of_short_lengths_round_trips(void **state)
{
    cf_buf text = sample_prose(1, 100);

    (void)state;
    for (size_t base = 0; base < 50; base++)
        for (size_t target = 0; target < 50; target++)
            round_trip(cf_bytes_of(text.data, base), cf_bytes_of(text.data + base % 7, target));
    cf_buf_free(&text);
}

static void a_delta_costs_about_what_was_edited(void **state)
{
    (void)state;
    for (unsigned seed = 0; seed < 60; seed++) {
        size_t len = (size_t)300 << (seed % 10);
        cf_buf base = seed % 3 ? sample_prose(seed, len) : sample_noise(seed, len);
        cf_buf target = sample_edit(&base, seed, 1 + seed);
        assert_in_range(round_trip(sample_bytes(&base), sample_bytes(&target)), 1, 36 * (2 + seed));
        cf_buf_free(&base);
        cf_buf_free(&target);
    }
}

static void moved_blocks_are_copied(void **state)
{
    cf_buf base = sample_noise(2, 90000), target = {0};

    (void)state;
    cf_buf_add(&target, base.data + 60001, 29999);
    cf_buf_add(&target, base.data + 3, 60000);
    cf_buf_add(&target, base.data + 777, 1000);
    assert_in_range(round_trip(sample_bytes(&base), sample_bytes(&target)), 1, 30);
    cf_buf_free(&base);
    cf_buf_free(&target);
}

static void four_equal_bytes_are_a_match(void **state)
{
    cf_buf delta = {0};

    (void)state;
    assert_int_equal(cf_delta_encode(TEXT("abcd"), TEXT("abcd!"), SIZE_MAX, &delta), 0);
    assert_int_equal(delta.len, 6);
    assert_memory_equal(delta.data, "\4\5\x90\4\1!", 6);
    cf_buf_free(&delta);
}

static void a_run_longer_than_one_copy_round_trips(void **state)
{
    const size_t len = ((size_t)1 << 24) + 70000;
    uint8_t *zeros = calloc(1, len);

    (void)state;
    assert_in_range(round_trip(cf_bytes_of(zeros, len), cf_bytes_of(zeros, len)), 1, 30);
    free(zeros);
}

static void the_limit_is_exact(void **state)
{
    cf_buf base = sample_prose(3, 5000), target = sample_edit(&base, 3, 9), delta = {0};
    cf_bytes from = sample_bytes(&base), to = sample_bytes(&target);
    size_t len = round_trip(from, to);

    (void)state;
    assert_int_equal(cf_delta_encode(from, to, len, &delta), 0);
    assert_int_equal(cf_delta_encode(from, to, len - 1, &delta), -E2BIG);
    cf_buf_free(&base);
    cf_buf_free(&target);
    cf_buf_free(&delta);
}

static void a_copy_with_no_length_takes_65536_bytes(void **state)
{
    cf_buf base = sample_noise(4, 65537), out = sample_noise(5, 65536);

    (void)state;
    assert_int_equal(
        cf_delta_apply(sample_bytes(&base), TEXT("\x81\x80\4\x80\x80\4\x81\1"), out.data, out.len),
        0);
    assert_memory_equal(out.data, base.data + 1, out.len);
    cf_buf_free(&base);
    cf_buf_free(&out);
}

static void malformed_deltas_are_refused(void **state)
{
    const cf_bytes bad[] = {
        TEXT("\5\4\x90\4"),                                       /* another base's size */
        TEXT("\6\5\x90\4"),                                       /* another result's size */
        TEXT("\6\4\x91\3\4"),                                     /* a copy past the base */
        TEXT("\6\4\x9f\xff\xff\xff\xff\4"),                       /* an offset that would wrap */
        TEXT("\6\4\x90\5"),                                       /* a copy past the result */
        TEXT("\6\4\5abcde"),                                      /* an insert past the result */
        TEXT("\6\4\x90\3"),                                       /* too few bytes */
        TEXT("\6\4\0\x90\4"),                                     /* the reserved instruction */
        TEXT("\6\4\x90\4\1x"),                                    /* bytes after the end */
        TEXT("\x86\x80\x80\x80\x80\x80\x80\x80\x80\x02\4\x90\4"), /* a size past 64 bits */
    };
    uint8_t out[4];

    (void)state;
    assert_int_equal(cf_delta_apply(TEXT("abcdef"), TEXT("\6\4\x91\2\4"), out, sizeof out), 0);
    assert_memory_equal(out, "cdef", sizeof out);
    for (size_t i = 0; i < CF_COUNT(bad); i++)
        assert_int_equal(cf_delta_apply(TEXT("abcdef"), bad[i], out, sizeof out), -EBADMSG);
}

static void every_truncation_is_refused(void **state)
{
    cf_buf base = sample_prose(6, 3000), target = sample_edit(&base, 6, 8), delta = {0};

    (void)state;
    assert_int_equal(cf_delta_encode(sample_bytes(&base), sample_bytes(&target), SIZE_MAX, &delta),
                     0);
    for (size_t len = 0; len < delta.len; len++) {
        /* An exact size lets AddressSanitizer catch overreads. */
        uint8_t *cut = memcpy(malloc(len ? len : 1), delta.data, len);
        assert_int_equal(
            cf_delta_apply(sample_bytes(&base), cf_bytes_of(cut, len), target.data, target.len),
            -EBADMSG);
        free(cut);
    }
    cf_buf_free(&base);
    cf_buf_free(&target);
    cf_buf_free(&delta);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_pair_of_short_lengths_round_trips),
        cmocka_unit_test(a_delta_costs_about_what_was_edited),
        cmocka_unit_test(moved_blocks_are_copied),
        cmocka_unit_test(four_equal_bytes_are_a_match),
        cmocka_unit_test(a_run_longer_than_one_copy_round_trips),
        cmocka_unit_test(the_limit_is_exact),
        cmocka_unit_test(a_copy_with_no_length_takes_65536_bytes),
        cmocka_unit_test(malformed_deltas_are_refused),
        cmocka_unit_test(every_truncation_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
