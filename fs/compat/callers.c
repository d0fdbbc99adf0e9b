#include "fs/compat/callers.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "fs/compat/process.h"
#include "fs/compat/programs.h"
#include "src/base/io.h"

#define FEW_RECORDS 32

typedef struct vacated {
    uint64_t key;
    size_t size; /* of `former`, which is cut short after the row for a blob */
    uint8_t former[];
} vacated;

typedef struct record {
    cf_program program;
    cf_caller caller;
    void *formers;    /* a search tree of `vacated` */
    uint64_t filling; /* the key of the dataset that it made and has yet to give a `path`, or 0 */
    LIST_ENTRY(record) link;
} record;

struct cf_callers {
    pthread_mutex_t lock;
    LIST_HEAD(, record) records;
    size_t count, sweep_at;
    /* The last process that came twice, as `cp -r` does for each file, and its name's descriptor.
     */
    const record *regular;
    int name;
};

int cf_callers_start(cf_fs *fs)
{
    if (!(fs->callers = calloc(1, sizeof *fs->callers)))
        return -ENOMEM;
    pthread_mutex_init(&fs->callers->lock, NULL);
    return 0;
}

static void set_regular(struct cf_callers *all, const record *regular)
{
    if (all->regular)
        cf_io_close(all->name);
    all->regular = regular;
    all->name = regular ? cf_process_open_name(regular->caller.process) : -1;
}

static bool is_regular(struct cf_callers *all, cf_caller *caller)
{
    pthread_mutex_lock(&all->lock);
    const record *known = all->regular;
    bool same = known && known->caller.process == caller->process &&
                cf_process_is_named(all->name, known->program.name);
    if (same)
        *caller = known->caller;
    pthread_mutex_unlock(&all->lock);
    return same;
}

static void forget(struct cf_callers *all, record *gone)
{
    if (gone == all->regular)
        set_regular(all, NULL);
    LIST_REMOVE(gone, link);
    all->count--;
    tdestroy(gone->formers, free);
    free(gone);
}

/* Forgets every process, or those that have ended. */
static void sweep(struct cf_callers *all, bool every)
{
    for (record *at = LIST_FIRST(&all->records), *next; at; at = next) {
        next = LIST_NEXT(at, link);
        if (every || (at->caller.process && !cf_process_exists(at->caller.process)))
            forget(all, at);
    }
    all->sweep_at = 2 * all->count + FEW_RECORDS;
}

void cf_callers_end(cf_fs *fs)
{
    if (!fs->callers)
        return;
    sweep(fs->callers, true);
    pthread_mutex_destroy(&fs->callers->lock);
    free(fs->callers);
}

static record *find(const struct cf_callers *all, pid_t process)
{
    record *at = LIST_FIRST(&all->records);

    while (at && at->caller.process != process)
        at = LIST_NEXT(at, link);
    return at;
}

static int64_t identity_of(const cf_fs *fs, pid_t process, const cf_program *program)
{
    const int64_t words[] = {process, program->started};

    return (int64_t)(XXH3_64bits_withSeed(words, sizeof words, fs->nonce) >> 1) | 1;
}

/* A server's forks have its arguments too, but it is the one whose parent is no tool. */
static bool shares_run(pid_t process, cf_program *out)
{
    char arguments[CF_PROC_TEXT_BYTES];
    cf_program above;

    if (!cf_process_describe(process, out) || !cf_program_is_tool(out->name))
        return false;
    return !cf_arguments_serve(arguments, cf_process_arguments(process, arguments)) ||
           (cf_process_describe(out->parent, &above) && cf_program_is_tool(above.name));
}

/* A tool's run is that of its first process, or of the one that a server forked for it. */
static int64_t run_of(const cf_fs *fs, pid_t process, cf_program program)
{
    if (!cf_program_is_tool(program.name))
        return 0;
    for (cf_program parent; shares_run(program.parent, &parent); program = parent)
        process = program.parent;
    return identity_of(fs, process, &program);
}

