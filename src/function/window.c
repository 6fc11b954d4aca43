// The window functions' signatures. The window operator computes them.
#include "function/registry.h"

#define WINDOW(name) .kind = FUNCTION_WINDOW, .window = (name)

static const Function functions[] = {
    {"row_number", BIGINT, {}, WINDOW(WINDOW_ROW_NUMBER), .is_infallible = true},
    {"rank", BIGINT, {}, WINDOW(WINDOW_RANK), .is_infallible = true},
    {"dense_rank", BIGINT, {}, WINDOW(WINDOW_DENSE_RANK), .is_infallible = true},
    {"percent_rank", DOUBLE, {}, WINDOW(WINDOW_PERCENT_RANK), .is_infallible = true},
    {"cume_dist", DOUBLE, {}, WINDOW(WINDOW_CUME_DIST), .is_infallible = true},
    {"ntile", INTEGER, {INTEGER}, WINDOW(WINDOW_NTILE)},
    {"lag", COMMON, {COMMON, INTEGER, COMMON}, 2, WINDOW(WINDOW_LAG), .is_infallible = true},
    {"lead", COMMON, {COMMON, INTEGER, COMMON}, 2, WINDOW(WINDOW_LEAD), .is_infallible = true},
    {"first_value", ANY, {ANY}, WINDOW(WINDOW_FIRST_VALUE), .is_infallible = true},
    {"last_value", ANY, {ANY}, WINDOW(WINDOW_LAST_VALUE), .is_infallible = true},
    {"nth_value", ANY, {ANY, INTEGER}, WINDOW(WINDOW_NTH_VALUE)},
};
FUNCTION_TABLE(window_functions, functions);
