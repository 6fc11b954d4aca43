#include "optimize/search/cost.h"

#include <math.h>

#include "optimize/logical/scalar.h"

// A random access costs more as its table outgrows each cache.
static double access_cost(double bytes) {
    return bytes < 3e5   ? 2
           : bytes < 4e6 ? 2 + 4 * bytes / 4e6
           : bytes < 6e7 ? 6 + 12 * bytes / 6e7
                         : 18;
}

static double emit_cost(Volume result) { return result.rows * (1.5 + 0.08 * result.width); }

double cost_per_row(ExpressionList expressions) {
    enum { MOST_COUNTED_NODES = 40 };
    double cost = 0;
    LIST_EACH (expression, expressions)
        cost += 0.2 * expression_size(*expression, MOST_COUNTED_NODES);
    return cost;
}

Cost cost_scan(double table_rows, ExpressionList filters, Volume result) {
    return (Cost){1000,
                  table_rows * (0.3 + cost_per_row(filters)) + result.rows * 0.1 * result.width};
}

Cost cost_index(double probe_count, double table_rows, Volume fetched) {
    double descent = table_rows < 1e5 ? 100 : 300;
    double fetch = fetched.width > 0 ? 60 + 3 * fetched.width : 0;
    return (Cost){200, probe_count * descent + fetched.rows * (12 + fetch)};
}

Cost cost_hash_join(Volume held, Volume streamed, Volume result, bool filters_keys) {
    double access = access_cost(held.rows * (16 + held.width));
    double probed = filters_keys ? MIN(streamed.rows, result.rows) : streamed.rows;
    return (Cost){500 + held.rows * (6 + access + 0.3 * held.width),
                  streamed.rows * 0.8 + probed * (1 + access) + emit_cost(result)};
}

Cost cost_nested_loop(Volume held, Volume streamed, Volume result) {
    return (Cost){500 + held.rows * (4 + 0.05 * held.width),
                  cost_of_pairs(held.rows * streamed.rows) + emit_cost(result)};
}

Cost cost_searching_loop(Volume held, Volume streamed, double steps, double pairs, Volume result) {
    return (Cost){1000 + held.rows * (12 + 0.05 * held.width),
                  streamed.rows * (10 + 8 * steps) + cost_of_pairs(pairs) + emit_cost(result)};
}

Cost cost_merge_join(Volume left, Volume right, Volume result) {
    return (Cost){500, (left.rows + right.rows) * 15 + emit_cost(result)};
}

Cost cost_hash_aggregate(Volume keys, Volume groups, uint32_t effort) {
    double grouping =
        keys.width > 0 ? 1 + 0.15 * keys.width + access_cost(groups.rows * (16 + groups.width)) : 0;
    return (Cost){300 + keys.rows * (grouping + effort) + groups.rows * (15 + 0.5 * groups.width),
                  emit_cost(groups)};
}

Cost cost_stream_aggregate(Volume input, uint32_t effort) {
    return (Cost){200, input.rows * (3 + 2 * effort)};
}

// When few rows are wanted, most are only compared with the last of those.
Cost cost_sort(Volume input, double wanted_share) {
    double sorted = MIN(input.rows, 4 * wanted_share * input.rows);
    return (Cost){1000 + input.rows * 3 + sorted * (20 + 3 * log2(sorted + 1) + 0.5 * input.width)};
}

Cost cost_copy(Volume rows) { return (Cost){200 + rows.rows * (2 + 0.25 * rows.width)}; }

// The busiest receiver sets the pace.
Cost cost_motion(MotionKind kind, Volume rows, uint32_t segment_count) {
    double received = kind == MOTION_GATHER || kind == MOTION_BROADCAST ? 1 : 1.0 / segment_count;
    double sent = kind == MOTION_BROADCAST ? 1 : 1.0 / segment_count;
    return (Cost){2000 + rows.rows * (4 + 0.5 * rows.width) * (received + sent)};
}
