/* How files are cut into rows and cells: dialects, headers, encodings, packing and JSON. */
#include <errno.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>

#include "codec/core/simd.h"
#include "codec/text/text.h"
#include "tests/support/source.h"
#include "tests/support/unit.h"

typedef struct example {
    const char *text;
    const char *names; /* NULL if it is refused */
    const char *rows;  /* or words of the refusal */
    const char *said;  /* words of the report; NULL if it must be empty */
    cf_source_options options;
} example;

static cf_field fields[] = {{.name = "id", .type = {.kind = CF_INT64}},
                            {.name = "photo", .type = {.kind = CF_BLOB}},
                            {.name = "code", .type = {.kind = CF_STRING}}};
static const cf_schema target = {fields, 3, 3};
#define READ(...)                                                                                  \
    {                                                                                              \
        .text = __VA_ARGS__                                                                        \
    }
#define REFUSED(text, ...) READ(text, NULL, __VA_ARGS__)
static const cf_source_type a_is_bool = {"a", {.kind = CF_BOOL}};
#define AS_BOOL .options = {.types = &a_is_bool, .type_count = 1}
#define APPEND .options = {.header = CF_HEADER_IF_NAMED, .target = &target}

static const example dialects[] = {
    READ("a,b\r1,x\r2,y", "a b", "1|x\n2|y\n"),
    READ("a,b\r\n1,x\n2,\"y\"\r\n", "a b", "1|x\n2|y\n"),
    READ("a,b\n5\" nail,6\"\"\n", "a b", "5\" nail|6\"\"\n"),
    READ("\"a\nb\",c\n1,2\n", "a_b c", "1|2\n", "renamed column 1"),
    READ("a,a,a_2\n1,2,3\n", "a a_3 a_2", "1|2|3\n", "to a_3"),
    READ(",\n1,2\n", "column_1 column_2", "1|2\n", "renamed"),
    READ("a|b\nx,y|2\n", "a b", "x,y|2\n", "delimiter: pipe"),
    READ("a, b;c\n1,5;2\n2,5;3\n", "a, b c", "1.5|2\n2.5|3\n", "delimiter: semicolon"),
    READ("a;b\n\"x;y\";\"z\"\n", "a b", "x;y|z\n", "semicolon"),
    READ("note\nx;y\nz;w\n", "note", "x;y\nz;w\n"),
    READ("tag list\nx;y\nz;w\nu\nv\n", "tag list", "x;y\nz;w\nu\nv\n"),
    READ("price; net\n1\n2\n", "price; net", "1\n2\n"),
    READ("id,tags\nx,a|b|c\ny,d|4|5\n", "id tags", "x|a|b|c\ny|d|4|5\n"),
    REFUSED("a;b\n1;2;3\n", "line 2 has 3 cells"),
    READ("sep=:\na:b\n1,2:3\n", "a b", "1.2|3\n", "sep="),
    READ("a\n1\n\n2\n\n", "a", "1\n\\N\n2\n\\N\n"),
    READ("\n\na,b\n1,2\n  \n,\n,,,\n", "a b", "1|2\n\\N|\\N\n", "skipped 4 blank rows"),
    READ("a,b\n\"1\",1\n\"\",\"\"\n", "a b", "1|1\n\\N|\n", "since every value is quoted"),
    READ("a,b\n1,2\n3,n/a\n", "a b", "1|2\n3|n/a\n", "line 3 holds \"n/a\""),
    REFUSED("1,2\n3,4\n", "--no-header"),
    READ("1,2\n3.5,4\n", "1 2", "3.5|4\n", "--no-header"),
    READ("x\\ty\t\\N\n\t1\n", "column_1 column_2", "x\\ty|\\N\n|1\n",
         .options.format = CF_SOURCE_TEXT),
    READ("a,b\tc\n\"x\ty\"\t1\n", "a,b c", "x\\ty|1\n", .options.name = "T.TSV"),
    REFUSED("a,b\n\"x\ny\",1\n2\n", "line 4 has 1 cell, but the header has 2"),
    REFUSED("a,b\n1,\"x\n2,\"y\"\n", "line 2: the quote that opens here"),
    REFUSED("a,b\n1,\"x\"y\n", "--quote none"),
    REFUSED("\n\n", "empty"),
    READ("a\nt\nF\n1\n0\n", "a", "true\nfalse\ntrue\nfalse\n", AS_BOOL),
    REFUSED("a\n2\n", "does not fit bool", AS_BOOL),
    REFUSED("a,b\n1,2\n3,4,\n", "--ragged pad to drop empty cells"),
    READ("a,b\n1,2,\n3\n5,6,,\n", "a b", "1|2\n3|\\N\n5|6\n", "at the end of 3 rows",
         .options.ragged = CF_RAGGED_PAD),
    REFUSED("a,b\n1,2,,x\n", "--skip 1 --no-header", .options.ragged = CF_RAGGED_PAD),
    READ("a,b\n1,2\n\x1a", "a b", "1|2\n", "skipped 1 blank row"),
};

