// The names that PostgreSQL makes up for columns that have no alias.
#include "bind/bind.h"

// A weak name, such as a cast's type, gives way to one from an enclosing cast or CASE.
typedef struct {
    const char *name;
    bool is_weak;
} Naming;

static const Syntax *first_target(const SyntaxQuery *query, const char **name) {
    while (query->kind == SYNTAX_QUERY_SET) query = query->set.arms.items[0];
    *name = query->kind == SYNTAX_QUERY_VALUES ? "column1" : NULL;
    if (query->kind != SYNTAX_QUERY_SELECT || query->select.targets.count == 0) return NULL;
    *name = query->select.targets.items[0].alias;
    return *name ? NULL : query->select.targets.items[0].value;
}

// Gives the expression inside that has the say, or NULL if this one settles the name.
static const Syntax *consider(const Syntax *value, Naming *naming) {
    const char *name = NULL;
    const Syntax *inner = NULL;
    switch (value->kind) {
    case SYNTAX_COLUMN:
    case SYNTAX_STAR:
        if (value->names.count > 0) name = value->names.items[value->names.count - 1];
        break;
    case SYNTAX_CALL:
    case SYNTAX_MEASURE:
    case SYNTAX_FIELD: name = value->name; break;
    case SYNTAX_EXISTS: name = "exists"; break;
    case SYNTAX_ARRAY:
    case SYNTAX_ARRAY_QUERY: name = "array"; break;
    case SYNTAX_ROW: name = "row"; break;
    case SYNTAX_SUBQUERY:
        *naming = (Naming){0};
        inner = first_target(value->query, &name);
        break;
    case SYNTAX_SUBSCRIPT:
    case SYNTAX_SLICE:
    case SYNTAX_COLLATE: return value->arguments.items[0];
    case SYNTAX_CAST:
        if (!naming->is_weak) *naming = (Naming){value->type->name, true};
        return value->arguments.items[0];
    case SYNTAX_CASE:
        if (!naming->is_weak) *naming = (Naming){"case", true};
        return value->arguments.items[value->arguments.count - 1];
    default: break;
    }
    if (name) *naming = (Naming){name, false};
    return inner;
}

const char *bind_output_name(const Syntax *value) {
    Naming naming = {0};
    while (value) value = consider(value, &naming);
    return naming.name ? naming.name : "?column?";
}
