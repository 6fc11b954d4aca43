// Compares row pattern recognition with a naive backtracking matcher, on random patterns and rows.
#include <stdio.h>
#include <stdlib.h>

#include "base/random.h"
#include "support/sql.h"

enum { PARTITIONS = 4, MOST_ROWS = 24, VARIABLES = 3, MOST_NODES = 256, UNBOUNDED = 1000 };
enum { NOTHING = -1, MOST_NAIVE_STEPS = 200000 };

typedef enum { VARIABLE, SEQUENCE, ALTERNATION, PERMUTE, REPEAT, EMPTY, START, END } Kind;

typedef struct Node {
    Kind kind;
    int variable, minimum, maximum;
    bool is_reluctant;
    const struct Node *left, *right;
} Node;

// What remains to be matched: a node, with the state of its loop, and then the rest.
typedef struct Rest {
    const Node *node;
    int pass_count, pass_start;
    const struct Rest *next;
} Rest;

typedef struct {
    Random random;
    Node nodes[MOST_NODES];
    int node_count;
    const Node *pattern;
    int conditions[VARIABLES];
    bool is_window, is_seek, skips_to_next;
    int frame_size;

    const int *values;
    int row_count, start, limit, labels[MOST_ROWS];
    long step_count;
} Trial;

static int below(Trial *trial, int bound) {
    return (int)random_below(&trial->random, (uint64_t)bound);
}

static const char *const condition_texts[] = {
    "v < 3",
    "v >= 2",
    "v % 2 = 0",
    "true",
    "v >= PREV(v)",
    "v <> NEXT(v, 2)",
    "v >= FIRST(v)",
    "sum(v) < 12",
    "v <> 1 AND count(*) <> 3",
    "v >= coalesce(a.v, 1)",
    "count(b.*) < 3",
    "coalesce(sum(a.v), 0) % 3 <> 1",
};
enum { FIXED_CONDITIONS = 6, START_CONDITIONS = 9 };

typedef struct {
    int sum, a_sum, a_last, b_count;
} Totals;

static Totals add_up(const Trial *trial, int end) {
    Totals totals = {.a_last = NOTHING};
    for (int row = trial->start; row < end; row++) {
        totals.sum += trial->values[row];
        totals.b_count += trial->labels[row] == 1;
        if (trial->labels[row] == 0) totals.a_sum += totals.a_last = trial->values[row];
    }
    return totals;
}

static bool holds(const Trial *trial, int condition, int row) {
    const int *values = trial->values;
    int v = values[row];
    Totals totals = add_up(trial, row + 1);
    switch (condition) {
    case 0: return v < 3;
    case 1: return v >= 2;
    case 2: return v % 2 == 0;
    case 3: return true;
    case 4: return row > 0 && v >= values[row - 1];
    case 5: return row + 2 < trial->row_count && v != values[row + 2];
    case 6: return v >= values[trial->start];
    case 7: return totals.sum < 12;
    case 8: return v != 1 && row + 1 - trial->start != 3;
    case 9: return v >= (totals.a_last == NOTHING ? 1 : totals.a_last);
    case 10: return totals.b_count < 3;
    default: return totals.a_sum % 3 != 1;
    }
}

static int match_rest(Trial *trial, const Rest *rest, int row);

static int match_both(Trial *trial, const Node *first, const Node *second, const Rest *next,
                      int row) {
    return match_rest(trial, &(Rest){first, 0, NOTHING, &(Rest){second, 0, NOTHING, next}}, row);
}

static int match_repeat(Trial *trial, const Rest *rest, int row) {
    const Node *node = rest->node;
    Rest again = {node, rest->pass_count + 1, row, rest->next},
         pass = {node->left, 0, NOTHING, &again};
    if (rest->pass_count < node->minimum) return match_rest(trial, &pass, row);
    if (rest->pass_count == node->maximum || rest->pass_start == row)
        return match_rest(trial, rest->next, row);
    int end = match_rest(trial, node->is_reluctant ? rest->next : &pass, row);
    return end != NOTHING ? end : match_rest(trial, node->is_reluctant ? &pass : rest->next, row);
}

