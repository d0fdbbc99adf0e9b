#include <simdjson.h>

#include <cerrno>
#include <cstring>
#include <new>
#include <string_view>

extern "C" {
#include "codec/text/text.h"
#include "src/format/json/json_parser.h"
#include "src/format/json/json_scan.h"
}

namespace
{

namespace od = simdjson::ondemand;
using simdjson::error_code;
using simdjson::SUCCESS;
using std::string_view;

static_assert(simdjson::SIMDJSON_PADDING <= CF_SLACK, "simdjson reads past the text");
/* A parser that one huge record made larger than this is not kept. */
constexpr size_t kept_capacity = 4U << 20;
constexpr size_t short_bytes = 32;

bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

struct walk {
    cf_buf *out;
    const char *last;  /* token that was looked at */
    const char *limit; /* of the text */

    [[gnu::always_inline]] void add(string_view text) const
    {
        if (out->cap - out->len > text.size()) {
            std::memcpy(out->data + out->len, text.data(), text.size());
            out->len += text.size();
        } else {
            cf_buf_add(out, text.data(), text.size());
        }
    }

    /* The input is padded too, and a copy of fixed size needs no branches. */
    void add_token(string_view token) const
    {
        if (token.size() > short_bytes || out->cap - out->len <= short_bytes)
            return add(token);
        std::memcpy(out->data + out->len, token.data(), short_bytes);
        out->len += token.size();
    }

    void add_quoted(string_view text) const
    {
        add("\"");
        add(text);
        add("\"");
    }

    error_code string(od::value &value, string_view token, bool cell) const
    {
        od::raw_json_string raw;
        string_view text;

        if (*cf_json_past_plain(token.data() + 1, &token.back()) == '"') {
            add_token(token);
            return value.get_raw_json_string().get(raw);
        }
        if (error_code error = value.get_string().get(text))
            return error;
        if (cell)
            add_quoted(text);
        else
            cf_text_string(text.data(), text.size(), CF_AS_JSON, out);
        return SUCCESS;
    }

    error_code literal(string_view token, bool cell) const
    {
        /* simdjson would check a number only while rounding it. */
        if (cf_json_past_number(token.data()) == token.data() + token.size() || token == "true" ||
            token == "false")
            add_token(token);
        else if (token == "null")
            add(cell ? "" : token);
        else if (token == "NaN" || token == "Infinity" || token == "-Infinity")
            add_quoted(token);
        else
            return is_digit(token[0]) || token[0] == '-' ? simdjson::NUMBER_ERROR
                                                         : simdjson::TAPE_ERROR;
        return SUCCESS;
    }

    error_code array(od::array items, unsigned depth)
    {
        string_view mark = "[";

        for (auto item : items) {
            od::value each;
            add(mark);
            mark = ",";
            if (error_code error = item.get(each); error || (error = value(each, depth + 1)))
                return error;
        }
        add(mark == "[" ? "[]" : "]");
        return SUCCESS;
    }

    error_code key_of(od::field &field, string_view *key) const
    {
        const char *start = field.key().raw(), *end = cf_json_past_plain(start, limit);

        *key = string_view(start, static_cast<size_t>(end - start));
        return *end == '"' ? SUCCESS : field.unescaped_key().get(*key);
    }

    /* A row's own object is given `members`. */
    error_code object(od::object fields, unsigned depth, cf_buf *members = nullptr)
    {
        string_view mark = "{", key;

        for (auto result : fields) {
            od::field field;
            if (error_code error = std::move(result).get(field);
                error || (error = key_of(field, &key)))
                return error;
            if (!members) {
                add(mark);
                mark = ",";
                cf_text_string(key.data(), key.size(), CF_AS_JSON, out);
                add(":");
            }
            if (error_code error = value(field.value(), depth + 1, members != nullptr))
                return error;
            if (!members)
                continue;
            if (members->cap - members->len < sizeof(cf_json_member) &&
                cf_buf_reserve(members, sizeof(cf_json_member)) < 0)
                return simdjson::MEMALLOC;
            new (members->data + members->len) cf_json_member{
                key.data(), static_cast<uint32_t>(key.size()), static_cast<uint32_t>(out->len)};
            members->len += sizeof(cf_json_member);
            add(",");
        }
        if (!members)
            add(mark == "{" ? "{}" : "}");
        return SUCCESS;
    }

