#include "report/timeline.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/buffer.h"

enum {
    BAND_LIMIT = 64,
    VISIBLE_PER_BAND = 100, /* buildings that can be told apart */
    VISIBLE_IN_ALL = 1200,
    SLICE_LIMIT = 300, /* per band */
    SLICES_IN_ALL = 4800,
    HEIGHT_STEPS = 20, /* shares are rounded to these, so that like slices join */
};

typedef struct {
    Timeline *timeline;
    Buffer blocks;
    int slices, members;                       /* the second counts the workers in the band so far */
    double spent[SLICE_LIMIT][ACTIVITY_COUNT]; /* by those workers, in slices */
} TimelineBuilder;

static void add_block(TimelineBuilder *builder, TimelineBlock block) {
    if (block.when.to > block.when.from && block.high > block.low)
        buffer_append(&builder->blocks, &block, sizeof block);
}

static void add_buildings(TimelineBuilder *builder, const WorkerTrace *trace, int band) {
    for (size_t k = 0; k < trace->row_count; k++) {
        const Row *row = trace->rows[k];
        add_block(builder, (TimelineBlock){.when = row_solving(row),
                                           .band = band,
                                           .low = 0,
                                           .high = 1,
                                           .activity = ACTIVITY_SOLVING,
                                           .row = row});
        add_block(builder, (TimelineBlock){.when = row_loading(row),
                                           .band = band,
                                           .low = 0,
                                           .high = 1,
                                           .activity = ACTIVITY_LOADING,
                                           .row = row});
    }
}

static void add_to_slices(TimelineBuilder *builder, const WorkerTrace *trace) {
    const double scale = builder->slices / builder->timeline->seconds;
    for (const BusyPeriod *period = trace->periods; period < trace->periods + trace->period_count; period++) {
        const double from = fmin(fmax(period->when.from * scale, 0), builder->slices);
        const double to = fmin(period->when.to * scale, builder->slices);
        for (int slice = (int)from; slice < to; slice++)
            builder->spent[slice][period->activity] += fmin(to, slice + 1) - fmax(from, slice);
    }
    builder->members++;
}

/* The height of the stack of activities below `activity`. */
static double stack_height(const TimelineBuilder *builder, int slice, Activity activity) {
    double spent = 0;
    for (Activity below = 0; below < activity; below++)
        spent += builder->spent[slice][below];
    return round(spent / builder->members * HEIGHT_STEPS) / HEIGHT_STEPS;
}

static void close_band(TimelineBuilder *builder, int band) {
    const double width = builder->timeline->seconds / builder->slices;
    for (Activity activity = 0; activity < ACTIVITY_COUNT; activity++) {
        TimelineBlock block = {.band = band, .activity = activity};
        for (int slice = 0; slice < builder->slices; slice++) {
            const double low = stack_height(builder, slice, activity);
            const double high = stack_height(builder, slice, activity + 1);
            if (low != block.low || high != block.high) {
                add_block(builder, block);
                block = (TimelineBlock){
                    .when.from = slice * width, .band = band, .low = low, .high = high, .activity = activity};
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
        for (const WorkerTrace *trace = trial->traces; trace < trial->traces + trial->workers; trace++)
            timeline.shares |= trace->overlaps || trace->row_count > VISIBLE_PER_BAND;
    }
    timeline.workers_per_band = 1 + (timeline.workers - 1) / BAND_LIMIT;
    timeline.bands = 1 + (timeline.workers - 1) / timeline.workers_per_band;
    timeline.shares |= rows > VISIBLE_IN_ALL || timeline.workers_per_band > 1;
    return timeline;
}

bool timeline_make(Timeline *timeline, const Trial *trials, size_t count, Error *error) {
    *timeline = lay_out(trials, count);
    TimelineBuilder builder = {.timeline = timeline,
                               .slices = (int)fmin(SLICE_LIMIT, (double)SLICES_IN_ALL / timeline->bands)};
    int band = 0;
    for (const Trial *trial = trials; trial < trials + count; trial++) {
        for (const WorkerTrace *trace = trial->traces; trace < trial->traces + trial->workers; trace++) {
            if (!timeline->shares) {
                add_buildings(&builder, trace, band++);
                continue;
            }
            add_to_slices(&builder, trace);
            if (builder.members == timeline->workers_per_band)
                close_band(&builder, band++);
        }
    }
    if (builder.members > 0)
        close_band(&builder, band);
    timeline->blocks = (TimelineBlock *)(void *)builder.blocks.data;
    timeline->count = builder.blocks.size / sizeof(TimelineBlock);
    return !builder.blocks.failed || fail_memory(error);
}

int timeline_label_step(const Timeline *timeline, int most) {
    int step = 1;
    while (timeline->bands > step * most)
        step *= 2;
    return step;
}
