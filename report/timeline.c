#include "report/timeline.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/buffer.h"

enum {
    BAND_LIMIT = 64,
    SEEN_ON_A_BAND = 100, /* buildings that can be told apart */
    SEEN_IN_ALL = 1200,
    SLICE_LIMIT = 300, /* on a band */
    SLICES_IN_ALL = 4800,
    HEIGHT_STEPS = 20, /* shares are rounded to these, so that like slices join */
};

typedef struct {
    Timeline *timeline;
    Buffer blocks;
    int slices, members;                       /* the second counts the workers in the band so far */
    double spent[SLICE_LIMIT][ACTIVITY_COUNT]; /* by those workers, in slices */
} Builder;

static void add_block(Builder *builder, Block block) {
    if (block.when.to > block.when.from && block.high > block.low)
        buffer_append(&builder->blocks, &block, sizeof block);
}

static void add_buildings(Builder *builder, const Lane *lane, int band) {
    for (size_t k = 0; k < lane->row_count; k++) {
        const Row *row = lane->rows[k];
        add_block(builder, (Block){row_solving(row), band, 0, 1, ACTIVITY_SOLVING, row});
        add_block(builder, (Block){row_loading(row), band, 0, 1, ACTIVITY_LOADING, row});
    }
}

static void add_to_slices(Builder *builder, const Lane *lane) {
    const double scale = builder->slices / builder->timeline->seconds;
    for (const Span *span = lane->spans; span < lane->spans + lane->span_count; span++) {
        const double from = fmin(fmax(span->when.from * scale, 0), builder->slices);
        const double to = fmin(span->when.to * scale, builder->slices);
        for (int slice = (int)from; slice < to; slice++)
            builder->spent[slice][span->activity] += fmin(to, slice + 1) - fmax(from, slice);
    }
    builder->members++;
}

/* The height of the stack of activities below `activity`. */
static double stack_height(const Builder *builder, int slice, Activity activity) {
    double spent = 0;
    for (Activity below = 0; below < activity; below++)
        spent += builder->spent[slice][below];
    return round(spent / builder->members * HEIGHT_STEPS) / HEIGHT_STEPS;
}

static void close_band(Builder *builder, int band) {
    const double width = builder->timeline->seconds / builder->slices;
    for (Activity activity = 0; activity < ACTIVITY_COUNT; activity++) {
        Block block = {.band = band, .activity = activity};
        for (int slice = 0; slice < builder->slices; slice++) {
            const double low = stack_height(builder, slice, activity);
            const double high = stack_height(builder, slice, activity + 1);
            if (low != block.low || high != block.high) {
                add_block(builder, block);
                block = (Block){{slice * width}, band, low, high, activity};
            }
            block.when.to = (slice + 1) * width;
        }
        add_block(builder, block);
    }
    memset(builder->spent, 0, sizeof builder->spent);
    builder->members = 0;
}

static Timeline lay_out(const Trial *trials, size_t count) {
    Timeline timeline = {0};
    size_t rows = 0;
    for (const Trial *trial = trials; trial < trials + count; trial++) {
        timeline.workers += trial->workers;
        timeline.seconds = fmax(timeline.seconds, trial->run->seconds);
        rows += trial->row_count;
        for (const Lane *lane = trial->lanes; lane < trial->lanes + trial->workers; lane++)
            timeline.shares |= lane->overlaps || lane->row_count > SEEN_ON_A_BAND;
    }
    timeline.workers_per_band = 1 + (timeline.workers - 1) / BAND_LIMIT;
    timeline.bands = 1 + (timeline.workers - 1) / timeline.workers_per_band;
    timeline.shares |= rows > SEEN_IN_ALL || timeline.workers_per_band > 1;
    return timeline;
}

bool timeline_make(Timeline *timeline, const Trial *trials, size_t count, Error *error) {
    *timeline = lay_out(trials, count);
    Builder builder = {timeline, .slices = (int)fmin(SLICE_LIMIT, (double)SLICES_IN_ALL / timeline->bands)};
    int band = 0;
    for (const Trial *trial = trials; trial < trials + count; trial++) {
        for (const Lane *lane = trial->lanes; lane < trial->lanes + trial->workers; lane++) {
            if (!timeline->shares) {
                add_buildings(&builder, lane, band++);
                continue;
            }
            add_to_slices(&builder, lane);
            if (builder.members == timeline->workers_per_band)
                close_band(&builder, band++);
        }
    }
    if (builder.members > 0)
        close_band(&builder, band);
    timeline->blocks = (Block *)(void *)builder.blocks.data;
    timeline->count = builder.blocks.size / sizeof(Block);
    return !builder.blocks.failed || fail_memory(error);
}

int timeline_label_step(const Timeline *timeline, int most) {
    int step = 1;
    while (timeline->bands > step * most)
        step *= 2;
    return step;
}