// The end of the preferred match, or NOTHING.
static int match_rest(Trial *trial, const Rest *rest, int row) {
    if (!rest) return row;
    if (++trial->step_count > MOST_NAIVE_STEPS) return NOTHING;
    const Node *node = rest->node;
    int end;
    switch (node->kind) {
    case VARIABLE:
        if (row == trial->limit) return NOTHING;
        trial->labels[row] = node->variable;
        if (!holds(trial, trial->conditions[node->variable], row)) return NOTHING;
        return match_rest(trial, rest->next, row + 1);
    case SEQUENCE: return match_both(trial, node->left, node->right, rest->next, row);
    case PERMUTE:
        end = match_both(trial, node->left, node->right, rest->next, row);
        return end != NOTHING ? end : match_both(trial, node->right, node->left, rest->next, row);
    case ALTERNATION:
        end = match_rest(trial, &(Rest){node->left, 0, NOTHING, rest->next}, row);
        return end != NOTHING
                   ? end
                   : match_rest(trial, &(Rest){node->right, 0, NOTHING, rest->next}, row);
    case REPEAT: return match_repeat(trial, rest, row);
    case START: return row == 0 ? match_rest(trial, rest->next, row) : NOTHING;
    case END: return row == trial->row_count ? match_rest(trial, rest->next, row) : NOTHING;
    default: return match_rest(trial, rest->next, row);
    }
}

static int search(Trial *trial, int row) {
    trial->limit = MIN(row + trial->frame_size, trial->row_count);
    for (trial->start = row; trial->start < (trial->is_seek ? trial->limit : row + 1);
         trial->start++) {
        int end = match_rest(trial, &(Rest){trial->pattern, 0, NOTHING, NULL}, trial->start);
        if (end != NOTHING) return end;
    }
    return NOTHING;
}

static void print_match(const Trial *trial, FILE *text, int partition, int number, int end) {
    if (end == trial->start) (void)fprintf(text, "%d,%d,%d,NULL,0,-1\n", partition, number, end);
    for (int row = trial->start; row < end; row++) {
        Totals totals = add_up(trial, row + 1);
        (void)fprintf(text, "%d,%d,%d,%c,%d,%d\n", partition, number, row, 'A' + trial->labels[row],
                      totals.sum, totals.a_last);
    }
}

static void print_partition(Trial *trial, FILE *text, int partition) {
    for (int row = 0, resume = 0, number = 0; row < trial->row_count; row++) {
        int end = row < resume ? NOTHING : search(trial, row);
        bool has_rows = end > trial->start;
        if (has_rows && !trial->skips_to_next) resume = end;
        if (trial->is_window) {
            (void)fprintf(text, "%d,%d,%d,%d\n", partition, row, has_rows ? end - trial->start : 0,
                          has_rows ? trial->start : NOTHING);
        } else if (end != NOTHING) {
            print_match(trial, text, partition, ++number, end);
        }
    }
}

static const Node *random_pattern(Trial *trial, int depth) {
    static const Kind inner[] = {SEQUENCE, SEQUENCE, ALTERNATION, REPEAT, REPEAT, REPEAT, PERMUTE};
    static const int bounds[][2] = {{0, UNBOUNDED}, {1, UNBOUNDED}, {0, 1}, {2, UNBOUNDED},
                                    {0, 2},         {2, 3},         {2, 2}, {0, 17},
                                    {2, 19},        {18, UNBOUNDED}};
    Node *node = &trial->nodes[trial->node_count++];
    *node = (Node){VARIABLE, below(trial, VARIABLES)};
    if (depth == 0 || below(trial, 5) == 0) {
        if (below(trial, 15) == 0) node->kind = EMPTY + below(trial, trial->is_window ? 1 : 3);
        return node;
    }
    node->kind = inner[below(trial, COUNT_OF(inner))];
    node->left = random_pattern(trial, depth - 1);
    if (node->kind != REPEAT) node->right = random_pattern(trial, depth - 1);
    const int *bound = bounds[below(trial, node->left->kind == VARIABLE ? COUNT_OF(bounds) : 7)];
    node->minimum = bound[0];
    node->maximum = bound[1];
    node->is_reluctant = below(trial, 3) == 0;
    return node;
}

static void print_pattern(FILE *sql, const Node *node) {
    static const char *const leaves[] = {[EMPTY] = "()", [START] = " ^ ", [END] = " $ "};
    if (!node->left) {
        (void)fputs(node->kind == VARIABLE ? (char[]){(char)('a' + node->variable), 0}
                                           : leaves[node->kind],
                    sql);
        return;
    }
    bool is_bare = node->kind == REPEAT && node->left->kind == VARIABLE;
    (void)fputs(node->kind == PERMUTE ? "PERMUTE(" : "(", sql);
    (void)fputs(node->kind == REPEAT && !is_bare ? "(" : "", sql);
    print_pattern(sql, node->left);
    if (node->kind == REPEAT) {
        (void)fprintf(sql, "%s{%d,", is_bare ? "" : ")", node->minimum);
        if (node->maximum != UNBOUNDED) (void)fprintf(sql, "%d", node->maximum);
        (void)fputs(node->is_reluctant ? "}?" : "}", sql);
    } else {
        (void)fputs(node->kind == SEQUENCE ? " " : node->kind == PERMUTE ? ", " : " | ", sql);
        print_pattern(sql, node->right);
    }
    (void)fputs(")", sql);
}

