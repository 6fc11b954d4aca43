// execute/pattern/conditions.h: DEFINE, and the matching of a morsel's partitions under it.
// The conjuncts that do not depend on the match are computed for all rows, into bitmaps. For the
// rest, the partitions' matchers advance abreast, and their questions are answered in batches.
#pragma once

#include "execute/pattern/formula.h"

typedef struct {
    Formula fixed, varying;
    Formula whole; // For a row at which `fixed` would raise an error, if it is ever tried.
} Condition;

typedef struct {
    FormulaParts parts;
    LIST(Condition) variables;
    Dependence dependence;
} Conditions;

Status conditions_compile(FormulaCompiler compiler, ExpressionList definitions,
                          Conditions *conditions);

typedef struct {
    Scene scene;
    const Conditions *conditions;
    Search search;
    Matcher *matchers;
    Arena *round_arena; // For one batch of questions.

    // What is known of each matcher's attempt, in one run of entries for each matcher.
    ScopeRows *scopes;
    Row *indexed_ends; // One each: the scopes hold the rows before it.
    Row *folded;       // One for each aggregate.
    char **states;     // For each aggregate, by row.
} Matching;

// The caller has filled in `scene`, `conditions`, `round_arena`, and of the search all but the
// variables. `starts` has each partition's first row, then the count of rows.
Status matching_start(Matching *matching, const Row *starts);
// Enough to fill batches of questions, and few enough that their rows stay in the cache.
enum { PARTITIONS_ABREAST = 512 };
// Runs some matchers until each is full or done. At most BATCH_ROWS of them.
Status matching_run(Matching *matching, uint32_t first, uint32_t count);
