/* Settings from the environment, where an empty variable counts as unset. */
#ifndef CF_ENV_H
#define CF_ENV_H
#include <stdlib.h>

/* NULL if it is unset. */
static inline const char *cf_env(const char *name)
{
    const char *value = getenv(name);

    return value && *value ? value : NULL;
}
#endif