static const example marks[] = {
    READ("a;b\n1,234;x\n", "a b", "1.234|x\n", "commas as decimal marks"),
    READ("a;b\n1,234;0.5\n", "a b", "1,234|0.5\n", "--decimal"),
    READ("a;b\n1.234;0,5\n", "a b", "1.234|0.5\n", "a: kept as a string"),
    READ("a\tb\n1,234\tx\n", "a b", "1,234|x\n", "a: kept as a string"),
    READ("a\tb\n1,234\t0,5\n", "a b", "1.234|0.5\n", "a: read commas"),
    READ("a,b\n\"1,2\",x\n", "a b", "1,2|x\n", "--decimal"),
    READ("a,b\n\"1,2\",x\n", "a b", "1.2|x\n", .options.point = ','),
    READ("a;b\n1.234,50;x\n", "a b", "1234.50|x\n", "groups of digits"),
    READ("a;b\n1.234,50;1.234\n2,50;5\n", "a b", "1234.50|1234\n2.50|5\n", "b: dropped the marks"),
    READ("a\tb\n1.234.567\t1.200\n", "a b", "1234567|1.200\n", "b: kept as a string"),
    READ("a;b\n1,234.50;1,234\n", "a b", "1234.50|1,234\n", "b: kept as a string"),
    READ("a;b\n2.500;x\n12;y\n", "a b", "2.500|x\n12|y\n", "the decimal mark is in doubt"),
    READ("a;b\n2.500;x\n12;y\n", "a b", "2.5|x\n12|y\n", "semicolon", .options.point = '.'),
    READ("a;b\n2.500;0.5\n12;1.5\n", "a b", "2.5|0.5\n12|1.5\n", "semicolon"),
    READ("a;b\n2.500;x\n", "a b", "2.500|x\n", "they may group thousands"),
    READ("a\tb\n192.168.100.200\t1.200\n\t3\n", "a b", "192.168.100.200|1.2\n\\N|3\n", "tab"),
};

static const example titles[] = {
    READ("Yield\na,b\nx,1\n", "a b", "x|1\n", "skipped line 1 as a title: Yield"),
    READ("Yield report\n\na;b\nx;y\n", "a b", "x|y\n", "title"),
    READ("# yield\na;b\nx;y\n", "a b", "x|y\n", "title"),
    READ("my tags\na;b\nc;d\n", "my tags", "a;b\nc;d\n"),
    REFUSED("Full name\nBob,a\nAl,b\n", "--skip N to pass over a title"),
    READ("Yield,,\n,,\na,b,c\nx,y,z\n", "a b c", "x|y|z\n", "title"),
    READ("Yield by year\n\nfarm,2023,2024\nx,1,2\n", "farm 2023 2024", "x|1|2\n", "title"),
    READ("Yield, 2024\na;b\nx;1\ny;2\n", "a b", "x|1\ny|2\n", "title"),
    READ("Yield | 2024\na,b\nx,1\n", "a b", "x|1\n", "title"),
    REFUSED("name\nann\ncy,x\ndi,4\n", "line 3"),
    READ("name,\nann,x\nbob,y\n", "name column_2", "ann|x\nbob|y\n", "renamed"),
    REFUSED("a\n1,2\n3,4\n", "line 2 has 2 cells"),
    REFUSED("a,b\nx,y,z\nu,v,w\n", "line 2 has 3 cells"),
    REFUSED("full name\nLee, Ann\nRay, Bob\n", "line 2"),
    REFUSED("id\n1\n2\nx,y\nz,3\n", "line 4"),
    REFUSED("name\nann\nbob\ncy,x\ndi,4\n", "line 4"),
    REFUSED("full name\nAnn Lee\nx,y\n", "line 3"),
};

static const example appends[] = {
    READ("1,007\n", "id code", "1|007\n", APPEND),
    READ("1,a;b\n", "id code", "1|a;b\n", APPEND),
    READ("1;a\n", "id code", "1|a\n", "semicolon", APPEND),
    READ("code,more, id\n1.50,2,3\n", "code more id", "1.50|2|3\n", "renamed", APPEND),
    READ("\n", "id code", "", "blank", APPEND),
    READ("", "id code", "", .options = {.format = CF_SOURCE_JSONL, .target = &target}),
    READ("{\"id\":\"4\",\"code\":1.50}", "id code", "4|1.50\n", APPEND),
    REFUSED("id,other\n1,2\n", "column id: line 1: \"id\" does not fit int64", APPEND),
    REFUSED("1,2,3\n", "but the dataset has 2", APPEND),
};

