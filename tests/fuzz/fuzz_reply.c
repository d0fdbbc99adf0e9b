/* What a server sends: two bytes of status, header lines up to an empty one, and a body. A message
 * made of it is printable, and never has a secret. */
#include <stdlib.h>
#include <string.h>

#include "src/remote/s3/request.h"
#include "src/remote/s3/xml.h"

#define SECRET "hush/hush"

static void read_listing(cf_bytes body)
{
    static const char *const names[] = {"Contents", "Upload", "Part"};
    char text[32];
    uint64_t size;

    for (size_t i = 0; i < CF_COUNT(names); i++)
        for (cf_bytes in = body, one; cf_xml_next(&in, names[i], &one);) {
            cf_xml_number(one, "Size", &size);
            if (!cf_xml_text(one, "Key", text, sizeof text) && text[0])
                abort();
        }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const cf_s3_settings settings = {{[CF_S3_SECRET] = SECRET, [CF_S3_REGION] = "us-east-1"}};
    cf_bytes in = cf_bytes_of(data, size);
    cf_http_reply reply = {.status = cf_bytes_byte(&in) % 8 * 100};
    cf_error err = {0};

    reply.status += cf_bytes_byte(&in) % 32;
    for (const uint8_t *end; in.left > 0 && (end = memchr(in.at, '\n', in.left)) && end > in.at;) {
        size_t len = (size_t)(end - in.at) + 1;
        cf_http_note_header(&reply, cf_bytes_of(cf_bytes_take(&in, len), len));
    }
    reply.body = (cf_buf){.data = (uint8_t *)in.at, .len = in.left};
    if (cf_s3_judge(&settings, &reply, false, &err) == 0 && reply.status / 100 != 2)
        abort();
    for (const char *at = err.message; *at; at++)
        if (*at < ' ' || *at > '~')
            abort();
    if ((strstr(err.message, SECRET) && !reply.region[0]) || strpbrk(reply.etag, "\r\n"))
        abort();
    read_listing(in);
    return 0;
}
