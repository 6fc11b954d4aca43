#include "optimize/logical/classes.h"

uint32_t classes_root(ColumnClasses *classes, uint32_t position) {
    uint32_t *parents = classes->parents.items;
    while (parents[position] != position) position = parents[position] = parents[parents[position]];
    return position;
}

static Status find_root(Arena *arena, ColumnClasses *classes, Column column, uint32_t *root) {
    int32_t position = column_list_find(classes->members, column.id);
    if (position >= 0) {
        *root = classes_root(classes, (uint32_t)position);
        return STATUS_OK;
    }
    *root = classes->members.count;
    TRY(LIST_APPEND(arena, &classes->members, column));
    return LIST_APPEND(arena, &classes->parents, *root);
}

Status classes_join(Arena *arena, ColumnClasses *classes, Column a, Column b) {
    uint32_t first, second;
    TRY(find_root(arena, classes, a, &first));
    TRY(find_root(arena, classes, b, &second));
    classes->parents.items[MAX(first, second)] = MIN(first, second);
    return STATUS_OK;
}