static const example json[] = {
    READ("{\"b\":1}\n\n{\"a\":\"\",\"b\":null}\r\n{}", "b a", "1|\\N\n\\N|\n\\N|\\N\n"),
    READ("[\n{\"a\": [ {\"b\" : \"\\u00e9\\n\"}, 1.50, {} ]},\n{\"a\": 2}]", "a",
         "[{\"b\":\"é\\\\n\"},1.50,{}]\n2\n", "kept as a string"),
    READ("{\"a\":NaN}\n{\"a\":\"-Infinity\"}\n{\"a\":1.50}", "a", "NaN\n-Infinity\n1.5\n"),
    READ("{\"a\":\"1.50\",\"b\":\"TRUE\",\"c\":\"Nan\",\"d\":\"2024-03-01T10:00\"}", "a b c d",
         "1.50|TRUE|Nan|2024-03-01 10:00:00\n"),
    READ("{\"a\":\"\\ud83c\\udf31 \\\\ud83c \\\"}\"}", "a", "🌱 \\\\ud83c \"}\n"),
    READ("{\"a\":1,\"a \":2,\"\":3}", "a a_2 column_3", "1|2|3\n", "renamed"),
    READ("junk \"\n{\"a\":1}", "a", "1\n", .options = {.format = CF_SOURCE_JSONL, .skip = 1}),
    REFUSED("{\"a\":1}\n{\"a\":1,\"a\":2}", "line 2: key \"a\" comes twice"),
    REFUSED("{\"a\":\"\\ud83c x\"}", "half of a character"),
    REFUSED("{\"a\":\"\\udf31\"}", "half of a character"),
    REFUSED("{\"a\":1}\n{\"a\":\n\n01}", "line 4 is not valid JSON"),
    REFUSED("{\"a\":1}\n{\"a\":2\n", "line 2: the JSON is truncated"),
    REFUSED("[{\"a\":1},", "truncated"),
    REFUSED("{\"a\":1}\n7", "line 2: a row is not a JSON object"),
    REFUSED("{\"a\":1}\ntru", "line 2 is not valid JSON"),
    REFUSED("[[1,2]]", "not a JSON object"),
    REFUSED("[]", "empty"),
    READ("{\"a\":1}\n", "a", "1\n", .options.name = "t.json"),
    REFUSED("{\"rows\":{\"a\":1}}", "one object", .options.name = "t.json"),
    REFUSED("{\"a\":1}", "JSON, despite its name", .options.name = "t.csv"),
};

static const example encodings[] = {
    READ("a\n\x80 caf\xe9\n", "a", "€ café\n", "Windows-1252"),
    READ("a\n\x84gro\xdf\x93 \xe4\n", "a", "„groß“ ä\n", "Windows-1252"),
    READ("a\n\xb3\xf3\x64\xbc\n", "a", "łódź\n", .options.encoding = "ISO-8859-2"),
    REFUSED("a\ncafé\ncaf\xe9\n", "line 3: byte 0xE9"),
    REFUSED("a\ncaf\xe9\ncafé\n", "line 3: the text is UTF-8 here"),
    REFUSED("a\nمرحبا\ncaf\xe9\n", "line 3: byte 0xE9"),
    REFUSED("a\ncaf\xe9\nمرحبا\n", "line 3: the text is UTF-8 here"),
    REFUSED("a\n안녕\n안\xeb\x85", "line 3: byte 0xEB"),
    REFUSED("a\nภาษา\ncaf\xe9\n", "line 3: byte 0xE9"),
    READ("a\n\xab\xa0\xe9t\xe9\xa0\xbb\n", "a", "«\u00a0été\u00a0»\n", "Windows-1252"),
    REFUSED("a\n\x81\n", "line 2: byte 0x81"),
    REFUSED("a\n", "unknown encoding", .options.encoding = "no-such"),
    REFUSED("\x01\x02\xff\xf0\x03", "binary"),
    REFUSED("PK\x03\x04", "save it as CSV"),
    REFUSED("a\n", "Parquet", .options.name = "t.parquet"),
    REFUSED("a\n", "not compressed", .options.name = "t.csv.gz"),
};

#define WITH(...) .options = {__VA_ARGS__}

