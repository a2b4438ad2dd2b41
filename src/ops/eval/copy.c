/* Copying elements of any type between layouts. */
#include "graph/vectors.h"
#include "ops/eval/walk.h"

#include <string.h>

/* Rows and columns of the squares in which a transposition goes, to stay within the cache. */
#define TILE 32
#define SQUARE 4

/* A grid of elements to copy, with strides in elements. */
typedef struct Grid {
    char *to;
    const char *from;
    int64_t rows, to_row, from_row;
    int64_t columns, to_column, from_column;
} Grid;

/* 0 for elements that are packed into less than a byte. */
static int64_t element_bytes(const Tensor *tensor) {
    return tensor->dtype == DTYPE_STRING ? (int64_t)sizeof(Bytes) : dtype_bits(tensor->dtype) / 8;
}

void copy_run(Tensor *to, int64_t at, const Tensor *from, int64_t start, int64_t count) {
    int64_t width = element_bytes(from);
    if (width && count) {
        memcpy((char *)tensor_payload(to) + at * width,
               (const char *)tensor_data(from) + start * width, (size_t)(count * width));
        return;
    }
    for (int64_t i = 0; i < count; i++)
        tensor_set_bits(to, (size_t)(at + i), tensor_bits(from, (size_t)(start + i)));
}

/* Inlined for each width, so that an element is moved by one instruction. */
static ALWAYS_INLINE void copy_tiles(Grid grid, int64_t width) {
    for (int64_t left = 0; left < grid.columns; left += TILE) {
        int64_t right = left + TILE < grid.columns ? left + TILE : grid.columns;
        for (int64_t row = 0; row < grid.rows; row++) {
            char *to = grid.to + row * grid.to_row * width;
            const char *from = grid.from + row * grid.from_row * width;
            for (int64_t column = left; column < right; column++)
                memcpy(to + column * grid.to_column * width,
                       from + column * grid.from_column * width, (size_t)width);
        }
    }
}

/* Whole rows go in and out of a square, so that the compiler turns it in vector registers. */
static inline void transpose_square(char *to, int64_t to_row, const char *from,
                                    int64_t from_column) {
    uint32_t in[SQUARE][SQUARE];
    uint32_t out[SQUARE][SQUARE];
    for (int64_t i = 0; i < SQUARE; i++)
        memcpy(in[i], from + i * from_column, sizeof in[i]);
    for (int i = 0; i < SQUARE; i++)
        for (int j = 0; j < SQUARE; j++)
            out[i][j] = in[j][i];
    for (int64_t i = 0; i < SQUARE; i++)
        memcpy(to + i * to_row, out[i], sizeof out[i]);
}

static bool is_made_of_squares(Grid grid, int64_t width) {
    return width == 4 && grid.to_column == 1 && grid.from_row == 1 && grid.rows % SQUARE == 0 &&
           grid.columns % SQUARE == 0;
}

static void transpose_squares(Grid grid) {
    for (int64_t column = 0; column < grid.columns; column += SQUARE)
        for (int64_t row = 0; row < grid.rows; row += SQUARE)
            transpose_square(grid.to + (row * grid.to_row + column) * 4, grid.to_row * 4,
                             grid.from + (column * grid.from_column + row) * 4,
                             grid.from_column * 4);
}

static void copy_grid(Grid grid, int64_t width) {
    if (is_made_of_squares(grid, width))
        transpose_squares(grid);
    else if (width == 1)
        copy_tiles(grid, 1);
    else if (width == 2)
        copy_tiles(grid, 2);
    else if (width == 4)
        copy_tiles(grid, 4);
    else if (width == 8)
        copy_tiles(grid, 8);
    else
        copy_tiles(grid, width);
}

/* Takes out of the walk the axis along which the source is contiguous, if there is one. */
static struct WalkAxis take_source_rows(LayoutWalk *walk) {
    for (int position = 0; position < walk->rank; position++) {
        struct WalkAxis axis = walk->axes[position];
        if (axis.strides[1] == 1) {
            walk->axes[position].size = 1;
            return axis;
        }
    }
    return (struct WalkAxis){.size = 1};
}

static void copy_across_rows(Tensor *to, const Tensor *from, LayoutWalk *walk) {
    int64_t width = element_bytes(from);
    struct WalkAxis rows = take_source_rows(walk);
    Grid grid = {.to_row = rows.strides[0],
                 .from_row = rows.strides[1],
                 .columns = walk->length,
                 .to_column = walk->step[0],
                 .from_column = walk->step[1]};
    for (; walk->more; walk_next(walk)) {
        for (int64_t top = 0; top < rows.size; top += TILE) {
            grid.rows = rows.size - top < TILE ? rows.size - top : TILE;
            grid.to = (char *)tensor_payload(to) + (walk->at[0] + top * grid.to_row) * width;
            grid.from =
                (const char *)tensor_data(from) + (walk->at[1] + top * grid.from_row) * width;
            copy_grid(grid, width);
        }
    }
}

void copy_strided(Tensor *to, const Layout *target, const Tensor *from, const Layout *source,
                  const Shape *shape) {
    Layout layouts[] = {*target, *source};
    LayoutWalk walk;
    if (element_bytes(from))
        walk_rows(&walk, shape, layouts, 2);
    else
        walk_elements(&walk, shape, layouts, 2);
    if (walk.length > 1 && (walk.step[0] != 1 || walk.step[1] != 1))
        copy_across_rows(to, from, &walk);
    for (; walk.more; walk_next(&walk))
        copy_run(to, walk.at[0], from, walk.at[1], walk.length);
}

void copy_gathered(Tensor *to, const Tensor *from, const Layout *source, const Shape *shape) {
    Layout target = layout_dense(shape);
    copy_strided(to, &target, from, source, shape);
}

void copy_fill(EvalCall *call, Tensor *to, const Tensor *from, int64_t index) {
    if (from) {
        copy_gathered(to, from, &(Layout){.start = index}, &(Shape){1, {(int64_t)to->count}});
        return;
    }
    need(call, to->dtype != DTYPE_FLOAT8E8M0 && to->dtype != DTYPE_STRING);
    memset(tensor_payload(to), 0, to->size);
}