static void remember(struct cf_callers *all, const cf_program *program, cf_caller caller)
{
    record *known = find(all, caller.process);

    if (known && known->caller.identity != caller.identity) {
        forget(all, known);
        known = NULL;
    }
    if (!known && all->count >= all->sweep_at)
        sweep(all, false);
    if (!known && (known = calloc(1, sizeof *known))) {
        LIST_INSERT_HEAD(&all->records, known, link);
        all->count++;
    }
    if (known) {
        known->program = *program;
        known->caller = caller;
    }
}

cf_caller cf_caller_of(cf_request *request)
{
    struct cf_callers *all = request->fs->callers;
    cf_caller caller = {.process = cf_process_of(request->thread)};
    cf_program program;

    if (is_regular(all, &caller))
        return caller;
    cf_process_describe(caller.process, &program);
    caller.identity = identity_of(request->fs, caller.process, &program);
    pthread_mutex_lock(&all->lock);
    const record *known = find(all, caller.process);
    bool same = known && known->caller.identity == caller.identity &&
                strcmp(known->program.name, program.name) == 0;
    if (same) {
        caller = known->caller;
        set_regular(all, known);
    }
    pthread_mutex_unlock(&all->lock);
    if (same)
        return caller;
    caller.run = run_of(request->fs, caller.process, program);
    caller.copies = cf_program_copies(program.name);
    pthread_mutex_lock(&all->lock);
    remember(all, &program, caller);
    pthread_mutex_unlock(&all->lock);
    return caller;
}

static int compare_keys(const void *left, const void *right)
{
    const vacated *a = left, *b = right;

    return (a->key > b->key) - (a->key < b->key);
}

void cf_former_add(cf_fs *fs, pid_t process, uint64_t key, const cf_former *former)
{
    size_t size = former->field.id ? sizeof *former : sizeof former->row;
    vacated *added = malloc(sizeof *added + size), *unused = added;

    if (!added)
        return;
    added->key = key;
    added->size = size;
    memcpy(added->former, former, size);
    pthread_mutex_lock(&fs->callers->lock);
    record *owner = find(fs->callers, process);
    vacated **slot = owner ? tsearch(added, &owner->formers, compare_keys) : NULL;
    if (slot) {
        unused = *slot == added ? NULL : *slot;
        *slot = added;
    }
    pthread_mutex_unlock(&fs->callers->lock);
    free(unused);
}

bool cf_former_find(cf_fs *fs, pid_t process, uint64_t key, cf_former *out)
{
    *out = (cf_former){0};
    pthread_mutex_lock(&fs->callers->lock);
    const record *owner = find(fs->callers, process);
    vacated **slot = owner ? tfind(&(vacated){.key = key}, &owner->formers, compare_keys) : NULL;
    if (slot)
        memcpy(out, (*slot)->former, (*slot)->size);
    pthread_mutex_unlock(&fs->callers->lock);
    return slot != NULL;
}

bool cf_former_is_being_remade(cf_request *request, uint64_t key)
{
    cf_former former;

    return cf_former_find(request->fs, cf_process_of(request->thread), key, &former) &&
           cf_process_may_be_creating(request->thread);
}

void cf_caller_fills(cf_request *request, uint64_t dataset)
{
    struct cf_callers *all = request->fs->callers;

    pthread_mutex_lock(&all->lock);
    record *owner = find(all, cf_process_of(request->thread));
    if (owner && cf_program_trusts_new_directory(owner->program.name))
        owner->filling = dataset;
    pthread_mutex_unlock(&all->lock);
}

static bool is_filling(struct cf_callers *all, pid_t process, uint64_t dataset)
{
    pthread_mutex_lock(&all->lock);
    const record *owner = find(all, process);
    bool fills = owner && owner->filling == dataset;
    pthread_mutex_unlock(&all->lock);
    return fills;
}

/* The record may be of an earlier process with that id, until cf_caller_of has looked. */
bool cf_caller_brings_path(cf_request *request, uint64_t dataset)
{
    struct cf_callers *all = request->fs->callers;

    return is_filling(all, cf_process_of(request->thread), dataset) &&
           is_filling(all, cf_caller_of(request).process, dataset) &&
           cf_process_may_be_creating(request->thread);
}