static const example around[] = {
    READ("Account:,12\nOpening:,3.50\n\nday,item,sum\n2031-01-02,x,1\n", "day item sum",
         "2031-01-02|x|1\n", "line 2 as a title: Opening:,3.50"),
    READ("Account,12\nCurrency,EUR\n\nitem,sum\nx,1\ny,2\n", "item sum", "x|1\ny|2\n", "Currency"),
    READ("Site,Quay,,,\nUnit,4,,,\nday,a,b,c,d\n2031-01-02,1,2,3,4\n", "day a b c d",
         "2031-01-02|1|2|3|4\n", "Site"),
    READ("2,3,,,\na,b,c,d,e\n1,2,3,4,5\n", "a b c d e", "1|2|3|4|5\n", "title: 2,3"),
    READ("lat,lon,height\n52.5,13.4,38\n\nday,t\n2031-01-02,1\n2031-01-03,2\n2031-01-04,3\n",
         "day t", "2031-01-02|1\n2031-01-03|2\n2031-01-04|3\n", "lat"),
    REFUSED("a,b\n1,2\n3,4\n\nx,y,z\n1,2,3\n4,5,6\n", "second table; give --skip 4"),
    READ("a,b\n1,2\n3,4\n\nx,y,z\n1,2,3\n", "x y z", "1|2|3\n", WITH(.skip = 4)),
    REFUSED("a,b\nx,1\ny,2,3\nz,none\nu,4\nv,5\nw,6\n", "line 3 has 3 cells"),
    READ("# by Ann, Bob\nname,city\nx,y\n", "name city", "x|y\n", "comment"),
    READ("# say,\"hi\" to\n#id,n\n1,2\n# lost\n3,4\n", "#id n", "1|2\n3|4\n", "1 comment among"),
    READ("#hue,name\n#f00,red\nblue,sky\n", "#hue name", "#f00|red\nblue|sky\n"),
    READ("hue,n\n#f00,1\n#0f0,2\n", "hue n", "#f00|1\n#0f0|2\n"),
    REFUSED("hue,n\n#f00,1\n#0f0\n", "line 3 has 1 cell"),
    READ("% x,y\na,b\n1,2\n% 3,4\n", "a b", "1|2\n", "comment", WITH(.comment = '%')),
    READ("# note\nn\n1\n2\n", "n", "1\n2\n", "# note"),
    READ("# t\n# year n\n2030 1\n2031 5\n", "year n", "2030|1\n2031|5\n", "spaces"),
    READ("name,mass\n,kg\nx,1\n", "name mass", "x|1\n", "line 2 as units"),
    READ("name,n\nx,unknown\ny,1\nz,2\n", "name n", "x|unknown\ny|1\nz|2\n", "--null 'unknown'"),
    REFUSED("a,b\nlow,high\n1,2\n3,4\n", "--units-row"),
    READ("a,b\nlow,high\n1,2\n3,4\n", "a b", "1|2\n3|4\n", "units", WITH(.units_row = true)),
    READ("a,b\nm,s\n1,2\n", "a b", "m|s\n1|2\n", "but for", WITH(.header = CF_HEADER_GIVEN)),
    READ("2031-01-02,1.5,x\n2031-01-03,2.5,y\n", "column_1 column_2 column_3",
         "2031-01-02|1.5|x\n2031-01-03|2.5|y\n", "--header"),
    READ("7,x\n8,y\n", "7 x", "8|y\n", WITH(.header = CF_HEADER_GIVEN)),
    READ("farm,2023\nx,5\n", "farm 2023", "x|5\n", "looks like data"),
    READ("farm,2031-01-01\nx,5\n", "farm 2031-01-01", "x|5\n"),
    REFUSED("Ada,ada@example.org\nBo,\nCy,cy@example.org\n", "since \"ada@example.org\" is like"),
    REFUSED("https://example.org/a\nhttps://example.org/bc\n", "--no-header or --header"),
    REFUSED("x,707-K21-88\ny,315-b40-07\n", "--no-header or --header"),
    READ("x,707-K21-88\ny,315-b40-07\nz,none\n", "x 707-K21-88", "y|315-b40-07\nz|none\n"),
    READ("sha256,sample_1\nab1234,sample_2\n", "sha256 sample_1", "ab1234|sample_2\n"),
    READ("a@b.c,n\nd@e.f,1\n", "a@b.c n", "d@e.f|1\n"),
    REFUSED("# calls\nDB1X,K07\nDC2AB,B31\nDL4Y,none\n", "line 2 may be a row or a header"),
    READ("Q1,Q2\nA1,B2\n", "Q1 Q2", "A1|B2\n"),
    READ("md5,iso2\n9e107d9d,NO\n", "md5 iso2", "9e107d9d|NO\n"),
    REFUSED("# spans\n#\n1990:01 1990:07\n1991:03 1992:11\n", "line 3 may be a row"),
    READ("# spans\n#\n1990:01 1990:07\n1991:03 1992:11\n", "column_1",
         "1990:01 1990:07\n1991:03 1992:11\n", "--delimiter spaces",
         .options.header = CF_HEADER_NONE),
    READ("# by me, today\n# calls\nx,y\n", "column_1 column_2", "x|y\n", "skipped line 1",
         .options.header = CF_HEADER_NONE),
    READ("#\n1\n2\n", "#", "1\n2\n"),
    REFUSED("3\nx\t1\ny\t2\nz\t3\n", "give --skip 1 if it is a title"),
    READ("user\na:1:x\nb:2:y\nc:3:z\n", "user", "a:1:x\nb:2:y\nc:3:z\n", "--delimiter ':'"),
    REFUSED("a:b\nx,y:1\nz:2\n", "give --delimiter C if another character"),
    READ("---\nname: t\n---\na,b\nx,1\ny,2\n", "a b", "x|1\ny|2\n", "skipped line 2"),
    REFUSED(",a note,\n,goes on,\n1,2,3\n4,5,6\n7,8,9\n1,2,3\n", "seems to be a title"),
    REFUSED("id,400,410,420\nx,5,3,9\n", "--no-header or --header"),
    READ("\"a\" \"b\"\n\"1\" \"x y\" 2\n\"2\" \"z\" 3\n", "column_1 a b", "1|x y|2\n2|z|3\n",
         "row names"),
    REFUSED("a,b\n1,x,5\n2,y,6\n", "--row-names"),
    REFUSED("\"a\",\"b\"\n\"1\",\"x\",\"5\"\n\"2\",\"y\",\"6\"\n", "--row-names"),
    READ("a,b\nr,x,5\n", "column_1 a b", "r|x|5\n", "renamed", WITH(.row_names = true)),
    READ("a,n\nx,1\n\ufeffa,n\ny,2\n", "a n", "x|1\ny|2\n", "1 repeat of the header"),
};

