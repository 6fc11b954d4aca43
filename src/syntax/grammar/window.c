// Orderings, windows and their frames.
#include "syntax/grammar/grammar.h"

Status parse_ordering(Parser *parser, bool *is_descending, SyntaxNulls *nulls) {
    if (skip(parser, "using")) {
        *is_descending = skip(parser, ">");
        if (!*is_descending && !skip(parser, "<"))
            return unsupported(parser, "ORDER BY USING an operator other than < or >");
    } else {
        *is_descending = !skip(parser, "asc") && skip(parser, "desc");
    }
    *nulls = skip(parser, "nulls first")  ? SYNTAX_NULLS_FIRST
             : skip(parser, "nulls last") ? SYNTAX_NULLS_LAST
                                          : SYNTAX_NULLS_DEFAULT;
    return STATUS_OK;
}

Status parse_optional_order_by(Parser *parser, SyntaxOrderList *order) {
    if (!skip(parser, "order")) return STATUS_OK;
    TRY(expect(parser, "by"));
    do {
        SyntaxOrder key;
        TRY(parse_expression(parser, &key.value));
        TRY(parse_ordering(parser, &key.is_descending, &key.nulls));
        TRY(LIST_APPEND(parser->arena, order, key));
    } while (skip(parser, ","));
    return STATUS_OK;
}

static Status parse_bound(Parser *parser, SyntaxBound *bound) {
    if (skip(parser, "unbounded preceding")) {
        bound->kind = SYNTAX_BOUND_UNBOUNDED_PRECEDING;
    } else if (skip(parser, "unbounded following")) {
        bound->kind = SYNTAX_BOUND_UNBOUNDED_FOLLOWING;
    } else if (skip(parser, "current row")) {
        bound->kind = SYNTAX_BOUND_CURRENT_ROW;
    } else {
        TRY(parse_expression(parser, &bound->offset));
        bound->kind =
            looking_at(parser, "following") ? SYNTAX_BOUND_FOLLOWING : SYNTAX_BOUND_PRECEDING;
        if (!skip_one_of(parser, "preceding following")) return syntax_error(parser);
    }
    return STATUS_OK;
}

static const char *find_frame_fault(const SyntaxFrame *frame) {
    if (frame->start.kind == SYNTAX_BOUND_UNBOUNDED_FOLLOWING)
        return "frame start cannot be UNBOUNDED FOLLOWING";
    if (frame->end.kind == SYNTAX_BOUND_UNBOUNDED_PRECEDING)
        return "frame end cannot be UNBOUNDED PRECEDING";
    if (frame->start.kind <= frame->end.kind) return NULL;
    return frame->start.kind == SYNTAX_BOUND_CURRENT_ROW
               ? "frame starting from current row cannot have preceding rows"
               : "frame starting from following row cannot have preceding rows";
}

static Status parse_frame(Parser *parser, SyntaxFrame *frame) {
    frame->position = here(parser);
    frame->unit = skip(parser, "rows")     ? SYNTAX_FRAME_ROWS
                  : skip(parser, "range")  ? SYNTAX_FRAME_RANGE
                  : skip(parser, "groups") ? SYNTAX_FRAME_GROUPS
                                           : SYNTAX_FRAME_DEFAULT;
    if (frame->unit == SYNTAX_FRAME_DEFAULT) return STATUS_OK;
    bool has_end = skip(parser, "between");
    TRY(parse_bound(parser, &frame->start));
    if (has_end) {
        TRY(expect(parser, "and"));
        TRY(parse_bound(parser, &frame->end));
    }
    const char *fault = find_frame_fault(frame);
    if (fault)
        return error_at(parser->error, frame->position, SQLSTATE_WINDOWING_ERROR, "%s", fault);
    if (!skip(parser, "exclude")) return STATUS_OK;
    frame->exclusion = skip(parser, "current row") ? SYNTAX_EXCLUDE_CURRENT_ROW
                       : skip(parser, "group")     ? SYNTAX_EXCLUDE_GROUP
                       : skip(parser, "ties")      ? SYNTAX_EXCLUDE_TIES
                                                   : SYNTAX_EXCLUDE_NO_OTHERS;
    return frame->exclusion == SYNTAX_EXCLUDE_NO_OTHERS ? expect(parser, "no others") : STATUS_OK;
}

static void start_window(const Parser *parser, SyntaxWindow *window) {
    *window = (SyntaxWindow){.position = here(parser), .frame.end.kind = SYNTAX_BOUND_CURRENT_ROW};
}

Status parse_window(Parser *parser, SyntaxWindow *window) {
    start_window(parser, window);
    TRY(expect(parser, "("));
    if (token_is_name(parser->token) && !looking_at_match_rules(parser) &&
        !token_is_one_of(parser->token, "partition rows range groups measures"))
        window->base = parser->token++->text;
    if (skip(parser, "partition")) {
        TRY(expect(parser, "by"));
        TRY(parse_expression_list(parser, &window->partition_by));
    }
    TRY(parse_optional_order_by(parser, &window->order_by));
    SyntaxMatch *match = NULL;
    if (looking_at(parser, "measures")) {
        TRY(ARENA_NEW(parser->arena, match, 1));
        TRY(parse_measures(parser, match));
    }
    TRY(parse_frame(parser, &window->frame));
    if (match || looking_at_match_rules(parser)) {
        if (!match) TRY(ARENA_NEW(parser->arena, match, 1));
        match->position = here(parser);
        TRY(parse_match_rules(parser, match));
        window->match = match;
    }
    return expect(parser, ")");
}

Status parse_over(Parser *parser, const SyntaxWindow **result) {
    SyntaxWindow *window;
    TRY(ARENA_TAKE(parser->arena, window, 1));
    *result = window;
    if (looking_at(parser, "(")) return parse_window(parser, window);
    start_window(parser, window);
    window->is_reference = true;
    return parse_name(parser, &window->base);
}
