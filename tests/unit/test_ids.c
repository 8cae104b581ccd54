/* What ID lists mean. tests/test_ids.py follows them through the program. */
#include <zlib.h>

#include "plans/folder.h"
#include "plans/ids/list.h"
#include "tests/unit/scratch_folder.h"

typedef struct {
    const char *text;
    const char *ids;     /* each followed by '|' */
    const char *warning; /* a part of it, or NULL if there must be none */
} ListCase;

static void check_bytes(const ListCase *given, size_t size, const Source *source) {
    IdList list;
    Buffer warnings = {0}, joined = {0};
    Error error;
    CHECK_OK(ids_parse(&list, given->text, size, "list", source, &warnings, &error), error);
    for (size_t k = 0; k < list.count; k++)
        buffer_printf(&joined, "%s|", list.ids[k]);
    CHECK_TEXT(buffer_text(&joined), given->ids);
    if (!given->warning || !strstr(buffer_text(&warnings), given->warning))
        CHECK_TEXT(buffer_text(&warnings), given->warning ? given->warning : "");
    ids_free(&list);
    buffer_free(&warnings);
    buffer_free(&joined);
}

static void check_cases(const ListCase *cases, size_t count, const Source *source) {
    for (size_t k = 0; k < count; k++)
        check_bytes(&cases[k], strlen(cases[k].text), source);
}

static void each_line_of_a_plain_list_is_an_id(void) {
    static const ListCase cases[] = {
        {"", ""},
        {"1\n2", "1|2|"},
        {"\xef\xbb\xbf"
         "1\r\n\r\n 2\t\r3\xc2\xa0\n\x1a",
         "1|2|3|"},
        {"# chosen\n1 # the first\n  #2\na#b\n", "1|a#b|"},
        {"007\n7\n=1+1\n'=1\na,b\n\"q\"\næøå\nmy flat\n", "007|7|=1+1|'=1|a,b|\"q\"|æøå|my flat|"},
        {"name,area\n1,80\n", "name,area|1,80|"},
        {"2\n1\n2\n1\n3\n", "2|1|3|", "2 duplicate IDs, starting with '2'"},
        {"\xe6\xf8\xe5\n\x80\n", "æøå|€|", "Windows-1252"},
    };
    check_cases(cases, COUNT_OF(cases), NULL);
}

static void a_header_makes_a_table(void) {
    static const ListCase cases[] = {
        {"ID\n1\na,b\n\"c\"\n", "1|a,b|c|"},
        {"area, Building_ID \n80, 1\n,\n90,2,\n", "1|2|"},
        {"id;area\n1;80,5\n\"a;\"\"b\";9\n", "1|a;\"b|"},
        {"\tid\n0\t1\n\t2\n", "1|2|"},
        {"id,building_id\n0,a\n", "a|"},
        {"\"note\",\"id\"\n\"two\nlines\",\" 1\"\n", " 1|", "from line 2: a quoted cell spans lines"},
        {"# id,area\n1,80\n", "1|"},
        {"id,area\n# it's \"new\n1,80\nid,area\n2,90\n", "1|2|"},
        {"building_id,mean_temp\n'=1+1,3\n''a,3\n'b,3\n\"'-1,2\",3\n", "=1+1|'a|'b|-1,2|"},
        {"Flats, 2026\n\nid,area\n1,80\n", "1|", "1 line, from line 1: skipped as a title"},
        {"id,area\n1,80\n,90\n", "1|", "from line 3: skipped, with nothing in the ID column"},
        {"id,area\na,b,80\n", "a|", "from line 2: more cells than the header"},
        {"ticket,id\n#1,a\n\"#2\",b\n", "b|", "from line 2: skipped as a comment"},
    };
    check_cases(cases, COUNT_OF(cases), NULL);
}