static const example footers[] = {
    READ("a,n\nx,1\n\nMade on Monday\nby Ann, Bob and Cy\n", "a n", "x|1\n", "line 5 as a footer"),
    READ("a|n\nx|1\nFile made: 1200|\n", "a n", "x|1\n", "footer"),
    READ("id,n\n1,2\nTotal,2\n", "id n", "1|2\n", "footer: Total,2"),
    READ("id,n\n1,2\n,\n\"Source: a\nsurvey\",\n", "id n", "1|2\n", "footer"),
    READ("id,n\n1,2\n(1 row)\n", "id n", "1|2\n", "footer"),
    READ("a,n\nx,1\nNew York,\n", "a n", "x|1\nNew York|\\N\n"),
    READ("a,n\n1,\"x\n\nSee the note: y\"\n", "a n", "1|x\\n\\nSee the note: y\n"),
    REFUSED("a,b,n\nx,y,1\nz,w\n", "line 3 has 2 cells"),
    REFUSED("a,n\nx,1\nNew Yo", "line 3 has 1 cell"),
    REFUSED("id,b,n\n1,y,1\n\n2,w\n", "line 4 has 2 cells"),
    REFUSED("id,b,n\n1,y,1\n2,w\n\nMade on Monday\n", "line 3 has 2 cells"),
    REFUSED("id,n\n1,2\n\nMade on Monday\n3,4\n", "line 4 has 1 cell"),
    READ("a,n\nx,1\nend\n", "a n", "x|1\n", "footer", WITH(.footer_given = true, .footer = 1)),
    READ("id,n\n1,2\nTotal,2\n", "id n", "1|2\nTotal|2\n", "but for 1 cell",
         WITH(.footer_given = true)),
};

static const example between[] = {
    READ(" a   b\n 1  10\n22   5\n", "a b", "1|10\n22|5\n", "delimiter: spaces"),
    READ("home town  n\nNew York   1\nOslo       2\n", "home town n", "New York|1\nOslo|2\n",
         "spaces"),
    READ("a     n\n----  --\nx     1\n", "a n", "x|1\n", "----"),
    READ("full name\nAnn Lee\nBob Ray\n", "full name", "Ann Lee\nBob Ray\n"),
    READ("room name\nRoom 1\nRoom 2\n", "room name", "Room 1\nRoom 2\n", "--delimiter spaces"),
    READ("a n\nx 1\n", "a n", "x|1\n", WITH(.aligned = true)),
    REFUSED("a  b  c\n1  2  3\n4     6\n7  8  9\n", "line 3 has 2 cells"),
    READ("a, b\n1, \"x, \"\"y\"\"\" \n", "a b", "1|x, \"y\"\n", "spaces around"),
    READ("a, b\n1, \"x\"\n", "a b", "1| \"x\"\n", "renamed", WITH(.quote = '"')),
    READ("a,b\n\"x\\\"y\\\\\",u\\,v\n\\N,\"\\N\"\n", "a b", "x\"y\\\\|u,v\n\\N|\\\\N\n",
         "backslashes"),
    READ("a,b\n\"C:\\\",x\n", "a b", "C:\\\\|x\n"),
    READ("a,b\n1,2,\n3,4,\n", "a b", "1|2\n3|4\n", "at the end of each row"),
    READ("a,b,\n1,2,\n", "a b", "1|2\n", "at the end of each row"),
    READ("a\tb\n1\t\"x\" y\n", "a b", "1|\"x\" y\n", "quotes as plain text"),
    REFUSED("a\tb\n1\t\"x\n2\ty\"\n", "--quote none"),
    READ("a\tb\n1\t\"x\n2\ty\"\n", "a b", "1|x\\n2\\ty\n", "tab", WITH(.quote = '"')),
};

