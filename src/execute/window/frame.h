// execute/window/frame.h: peers and frames of the rows in one morsel of partitions.
// Rows are numbered from the morsel's first, and all that is made lives in the lane's scratch
// arena.
#pragma once

#include "execute/window/partitions.h"

// For each row, a range of rows. It is empty if it ends before it starts.
typedef struct {
    Row *starts, *ends;
} Spans;

typedef struct {
    Lane *lane;
    Rows rows;
    Spans partitions;
    NumberList order_positions;
    Spans peers;
} WindowRows;

Status window_rows_start(WindowRows *window, Lane *lane, const Partitions *partitions,
                         size_t morsel, NumberList order_positions);

// Gives a flat vector of all the rows for each of the program's `count` expressions.
Status window_rows_evaluate(const WindowRows *window, const Program *program, uint32_t count,
                            Vector **results);

typedef struct {
    const Program *offset;
    const Program *edge, *key; // Of RANGE.
} BoundProgram;

typedef struct {
    const Frame *frame;
    BoundProgram start, end;
    Direction direction; // Of the first ordering key.
} FrameProgram;

Status frame_compile(Compiler *compiler, Operator *self, const Frame *frame, SortKeyList order,
                     ColumnList input, FrameProgram *program);

// A frame is its pieces, in order. Only an exclusion makes more than one.
typedef struct {
    Spans pieces[3];
    uint32_t count;
} Frames;

Status frames_find(const FrameProgram *program, WindowRows *window, Frames *frames);
