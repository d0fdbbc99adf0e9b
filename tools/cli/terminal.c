#include "tools/cli/terminal.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "src/base/io.h"
#include "src/format/report.h"

#define SECOND INT64_C(1000000000)
#define TICK (SECOND / 5)

static struct {
    pthread_mutex_t lock;
    pthread_cond_t stopped;
    pthread_t thread;
    bool running, shown;
    const char *doing;
    cf_spool *input;
    const _Atomic uint64_t *done, *total;
} progress = {.lock = PTHREAD_MUTEX_INITIALIZER, .stopped = PTHREAD_COND_INITIALIZER};

cf_amount cf_amount_bytes(uint64_t bytes)
{
    static const char prefixes[] = "KMGTPE";
    double scaled = (double)bytes / 1024;
    const char *prefix = prefixes;
    cf_amount amount;

    for (; scaled >= 1024; prefix++)
        scaled /= 1024;
    if (bytes < 1024)
        snprintf(amount.text, sizeof amount.text, "%" PRIu64 " B", bytes);
    else
        snprintf(amount.text, sizeof amount.text, "%.1f %ciB", scaled, *prefix);
    return amount;
}

cf_amount cf_amount_of(uint64_t count, const char *noun)
{
    cf_amount amount;

    snprintf(amount.text, sizeof amount.text, "%" PRIu64 " %s%s", count, noun, cf_plural(count));
    return amount;
}

static void erase(void)
{
    if (progress.shown)
        fputs("\r\033[K", stderr);
    progress.shown = false;
}

void cf_say(const char *format, ...)
{
    char line[8192];
    va_list args;

    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    cf_make_printable(line, strlen(line));
    pthread_mutex_lock(&progress.lock);
    erase();
    fprintf(stderr, "colfs: %s\n", line);
    pthread_mutex_unlock(&progress.lock);
}

static void draw(int64_t elapsed)
{
    char amount[128] = "";

    if (progress.input)
        snprintf(amount, sizeof amount, "%s, ",
                 cf_amount_bytes(cf_spool_size(progress.input)).text);
    else if (progress.total && *progress.total)
        snprintf(amount, sizeof amount, "%s of %s, ", cf_amount_bytes(*progress.done).text,
                 cf_amount_bytes(*progress.total).text);
    else if (progress.done)
        snprintf(amount, sizeof amount, "%s, ", cf_amount_bytes(*progress.done).text);
    fprintf(stderr, "\r%s: %s%" PRId64 " s\033[K", progress.doing, amount, elapsed / SECOND);
    progress.shown = true;
}

static void *keep_drawing(void *unused)
{
    int64_t began = cf_now();

    (void)unused;
    pthread_mutex_lock(&progress.lock);
    while (progress.running) {
        int64_t next = cf_now() + TICK;
        struct timespec until = {next / SECOND, next % SECOND};
        if (pthread_cond_timedwait(&progress.stopped, &progress.lock, &until) != 0)
            draw(next - began);
    }
    erase();
    pthread_mutex_unlock(&progress.lock);
    return NULL;
}

static void start(const char *doing, cf_spool *input, const _Atomic uint64_t *done,
                  const _Atomic uint64_t *total)
{
    if (!isatty(STDERR_FILENO))
        return;
    progress.doing = doing;
    progress.input = input;
    progress.done = done;
    progress.total = total;
    progress.running = true;
    if (pthread_create(&progress.thread, NULL, keep_drawing, NULL) != 0)
        progress.running = false;
}

void cf_progress_start(const char *doing, cf_spool *input)
{
    start(doing, input, NULL, NULL);
}

void cf_progress_count(const char *doing, const _Atomic uint64_t *done,
                       const _Atomic uint64_t *total)
{
    start(doing, NULL, done, total);
}

void cf_progress_stop(void)
{
    if (!progress.running)
        return;
    pthread_mutex_lock(&progress.lock);
    progress.running = false;
    pthread_cond_signal(&progress.stopped);
    pthread_mutex_unlock(&progress.lock);
    pthread_join(progress.thread, NULL);
}
