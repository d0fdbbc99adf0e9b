/* A command of `colfs`: its description, which both parsing and --help read, and one call of it.
 *
 * A command returns 0, or -errno with a message, and main turns that into the exit status. */
#ifndef CF_CLI_COMMAND_H
#define CF_CLI_COMMAND_H
#include "src/dataset/change.h"
#include "src/locate/locate.h"
#include "src/store/store.h"

#define CF_OPTIONS_MAX 40

typedef struct cf_option {
    const char *name;
    const char *value; /* what --help calls it, or NULL for a flag */
    const char *help;
    char letter;
    bool repeats;
} cf_option;

typedef struct cf_call cf_call;

typedef struct cf_command {
    const char *name, *operands;
    size_t least, most; /* operands */
    const char *summary, *details;
    int (*run)(cf_call *call);
    cf_option options[CF_OPTIONS_MAX];
} cf_command;

typedef struct cf_words {
    const char **at;
    size_t count;
} cf_words;

typedef struct cf_given {
    const cf_option *option;
    const char *value;
} cf_given;

struct cf_call {
    const cf_command *command;
    cf_words operands, options[CF_OPTIONS_MAX];
    cf_buf given; /* of cf_given: every option, in the order of the command line */
    bool help;
    bool misused; /* the failure is one of usage */
    cf_location location;
    cf_store *store;
    cf_change change; /* see cf_call_begin */
    cf_buf notes;     /* the change's */
    cf_buf copies;    /* of char *, which the call frees */
    cf_buf out;       /* for standard output, once the command returns */
    cf_error err;
};

extern const cf_command cf_mount_command, cf_unmount_command, cf_errors_command, cf_import_command,
    cf_scan_command, cf_info_command, cf_log_command, cf_delete_command, cf_alter_command,
    cf_restore_command, cf_index_command, cf_compact_command, cf_vacuum_command, cf_verify_command,
    cf_update_command, cf_tag_command, cf_diff_command, cf_add_command, cf_copy_command,
    cf_stats_command;

/* `words` are those after the command's name, and must outlive the call. */
int cf_call_parse(cf_call *call, char **words, size_t count);
void cf_call_free(cf_call *call);
int cf_call_misuse(cf_call *call, const char *format, ...) CF_PRINTF(2);

/* Options, by name. Those that parse a value leave *out alone if the option is not given. */
cf_words cf_call_all(const cf_call *call, const char *option);
const char *cf_call_text(const cf_call *call, const char *option); /* NULL if not given. */
int cf_call_number(cf_call *call, const char *option, uint64_t least, uint64_t most, uint64_t *out);
/* `choices` are separated by |, and *out is the position of the one given. */
int cf_call_choice(cf_call *call, const char *option, const char *choices, int *out);
int cf_call_size(cf_call *call, const char *option, uint64_t *bytes);
int cf_call_age(cf_call *call, const char *option, uint64_t *nanoseconds);
/* Reads a type from any word, such as a part of an option. */
int cf_call_parse_type(cf_call *call, const char *word, cf_type *out);

typedef int (*cf_locate_fn)(const char *path, cf_location *out, cf_error *err);

/* Opens the store that the first operand names or lies in, with CF_STORE_ flags. */
int cf_call_open(cf_call *call, cf_locate_fn locate, unsigned flags);

/* clang-format off */
/* The options of every command that makes a version.  */
#define CF_CHANGE_OPTIONS \
    {"message", "TEXT", .letter = 'm', .help = "a note on the version, for colfs log"}, \
    {"if-version", "N", .help = "refuse unless N is the newest version"}
#define CF_DRY_RUN_OPTION {"dry-run", .help = "print the counts, and change nothing"}
/* clang-format on */
/* Begins call->change, on the dataset of an open call that has CF_CHANGE_OPTIONS. */
int cf_call_begin(cf_call *call);
/* Ends it as cf_change_commit does, and passes its notes on to the user. */
int cf_call_commit(cf_call *call, int rc);
/* Says each line of some text, after the dataset's name. */
void cf_call_say_lines(const cf_call *call, const cf_buf *lines);
/* Says how many rows a committed change added, changed, removed and left. */
void cf_call_say_counts(cf_call *call);
/* The number of the version that a word names in the call's dataset; 0 for NULL. */
int cf_call_version(cf_call *call, const char *word, int64_t *out);
/* Refuses a word that can name no version, before any store is opened. */
int cf_call_check_version(cf_call *call, const char *word);
/* Cuts the value of an option such as --key A,B into `names`, an array of pointers. Leaves the
 * empty buffer alone if the option is not given. */
int cf_call_names(cf_call *call, const char *option, cf_buf *names);
#endif
