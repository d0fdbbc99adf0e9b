/* A bucket's head, less its checksum, and a log both as it is and once compressed. A head that is
 * accepted encodes to one that is. */
#include <stdlib.h>
#include <zstd.h>

#include "src/base/checksum.h"
#include "src/remote/bucket/head.h"

static void read_head(cf_bytes input)
{
    cf_buf object = {0};
    cf_head head = {0}, again = {0};

    cf_buf_add(&object, input.at, input.left);
    cf_checksum_add(&object, 0);
    if (cf_head_decode(cf_bytes_of(object.data, object.len), &head, NULL) == 0 &&
        (cf_head_encode(&head, &object, NULL) < 0 ||
         cf_head_decode(cf_bytes_of(object.data, object.len), &again, NULL) < 0 ||
         again.count != head.count))
        abort();
    for (size_t i = 0; i < again.count; i++)
        if (!cf_head_same(&again.datasets[i], cf_head_find(&head, again.datasets[i].name)))
            abort();
    cf_head_free(&head);
    cf_head_free(&again);
    cf_buf_free(&object);
}

static void read_log(cf_bytes object)
{
    cf_file_list files = {0};
    cf_buf room = {0};
    cf_bytes history;

    cf_log_decode(object, &room, &files, &history, NULL);
    cf_file_list_free(&files);
    cf_buf_free(&room);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    cf_buf frame = {0};

    read_head(cf_bytes_of(data, size));
    read_log(cf_bytes_of(data, size));
    if (cf_buf_reserve(&frame, ZSTD_compressBound(size)) == 0)
        read_log(cf_bytes_of(frame.data, ZSTD_compress(frame.data, frame.cap, data, size, 1)));
    cf_buf_free(&frame);
    return 0;
}
