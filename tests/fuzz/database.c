// A database's files, after the damage that the input describes. Whatever still reads must give the
// answer of the sound database, or of the one before its last commit, whose log record may be lost.
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "fuzz.h"

enum { MOST_FILES = 16, ANSWER_SIZE = 64 };

typedef struct {
    uint8_t file, operation, byte;
    uint8_t offset[3];
} Damage;

static struct {
    struct {
        char path[300];
        Text bytes;
    } files[MOST_FILES];
    size_t file_count;
    char answers[2][ANSWER_SIZE];
} sound;

static bool read_answer(FreshetConnection *connection, char answer[ANSWER_SIZE]) {
    static const char sql[] = "SELECT md5(string_agg(concat(t, upper(b), d + 1, date_part('week', "
                              "g), j -> 'k', y[2], w / 3, k, sum), '' ORDER BY a, k)) FROM t, v";
    FreshetStatement *statement = NULL;
    bool is_read = freshet_prepare(connection, sql, &statement, NULL) == FRESHET_OK &&
                   freshet_step(statement) == FRESHET_ROW;
    const char *text = is_read ? freshet_column_text(statement, 0, NULL) : NULL;
    (void)snprintf(answer, ANSWER_SIZE, "%s", text ? text : "");
    freshet_finalize(statement);
    return is_read;
}

// The files are taken while the database is open, so that its log holds a commit.
static void make_sound_database(void) {
    FreshetDatabase *database;
    FreshetConnection *connection;
    fuzz_require(fuzz_open("sound", &database, &connection), "creating");
    fuzz_fill(connection);
    fuzz_require(fuzz_run_sql(connection, "INSERT INTO t (a, b) SELECT i, 'row ' || i % 9 FROM "
                                          "generate_series(13, 300) i; CHECKPOINT") &&
                     read_answer(connection, sound.answers[0]) &&
                     fuzz_run_sql(connection,
                                  "SET synchronous_commit = on; UPDATE t SET c = 7 WHERE a < 3") &&
                     read_answer(connection, sound.answers[1]),
                 "writing");
    // In order of name, so that a finding means the same files wherever it is replayed.
    struct dirent **entries;
    int count = scandir("sound", &entries, NULL, alphasort);
    fuzz_require(count > 0 && count <= MOST_FILES, "listing");
    for (int i = 0; i < count; free(entries[i++])) {
        if (entries[i]->d_name[0] == '.') continue;
        char *path = sound.files[sound.file_count].path;
        (void)snprintf(path, sizeof sound.files[0].path, "sound/%s", entries[i]->d_name);
        sound.files[sound.file_count++].bytes = fuzz_read_file(path);
    }
    free((void *)entries);
    freshet_close(database, NULL);
}

static void write_damaged(size_t index, Text input) {
    Text bytes = sound.files[index].bytes;
    char *data = malloc(bytes.size + 1);
    fuzz_require(data != NULL, "memory");
    bytes.data = memcpy(data, bytes.data, bytes.size);
    for (size_t at = 0; at + sizeof(Damage) <= input.size && bytes.size > 0; at += sizeof(Damage)) {
        const Damage *damage = (const Damage *)(input.data + at);
        if (damage->file % sound.file_count != index) continue;
        size_t offset =
            (size_t)(damage->offset[0] | damage->offset[1] << 8 | damage->offset[2] << 16) %
            bytes.size;
        if (damage->operation == UINT8_MAX)
            bytes.size = offset;
        else if (damage->operation > INT8_MAX)
            memset(data + offset, damage->byte,
                   MIN((size_t)damage->operation, bytes.size - offset));
        else
            data[offset] = (char)(data[offset] ^ damage->byte);
    }
    fuzz_write_file(sound.files[index].path, bytes);
    free(data);
}

static bool run_database(Text input) {
    if (sound.file_count == 0) make_sound_database();
    fuzz_remove("sound");
    fuzz_require(mkdir("sound", S_IRWXU) == 0, "making a directory");
    for (size_t i = 0; i < sound.file_count; i++) write_damaged(i, input);

    FreshetDatabase *database;
    FreshetConnection *connection;
    char answer[ANSWER_SIZE];
    if (!fuzz_open("sound", &database, &connection)) return false;
    bool is_read = read_answer(connection, answer);
#ifndef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION // Which turns the checksums off.
    fuzz_require(!is_read || name_equal(answer, sound.answers[0]) ||
                     name_equal(answer, sound.answers[1]),
                 "damage gives an error, and not another answer");
#endif
    bool is_sound = freshet_check(connection) == FRESHET_OK;
    freshet_close(database, NULL);
    return is_read && is_sound;
}

// Each of these changes no bit.
static void make_database_seeds(SeedSink *sink, void *user) {
    static const Damage seed[] = {{0, .offset = {9}}, {1, .offset = {40}}, {2, .offset = {0, 1}}};
    sink(user, (Text){(const char *)seed, sizeof seed});
}

const FuzzTarget database_target = {"database", run_database, make_database_seeds};
