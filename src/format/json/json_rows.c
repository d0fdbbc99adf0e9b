#include "src/format/json/json_rows.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "src/format/json/json_fast_path.h"
#include "src/format/report.h"

/* Where a column's value lies among those of a record. */
typedef struct place {
    uint32_t start, len;
    bool taken;
} place;

static bool is_named(const cf_names *names, size_t column, const cf_json_member *member)
{
    if (column >= names->count)
        return false;
    cf_bytes name = cf_names_at(names, column);
    return name.left == member->key_len && memcmp(name.at, member->key, name.left) == 0;
}

/* Keys mostly keep their order, so *column comes as a guess. */
static int find_column(cf_names *names, const cf_json_member *member, uint64_t line, size_t *column,
                       cf_error *err)
{
    if (!is_named(names, *column, member))
        *column = cf_names_find(names, member->key, member->key_len);
    if (*column < names->count)
        return 0;
    if (names->count == CF_COLUMNS_MAX)
        return cf_refuse_columns(line, err);
    if (member->key_len > CF_NAME_MAX)
        return cf_fail(err, -EINVAL,
                       "line %" PRIu64 ": key \"%s\" passes the limit of %d bytes in a name", line,
                       cf_excerpt_of(member->key, member->key_len).text, CF_NAME_MAX);
    return cf_check(err, cf_names_add(names, member->key, member->key_len));
}

static int find_places(cf_json_rows *rows, cf_grid_row *row, uint64_t line, cf_error *err)
{
    const cf_json_member *members = (const cf_json_member *)rows->members.data;
    size_t count = rows->members.len / sizeof *members,
           room = (rows->names.count + count) * sizeof(place);
    uint32_t start = row->start;

    if (cf_buf_reserve(&rows->places, room) < 0)
        return cf_check(err, -ENOMEM);
    place *places = memset(rows->places.data, 0, room);
    row->width = 0;
    for (size_t i = 0, column = 0; i < count; start = members[i++].end + 1, column++) {
        int rc = find_column(&rows->names, &members[i], line, &column, err);
        if (rc < 0)
            return rc;
        if (places[column].taken)
            return cf_fail(err, -EINVAL,
                           "line %" PRIu64
                           ": key \"%s\" comes twice in one object; remove or rename one",
                           line, cf_excerpt_of(members[i].key, members[i].key_len).text);
        places[column] = (place){start - row->start, members[i].end - start, true};
        row->width = CF_MAX(row->width, (uint32_t)column + 1);
    }
    return 0;
}

/* Lays the newest record's values out again, in the order of their columns. */
static int rearrange(cf_json_rows *rows, cf_grid_row *row, uint64_t line, cf_error *err)
{
    cf_buf *text = &rows->grid.text;
    int rc = find_places(rows, row, line, err);

    rows->scratch.len = 0;
    if (rc < 0 || (rc = cf_check(err, cf_buf_add(&rows->scratch, text->data + row->start,
                                                 text->len - row->start))) < 0)
        return rc;
    text->len = row->start;
    for (size_t i = 0; i < row->width; i++) {
        const place *at = (const place *)rows->places.data + i;
        cf_buf_add(text, rows->scratch.data + at->start, at->len);
        uint32_t end = (uint32_t)text->len;
        cf_buf_add(&rows->grid.ends, &end, sizeof end);
        cf_buf_byte(text, ',');
    }
    return cf_check(err, text->failed || rows->grid.ends.failed ? -ENOMEM : 0);
}

static int add_row(cf_grid *grid, cf_grid_row row, uint64_t line)
{
    int rc = cf_buf_add(&grid->lines, &line, sizeof line);

    return rc < 0 ? rc : cf_buf_add(&grid->rows, &row, sizeof row);
}

static int add_members(cf_json_rows *rows, cf_grid_row row, uint64_t line, cf_error *err)
{
    const cf_json_member *members = (const cf_json_member *)rows->members.data;
    cf_grid *grid = &rows->grid;
    size_t i = 0;
    int rc = 0;

    row.width = (uint32_t)(rows->members.len / sizeof *members);
    if (cf_buf_reserve(&grid->ends, row.width * sizeof(uint32_t)) < 0)
        return cf_check(err, -ENOMEM);
    for (; i < row.width && is_named(&rows->names, i, &members[i]); i++)
        ((uint32_t *)grid->ends.data)[row.first + i] = members[i].end;
    if (i == row.width)
        grid->ends.len += row.width * sizeof(uint32_t);
    else if ((rc = rearrange(rows, &row, line, err)) < 0)
        return rc;

    return cf_check(err, add_row(grid, row, line));
}

static int parse_record(cf_json_rows *rows, cf_error *err)
{
    const cf_json_piece *piece = (const cf_json_piece *)rows->chunk.pieces.data + rows->piece;
    cf_bytes text =
        cf_bytes_of(rows->chunk.text.data + piece->start + rows->offset, piece->len - rows->offset);
    cf_grid_row row = {(uint32_t)rows->grid.text.len,
                       (uint32_t)(rows->grid.ends.len / sizeof(uint32_t))};
    cf_error cause;

    if (text.at[0] != '{')
        return cf_json_refuse_row(piece->line, text.at[0], err);
    int rc = cf_json_fast_path(&rows->keys, text, &rows->grid);
    if (rc > 0) {
        row.width = (uint32_t)rc;
        rows->offset = 0;
        rows->piece++;
        return cf_check(err, add_row(&rows->grid, row, piece->line));
    }
    if (rc == 0)
        rc = cf_json_parse_object(&rows->parser, text, &rows->grid.text, &rows->members, &cause);
    if (rc == -EINVAL)
        return cf_fail(err, rc, "line %" PRIu64 "%s",
                       piece->line + cf_json_count_lines(text.at, rows->parser.taken),
                       cause.message);
    if (rc < 0)
        return cf_check(err, rc);
    rows->offset = rows->parser.taken < text.left ? rows->offset + rows->parser.taken : 0;
    rows->piece += rows->offset == 0;
    return add_members(rows, row, piece->line, err);
}

bool cf_json_rows_done(const cf_json_rows *rows)
{
    return rows->piece == rows->chunk.pieces.len / sizeof(cf_json_piece);
}

int cf_json_rows_parse(cf_json_rows *rows, cf_error *err)
{
    cf_grid *grid = &rows->grid;

    cf_grid_clear(grid);
    int rc = cf_check(err, cf_json_fast_path_keys(&rows->names, &rows->keys));
    if (rc == 0)
        rc = cf_check(err, cf_buf_reserve(&grid->text, 1));
    while (rc == 0 && !cf_json_rows_done(rows) && cf_grid_count(grid) < CF_PAGE_ROWS &&
           cf_grid_count(grid) * rows->names.count < CF_GRID_CELLS)
        rc = parse_record(rows, err);
    return rc;
}

void cf_json_rows_free(cf_json_rows *rows)
{
    cf_buf *buffers[] = {&rows->chunk.text, &rows->chunk.pieces, &rows->members,
                         &rows->places,     &rows->scratch,      &rows->keys};

    for (size_t i = 0; i < CF_COUNT(buffers); i++)
        cf_buf_free(buffers[i]);
    cf_names_free(&rows->names);
    cf_grid_free(&rows->grid);
    cf_json_parser_free(&rows->parser);
}
