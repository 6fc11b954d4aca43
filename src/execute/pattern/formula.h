// execute/pattern/formula.h: the expressions of DEFINE and MEASURES, made fit for the evaluator.
// Whatever depends on the match becomes a column of a batch that is gathered for the purpose: a
// value at the row that a navigation lands on, a label, an aggregate. Each row of that batch is a
// probe: one row of one match, at which the formula is wanted.
#pragma once

#include "execute/compile.h"
#include "execute/rows/rows.h"
#include "pattern/matcher.h"

typedef struct {
    MatchScope scope;
    uint32_t index; // Among the compiler's indexed scopes, if it has a variable.
    bool is_from_first, is_forward;
    uint32_t logical, physical; // Positions among the compiler's offsets.
    bool reads_label;
} Navigation;

typedef enum {
    READ_COLUMN,
    READ_LANDED,
    READ_CLASSIFIER,
    READ_MATCH_NUMBER,
    READ_AGGREGATE
} ReadKind;

typedef struct {
    ReadKind kind;
    uint32_t navigation;
    uint32_t position; // Of the input's column, or among the formula's aggregates.
} Read;

typedef struct {
    const Program *program; // NULL if it has no results.
    uint32_t result_count;
    LIST(Read) reads;
    LIST(Navigation) navigations;
    NumberList aggregates; // Among the compiler's.
    bool reads_match_number;
    Dependence dependence;
} Formula;

typedef struct {
    const Expression *call;
    Formula arguments, filter; // They read only the current row.
} MatchAggregate;

// What the formulas of one clause share.
typedef struct {
    ExpressionList offsets; // The first is zero.
    NumberList indexed_scopes;
    LIST(MatchAggregate) aggregates;
} FormulaParts;

typedef struct {
    Compiler *compiler;
    Operator *owner;
    const PatternSpecification *specification;
    ColumnList input;
    FormulaParts *parts;
    uint32_t defined_scope; // Of the variable whose condition this is, or zero.
} FormulaCompiler;

Status formula_compile(const FormulaCompiler *compiler, ExpressionList expressions,
                       Formula *formula);
Dependence formula_dependence(const FormulaCompiler *compiler, const Expression *expression);
Status formula_add_aggregate(const FormulaCompiler *compiler, const Expression *call,
                             uint32_t *position);

// The rows of one morsel, and all else that evaluating needs.
typedef struct {
    Lane *lane;
    const PatternSpecification *specification;
    const String *names; // Of the variables.
    const FormulaParts *parts;
    const int64_t *offsets;
    Rows rows;
} Scene;

// The rows of a match that belong to a scope.
typedef struct {
    Row *rows;
    uint32_t count;
    uint32_t running_count; // Up to the current row.
} ScopeRows;

// One row of a match. An empty match has none, and all its navigations land nowhere.
typedef struct {
    Row first, end; // Of the partition.
    const Match *match;
    Row running_end; // Just after the current row.
    const ScopeRows *scopes;
} Probe;

typedef struct {
    uint32_t count, capacity;
    Row *landed;   // For each navigation in turn, `capacity` rows.
    Label *labels; // Likewise.
    int64_t *match_numbers;
    // The caller's to fill in: one for each of the formula's. A flat one must be read from the
    // start.
    Vector *aggregates;
} Probes;

Status probes_allocate(Arena *arena, const Formula *formula, uint32_t capacity, Probes *probes);
void probes_add(const Scene *scene, const Formula *formula, const Probe *probe, Probes *probes);

// These take at most BATCH_ROWS probes, and their results are in the lane's scratch arena.
Status probes_read(const Scene *scene, const Read *read, const Probes *probes, uint32_t first,
                   uint32_t count, Vector *vector);
Status formula_evaluate(const Scene *scene, const Formula *formula, const Probes *probes,
                        uint32_t first, uint32_t count, Vector **results);