static const example within[] = {
    READ("a,b\n\"1,234\",x\n12,y\n", "a b", "1234|x\n12|y\n", "groups of digits"),
    READ("a,b\n\"1,234\",x\n\"-1,000.5\",y\n", "a b", "1234|x\n-1000.5|y\n", "groups of digits"),
    READ("a,b\n\"1,234\",x\n", "a b", "1,234|x\n", "--decimal"),
    READ("a,b\n\"1,234\",x\n", "a b", "1234|x\n", "groups", WITH(.point = '.')),
    READ("a;b\n1 234,5;1'000\n", "a b", "1234.5|1000\n", "groups"),
    READ("a,b\n555 123 456,\"1,23\"\n", "a b", "555 123 456|1,23\n", "may not be numbers"),
    READ("a\n1\n***\n-\n***\n", "a", "1\n***\n-\n***\n",
         "but for 3 cells: line 3 holds \"***\", line 4 holds \"-\"; for nulls there, give --null "
         "'***' --null '-'"),
    READ("a\n4471E8\n", "a", "447100000000\n", "4471E8 on line 2 may be a code"),
    READ("a\n3.1\n3.10\n", "a", "3.1\n3.1\n", "3.10 on line 3"),
    READ("a,b\n1,NA\n", "a b", "1|\\N\n", "nothing else"),
    READ("\xf2\xee\xe2\xe0\xf0\n\xe3\xe2\xee\xe7\xe4\xfc\n\xec\xee\xeb\xee\xf2\xee\xea\n", "товар",
         "гвоздь\nмолоток\n", "WINDOWS-1251"),
    READ("a\nJos\xe9\nS\xe3o\nS\xf8ren\nNi\xf1o\n", "a", "José\nSão\nSøren\nNiño\n",
         "Windows-1252"),
    READ("a\nC:\\\x95\x5c\n", "a", "C:\\\\表\n", WITH(.encoding = "Shift_JIS")),
};

static const example appended_headers[] = {
    READ("ID,Code\n1,x\n", "id code", "1|x\n", "took ID for column id", APPEND),
    REFUSED("code\nx\n", "lacks column id; name every column, or use colfs import --append",
            APPEND),
    READ("1,x\n", "id code", "1|x\n", "as a row", WITH(.target = &target)),
    READ("p,q\n1,x\n", "p q", "1|x\n", WITH(.target = &target)),
    REFUSED("p,q\nr,s\n", "--no-header", WITH(.target = &target)),
    READ(",a@b.c\n,d@e.f\n", "id code", "\\N|a@b.c\n\\N|d@e.f\n", "as a row",
         WITH(.target = &target)),
    READ("p,q\nr,s\n", "p q", "r|s\n", WITH(.target = &target, .header = CF_HEADER_GIVEN)),
};

static const example wrapped[] = {
    READ("{\"n\":2,\"r\":{\"docs\":[{\"a\":1},\n{\"a\":2}]},\"tags\":[1]}", "a", "1\n2\n",
         "under r.docs, and skipped the rest of an object with n, r, tags"),
    READ("{\"r\":[{\"a\":1}]}", "r", "[{\"a\":1}]\n", "--nested", WITH(.format = CF_SOURCE_JSONL)),
    READ("{\"r\":[{\"a\":1}]}\n{\"r\":[]}", "r", "[{\"a\":1}]\n[]\n", "--nested"),
    REFUSED("{\"r\":[{\"a\":1}],\"s\":[{\"b\":2}]}", "(r, s); name one with --records"),
    READ("{\"r\":[{\"a\":1}],\"s\":[{\"b\":2}]}", "b", "2\n", WITH(.records = "s")),
    REFUSED("{\"r\":[{\"a\":1}]}", "check --records", WITH(.records = "s")),
    REFUSED("{\"r\":[{\"a\":1}]", "truncated"),
    READ("{\"a\":1} {\"a\":2}\n{\"a\":3}", "a", "1\n2\n3\n"),
    REFUSED("{\"a\":1},{\"a\":2}\n{\"a\":3}", "line 1 is not valid JSON"),
    REFUSED("{\"a\":{\"b\":1}\n{\"a\":3}", "line 1"),
    REFUSED("{\"a\":\"b\":1}", "not valid JSON"),
    REFUSED("{\"a\":[1,]}", "not valid JSON"),
    REFUSED("{\"a\":1 2}", "not valid JSON"),
    REFUSED("[{\"a\":1}{\"a\":1}]", "not valid JSON"),
};

static test_outcome got;

static void check(const example *examples, size_t count)
{
    bool failed = false;

    for (const example *e = examples; e < examples + count; e++) {
        test_source_table(e->text, strlen(e->text), e->options, &got);
        const char *report = (const char *)got.report.data;
        bool right = got.rc == -EINVAL && strstr(got.err.message, e->rows);
        if (e->names)
            right = got.rc == 0 && strcmp((char *)got.names.data, e->names) == 0 &&
                    strcmp((char *)got.rows.data, e->rows) == 0 &&
                    (e->said ? strstr(report, e->said) != NULL : !*report);
        if (!right)
            print_error("%s\ngave %s\n%s%s%s\n", e->text, got.names.data, got.rows.data, report,
                        got.err.message);
        failed |= !right;
    }
    assert_false(failed);
}

