// slt/rows.c: compares result rows with the expected ones.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "slt.h"

static bool read_number(const char *text, size_t size, double *number) {
    char *end;
    *number = strtod(text, &end);
    return size > 0 && end == text + size && isfinite(*number);
}

static int compare_values(char type, const char *a, size_t a_size, const char *b, size_t b_size) {
    double x, y;
    if (type == 'R') {
        bool a_is_number = read_number(a, a_size, &x), b_is_number = read_number(b, b_size, &y);
        if (a_is_number != b_is_number) return a_is_number ? -1 : 1;
        if (a_is_number) {
            double tolerance = fmax(1e-9, 1e-6 * fmax(fabs(x), fabs(y)));
            return fabs(x - y) <= tolerance ? 0 : x < y ? -1 : 1;
        }
    }
    int order = memcmp(a, b, a_size < b_size ? a_size : b_size);
    return order != 0 ? order : (a_size > b_size) - (a_size < b_size);
}

static int compare_rows(const void *left, const void *right, void *types) {
    const char *a = *(const char *const *)left, *b = *(const char *const *)right;
    for (const char *type = types;; type += *type != '\0') {
        size_t a_size = strcspn(a, "\t"), b_size = strcspn(b, "\t");
        int order = compare_values(*type, a, a_size, b, b_size);
        if (order != 0) return order;
        if (a[a_size] == '\0' || b[b_size] == '\0') return a[a_size] - b[b_size];
        a += a_size + 1;
        b += b_size + 1;
    }
}

bool rows_match(const char *types, bool sorts, Lines *actual, Lines *expected) {
    if (sorts && actual->count > 1)
        qsort_r(actual->items, actual->count, sizeof(char *), compare_rows, (void *)types);
    if (sorts && expected->count > 1)
        qsort_r(expected->items, expected->count, sizeof(char *), compare_rows, (void *)types);
    if (actual->count != expected->count) return false;
    for (size_t i = 0; i < actual->count; i++) {
        if (compare_rows(&actual->items[i], &expected->items[i], (void *)types) != 0) return false;
    }
    return true;
}
