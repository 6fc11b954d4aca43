#include "execute/execute.h"

#include <inttypes.h>

#include "execute/compile.h"
#include "execute/lane.h"
#include "execute/modify/modify.h"
#include "execute/pipeline.h"

struct Executable {
    Run run;
    Compilation compilation;
    Operator *root;
    Stream stream;
    bool is_running, has_written;
};

static void destroy(void *resource) {
    Executable *executable = resource;
    executable_stop(executable);
    for (Run *run = &executable->run; run; run = run->next) {
        run_release_lanes(run);
        run_release_arenas(run);
        pthread_mutex_destroy(&run->lock);
    }
}

// The write whose row count the statement reports, which is never one in a CTE.
static const Plan *find_top_modify(const Plan *plan) {
    while (plan->kind != PLAN_MODIFY && plan->inputs.count > 0)
        plan = plan->inputs.items[plan->kind == PLAN_WITH ? 1 : 0];
    return plan;
}

Status executable_create(Query *query, const PlanRoot *root, Executable **result) {
    Executable *executable;
    TRY(ARENA_NEW(query->arena, executable, 1));
    Run *run = executable->compilation.run = &executable->run;
    run->counted_modify = find_top_modify(root->plan);
    pthread_mutex_init(&run->lock, NULL);
    TRY(arena_defer(query->arena, destroy, executable));
    Compiler compiler = {.query = query,
                         .arena = query->arena,
                         .run = run,
                         .compilation = &executable->compilation,
                         .plan = root->plan};
    TRY(compile_arranged(&compiler, root->plan, root->columns, &executable->root));
    *result = executable;
    return STATUS_OK;
}

Status executable_start(Executable *executable, const RunOptions *options) {
    executable_stop(executable);
    for (Run *run = &executable->run; run; run = run->next) {
        run->options = *options;
        run->context = options->context;
        run->changed_rows = 0;
    }
    if (options->measures) {
        for (Operator *each = executable->compilation.last_created; each;
             each = each->created_before)
            each->measures = (Measures){0};
    }
    executable->stream = (Stream){.input = executable->root};
    executable->is_running = true;
    executable->has_written = false;
    return STATUS_OK;
}

Status executable_next(Executable *executable, Batch *batch) {
    if (!executable->has_written) {
        executable->has_written = true;
        LIST_EACH (writer, executable->compilation.writers) TRY(modify_write(*writer));
    }
    batch->column_count = executable->root->columns.count;
    return stream_next(&executable->stream, batch);
}

// The spare blocks of a lane that saw full batches are too large to keep while idle.
static void release_large_lanes(Run *run) {
    enum { KEPT_LANE_COUNT = 16 };
    uint32_t count = 0;
    bool is_large = false;
    for (const Lane *lane = run->free_lanes; lane; lane = lane->next_free)
        is_large |= lane->is_large || ++count > KEPT_LANE_COUNT;
    if (is_large) run_release_lanes(run);
}

void executable_stop(Executable *executable) {
    if (!executable->is_running) return;
    executable->is_running = false;
    stream_stop(&executable->stream);
    operator_close(executable->root);
    // A write may have run in a subtree that was never opened.
    LIST_EACH (writer, executable->compilation.writers) {
        (*writer)->is_retained = false;
        operator_close(*writer);
    }
    LIST_EACH (holder, executable->compilation.shared) operator_close(*holder);
    for (Run *run = &executable->run; run; run = run->next) release_large_lanes(run);
}

uint64_t executable_changed_rows(const Executable *executable) {
    uint64_t count = 0;
    for (const Run *run = &executable->run; run; run = run->next) count += run->changed_rows;
    return count;
}

void executable_describe_run(void *run, const Plan *plan, Buffer *text) {
    const Compilation *compilation = &((const Executable *)run)->compilation;
    uint64_t rows = 0, loops = 0, nanoseconds = 0, spilled_bytes = 0;
    LIST_EACH (node, compilation->nodes) {
        if (node->plan != plan) continue;
        rows += node->top->measures.rows;
        loops += node->top->measures.loops;
    }
    if (loops == 0) {
        buffer_print(text, "never executed");
        return;
    }
    for (const Operator *each = compilation->last_created; each; each = each->created_before) {
        if (each->plan != plan) continue;
        nanoseconds += each->measures.nanoseconds;
        spilled_bytes += each->measures.spilled_bytes;
    }
    uint64_t microseconds = nanoseconds / 1000;
    buffer_format(text, "rows=%" PRIu64 " time=%" PRIu64 ".%03" PRIu64 "ms", rows,
                  microseconds / 1000, microseconds % 1000);
    if (loops > 1) buffer_format(text, " loops=%" PRIu64, loops);
    if (spilled_bytes > 0) buffer_format(text, " spilled=%" PRIu64 "kB", spilled_bytes / 1024 + 1);
    for (const Operator *each = compilation->last_created; each; each = each->created_before) {
        if (each->plan == plan && each->class->describe) each->class->describe(each, text);
    }
}