#define TABLE_TEST(name, examples)                                                                 \
    static void name(void **state)                                                                 \
    {                                                                                              \
        (void)state;                                                                               \
        check(examples, CF_COUNT(examples));                                                       \
    }

TABLE_TEST(dialects_are_detected, dialects)
TABLE_TEST(a_mark_that_may_group_thousands_is_not_guessed_at, marks)
TABLE_TEST(titles_are_skipped_but_never_a_header_or_a_row, titles)
TABLE_TEST(appends_follow_the_target, appends)
TABLE_TEST(json_objects_are_rows, json)
TABLE_TEST(encodings_are_detected_and_other_files_refused, encodings)
TABLE_TEST(the_table_is_found_among_other_lines, around)
TABLE_TEST(a_footer_is_skipped_but_never_a_damaged_row, footers)
TABLE_TEST(other_ways_to_part_cells_are_detected, between)
TABLE_TEST(cells_are_read_or_explained, within)
TABLE_TEST(an_appended_header_is_no_row_and_a_row_no_header, appended_headers)
TABLE_TEST(wrapped_records_are_found_and_bad_json_refused, wrapped)

/* Adds one random cell as CSV, and as the column text that it must be read as. */
static void add_random_cell(uint64_t *seed, cf_buf *csv, cf_buf *expected)
{
    static const char *const parts[] = {"x", "yz", "\"", ",", "\n", "\r", "\r\n", "é", "🌱", "\\"};
    cf_buf cell = {0};

    cf_buf_printf(&cell, "%s", test_random(seed) % 4 ? "c" : "\"");
    for (uint64_t left = test_random(seed) % 9; left; left--)
        cf_buf_printf(&cell, "%s", parts[test_random(seed) % (left % 4 ? 3 : CF_COUNT(parts))]);
    if (cell.data[0] == '"' || strpbrk((char *)cell.data, ",\r\n"))
        cf_text_string(cell.data, cell.len, CF_AS_CSV, csv);
    else
        cf_buf_add(csv, cell.data, cell.len);
    cf_text_string(cell.data, cell.len, CF_AS_COLUMN, expected);
    cf_buf_free(&cell);
}

static void random_table(size_t rows, cf_buf *csv, cf_buf *expected)
{
    static const char *const line_ends[] = {"\n", "\r\n", "\r"};
    uint64_t seed = 2;

    cf_buf_printf(csv, "a,b,c\n");
    for (size_t cell = 1; cell <= 3 * rows; cell++) {
        add_random_cell(&seed, csv, expected);
        cf_buf_printf(csv, "%s", cell % 3 ? "," : line_ends[test_random(&seed) % 3]);
        cf_buf_printf(expected, "%s", cell % 3 ? "|" : "\n");
    }
}

static void every_kernel_finds_the_cells_and_counts_the_lines(void **state)
{
    cf_buf csv = {0}, expected = {0}, words = {0};
    cf_simd best = cf_simd_level();
    size_t lines = 1;

    (void)state;
    random_table(30000, &csv, &expected);
    size_t len = csv.len;
    for (size_t i = 0; i < len; i++)
        lines += csv.data[i] == '\n' || (csv.data[i] == '\r' && csv.data[i + 1] != '\n');
    cf_buf_printf(&csv, "short,row\n");
    cf_buf_printf(&words, "line %zu has 2 cells", lines);
    for (cf_simd level = 0; level < CF_SIMD_LEVELS && cf_simd_use(level); level++) {
        test_source_table(csv.data, len, (cf_source_options){0}, &got);
        assert_int_equal(got.restarts, 0);
        assert_true(strcmp((char *)got.rows.data, (char *)expected.data) == 0);
        test_source_table(csv.data, csv.len, (cf_source_options){0}, &got);
        assert_non_null(strstr(got.err.message, (char *)words.data));
    }
    cf_simd_use(best);
    cf_buf_free(&csv);
    cf_buf_free(&expected);
    cf_buf_free(&words);
}

static void many_late_contradictions_cost_one_restart(void **state)
{
    cf_buf csv = {0};

    (void)state;
    cf_buf_printf(&csv, "a,b,c,d\n");
    for (int row = 0; row < 60000; row++)
        cf_buf_printf(&csv, "%s,%s,%s,%s\n", row == 10000 ? "1.5" : "1", row == 30000 ? "x" : "2",
                      row == 59999 ? "true" : "", row == 59999 ? "caf\xe9" : "tea");
    test_source_table(csv.data, csv.len, (cf_source_options){0}, &got);
    assert_string_equal(got.types.data, "float64 string bool string");
    assert_string_equal(strstr((char *)got.rows.data, "true"), "true|café\n");
    assert_int_equal(got.count, 60000);
    assert_int_equal(got.restarts, 1);
    cf_buf_free(&csv);
}

