// The readers of files, through their functions and through COPY.
#include <stdio.h>
#include <stdlib.h>

#include "fuzz.h"

// Nothing is committed, so one database serves every input.
static FreshetConnection *shared_connection(void) {
    static FreshetDatabase *database;
    static FreshetConnection *connection;
    if (connection) return connection;
    fuzz_require(fuzz_open(NULL, &database, &connection), "opening");
    fuzz_require(fuzz_run_sql(connection, "CREATE TABLE z AS SELECT * FROM t WHERE false"),
                 "a table");
    return connection;
}

// Each of `ways` is a query, or options of COPY. Gives whether any took the file.
static bool read_each_way(Text input, const char *const *ways) {
    static const char *const levels[] = {"portable", "avx2", "avx512"};
    FreshetConnection *connection = shared_connection();
    bool is_taken = false;
    freshet_set(connection, "cpu_level", levels[input.size % COUNT_OF(levels)]);
    fuzz_write_file("input", input);
    for (; *ways; ways++) {
        char sql[256];
        (void)snprintf(sql, sizeof sql,
                       **ways == '(' ? "BEGIN; COPY z FROM 'input' %s; TABLE z" : "%s", *ways);
        is_taken |= fuzz_run_sql(connection, sql);
        freshet_execute(connection, "ROLLBACK");
    }
    return is_taken;
}

static void export_seeds(SeedSink *sink, void *user, const char *const *options) {
    for (; *options; options++) {
        char sql[256];
        (void)snprintf(sql, sizeof sql, "COPY t TO 'seed' (%s)", *options);
        fuzz_require(fuzz_run_sql(shared_connection(), sql), sql);
        Text seed = fuzz_read_file("seed");
        sink(user, seed);
        free((void *)seed.data);
    }
}

static bool run_csv(Text input) {
    return read_each_way(
        input,
        (const char *[]){
            "SELECT * FROM read_csv('input')",
            ("SELECT * FROM read_csv('input', escape => '\\', null_padding => true, skip => 1, "
             "date_order => 'mdy', decimal_separator => ',', nullstr => 'NA', trim => false)"),
            "(FORMAT csv, HEADER, ON_ERROR ignore)", "(FORMAT text)", NULL});
}

static void make_csv_seeds(SeedSink *sink, void *user) {
    export_seeds(sink, user,
                 (const char *[]){"FORMAT csv, HEADER", "FORMAT text",
                                  "FORMAT csv, ENCODING 'UTF-16', DELIMITER ';'",
                                  "FORMAT csv, COMPRESSION zstd", NULL});
    sink(user,
         text_of("Title\r\n\r\na;b;c;d\r\n 1.234,5 ;\"x\"\"\ny\";31/01/2024 1:02 PM;3\" \xE9\r\n"
                 "-1e3;;5 Jan 2024;007\r\n;;;\r\n"));
}

static bool run_json(Text input) {
    return read_each_way(
        input, (const char *[]){"SELECT * FROM read_json('input')", "(FORMAT json)", NULL});
}

static void make_json_seeds(SeedSink *sink, void *user) {
    export_seeds(sink, user, (const char *[]){"FORMAT json", "FORMAT json, ARRAY", NULL});
    sink(user, text_of("{\"\\u0061\": -1.5e+3, \"b\": \"\\ud83d\\ude00\"}\n{ \"j\" : [{}, \"]\"], "
                       "\"e\": NaN}"));
}

static bool run_parquet(Text input) {
    return read_each_way(
        input,
        (const char *[]){
            "SELECT * FROM read_parquet('input')",
            "SELECT b FROM read_parquet('input') WHERE a > 3 AND b < 'x' AND w < 0 AND e < 9",
            "(FORMAT parquet)", NULL});
}

static void make_parquet_seeds(SeedSink *sink, void *user) {
    export_seeds(sink, user,
                 (const char *[]){"FORMAT parquet, COMPRESSION none",
                                  "FORMAT parquet, ROW_GROUP_SIZE 7", NULL});
}

static bool run_binary(Text input) {
    return read_each_way(input, (const char *[]){"(FORMAT binary)", NULL});
}

static void make_binary_seeds(SeedSink *sink, void *user) {
    export_seeds(sink, user, (const char *[]){"FORMAT binary", NULL});
}

const FuzzTarget csv_target = {"csv", run_csv, make_csv_seeds};
const FuzzTarget json_target = {"json", run_json, make_json_seeds};
const FuzzTarget parquet_target = {"parquet", run_parquet, make_parquet_seeds};
const FuzzTarget binary_target = {"binary", run_binary, make_binary_seeds};
