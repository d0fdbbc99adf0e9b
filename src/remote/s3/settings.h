/* Where the server is and who we are, from the environment and the files of an AWS profile.
 *
 * Nothing else is asked: no metadata service, and no program that a profile names. */
#ifndef CF_S3_SETTINGS_H
#define CF_S3_SETTINGS_H
#include "src/base/error.h"

typedef enum cf_s3_setting {
    CF_S3_KEY, /* without one, requests are unsigned */
    CF_S3_SECRET,
    CF_S3_TOKEN,
    CF_S3_REGION, /* always set */
    CF_S3_ENDPOINT,
    CF_S3_CA_BUNDLE,
    CF_S3_STYLE,
    CF_S3_SETTINGS
} cf_s3_setting;

/* Those that are not set are NULL. */
typedef struct cf_s3_settings {
    char *value[CF_S3_SETTINGS];
} cf_s3_settings;

/* Free the settings also after a failure. */
int cf_s3_settings_load(cf_s3_settings *out, cf_error *err);
void cf_s3_settings_free(cf_s3_settings *settings);
/* Appends the URL of a bucket, with no slash at its end. */
int cf_s3_settings_url(const cf_s3_settings *settings, const char *bucket, cf_buf *out);
#endif