static void what_follows_a_long_table_is_judged_wherever_its_grids_end(void **state)
{
    cf_buf csv = {0};

    (void)state;
    for (uint64_t rows = CF_PAGE_ROWS - 2; rows <= CF_PAGE_ROWS + 1; rows++) {
        csv.len = 0;
        cf_buf_printf(&csv, "a,b,\n");
        for (uint64_t row = 1; row <= rows; row++)
            cf_buf_printf(&csv, "1,2,%s\n", row == rows ? "late" : "");
        cf_buf_printf(&csv, "\nMade on Monday\nby Ann\n");
        test_source_table(csv.data, csv.len, (cf_source_options){0}, &got);
        assert_string_equal(got.names.data, "a b column_3");
        assert_int_equal(got.count, rows);
        assert_non_null(strstr((char *)got.rows.data, "1|2|late\n"));
        assert_non_null(strstr((char *)got.report.data, "as a footer: by Ann"));
    }
    cf_buf_free(&csv);
}

static void keys_keep_their_order_however_chunks_are_parsed(void **state)
{
    cf_buf text = {0};

    (void)state;
    for (int row = 0; row < 6 * CF_PAGE_ROWS; row++)
        cf_buf_printf(&text, "{\"k%d\":%d}\n", row / CF_PAGE_ROWS, row);
    test_source_table(text.data, text.len, (cf_source_options){0}, &got);
    assert_string_equal(got.names.data, "k0 k1 k2 k3 k4 k5");
    assert_int_equal(got.count, 6 * CF_PAGE_ROWS);
    assert_non_null(strstr((char *)got.rows.data, "\n\\N|\\N|\\N|30000|\\N|\\N\n"));
    cf_buf_free(&text);
}

static void add_member(cf_compression compression, const void *text, size_t len, cf_buf *out)
{
    z_stream gzip = {.next_in = (void *)text, .avail_in = (uInt)len, .avail_out = (uInt)len + 99};

    assert_int_equal(cf_buf_reserve(out, len + 99), 0);
    if (compression == CF_ZSTD) {
        out->len += ZSTD_compress(out->data + out->len, len + 99, text, len, 1);
        return;
    }
    gzip.next_out = out->data + out->len;
    assert_int_equal(deflateInit2(&gzip, 1, Z_DEFLATED, 31, 8, Z_DEFAULT_STRATEGY), Z_OK);
    assert_int_equal(deflate(&gzip, Z_FINISH), Z_STREAM_END);
    out->len += gzip.total_out;
    deflateEnd(&gzip);
}

static void members_are_joined_and_every_truncation_is_refused(void **state)
{
    (void)state;
    for (cf_compression kind = CF_GZIP; kind <= CF_ZSTD; kind++) {
        cf_source_options options = {.name = kind == CF_GZIP ? "t.csv.gz" : "t.csv.zst"};
        cf_buf packed = {0};
        add_member(kind, "a,b\n1,x\n2", 9, &packed);
        size_t joint = packed.len;
        add_member(kind, "0,y\n", 4, &packed);
        test_source_table(packed.data, packed.len, options, &got);
        assert_string_equal(got.rows.data, "1|x\n20|y\n");
        for (size_t len = 0; len < packed.len; len++) {
            test_source_table(packed.data, len, options, &got);
            assert_non_null(strstr(got.err.message, len == joint ? "line 3" : "truncated"));
        }
        cf_buf_printf(&packed, "trailing junk");
        test_source_table(packed.data, packed.len, options, &got);
        assert_non_null(strstr(got.err.message, "damaged"));
        cf_buf_free(&packed);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dialects_are_detected),
        cmocka_unit_test(a_mark_that_may_group_thousands_is_not_guessed_at),
        cmocka_unit_test(titles_are_skipped_but_never_a_header_or_a_row),
        cmocka_unit_test(appends_follow_the_target),
        cmocka_unit_test(json_objects_are_rows),
        cmocka_unit_test(encodings_are_detected_and_other_files_refused),
        cmocka_unit_test(the_table_is_found_among_other_lines),
        cmocka_unit_test(a_footer_is_skipped_but_never_a_damaged_row),
        cmocka_unit_test(other_ways_to_part_cells_are_detected),
        cmocka_unit_test(cells_are_read_or_explained),
        cmocka_unit_test(an_appended_header_is_no_row_and_a_row_no_header),
        cmocka_unit_test(wrapped_records_are_found_and_bad_json_refused),
        cmocka_unit_test(what_follows_a_long_table_is_judged_wherever_its_grids_end),
        cmocka_unit_test(keys_keep_their_order_however_chunks_are_parsed),
        cmocka_unit_test(every_kernel_finds_the_cells_and_counts_the_lines),
        cmocka_unit_test(many_late_contradictions_cost_one_restart),
        cmocka_unit_test(members_are_joined_and_every_truncation_is_refused),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);

    test_outcome_free(&got);
    return failed;
}
