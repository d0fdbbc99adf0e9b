/* A set of 64-bit ids other than 0. Zeroed, it is empty. */
#ifndef CF_IDSET_H
#define CF_IDSET_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct cf_idset {
    uint64_t *slots;
    size_t count, cap;
} cf_idset;

/* Returns 1 if the id is new, 0 if it was there or is 0, or -ENOMEM. */
int cf_idset_add(cf_idset *set, uint64_t id);
bool cf_idset_has(const cf_idset *set, uint64_t id);
void cf_idset_free(cf_idset *set);
#endif