static void the_plans_that_exist_settle_doubtful_lines(void) {
    static const char *const plans[] = {"1", "#2", "a #3", "'=4"};
    static const ListCase cases[] = {
        {"#1\n#2\na #3 # note\na #4\n", "#2|a #3|a|"},
        {"id\n1.0\n2.0\n", "1|2.0|", "1 line, from line 2: the ID is taken without its '.0'"},
        {"Building ID\n1\n", "Building ID|1|", "no header field building_id or id"},
        {"\n1;80\n", "1;80|", "no header field building_id or id"},
        {"1\nid\n2\n", "1|id|2|"},
        {"1\nid,area\n2,80\n", "2|", "title"},
        {"id,area\n#1,80\n#2,80\n'=4,80\n'=5,80\n", "#2|'=4|=5|"},
    };
    Error error;
    for (size_t k = 0; k < COUNT_OF(plans); k++) {
        PlanPaths paths;
        CHECK_OK(plan_paths(&paths, ".", plans[k], &error), error);
        scratch_write(paths.domain.text, "", 0);
        scratch_write(paths.interior.text, "", 0);
    }
    Source *source = folder_open(".", PIPES_READ, &error);
    check_cases(cases, COUNT_OF(cases), source);
    source_release(source);
}

static void wide_text_is_read_with_or_without_its_mark(void) {
    static const char little[] = "\xff\xfe"
                                 "a\0\n\0\x3c\xd8\xe0\xdf",
                      big[] = "\0a\0\r\0\n\0\xe6";
    check_bytes(&(ListCase){little, "a|🏠|"}, sizeof little - 1, NULL);
    check_bytes(&(ListCase){big, "a|æ|"}, sizeof big - 1, NULL);
}

static void what_is_no_list_is_refused(void) {
    static const char *const cases[][2] = {
        {"id,note\n1,\"open\n2,x\n", "list, line 2: a quote is opened"},
        {"PK\3\4", "list is a zip archive"},
        {"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"},
    };
    for (size_t k = 0; k < COUNT_OF(cases); k++) {
        IdList list;
        Buffer warnings = {0};
        Error error;
        CHECK(!ids_parse(&list, cases[k][0], strlen(cases[k][0]), "list", NULL, &warnings, &error));
        CHECK(strstr(error.message, cases[k][1]) && list.count == 0);
        buffer_free(&warnings);
    }
}

static void bad_ids_keep_their_rows_and_their_reasons(void) {
    static const char *const reasons[] = {"slash",    "control",  "control",  "not UTF-8", "NUL",
                                          "too long", "too long", "too long", NULL};
    static const char start[] = "../a\na\tb\na\xc2\x85\næ\xff\na\0b\n";
    Buffer text = {0}, warnings = {0};
    buffer_append(&text, start, sizeof start - 1);
    buffer_printf(&text, "%065d\n%0300d\n%0300d\n%064d\n", 1, 1, 2, 1);
    IdList list;
    Error error;
    CHECK_OK(ids_parse(&list, text.data, text.size, "list", NULL, &warnings, &error), error);
    CHECK(list.count == COUNT_OF(reasons) && warnings.size == 0);
    for (size_t k = 0; k < COUNT_OF(reasons); k++) {
        CHECK(id_check(list.ids[k], &error) == !reasons[k] && strlen(list.ids[k]) <= ID_STORED_BYTES);
        CHECK(!reasons[k] || strstr(error.message, reasons[k]));
    }
    ids_free(&list);
    buffer_free(&text);
}

static void the_checksum_is_of_the_ids_each_with_its_nul(void) {
    const IdList list = {(const char *[]){"ab", "c", "d"}, 3};
    CHECK(ids_checksum(&list, 2) == crc32(0, (const Bytef *)"ab\0c", 5));
}

static void the_index_finds_what_it_was_given_as_it_grows(void) {
    enum { COUNT = 1000 };
    char names[COUNT][16];
    IdIndex index = {0};
    Error error;
    for (int k = 0; k < COUNT; k++) {
        snprintf(names[k], sizeof names[k], "%d", k);
        CHECK(id_index_find(&index, names[k]) == -1);
        CHECK_OK(id_index_add(&index, names[k], (size_t)k, &error), error);
    }
    for (int k = 0; k < COUNT; k++)
        CHECK(id_index_find(&index, names[k]) == k);
    id_index_free(&index);
}

int main(void) {
    const Path folder = scratch_enter();
    RUN(each_line_of_a_plain_list_is_an_id);
    RUN(a_header_makes_a_table);
    RUN(the_plans_that_exist_settle_doubtful_lines);
    RUN(wide_text_is_read_with_or_without_its_mark);
    RUN(what_is_no_list_is_refused);
    RUN(bad_ids_keep_their_rows_and_their_reasons);
    RUN(the_checksum_is_of_the_ids_each_with_its_nul);
    RUN(the_index_finds_what_it_was_given_as_it_grows);
    scratch_leave(&folder);
}
