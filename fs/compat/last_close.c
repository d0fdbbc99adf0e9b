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

void cf_last_close_start(cf_last_close *last_close, pid_t process, dev_t device, uint64_t number)
{
    *last_close = (cf_last_close){
        .device = device,
        .number = number,
        .opener = process,
        .newest = cf_process_newest(),
        .opened = cf_uptime(),
        .last_writer = process,
    };
}

void cf_last_close_free(cf_last_close *last_close)
{
    cf_idset_free(&last_close->writers);
    cf_idset_free(&last_close->callers);
}

int cf_last_close_add_writer(cf_last_close *last_close, pid_t thread)
{
    if (!last_close->written && thread > 0 && cf_process_of(thread) == last_close->opener)
        last_close->is_own =
            cf_process_descriptor(thread, last_close->device, last_close->number) > STDERR_FILENO;
    last_close->written = true;
    if (thread == last_close->last_writer)
        return 0;
    last_close->last_writer = thread;
    pid_t process = cf_process_of(thread);
    int rc = cf_idset_add(&last_close->writers, (uint64_t)process);
    while (rc > 0 && process != last_close->opener && (process = cf_process_parent(process)) > 1)
        rc = cf_idset_add(&last_close->callers, (uint64_t)process);
    return CF_MIN(rc, 0);
}

/* Whether the thread's process opened the file, wrote to it, or ran a program that did. */
static bool takes_part(const cf_last_close *last_close, pid_t thread)
{
    pid_t process = cf_process_of(thread);

    return process == last_close->opener || cf_idset_has(&last_close->writers, (uint64_t)process) ||
           cf_idset_has(&last_close->callers, (uint64_t)process);
}

/* Whether it is a forked worker that merely inherited a file that its program writes by itself. */
static bool is_idle_fork(const cf_last_close *last_close, pid_t thread)
{
    return last_close->is_own && !takes_part(last_close, thread) &&
           cf_process_is_fork(cf_process_of(thread));
}

bool cf_last_close_is_death(const cf_last_close *last_close, pid_t thread, cf_verdict verdict)
{
    return (verdict == CF_HELD_BY_NONE || takes_part(last_close, thread)) &&
           cf_process_was_killed(thread) && !is_idle_fork(last_close, thread);
}

/* A running process may move the file to a descriptor that the first look has passed. Closing the
 * old one then makes it wait, so a second look finds it. */
static cf_verdict check_other(const cf_last_close *last_close, pid_t process)
{
    cf_verdict verdict = cf_process_holds(process, last_close->device, last_close->number);

    if (verdict != CF_HELD_BY_NONE)
        return verdict;
    return cf_process_holds(process, last_close->device, last_close->number);
}

/* A killed process's descriptors leave /proc before they are closed, and its own close must have
 * the chance to refuse what it wrote. */
static cf_verdict check_writer(const cf_last_close *last_close, pid_t process)
{
    cf_verdict verdict = check_other(last_close, process);

    return verdict == CF_HELD_BY_NONE && cf_process_is_dying(process) ? CF_HELD_PERHAPS : verdict;
}

/* Other users' processes cannot be read, and count only if they have used the file. */
static bool stranger_holds(const cf_last_close *last_close, pid_t process)
{
    return cf_process_exists(process) && check_other(last_close, process) == CF_HELD;
}

static cf_verdict check_listed(const cf_last_close *last_close)
{
    DIR *all = opendir("/proc");
    bool held = false;

    if (!all)
        return CF_HELD_PERHAPS;
    for (const struct dirent *entry; !held && (entry = readdir(all));) {
        pid_t process = (pid_t)strtol(entry->d_name, NULL, 10);
        held = process > 0 && cf_process_start_time(process) >= last_close->opened - TICK &&
               stranger_holds(last_close, process);
    }
    closedir(all);
    return held ? CF_HELD : CF_HELD_BY_NONE;
}

/* Parents come before their children, so a file that is handed down is not missed. */
static cf_verdict check_newcomers(const cf_last_close *last_close)
{
    pid_t seen = cf_uptime() - last_close->opened < YOUNG ? last_close->newest : -1;

    for (int round = 0; round < ROUNDS; round++) {
        pid_t newest = cf_process_newest();
        if (seen < 0 || newest < seen || newest - seen > PROBES) {
            cf_verdict verdict = check_listed(last_close);
            if (verdict != CF_HELD_BY_NONE || newest < 0)
                return verdict;
            seen = newest;
        } else if (seen == newest) {
            return CF_HELD_BY_NONE;
        }
        while (seen < newest)
            if (stranger_holds(last_close, ++seen))
                return CF_HELD;
    }
    return CF_HELD_PERHAPS;
}

cf_verdict cf_last_close_check(const cf_last_close *last_close, pid_t thread, bool roughly)
{
    if (last_close->opener <= 0)
        return CF_HELD_PERHAPS;
    if (roughly && cf_process_of(thread) == last_close->opener && cf_process_is_childless(thread))
        return cf_process_holds_low(thread, last_close->device, last_close->number);
    cf_verdict verdict = cf_process_holds(thread, last_close->device, last_close->number);
    if (verdict == CF_HELD_BY_NONE && thread != last_close->opener)
        verdict = check_writer(last_close, last_close->opener);
    for (size_t i = 0; verdict == CF_HELD_BY_NONE && i < last_close->writers.cap; i++)
        if (last_close->writers.slots[i] && (pid_t)last_close->writers.slots[i] != thread)
            verdict = check_writer(last_close, (pid_t)last_close->writers.slots[i]);
    return verdict == CF_HELD_BY_NONE ? check_newcomers(last_close) : verdict;
}
