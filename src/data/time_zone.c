// Zones come from TZif files (RFC 8536), or from the POSIX rules that also end those files.
#include "data/time_zone.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/file.h"
#include "data/floating.h"
#include "data/scanner.h"

enum { ZONE_FILE_LIMIT = 256 * 1024, ZONE_NAME_LIMIT = 255, TZIF_TYPE_SIZE = 6 };

// The moment in each year at which a rule changes the offset.
typedef struct {
    char form; // 'M' by month, week and weekday; 'J' by day with no leap day; else by day from 0.
    int64_t month, week, day;
    int32_t seconds;
} RuleDate;

typedef struct {
    ZoneOffset standard, daylight;
    RuleDate start, end;
    bool has_daylight;
} Rule;

struct TimeZone {
    const char *name;
    uint32_t transition_count;
    int64_t *transitions; // In seconds, ascending.
    const uint8_t *offset_numbers;
    ZoneOffset *offsets; // The first applies before any transition.
    bool has_rule;       // It applies after the last transition.
    Rule rule;
    bool is_abbreviation; // Whose meaning has changed.
};

static const ZoneOffset utc_offset = {0, "UTC"};

static int64_t rule_date_in(const RuleDate *date, int32_t year) {
    int64_t day = date_from_civil(year, 1, 1) + date->day;
    if (date->form == 'J') day += (year_is_leap(year) && date->day >= 60) - 1;
    if (date->form == 'M') {
        int64_t first = date_from_civil(year, (int32_t)date->month, 1);
        day = first + floor_remainder(date->day - date_weekday(first), 7) + (date->week - 1) * 7;
        if (day - first >= days_in_month(year, (int32_t)date->month)) day -= 7;
    }
    return day * SECONDS_PER_DAY + date->seconds;
}

static const ZoneOffset *rule_at(const Rule *rule, int64_t seconds) {
    if (!rule->has_daylight) return &rule->standard;
    int64_t local_day = floor_divide(seconds + rule->standard.offset, SECONDS_PER_DAY);
    int32_t year = date_to_civil((int32_t)local_day).year;
    int64_t start = rule_date_in(&rule->start, year) - rule->standard.offset;
    int64_t end = rule_date_in(&rule->end, year) - rule->daylight.offset;
    bool is_daylight =
        start < end ? seconds >= start && seconds < end : seconds >= start || seconds < end;
    return is_daylight ? &rule->daylight : &rule->standard;
}

static const ZoneOffset *zone_at_second(const TimeZone *zone, int64_t seconds) {
    if (!zone) return &utc_offset;
    uint32_t low = 0, high = zone->transition_count;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (zone->transitions[middle] <= seconds)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == zone->transition_count && zone->has_rule) return rule_at(&zone->rule, seconds);
    return &zone->offsets[low == 0 ? 0 : zone->offset_numbers[low - 1]];
}

const ZoneOffset *time_zone_at(const TimeZone *zone, int64_t utc) {
    return zone_at_second(zone, floor_divide(utc, MICROSECONDS_PER_SECOND));
}

static int32_t offset_of_local(const TimeZone *zone, int64_t local) {
    // No zone changes its offset twice within two days.
    int64_t seconds = floor_divide(local, MICROSECONDS_PER_SECOND);
    int32_t before = zone_at_second(zone, seconds - SECONDS_PER_DAY)->offset;
    int32_t after = zone_at_second(zone, seconds + SECONDS_PER_DAY)->offset;
    if (before == after) return after;
    return zone_at_second(zone, seconds - after)->offset == after ? after : before;
}

// An abbreviation means what it meant at that moment, even in a skipped hour.
int32_t time_zone_offset_of_local(const TimeZone *zone, int64_t local) {
    int32_t offset = offset_of_local(zone, local);
    if (!zone || !zone->is_abbreviation || !timestamp_is_in_range(local)) return offset;
    return time_zone_at(zone, local - offset * MICROSECONDS_PER_SECOND)->offset;
}

Status time_zone_to_local(Error *error, const TimeZone *zone, int64_t utc, int64_t *local) {
    *local = utc;
    if (!zone || !timestamp_is_finite(utc)) return STATUS_OK;
    int64_t shift = time_zone_at(zone, utc)->offset * MICROSECONDS_PER_SECOND;
    return timestamp_check(error, (Int128)utc + shift, local);
}

