#include "src/remote/s3/settings.h"
#include "src/base/process/env.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t\r\n"
#define HOST_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789-"

static const struct {
    const char *in_profile, *variables[2];
} names[CF_S3_SETTINGS] = {
    [CF_S3_KEY] = {"aws_access_key_id", {"AWS_ACCESS_KEY_ID"}},
    [CF_S3_SECRET] = {"aws_secret_access_key", {"AWS_SECRET_ACCESS_KEY"}},
    [CF_S3_TOKEN] = {"aws_session_token", {"AWS_SESSION_TOKEN"}},
    [CF_S3_REGION] = {"region", {"AWS_REGION", "AWS_DEFAULT_REGION"}},
    [CF_S3_ENDPOINT] = {"endpoint_url", {"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}},
    [CF_S3_CA_BUNDLE] = {"ca_bundle", {"AWS_CA_BUNDLE"}},
    [CF_S3_STYLE] = {"addressing_style", {NULL}},
};

/* A profile with one of these gets its keys from a service or a program. */
static const char *const indirect[] = {"role_arn", "sso_session", "sso_start_url",
                                       "credential_process"};

typedef struct profile {
    const char *name;
    cf_s3_settings *settings;
    bool found, is_indirect, no_memory;
    /* Of the file at hand: */
    bool has_keys;  /* an earlier source gave them, and the three belong together */
    bool inside;    /* the profile's section */
    size_t foreign; /* lines indented by as much belong to another service, unless it is 0 */
} profile;

static void offer(profile *p, cf_s3_setting setting, const char *value)
{
    if (value && *value && !p->settings->value[setting])
        p->no_memory |= !(p->settings->value[setting] = strdup(value));
}

static char *trim(char *text)
{
    size_t len = strlen(text += strspn(text, BLANKS));

    while (len > 0 && strchr(BLANKS, text[len - 1]))
        text[--len] = '\0';
    return text;
}

static void read_section(profile *p, char *name)
{
    static const char word[] = "profile ";

    name[strcspn(name, "]")] = '\0';
    name = trim(name);
    if (strncmp(name, word, strlen(word)) == 0)
        name = trim(name + strlen(word));
    p->found |= p->inside = strcmp(name, p->name) == 0;
    p->foreign = 0;
}

static void read_line(profile *p, char *line)
{
    size_t indent = strspn(line, BLANKS);
    char *equals = strchr(line, '=');

    if (line[indent] == '[')
        read_section(p, line + indent + 1);
    else if (p->inside && equals && !strchr("#;", line[indent]) &&
             (!p->foreign || indent < p->foreign)) {
        *equals = '\0';
        const char *name = trim(line), *value = trim(equals + 1);
        p->foreign = !*value && strcmp(name, "s3") != 0 ? indent + 1 : 0;
        for (cf_s3_setting i = p->has_keys ? CF_S3_REGION : 0; i < CF_S3_SETTINGS; i++)
            if (strcmp(name, names[i].in_profile) == 0)
                offer(p, i, value);
        for (size_t i = 0; i < CF_COUNT(indirect); i++)
            p->is_indirect |= strcmp(name, indirect[i]) == 0;
    }
}

static int read_file(profile *p, const char *path_variable, const char *name, cf_error *err)
{
    char path[PATH_MAX], *line = NULL;
    size_t room = 0;

    if (cf_env(path_variable))
        snprintf(path, sizeof path, "%s", cf_env(path_variable));
    else if (cf_env("HOME"))
        snprintf(path, sizeof path, "%s/.aws/%s", cf_env("HOME"), name);
    else
        return 0;
    FILE *file = fopen(path, "re");
    if (!file)
        return errno == ENOENT || errno == ENOTDIR ? 0 : cf_fail_errno(err, "%s", path);
    p->has_keys = p->settings->value[CF_S3_KEY] || p->settings->value[CF_S3_SECRET];
    p->inside = false;
    while (getline(&line, &room, file) > 0)
        read_line(p, line);
    int rc = feof(file) ? 0 : cf_fail_errno(err, "%s", path);
    fclose(file);
    free(line);
    return rc;
}

static bool is_printable(const char *text)
{
    while (*text > ' ' && *text < 0x7f)
        text++;
    return !*text;
}

/* No value is quoted in a message, since a secret may have been put in the wrong place. */
static int check(char *const *value, cf_error *err)
{
    const char *endpoint = value[CF_S3_ENDPOINT], *style = value[CF_S3_STYLE];

    if (!value[CF_S3_KEY] != !value[CF_S3_SECRET])
        return cf_fail(err, -EINVAL, "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY go together");
    for (cf_s3_setting i = 0; i <= CF_S3_ENDPOINT; i++)
        if (value[i] && !is_printable(value[i]))
            return cf_fail(err, -EINVAL, "the setting %s has a space or an unusual character",
                           names[i].in_profile);
    if (value[CF_S3_REGION][strspn(value[CF_S3_REGION], HOST_LETTERS "_")])
        return cf_fail(err, -EINVAL, "AWS_REGION must be a name such as eu-west-1");
    if (endpoint &&
        ((strncmp(endpoint, "http://", 7) != 0 && strncmp(endpoint, "https://", 8) != 0) ||
         strpbrk(endpoint, "@?#") || strchr("/", strstr(endpoint, "//")[2])))
        return cf_fail(err, -EINVAL, "AWS_ENDPOINT_URL must be https://HOST or http://HOST:PORT");
    if (style && strcmp(style, "path") != 0 && strcmp(style, "virtual") != 0 &&
        strcmp(style, "auto") != 0)
        return cf_fail(err, -EINVAL, "addressing_style must be path, virtual or auto");
    return 0;
}

int cf_s3_settings_load(cf_s3_settings *out, cf_error *err)
{
    const char *named = cf_env("AWS_PROFILE");
    profile p = {.name = named ? named : "default", .settings = out};

    *out = (cf_s3_settings){0};
    for (cf_s3_setting i = 0; i < CF_S3_SETTINGS; i++)
        for (size_t j = 0;
             j < 2 && names[i].variables[j] && (i != CF_S3_TOKEN || out->value[CF_S3_KEY]); j++)
            offer(&p, i, cf_env(names[i].variables[j]));
    int rc = read_file(&p, "AWS_SHARED_CREDENTIALS_FILE", "credentials", err);
    if (rc == 0)
        rc = read_file(&p, "AWS_CONFIG_FILE", "config", err);
    offer(&p, CF_S3_REGION, "us-east-1");
    if (rc < 0 || p.no_memory)
        return rc < 0 ? rc : cf_check(err, -ENOMEM);
    if (named && !p.found)
        return cf_fail(err, -EINVAL, "AWS_PROFILE names %s, but there is no such profile", named);
    if (p.is_indirect && !out->value[CF_S3_KEY])
        return cf_fail(err, -ENOTSUP,
                       "the profile %s gets its keys from a service or a program; put them in the "
                       "environment, as `aws configure export-credentials --format env` does",
                       p.name);
    return check(out->value, err);
}

void cf_s3_settings_free(cf_s3_settings *settings)
{
    for (size_t i = 0; i < CF_S3_SETTINGS; i++)
        free(settings->value[i]);
    *settings = (cf_s3_settings){0};
}

int cf_s3_settings_url(const cf_s3_settings *settings, const char *bucket, cf_buf *out)
{
    const char *endpoint = settings->value[CF_S3_ENDPOINT], *style = settings->value[CF_S3_STYLE];
    const char *region = settings->value[CF_S3_REGION];
    /* Amazon's certificate covers no name with a dot, and other servers seldom have such hosts. */
    bool in_host = style && strcmp(style, "auto") != 0
                       ? strcmp(style, "virtual") == 0
                       : !endpoint && !bucket[strspn(bucket, HOST_LETTERS)];
    const char *host = endpoint ? strstr(endpoint, "//") + 2 : "";
    size_t host_len = strlen(host);

    while (host_len > 0 && host[host_len - 1] == '/')
        host_len--;
    cf_buf_printf(out, "%s://", !endpoint || endpoint[4] == 's' ? "https" : "http");
    if (in_host)
        cf_buf_printf(out, "%s.", bucket);
    if (endpoint)
        cf_buf_printf(out, "%.*s", (int)host_len, host);
    else
        cf_buf_printf(out, "s3.%s.amazonaws.com%s", region,
                      strncmp(region, "cn-", 3) == 0 ? ".cn" : "");
    if (!in_host)
        cf_buf_printf(out, "/%s", bucket);
    return out->failed ? -ENOMEM : 0;
}