// The branch that can never match names every variable, so that all can be defined.
static void print_query(const Trial *trial, FILE *sql) {
    (void)fputs(trial->is_window
                    ? "SELECT p, i, count(*) OVER w, coalesce(first_value(i) OVER w, -1) FROM t "
                      "WINDOW w AS (PARTITION BY p ORDER BY i ROWS BETWEEN CURRENT ROW AND "
                    : "SELECT p, n, i, c, coalesce(s, 0), coalesce(l, -1) FROM t MATCH_RECOGNIZE ("
                      "PARTITION BY p ORDER BY i MEASURES MATCH_NUMBER() AS n, CLASSIFIER() AS c, "
                      "sum(v) AS s, a.v AS l ALL ROWS PER MATCH",
                sql);
    if (trial->is_window) (void)fprintf(sql, "%d FOLLOWING", trial->frame_size - 1);
    (void)fprintf(sql, " AFTER MATCH SKIP %s %s PATTERN (",
                  trial->skips_to_next ? "TO NEXT ROW" : "PAST LAST ROW",
                  trial->is_seek ? "SEEK" : "");
    print_pattern(sql, trial->pattern);
    (void)fprintf(
        sql, " | never a b c) DEFINE never AS v < 0, a AS %s, b AS %s, c AS %s) ORDER BY 1, 2, 3",
        condition_texts[trial->conditions[0]], condition_texts[trial->conditions[1]],
        condition_texts[trial->conditions[2]]);
}

static void choose_query(Trial *trial) {
    static const int condition_counts[] = {FIXED_CONDITIONS, START_CONDITIONS,
                                           COUNT_OF(condition_texts)};
    trial->node_count = 0;
    trial->step_count = 0;
    trial->is_window = below(trial, 2);
    trial->is_seek = trial->is_window && below(trial, 3) == 0;
    trial->skips_to_next = below(trial, 2);
    trial->frame_size = trial->is_window && below(trial, 2) ? 1 + below(trial, 8) : UNBOUNDED;
    trial->pattern = random_pattern(trial, 1 + below(trial, 4));
    int condition_count = condition_counts[below(trial, COUNT_OF(condition_counts))];
    for (int i = 0; i < VARIABLES; i++) trial->conditions[i] = below(trial, condition_count);
}

typedef struct {
    int values[PARTITIONS][MOST_ROWS], counts[PARTITIONS];
} Table;

static void fill_table(Trial *trial, FreshetConnection *connection, Table *table) {
    assert_sql_answer(connection, "TRUNCATE t", "");
    for (int partition = 0; partition < PARTITIONS; partition++) {
        table->counts[partition] = 1 + below(trial, MOST_ROWS);
        int spread = 2 + below(trial, 4);
        for (int row = table->counts[partition] - 1; row >= 0; row--) {
            char sql[64];
            table->values[partition][row] = below(trial, spread);
            (void)snprintf(sql, sizeof sql, "INSERT INTO t VALUES (%d, %d, %d)", partition, row,
                           table->values[partition][row]);
            assert_sql_answer(connection, sql, "");
        }
    }
}

// False if the naive matcher gave up.
static bool compare_one(Trial *trial, FreshetConnection *connection, const Table *table) {
    char *sql, *expected;
    size_t sql_size, expected_size;
    FILE *sql_text = open_memstream(&sql, &sql_size),
         *rows = open_memstream(&expected, &expected_size);
    choose_query(trial);
    print_query(trial, sql_text);
    for (int partition = 0; partition < PARTITIONS; partition++) {
        trial->values = table->values[partition];
        trial->row_count = table->counts[partition];
        print_partition(trial, rows, partition);
    }
    (void)fclose(sql_text);
    (void)fclose(rows);
    bool is_known = trial->step_count <= MOST_NAIVE_STEPS;
    if (is_known) assert_sql_answer(connection, sql, expected);
    free(sql);
    free(expected);
    return is_known;
}

static void agrees_with_naive_matcher(void **state) {
    enum { TABLES = 40, QUERIES = 100 };
    FreshetConnection *connection = ((SqlFixture *)*state)->connection;
    const char *seed = getenv("FRESHET_SEED");
    Trial trial = {{seed ? strtoull(seed, NULL, 10) : 1}};
    int compared = 0;
    assert_sql_answer(connection, "CREATE TABLE t (p int, i int, v int)", "");
    for (int round = 0; round < TABLES; round++) {
        Table table;
        fill_table(&trial, connection, &table);
        for (int query = 0; query < QUERIES; query++)
            compared += compare_one(&trial, connection, &table);
    }
    assert_true(compared > TABLES * QUERIES * 9 / 10);
}

int main(void) {
    const struct CMUnitTest tests[] = {SQL_TEST(agrees_with_naive_matcher)};
    return UNIT_RUN(tests);
}