Status time_zone_to_utc(Error *error, const TimeZone *zone, int64_t local, int64_t *utc) {
    *utc = local;
    if (!zone || !timestamp_is_finite(local)) return STATUS_OK;
    int64_t shift = time_zone_offset_of_local(zone, local) * MICROSECONDS_PER_SECOND;
    return timestamp_check(error, (Int128)local - shift, utc);
}

const char *time_zone_name(const TimeZone *zone) { return zone ? zone->name : "UTC"; }

bool time_zone_find_abbreviation(Text name, int32_t *offset) {
    static const struct {
        char name[6];
        int16_t minutes;
    } abbreviations[] = {
        {"z", 0},      {"utc", 0},    {"gmt", 0},     {"ut", 0},      {"uct", 0},    {"zulu", 0},
        {"est", -300}, {"edt", -240}, {"cst", -360},  {"cdt", -300},  {"mst", -420}, {"mdt", -360},
        {"pst", -480}, {"pdt", -420}, {"akst", -540}, {"akdt", -480}, {"hst", -600}, {"ast", -240},
        {"adt", -180}, {"nst", -210}, {"ndt", -150},  {"brt", -180},  {"wet", 0},    {"west", 60},
        {"bst", 60},   {"cet", 60},   {"cest", 120},  {"met", 60},    {"mest", 120}, {"mez", 60},
        {"mesz", 120}, {"eet", 120},  {"eest", 180},  {"msd", 240},   {"wat", 60},   {"sast", 120},
        {"eat", 180},  {"ist", 120},  {"idt", 180},   {"pkt", 300},   {"ict", 420},  {"hkt", 480},
        {"sgt", 480},  {"pht", 480},  {"awst", 480},  {"jst", 540},   {"kst", 540},  {"acst", 570},
        {"acdt", 630}, {"aest", 600}, {"aedt", 660},  {"nzst", 720},  {"nzdt", 780},
    };
    for (size_t i = 0; i < COUNT_OF(abbreviations); i++) {
        *offset = abbreviations[i].minutes * 60;
        if (text_equal_ignoring_case(name, abbreviations[i].name)) return true;
    }
    return false;
}

static void set_abbreviation(ZoneOffset *offset, Text name) {
    (void)snprintf(offset->abbreviation, sizeof offset->abbreviation, "%.*s", TEXT_ARGUMENTS(name));
}

static bool is_not_closing_angle(char c) { return c != '>'; }

static bool scan_rule_name(Scanner *scanner, ZoneOffset *offset) {
    bool is_quoted = scanner_accept(scanner, '<');
    set_abbreviation(
        offset, scanner_take_while(scanner, is_quoted ? is_not_closing_angle : ascii_is_letter));
    return !is_quoted || scanner_accept(scanner, '>');
}

static bool scan_rule_time(Scanner *scanner, int32_t *result) {
    int sign = scanner_sign(scanner);
    int64_t hours, minutes = 0, seconds = 0;
    if (!scanner_number(scanner, &hours)) return false;
    if (scanner_accept(scanner, ':') && !scanner_number(scanner, &minutes)) return false;
    if (scanner_accept(scanner, ':') && !scanner_number(scanner, &seconds)) return false;
    if (hours > 167 || minutes > 59 || seconds > 59) return false;
    *result = sign * (int32_t)(hours * 3600 + minutes * 60 + seconds);
    return true;
}

static bool scan_rule_offset(Scanner *scanner, ZoneOffset *offset) {
    if (!scan_rule_time(scanner, &offset->offset)) return false;
    offset->offset = -offset->offset;
    return true;
}

static bool scan_rule_date(Scanner *scanner, RuleDate *date) {
    if (!scanner_accept(scanner, ',')) return false;
    date->form = scanner_peek(scanner);
    if (scanner_accept(scanner, 'M')) {
        bool is_whole = scanner_number(scanner, &date->month) && scanner_accept(scanner, '.') &&
                        scanner_number(scanner, &date->week) && scanner_accept(scanner, '.');
        if (!is_whole || date->month < 1 || date->month > 12 || date->week < 1 || date->week > 5)
            return false;
    } else {
        scanner_accept(scanner, 'J');
    }
    return scanner_number(scanner, &date->day) && date->day <= 365 &&
           (!scanner_accept(scanner, '/') || scan_rule_time(scanner, &date->seconds));
}

