#include "view/delta/binding.h"

bool binding_find(const Expression *condition, ColumnList outer, ColumnList inner,
                  Binding *binding) {
    if (condition->kind != EXPRESSION_COMPARE) return false;
    for (uint32_t side = 0; side < 2; side++) {
        const Expression *own = condition->children.items[side],
                         *other = condition->children.items[1 - side];
        if (!reads_any(own, inner) || !reads_only(own, inner) || !reads_only(other, outer))
            continue;
        *binding = (Binding){
            own, other, side ? comparison_commute(condition->comparison) : condition->comparison};
        return true;
    }
    return false;
}

bool is_null_when_padded(const Expression *expression) {
    if (expression->kind == EXPRESSION_COLUMN) return true;
    bool is_strict = expression->kind == EXPRESSION_CAST ||
                     (expression->kind == EXPRESSION_CALL && expression->function->is_strict);
    LIST_EACH (child, expression->children) {
        if (is_strict && is_null_when_padded(*child)) return true;
    }
    return false;
}
