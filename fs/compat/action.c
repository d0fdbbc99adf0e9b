#include "fs/compat/action.h"

#include <search.h>
#include <stdlib.h>

#include "fs/compat/callers.h"
#include "fs/tree/node.h"

/* A dataset's last action. Keys are 0 where there is no such name. */
typedef struct latest {
    uint64_t dataset;
    int64_t action;
    cf_caller caller;
    uint64_t made;    /* a file, if making it is all that the action has done */
    uint64_t saved;   /* a file that it has made again */
    uint64_t vacated; /* by its last step */
    uint64_t backup;  /* where that name's file went */
    bool walking;     /* its last step removed a name from a directory that was open */
} latest;

void cf_action_prepare(cf_request *request, cf_step step)
{
    request->caller = cf_caller_of(request);
    request->step = step;
}

static bool completes(const latest *last, const cf_request *request)
{
    const cf_step *step = &request->step;
    bool same = last->caller.identity == request->caller.identity;

    switch (step->kind) {
    case CF_STEP_CREATE:
        return same && step->key == last->vacated;
    case CF_STEP_ATTRIBUTES:
        return same && (step->key == last->made || step->key == last->saved);
    case CF_STEP_RENAME:
        return (step->replaces && step->key == last->made) || (same && step->to == last->vacated);
    case CF_STEP_REMOVE:
        return same && (last->walking || (last->saved && step->key == last->backup));
    default:
        return false;
    }
}

static void advance(latest *last, const cf_request *request)
{
    const cf_step *step = &request->step;
    int64_t run = request->caller.run;
    bool completing = completes(last, request);
    bool goes_on = completing || (run && run == last->caller.run);

    if (!goes_on)
        *last = (latest){last->dataset, .action = run ? run : (int64_t)cf_fs_unique(request->fs)};
    last->caller = request->caller;
    last->walking = step->walking;
    if (completing && step->kind == CF_STEP_ATTRIBUTES)
        return;
    uint64_t filled = step->kind == CF_STEP_RENAME ? step->to : step->key;
    bool saves = completing && filled == last->vacated;
    bool vacates = !saves && (step->kind == CF_STEP_RENAME || step->kind == CF_STEP_REMOVE);
    last->made = !goes_on && step->kind == CF_STEP_CREATE ? step->key : 0;
    last->saved = saves ? filled : 0;
    last->vacated = vacates && !completing ? step->key : 0;
    if (!saves)
        last->backup = step->to;
}

static int compare_datasets(const void *left, const void *right)
{
    const latest *a = left, *b = right;

    return (a->dataset > b->dataset) - (a->dataset < b->dataset);
}

/* NULL without memory. */
static latest *latest_of(cf_fs *fs, uint64_t dataset)
{
    latest **slot = tfind(&(latest){.dataset = dataset}, &fs->actions, compare_datasets);
    latest *last = slot ? *slot : calloc(1, sizeof *last);

    if (slot || !last)
        return last;
    last->dataset = dataset;
    if (tsearch(last, &fs->actions, compare_datasets))
        return last;
    free(last);
    return NULL;
}

int64_t cf_action_of(cf_request *request, const char *dataset)
{
    cf_fs *fs = request->fs;
    latest spare = {0};

    if (request->action)
        return request->action;
    pthread_mutex_lock(&fs->lock);
    latest *last = latest_of(fs, cf_node_key(fs->root, dataset));
    if (!last)
        last = &spare;
    advance(last, request);
    request->action = last->action;
    pthread_mutex_unlock(&fs->lock);
    return request->action;
}

void cf_actions_end(cf_fs *fs)
{
    tdestroy(fs->actions, free);
}