static bool parse_rule(Text text, Rule *rule) {
    Scanner scanner = scanner_of(text);
    // A rule that names no dates follows the United States.
    *rule = (Rule){.start = {'M', 3, 2, 0, 7200}, .end = {'M', 11, 1, 0, 7200}};
    if (!scan_rule_name(&scanner, &rule->standard) || !scan_rule_offset(&scanner, &rule->standard))
        return false;
    if (scanner_is_done(&scanner)) return true;
    rule->has_daylight = true;
    rule->daylight.offset = rule->standard.offset + 3600;
    if (!scan_rule_name(&scanner, &rule->daylight) || !rule->daylight.abbreviation[0]) return false;
    bool has_offset = !scanner_is_done(&scanner) && scanner_peek(&scanner) != ',';
    if (has_offset && !scan_rule_offset(&scanner, &rule->daylight)) return false;
    return scanner_is_done(&scanner) ||
           (scan_rule_date(&scanner, &rule->start) && scan_rule_date(&scanner, &rule->end) &&
            scanner_is_done(&scanner));
}

static uint64_t read_big_endian(Reader *reader, size_t size) {
    uint64_t number = 0;
    for (size_t i = 0; i < size; i++) number = number << 8 | reader_byte(reader);
    return number;
}

typedef struct {
    size_t flag_count, leap_count, transition_count, type_count, letter_count;
} ZoneHeader;

static bool read_header(Reader *reader, ZoneHeader *header) {
    if (!text_equal(reader_take(reader, 4), text_of("TZif")) || reader_byte(reader) < '2')
        return false;
    reader_take(reader, 15);
    header->flag_count = read_big_endian(reader, 4);
    header->flag_count += read_big_endian(reader, 4);
    header->leap_count = read_big_endian(reader, 4);
    header->transition_count = read_big_endian(reader, 4);
    header->type_count = read_big_endian(reader, 4);
    header->letter_count = read_big_endian(reader, 4);
    return header->type_count > 0 && header->leap_count == 0 &&
           header->type_count + header->transition_count < reader_remaining(reader);
}

static Status parse_zone_file(Arena *arena, Text bytes, TimeZone *zone, bool *is_valid) {
    Reader reader = reader_of(bytes);
    ZoneHeader header;
    if (!read_header(&reader, &header)) return STATUS_OK;
    // The first block repeats the second with 32-bit times.
    reader_take(&reader, header.transition_count * 5 + header.type_count * TZIF_TYPE_SIZE +
                             header.letter_count + header.flag_count);
    if (!read_header(&reader, &header)) return STATUS_OK;
    zone->transition_count = (uint32_t)header.transition_count;
    TRY(ARENA_NEW(arena, zone->transitions, header.transition_count));
    TRY(ARENA_NEW(arena, zone->offsets, UINT8_MAX + 1)); // So that any number in the file is safe.
    for (size_t i = 0; i < header.transition_count; i++)
        zone->transitions[i] = (int64_t)read_big_endian(&reader, 8);
    zone->offset_numbers = (const uint8_t *)reader_take(&reader, header.transition_count).data;
    Reader types = reader_of(reader_take(&reader, header.type_count * TZIF_TYPE_SIZE));
    Text letters = reader_take(&reader, header.letter_count);
    for (size_t i = 0; i < header.type_count && i <= UINT8_MAX; i++) {
        zone->offsets[i].offset = (int32_t)read_big_endian(&types, 4);
        size_t start = read_big_endian(&types, 2) & UINT8_MAX;
        if (start < letters.size)
            set_abbreviation(&zone->offsets[i], (Text){letters.data + start, letters.size - start});
    }
    reader_take(&reader, header.flag_count);
    *is_valid = !reader.has_failed;
    Text footer = text_trim(reader_take(&reader, reader_remaining(&reader)));
    zone->has_rule = parse_rule(footer, &zone->rule);
    return STATUS_OK;
}

// Follows a name down from the directory, ignoring case. Matching only what a directory lists
// keeps the name from leading anywhere else. `*path` is NULL if there is no such file.
static Status find_zone_file(Arena *arena, const char *name, const char **path) {
    const FileSystem *files = &posix_file_system;
    for (;; name++) {
        PathKind kind;
        NameList entries = {0};
        TRY(files->inspect(files, arena->context, *path, &kind));
        if (kind == PATH_DIRECTORY) TRY(files->list(files, arena, *path, &entries));
        size_t size = strcspn(name, "/");
        const char *match = NULL;
        LIST_EACH (entry, entries) {
            if (strlen(*entry) == size && strncasecmp(*entry, name, size) == 0) match = *entry;
        }
        if (!match) break;
        TRY(ALLOCATED(*path = arena_format(arena, "%s/%s", *path, match)));
        name += size;
        if (*name) continue;
        TRY(files->inspect(files, arena->context, *path, &kind));
        if (kind == PATH_FILE) return STATUS_OK;
        break;
    }
    *path = NULL;
    return STATUS_OK;
}

