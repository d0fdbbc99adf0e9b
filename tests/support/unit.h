/* What every unit test starts from: cmocka and a seeded random stream. */
#ifndef CF_TEST_UNIT_H
#define CF_TEST_UNIT_H
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* Advances *seed and returns 64 random bits. */
uint64_t test_random(uint64_t *seed);
#endif
