/* What the command tells a person: messages and progress on standard error, and amounts. */
#ifndef CF_CLI_TERMINAL_H
#define CF_CLI_TERMINAL_H
#include "src/base/spool.h"

/* One line after "colfs: ", with control characters made harmless. */
void cf_say(const char *format, ...) CF_PRINTF(1);

/* If standard error is a terminal, keeps a line there up to date until cf_progress_stop. `input`
 * may be NULL; it and `doing` must last until then. Quick work shows nothing. */
void cf_progress_start(const char *doing, cf_spool *input);
/* The same for bytes that another thread counts. `total` may be NULL. */
void cf_progress_count(const char *doing, const _Atomic uint64_t *done,
                       const _Atomic uint64_t *total);
void cf_progress_stop(void); /* Harmless when none is shown. */

typedef struct cf_amount {
    char text[48];
} cf_amount;

cf_amount cf_amount_bytes(uint64_t bytes);                /* 1.5 MiB */
cf_amount cf_amount_of(uint64_t count, const char *noun); /* 1 row, 2 rows */
#endif
