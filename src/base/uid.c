#include "src/base/uid.h"

#include <errno.h>
#include <sys/random.h>
#include <unistd.h>

int cf_uid_random(cf_uid *out, cf_error *err)
{
    if (TEMP_FAILURE_RETRY(getrandom(out, sizeof *out, 0)) != sizeof *out)
        return cf_fail_errno(err, "getting random bytes");
    return 0;
}
