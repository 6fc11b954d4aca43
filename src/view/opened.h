// view/opened.h: a view's record and circuit, worked out from the catalog, and ways to run its
// plans.
#pragma once

#include "data/session.h"
#include "execute/execute.h"
#include "view/update/update.h"

typedef struct {
    Query query;
    const Relation *view;
    ViewRecord record;
    const TimeZone *time_zone;
    Circuit circuit;
} OpenView;

// Everything lives in `arena`, and the struct must not move. `record` is the view's own if NULL.
Status open_view_start(const ViewWork *work, Arena *arena, const Relation *view,
                       const ViewRecord *record, OpenView *open);
// Repeats the recorded design. Unless that gives the recorded layout, the view must be rebuilt.
Status open_view_recall(const ViewWork *work, OpenView *open, bool *is_as_recorded);
// Both in the statement's arena. Fails if the view must be rebuilt.
Status open_view(const ViewWork *work, const Relation *view, OpenView *open);

// While it is entered, a view's expressions see its creator's time zone, and not the writer's.
typedef struct {
    Context *context;
    Session *outer;
    Session session;
} ViewScope;
void view_scope_enter(ViewScope *scope, Context *context, const OpenView *open);
Status view_scope_leave(ViewScope *scope, Status status); // Passes the status on.

// Puts the view's name before the error, whose position would be in the view's own text.
Status blame_view(Error *error, const Relation *view);

// Options to read the transaction's present state.
RunOptions run_options_of(const ViewWork *work);
Status plan_prepare(Query *query, const OptimizerSettings *settings, PlanRoot root,
                    Executable **executable);
// Keeps up to `most` more batches, flat. Fewer is the end.
Status executable_collect(Executable *executable, Arena *arena, uint32_t most, BatchList *batches);
Status executable_run_whole(Executable *executable, const RunOptions *options, Arena *arena,
                            BatchList *batches);
// Makes the plan read the view's sources at the run's `since`.
Status read_sources_earlier(Arena *arena, const Plan **plan);

// schema.c
// The relations that the query reaches through plain views and partitions, each once.
Status view_reach(Arena *arena, const Catalog *catalog, const Relation *view,
                  RelationList *reached);
// Changes whenever one of those changes in a way that can matter to the view's circuit or indexes.
Status schema_stamp(Arena *arena, RelationList reached, uint64_t *stamp);

// indexes.c: the indexes that deltas need are shared, and go with the last view that uses them.
Status indexes_needed(const OpenView *open, IndexNeedList *needs);
Status indexes_acquire(const ViewWork *work, RelationId view, IndexNeedList needs);
Status indexes_release(const ViewWork *work, RelationId view, NumberList sources);
// A free name beside the relation's, of a kind that no statement would choose. NULL on failure.
const char *automatic_name(const ViewWork *work, const Relation *relation, const char *role);
Status name_automatic_index(const ViewWork *work, const Relation *relation, IndexDefinition *index);

// tick.c
Status clock_read(const ViewWork *work, const Relation *clock, int64_t *time, RowId *id);
Status clock_set(const ViewWork *work, const Relation *clock, int64_t time);
