/* The casts that give values another meaning, so that only a user can ask for them. */
#ifndef CF_REINTERPRET_H
#define CF_REINTERPRET_H
#include "codec/core/vector.h"

/* As cf_cast, but 0 and 1 also become bools, 20120101 a date, and a timestamp one in UTC. */
int cf_reinterpret(const cf_vector *values, cf_type type, cf_vector *out, uint32_t *misfit);
#endif
