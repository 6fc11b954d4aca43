// fuzz/fuzz.h: each of the parsers, as a function of bytes.
// A target aborts on an internal error. Any other error is a right answer to bad input.
#pragma once

#include "base/text.h"
#include "freshet.h"

typedef void SeedSink(void *user, Text seed);

typedef struct {
    const char *name;
    bool (*run)(Text input); // Whether the input was taken, as every seed is.
    void (*make_seeds)(SeedSink *sink, void *user);
} FuzzTarget;

extern const FuzzTarget sql_target, pattern_target, csv_target, json_target, parquet_target,
    binary_target, protocol_target, database_target, slice_target;
extern const FuzzTarget *const fuzz_targets[]; // Ends with NULL.

void fuzz_require(bool condition, const char *what);

// With little memory and time. A NULL path is a database in memory that has the sample tables.
bool fuzz_open(const char *path, FreshetDatabase **database, FreshetConnection **connection);
void fuzz_fill(FreshetConnection *connection);        // Makes the sample tables.
void fuzz_check_error(FreshetConnection *connection); // After a call has failed.
bool fuzz_read_rows(FreshetStatement *statement);     // Its first ones. Gives whether it succeeded.
// Runs every statement and reads its first rows. Gives whether all succeeded.
bool fuzz_run_sql(FreshetConnection *connection, const char *sql);

// The working directory becomes a scratch one, which goes when the process ends.
void fuzz_enter_scratch(void);
void fuzz_remove(const char *path); // With all that is under it.
void fuzz_write_file(const char *path, Text bytes);
Text fuzz_read_file(const char *path); // The caller frees the data.
