#include "src/remote/s3/http.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <strings.h>

#include "src/base/cancel.h"
#include "src/base/fork.h"
#include "src/base/io.h"
#include "src/remote/s3/libcurl.h"

#define IDLE_MAX 64
#define CONNECT_SECONDS 8L
#define SILENT_SECONDS 12L
#define SLOWEST_BYTES_PER_SECOND 64L
#define BUFFER_BYTES (256L << 10)
/* A request has this long before it can be cancelled, so that cancelled work can still tidy up. */
#define GRACE_NANOS INT64_C(500000000)
#define SET(option, value) cf_curl.curl_easy_setopt(curl, CURLOPT_##option, value)

static struct {
    pthread_mutex_t lock;
    CURL *handles[IDLE_MAX];
    size_t count;
} idle = {.lock = PTHREAD_MUTEX_INITIALIZER};

typedef struct exchange {
    cf_http_reply *reply;
    size_t reply_max;
    int64_t start;
} exchange;

/* Even closing a connection would speak on it, and it is the parent's. */
static void abandon_idle(void)
{
    idle.count = 0;
}

static CURL *borrow(void)
{
    static cf_fork_guard guard = {.mutex = &idle.lock, .in_child = abandon_idle};

    cf_fork_register(&guard);
    pthread_mutex_lock(&idle.lock);
    CURL *curl = idle.count ? idle.handles[--idle.count] : NULL;
    pthread_mutex_unlock(&idle.lock);
    return curl ? curl : cf_curl.curl_easy_init();
}

static void give_back(CURL *curl)
{
    cf_curl.curl_easy_reset(curl);
    pthread_mutex_lock(&idle.lock);
    bool kept = idle.count < IDLE_MAX;
    if (kept)
        idle.handles[idle.count++] = curl;
    pthread_mutex_unlock(&idle.lock);
    if (!kept)
        cf_curl.curl_easy_cleanup(curl);
}

static void note(cf_bytes line, const char *name, char *out, size_t room)
{
    size_t len = strlen(name);

    if (line.left < len || strncasecmp((const char *)line.at, name, len) != 0)
        return;
    cf_bytes_take(&line, len);
    while (line.left > 0 && *line.at <= ' ')
        cf_bytes_byte(&line);
    while (line.left > 0 && line.at[line.left - 1] <= ' ')
        line.left--;
    for (len = 0; len < line.left && len + 1 < room && line.at[len] >= ' ' && line.at[len] < 0x7f;)
        len++;
    memcpy(out, line.at, len);
    out[len == line.left ? len : 0] = '\0';
}

void cf_http_note_header(cf_http_reply *reply, cf_bytes line)
{
    note(line, "etag:", reply->etag, sizeof reply->etag);
    note(line, "x-amz-bucket-region:", reply->region, sizeof reply->region);
    note(line, "content-range:", reply->range, sizeof reply->range);
}

static size_t take_header(char *line, size_t one, size_t len, void *reply)
{
    cf_http_note_header(reply, cf_bytes_of(line, one * len));
    return len;
}

static size_t take_body(char *bytes, size_t one, size_t len, void *context)
{
    const exchange *x = context;
    cf_buf *body = &x->reply->body;

    return one * len <= x->reply_max - body->len && cf_buf_add(body, bytes, len) == 0 ? len : 0;
}

static int is_given_up(void *context, curl_off_t due, curl_off_t received, curl_off_t to_send,
                       curl_off_t sent)
{
    const exchange *x = context;

    (void)due, (void)received, (void)to_send, (void)sent;
    return cf_now() - x->start > GRACE_NANOS && cf_cancelled();
}

static bool list_headers(cf_bytes headers, struct curl_slist **list)
{
    /* A name with no value keeps libcurl from sending its own. */
    static const char fixed[] = "expect:\0accept:\0content-type: application/octet-stream";
    const cf_bytes parts[] = {headers, cf_bytes_of(fixed, sizeof fixed)};

    for (size_t i = 0; i < CF_COUNT(parts); i++)
        for (cf_bytes in = parts[i]; in.left > 0;) {
            const char *line = (const char *)cf_bytes_take(&in, strlen((const char *)in.at) + 1);
            struct curl_slist *longer = cf_curl.curl_slist_append(*list, line);
            if (!longer)
                return false;
            *list = longer;
        }
    return true;
}

static void configure(CURL *curl, const cf_http_request *request)
{
    SET(URL, request->url);
    SET(CUSTOMREQUEST, request->method);
    if (request->method[0] == 'P') {
        SET(POSTFIELDSIZE_LARGE, (curl_off_t)request->body.left);
        SET(POSTFIELDS, request->body.left ? (const char *)request->body.at : "");
    }
    if (request->ca_bundle) {
        SET(CAINFO, request->ca_bundle);
        SET(CAPATH, NULL);
    }
    SET(USERAGENT, "colfs/" COLFS_VERSION);
    SET(HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    SET(PROXY, "");
    SET(PATH_AS_IS, 1L);
    SET(NOSIGNAL, 1L);
    SET(CONNECTTIMEOUT, CONNECT_SECONDS);
    SET(LOW_SPEED_LIMIT, SLOWEST_BYTES_PER_SECOND);
    SET(LOW_SPEED_TIME, SILENT_SECONDS);
    SET(BUFFERSIZE, BUFFER_BYTES);
    SET(UPLOAD_BUFFERSIZE, BUFFER_BYTES);
    SET(HEADERFUNCTION, take_header);
    SET(WRITEFUNCTION, take_body);
    SET(XFERINFOFUNCTION, is_given_up);
    SET(NOPROGRESS, 0L);
}

static int code_of(CURLcode result)
{
    switch (result) {
    case CURLE_OUT_OF_MEMORY:
        return -ENOMEM;
    case CURLE_OPERATION_TIMEDOUT:
        return -ETIMEDOUT;
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_PARTIAL_FILE:
    case CURLE_GOT_NOTHING:
        return -ECONNRESET;
    default:
        return -EIO;
    }
}

int cf_http_exchange(const cf_http_request *request, cf_http_reply *reply, cf_error *err)
{
    exchange x = {reply, request->reply_max, cf_now()};
    char why[CURL_ERROR_SIZE] = "";
    struct curl_slist *headers = NULL;
    CURLcode result = CURLE_OUT_OF_MEMORY;
    CURL *curl = borrow();

    cf_buf_clear(&reply->body);
    *reply = (cf_http_reply){.body = reply->body};
    if (curl && list_headers(request->headers, &headers)) {
        configure(curl, request);
        SET(HTTPHEADER, headers);
        SET(HEADERDATA, reply);
        SET(WRITEDATA, &x);
        SET(XFERINFODATA, &x);
        SET(ERRORBUFFER, why);
        result = cf_curl.curl_easy_perform(curl);
        cf_curl.curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &reply->status);
    }
    if (curl)
        give_back(curl);
    cf_curl.curl_slist_free_all(headers);
    if (result == CURLE_OK)
        return 0;
    if (reply->body.failed)
        return cf_check(err, -ENOMEM);
    if (result == CURLE_ABORTED_BY_CALLBACK)
        return cf_fail(err, -EINTR, "interrupted");
    if (result == CURLE_WRITE_ERROR)
        return cf_fail(err, -EIO, "the server sent more than was asked for");
    return cf_fail(err, code_of(result), "%s%s", why[0] ? why : cf_curl.curl_easy_strerror(result),
                   result == CURLE_PEER_FAILED_VERIFICATION
                       ? "; AWS_CA_BUNDLE can name the certificates to trust"
                       : "");
}
