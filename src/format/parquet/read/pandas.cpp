#include "src/format/parquet/read/pandas.h"

#include <cerrno>
#include <new>
#include <simdjson.h>

namespace
{

void add(cf_buf *out, std::string_view text)
{
    cf_buf_add(out, text.data(), text.size());
}

bool has_length(const cf_pandas_range &range, int64_t stop, uint64_t rows)
{
    __int128 span = (__int128)stop - range.start, step = range.step;

    if (step < 0) {
        span = -span;
        step = -step;
    }
    return step != 0 && (span > 0 ? (span + step - 1) / step : 0) == (__int128)rows;
}

int find_range(cf_bytes json, uint64_t rows, cf_pandas_range *out, cf_buf *name, cf_buf *rest)
{
    simdjson::dom::parser parser;
    simdjson::dom::object top, index;
    simdjson::dom::element label;
    std::string_view kind;
    int64_t stop = 0;

    simdjson::error_code error = parser.parse(json.at, json.left).get(top);
    if (error)
        return error == simdjson::MEMALLOC ? -ENOMEM : 0;
    if (top["index_columns"].at(0).get(index) || index["kind"].get(kind) || kind != "range" ||
        index["name"].get(label) || label.is_null() || index["start"].get(out->start) ||
        index["stop"].get(stop) || index["step"].get(out->step) || !has_length(*out, stop, rows))
        return 0;
    add(name, label.is_string() ? std::string(label.get_string().value_unsafe())
                                : simdjson::minify(label));
    add(rest, "{\"index_columns\":[]");
    for (simdjson::dom::key_value_pair member : top) {
        if (member.key == "index_columns" || member.key.find_first_of("\"\\") != member.key.npos)
            continue;
        add(rest, ",\"" + std::string(member.key) + "\":" + simdjson::minify(member.value));
    }
    add(rest, "}");
    return name->failed || rest->failed ? -ENOMEM : 1;
}

} // namespace

int cf_pandas_find_range(cf_bytes json, uint64_t rows, cf_pandas_range *out, cf_buf *name,
                         cf_buf *rest)
{
    try {
        return find_range(json, rows, out, name, rest);
    } catch (const std::bad_alloc &) {
        return -ENOMEM;
    }
}
