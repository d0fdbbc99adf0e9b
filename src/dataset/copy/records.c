#include "src/dataset/copy/records.h"

#include <ctype.h>
#include <string.h>

static void put_bytes(cf_buf *out, cf_bytes bytes)
{
    cf_buf_sized(out, bytes.at, bytes.left);
}

static int64_t get_number(cf_bytes *in)
{
    return (int64_t)cf_bytes_bounded(in, CF_HISTORY_NUMBER_MAX);
}

void cf_history_put_sections(cf_buf *out, const cf_history_sections *sections)
{
    cf_buf_varint(out, (uint64_t)sections->since);
    cf_buf_uid(out, sections->since_uid);
    cf_buf_varint(out, sections->last_column);
    put_bytes(out, sections->versions);
    put_bytes(out, sections->vacuumed);
    put_bytes(out, sections->content);
    for (size_t kind = 0; kind < CF_ITEM_KINDS; kind++)
        put_bytes(out, sections->items[kind]);
}

void cf_history_get_sections(cf_bytes *in, cf_history_sections *out)
{
    out->since = get_number(in);
    out->since_uid = cf_bytes_uid(in);
    out->last_column = (uint32_t)cf_bytes_bounded(in, UINT32_MAX);
    out->versions = cf_bytes_sized(in);
    out->vacuumed = cf_bytes_sized(in);
    out->content = cf_bytes_sized(in);
    for (size_t kind = 0; kind < CF_ITEM_KINDS; kind++)
        out->items[kind] = cf_bytes_sized(in);
    in->failed |= in->left > 0;
}

void cf_history_put_version(cf_buf *out, const cf_history_version *version)
{
    const cf_version *v = &version->version;
    const uint64_t numbers[] = {v->number,       v->time,      v->op,        v->end,
                                v->rows,         v->sealed,    v->fragments, v->tail_bytes,
                                v->rows_changed, v->rewritten, v->action};

    for (size_t i = 0; i < CF_COUNT(numbers); i++)
        cf_buf_varint(out, numbers[i]);
    cf_buf_uid(out, v->uid);
    cf_buf_uid(out, v->parent);
    put_bytes(out, version->schema);
    put_bytes(out, version->detail);
    put_bytes(out, version->message);
}

void cf_history_get_version(cf_bytes *in, cf_history_version *out)
{
    cf_version *v = &out->version;

    *v = (cf_version){.number = get_number(in)};
    v->time = (int64_t)cf_bytes_varint(in);
    v->op = (cf_op)cf_bytes_bounded(in, CF_OPS - 1);
    v->end = cf_bytes_bounded(in, INT64_MAX / 2);
    v->rows = cf_bytes_bounded(in, v->end);
    v->sealed = cf_bytes_bounded(in, v->end);
    v->fragments = cf_bytes_bounded(in, v->sealed);
    v->tail_bytes = cf_bytes_bounded(in, INT64_MAX / 2);
    v->rows_changed = (int64_t)cf_bytes_bounded(in, (uint64_t)v->number);
    v->rewritten = (int64_t)cf_bytes_bounded(in, (uint64_t)v->number);
    v->action = (int64_t)cf_bytes_varint(in);
    v->uid = cf_bytes_uid(in);
    v->parent = cf_bytes_uid(in);
    out->schema = cf_bytes_sized(in);
    out->detail = cf_bytes_sized(in);
    out->message = cf_bytes_sized(in);
    in->failed |= v->end - v->sealed > CF_PAGE_ROWS || cf_uid_is_none(v->uid);
}

void cf_history_put_run(cf_buf *out, const cf_vacuumed_run *run)
{
    cf_buf_varint(out, (uint64_t)run->first);
    cf_buf_varint(out, (uint64_t)run->last);
    cf_buf_uid(out, run->uid);
    cf_buf_varint(out, (uint64_t)run->time);
}

void cf_history_get_run(cf_bytes *in, cf_vacuumed_run *out)
{
    out->first = get_number(in);
    out->last = get_number(in);
    out->uid = cf_bytes_uid(in);
    out->time = (int64_t)cf_bytes_varint(in);
    in->failed |= out->first < 1 || out->last < out->first;
}

void cf_history_put_item(cf_buf *out, const cf_item_record *item)
{
    cf_buf_varint(out, (uint64_t)item->column << 1 | (item->key.bytes != NULL));
    if (item->key.bytes)
        cf_buf_sized(out, item->key.bytes, item->key.len);
    else
        cf_buf_varint(out, (uint64_t)item->key.number);
    cf_buf_varint(out, (uint64_t)item->born);
    cf_buf_varint(out, (uint64_t)item->died);
    put_bytes(out, item->value);
}

void cf_history_get_item(cf_bytes *in, cf_item_record *out)
{
    uint64_t column = cf_bytes_bounded(in, (uint64_t)UINT32_MAX << 1 | 1);

    *out = (cf_item_record){.column = (uint32_t)(column >> 1)};
    if (column & 1) {
        cf_bytes key = cf_bytes_sized(in);
        out->key = CF_KEY_BYTES(key.at, key.left);
    } else {
        out->key = CF_KEY(cf_bytes_bounded(in, INT64_MAX - 1));
    }
    out->born = get_number(in);
    out->died = get_number(in);
    out->value = cf_bytes_sized(in);
    in->failed |= out->died ? out->died <= out->born : out->born == 0;
}

void cf_history_put_tag(cf_buf *out, const cf_history_tag *tag)
{
    cf_buf_sized(out, tag->name, strlen(tag->name));
    cf_buf_varint(out, (uint64_t)tag->number);
    cf_buf_uid(out, tag->uid);
}

void cf_history_get_tag(cf_bytes *in, cf_history_tag *out)
{
    out->name[0] = '\0';
    cf_bytes_text(in, out->name, sizeof out->name);
    out->number = get_number(in);
    out->uid = cf_bytes_uid(in);
    in->failed = in->failed || cf_name_check("tag", out->name, NULL) < 0 ||
                 isdigit((unsigned char)out->name[0]) || out->name[0] == '@';
}
