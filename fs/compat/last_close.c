#include "fs/compat/last_close.h"

#include <dirent.h>
#include <stdlib.h>
#include <unistd.h>

#include "fs/tree/state.h"

/* Up to so many new ids are tried one by one; past that, listing /proc costs less. */
#define PROBES 512
/* How often to catch up with the processes that started during the search. */
#define ROUNDS 16
/* Process ids cannot come all the way round in this time. */
#define YOUNG CF_SECOND
/* Start times are rounded down by less than this. */
#define TICK (CF_SECOND / 50)

void cf_holders_start(cf_holders *holders, pid_t thread, dev_t device, uint64_t number)
{
    *holders = (cf_holders){
        .device = device,
        .number = number,
        .opener = cf_process_of(thread),
        .newest = cf_process_newest(),
        .opened = cf_uptime(),
        .last_writer = thread,
    };
}

void cf_holders_free(cf_holders *holders)
{
    cf_idset_free(&holders->writers);
    cf_idset_free(&holders->callers);
}

int cf_holders_add_writer(cf_holders *holders, pid_t thread)
{
    if (!holders->written && thread > 0 && cf_process_of(thread) == holders->opener)
        holders->is_own =
            cf_process_descriptor(thread, holders->device, holders->number) > STDERR_FILENO;
    holders->written = true;
    if (thread == holders->last_writer)
        return 0;
    holders->last_writer = thread;
    pid_t process = cf_process_of(thread);
    int rc = cf_idset_add(&holders->writers, (uint64_t)process);
    while (rc > 0 && process != holders->opener && (process = cf_process_parent(process)) > 1)
        rc = cf_idset_add(&holders->callers, (uint64_t)process);
    return CF_MIN(rc, 0);
}

bool cf_holders_include(const cf_holders *holders, pid_t thread)
{
    pid_t process = cf_process_of(thread);

    return process == holders->opener || cf_idset_has(&holders->writers, (uint64_t)process) ||
           cf_idset_has(&holders->callers, (uint64_t)process);
}

bool cf_holders_is_idle_fork(const cf_holders *holders, pid_t thread)
{
    return holders->is_own && !cf_holders_include(holders, thread) &&
           cf_process_is_fork(cf_process_of(thread));
}

/* A running process may move the file to a descriptor that the first look has passed. Closing the
 * old one then makes it wait, so a second look finds it. */
static cf_verdict check_other(const cf_holders *holders, pid_t process)
{
    cf_verdict verdict = cf_process_holds(process, holders->device, holders->number);

    if (verdict != CF_HELD_BY_NONE)
        return verdict;
    return cf_process_holds(process, holders->device, holders->number);
}

/* A killed process's descriptors leave /proc before they are closed, and its own close must have
 * the chance to refuse what it wrote. */
static cf_verdict check_writer(const cf_holders *holders, pid_t process)
{
    cf_verdict verdict = check_other(holders, process);

    return verdict == CF_HELD_BY_NONE && cf_process_is_dying(process) ? CF_HELD_PERHAPS : verdict;
}

/* Other users' processes cannot be read, and count only if they have used the file. */
static bool stranger_holds(const cf_holders *holders, pid_t process)
{
    return cf_process_exists(process) && check_other(holders, process) == CF_HELD;
}

static cf_verdict check_listed(const cf_holders *holders)
{
    DIR *all = opendir("/proc");
    bool held = false;

    if (!all)
        return CF_HELD_PERHAPS;
    for (const struct dirent *entry; !held && (entry = readdir(all));) {
        pid_t process = (pid_t)strtol(entry->d_name, NULL, 10);
        held = process > 0 && cf_process_start_time(process) >= holders->opened - TICK &&
               stranger_holds(holders, process);
    }
    closedir(all);
    return held ? CF_HELD : CF_HELD_BY_NONE;
}

/* Parents come before their children, so a file that is handed down is not missed. */
static cf_verdict check_newcomers(const cf_holders *holders)
{
    pid_t seen = cf_uptime() - holders->opened < YOUNG ? holders->newest : -1;

    for (int round = 0; round < ROUNDS; round++) {
        pid_t newest = cf_process_newest();
        if (seen < 0 || newest < seen || newest - seen > PROBES) {
            cf_verdict verdict = check_listed(holders);
            if (verdict != CF_HELD_BY_NONE || newest < 0)
                return verdict;
            seen = newest;
        } else if (seen == newest) {
            return CF_HELD_BY_NONE;
        }
        while (seen < newest)
            if (stranger_holds(holders, ++seen))
                return CF_HELD;
    }
    return CF_HELD_PERHAPS;
}

cf_verdict cf_holders_check(const cf_holders *holders, pid_t thread)
{
    if (holders->opener <= 0)
        return CF_HELD_PERHAPS;
    cf_verdict verdict = cf_process_holds(thread, holders->device, holders->number);
    if (verdict == CF_HELD_BY_NONE && thread != holders->opener)
        verdict = check_writer(holders, holders->opener);
    for (size_t i = 0; verdict == CF_HELD_BY_NONE && i < holders->writers.cap; i++)
        if (holders->writers.slots[i] && (pid_t)holders->writers.slots[i] != thread)
            verdict = check_writer(holders, (pid_t)holders->writers.slots[i]);
    return verdict == CF_HELD_BY_NONE ? check_newcomers(holders) : verdict;
}