static Status read_zone_file(Arena *arena, File *file, Text *bytes) {
    uint64_t size;
    char *data;
    TRY(file->system->size(file, arena->context, &size));
    size = MIN(size, (uint64_t)ZONE_FILE_LIMIT);
    TRY(ARENA_TAKE(arena, data, size));
    *bytes = (Text){data, size};
    return file_read_exactly(file, arena->context, 0, data, size);
}

static Status load_from_file(Arena *arena, TimeZone *zone, bool *is_found) {
    const char *directory = getenv("TZDIR");
    if (!directory || !*directory) directory = "/usr/share/zoneinfo";
    const char *path = directory;
    TRY(find_zone_file(arena, zone->name, &path));
    if (!path) return STATUS_OK;
    File *file;
    Text bytes;
    TRY(posix_file_system.open(&posix_file_system, arena->context, path, FILE_READ, &file));
    Status status = read_zone_file(arena, file, &bytes);
    file_close(file);
    TRY(status);
    zone->name = path + strlen(directory) + 1;
    return parse_zone_file(arena, bytes, zone, is_found);
}

// Moscow's standard time was an hour further east from March 2011 to October 2014.
static Status describe_moscow_standard(Arena *arena, TimeZone *zone) {
    static const int64_t transitions[] = {1301180400, 1414274400};
    static const uint8_t offset_numbers[] = {1, 0};
    static const ZoneOffset offsets[] = {{3 * 3600, "MSK"}, {4 * 3600, "MSK"}};
    *zone = (TimeZone){zone->name, COUNT_OF(transitions), .offset_numbers = offset_numbers,
                       .is_abbreviation = true};
    TRY(ALLOCATED(zone->transitions = arena_copy(arena, transitions, sizeof transitions)));
    return ALLOCATED(zone->offsets = arena_copy(arena, offsets, sizeof offsets));
}

static Status load(Arena *arena, Text name, bool takes_abbreviations, const TimeZone **result) {
    TimeZone *zone;
    TRY(ARENA_NEW(arena, zone, 1));
    TRY(ALLOCATED(zone->name = arena_copy_text(arena, name.data, name.size)));
    *result = zone;
    ZoneOffset *fixed = &zone->rule.standard;
    if (takes_abbreviations && time_zone_find_abbreviation(name, &fixed->offset)) {
        set_abbreviation(fixed, name);
        zone->has_rule = true;
        return STATUS_OK;
    }
    if (takes_abbreviations && text_equal_ignoring_case(name, "msk"))
        return describe_moscow_standard(arena, zone);
    bool is_found = false;
    if (name.size <= ZONE_NAME_LIMIT) TRY(load_from_file(arena, zone, &is_found));
    if (is_found) return STATUS_OK;
    *zone = (TimeZone){.name = zone->name, .has_rule = true};
    if (name.size <= ZONE_NAME_LIMIT && parse_rule(name, &zone->rule)) return STATUS_OK;
    return error_set(arena_error(arena), SQLSTATE_INVALID_PARAMETER_VALUE,
                     "time zone \"%.*s\" not recognized", TEXT_ARGUMENTS(name));
}

Status time_zone_load_named(Arena *arena, Text name, const TimeZone **zone) {
    return load(arena, name, true, zone);
}

Status time_zone_load(Arena *arena, const char *name, const TimeZone **zone) {
    *zone = NULL;
    if (text_equal_ignoring_case(text_of(name), "utc")) return STATUS_OK;
    // As a setting, a plain number is hours east, and is named by the rule that says the same.
    Error ignored;
    double hours;
    if (double_parse(&ignored, text_of(name), &hours) == STATUS_OK && fabs(hours) < 168) {
        int minutes = (int)fabs(hours * 60);
        char clock[32];
        (void)snprintf(clock, sizeof clock, "%02d:%02d", minutes / 60, minutes % 60);
        if (minutes % 60 == 0) *strchr(clock, ':') = '\0';
        TRY(ALLOCATED(name = arena_format(arena, "<%c%s>%c%s", hours < 0 ? '-' : '+', clock,
                                          hours < 0 ? '+' : '-', clock)));
    }
    return load(arena, text_of(name), false, zone);
}
