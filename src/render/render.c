#include "src/render/render.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "src/render/readahead.h"

/* A range that lies in more portions is copied after all. */
#define LENT_MAX 32

struct cf_render {
    cf_form form;
    cf_map map;
    cf_readahead *readahead;
};

int cf_render_open(cf_view *view, const char *column, cf_source_format output, cf_render **out,
                   cf_error *err)
{
    cf_render *render = calloc(1, sizeof *render);

    *out = NULL;
    if (!render)
        return cf_check(err, -ENOMEM);
    int rc = cf_form_open(&render->form, view, column, &(cf_stream_options){.output = output}, err);
    if (rc == 0)
        rc = cf_map_open(&render->map, &render->form, err);
    if (rc == 0 && !(render->readahead = cf_readahead_new(&render->map)))
        rc = cf_check(err, -ENOMEM);
    if (rc < 0)
        cf_render_close(render);
    else
        *out = render;
    return rc;
}

void cf_render_close(cf_render *render)
{
    if (!render)
        return;
    cf_readahead_free(render->readahead);
    cf_map_close(&render->map);
    cf_form_close(&render->form);
    free(render);
}

uint64_t cf_render_size(const cf_render *render)
{
    const cf_map *map = &render->map;

    return render->form.head.len + map->size + (map->index ? map->index->footer.len : 0);
}

static size_t within(const cf_render *render, uint64_t offset, size_t len)
{
    uint64_t size = cf_render_size(render);

    return offset < size ? CF_MIN(len, size - offset) : 0;
}

static struct iovec part_of(const cf_buf *buf, uint64_t offset, size_t len)
{
    return (struct iovec){buf->data + offset, CF_MIN(len, buf->len - offset)};
}

/* Gives the first of a range's bytes that lie together. *part, which may be NULL, keeps them. */
static int pin(cf_render *render, uint64_t offset, size_t len, cf_part **part, struct iovec *bytes,
               cf_error *err)
{
    const cf_buf *head = &render->form.head;
    const cf_map *map = &render->map;
    uint64_t in_body = offset - head->len;

    *part = NULL;
    if (offset < head->len)
        *bytes = part_of(head, offset, len);
    else if (in_body >= map->size)
        *bytes = part_of(&map->index->footer, in_body - map->size, len);
    else if (map->index && map->index->has_body)
        *bytes = part_of(&map->index->body, in_body, len);
    else
        return cf_readahead_pin(render->readahead, in_body, len, part, bytes, err);
    return 0;
}

int cf_render_read(cf_render *render, uint64_t offset, void *buf, size_t len, size_t *got,
                   cf_error *err)
{
    len = within(render, offset, len);
    for (*got = 0; *got < len;) {
        struct iovec bytes;
        cf_part *part;
        int rc = pin(render, offset + *got, len - *got, &part, &bytes, err);
        if (rc < 0)
            return rc;
        memcpy((char *)buf + *got, bytes.iov_base, bytes.iov_len);
        *got += bytes.iov_len;
        cf_readahead_unpin(render->readahead, part);
    }
    return 0;
}

int cf_render_lend(cf_render *render, uint64_t offset, size_t len, cf_render_take take,
                   void *context, cf_error *err)
{
    struct iovec lent[LENT_MAX + 1];
    cf_part *parts[LENT_MAX];
    void *rest = NULL;
    int count = 0, rc = 0;

    for (len = within(render, offset, len); len > 0 && count < LENT_MAX; count++) {
        rc = pin(render, offset, len, &parts[count], &lent[count], err);
        if (rc < 0)
            goto out;
        offset += lent[count].iov_len;
        len -= lent[count].iov_len;
    }
    if (len > 0) {
        lent[count].iov_base = rest = malloc(len);
        rc = rest ? cf_render_read(render, offset, rest, len, &lent[count].iov_len, err)
                  : cf_check(err, -ENOMEM);
    }
    if (rc == 0)
        take(context, lent, count + (len > 0));
out:
    free(rest);
    while (count > 0)
        cf_readahead_unpin(render->readahead, parts[--count]);
    return rc;
}