    template <typename holder>
    error_code nested(holder &from, char bracket, unsigned depth, cf_buf *members = nullptr)
    {
        od::object fields;
        od::array items;

        if (depth > CF_JSON_DEPTH_MAX)
            return simdjson::DEPTH_ERROR;
        if (error_code error =
                bracket == '[' ? from.get_array().get(items) : from.get_object().get(fields))
            return error;
        return bracket == '[' ? array(items, depth) : object(fields, depth, members);
    }

    error_code value(od::value &each, unsigned depth, bool cell = false)
    {
        string_view token = each.raw_json_token();

        while (!token.empty() && static_cast<unsigned char>(token.back()) <= ' ' &&
               string_view(" \t\r\n").find(token.back()) != string_view::npos)
            token.remove_suffix(1);
        if (token.empty())
            return simdjson::TAPE_ERROR;
        last = token.data();
        if (token[0] == '{' || token[0] == '[')
            return nested(each, token[0], depth);
        if (token[0] != '"')
            return literal(token, cell);
        return token.size() > 1 && token.back() == '"' ? string(each, token, cell)
                                                       : simdjson::TAPE_ERROR;
    }
};

error_code parse(cf_json_parser *parser, cf_bytes text, cf_buf *out, cf_buf *members)
{
    const char *start = reinterpret_cast<const char *>(text.at), *next = start + text.left;
    walk walker = {out, start, next};
    od::document document;

    if (parser->simdjson && static_cast<od::parser *>(parser->simdjson)->capacity() > kept_capacity)
        cf_json_parser_free(parser);
    if (!parser->simdjson && !(parser->simdjson = new (std::nothrow) od::parser))
        return simdjson::MEMALLOC;
    auto *simd = static_cast<od::parser *>(parser->simdjson);
    error_code error = simd->iterate(start, text.left, text.left + CF_SLACK).get(document);
    if (!error)
        error = walker.nested(document, *start, 1, members);
    if (!error && document.current_location().get(next))
        next = start + text.left;
    parser->taken = static_cast<size_t>((error ? walker.last : next) - start);
    return out->failed ? simdjson::MEMALLOC : error;
}

} // namespace

int cf_json_parse_object(cf_json_parser *parser, cf_bytes text, cf_buf *cells, cf_buf *members,
                         cf_error *err)
{
    members->len = 0;
    switch (parse(parser, text, cells, members)) {
    case SUCCESS:
        return 0;
    case simdjson::MEMALLOC:
        return -ENOMEM;
    case simdjson::DEPTH_ERROR:
        return cf_fail(err, -EINVAL, " passes the limit of JSON nested %d deep", CF_JSON_DEPTH_MAX);
    case simdjson::STRING_ERROR:
        return cf_fail(err, -EINVAL,
                       " is not valid JSON: an escape is unknown, or is half of a character");
    case simdjson::NUMBER_ERROR:
        return cf_fail(err, -EINVAL, " is not valid JSON: a number is malformed");
    case simdjson::UNCLOSED_STRING:
    case simdjson::UNESCAPED_CHARS:
        return cf_fail(err, -EINVAL,
                       " is not valid JSON: a string is not closed, or holds a control character");
    default:
        return cf_fail(
            err, -EINVAL,
            " is not valid JSON: a comma, colon, bracket or value is missing or out of place");
    }
}

int cf_json_compact(cf_json_parser *parser, cf_bytes text, cf_buf *out)
{
    bool nested = text.left && (text.at[0] == '[' || text.at[0] == '{');
    error_code error = nested ? parse(parser, text, out, nullptr) : simdjson::TAPE_ERROR;

    if (error == simdjson::MEMALLOC)
        return -ENOMEM;
    return error || parser->taken < text.left ? -EINVAL : 0;
}

void cf_json_parser_free(cf_json_parser *parser)
{
    delete static_cast<od::parser *>(parser->simdjson);
    parser->simdjson = nullptr;
}
