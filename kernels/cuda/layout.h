/* What the host writes and the GPU reads. C and CUDA both compile this header.
 *
 *   tile        8 x 8 cells of one room, or of the walls that it reads: one thread's registers
 *   patch       up to 256 tiles: one block. It holds several whole rooms, or a part of a large one
 *   group       the patches that advance together: one, or all the subdomains of a large room
 *   block slot  a place for one block in the team that works on a group; the GPU's queue holds these
 *
 * A building's memory on the GPU, with its fields by tiles for cuda-tiles and by rows for cuda-simple:
 *
 *   | groups | each block slot's group | 256 thread slots per patch | field 0 | field 1 | field 2 |
 *   | interior, one byte per cell                                   | field 0 | field 1 | */
#pragma once

#include <stddef.h>

#include "common/model/settings.h"
#include "kernels/math/tally.h"

enum {
    TILE = 8,
    PATCH_TILES = 256,
    /* A field keeps eight tiles in a stripe, interleaved two cells at a time, so that the threads of a
     * warp read and write whole cache lines. */
    STRIPE_TILES = 8,
    STRIPE_BYTES = STRIPE_TILES * TILE * TILE * sizeof(double),
    TILE_FIELDS = 3,
    LONGEST_CHUNK = 1024, /* sweeps */
};

/* Where the cell in `row` and `col` of a tile lies in a field. */
HOST_DEVICE size_t tile_cell(size_t tile, int row, int col) {
    const size_t stripe = tile / STRIPE_TILES, pair = (size_t)(row * TILE + col) / 2;
    return ((stripe * (TILE * TILE / 2) + pair) * STRIPE_TILES + tile % STRIPE_TILES) * 2 + (size_t)col % 2;
}

/* A patch owns its inner and boundary tiles. A ghost is a copy of another patch's boundary tile. */
typedef enum { ROLE_IDLE, ROLE_GHOST, ROLE_BOUNDARY, ROLE_INNER } Role;

/* One thread's share of a patch. Idle slots come last. A tile's neighbours to the left and right are in
 * the slots before and after it. Where it has no neighbour, any slot will do: no result depends on it. */
typedef struct __attribute__((aligned(16))) {
    uint64_t mask; /* bit 8 * row + col is set if the sweeps change that cell */
    uint32_t tile; /* its number in the fields */
    uint8_t up, down;
    uint8_t role;
} ThreadSlot;

/* What a group's team is to do next. It is one word, so that a newcomer never reads half of one. */
typedef struct __attribute__((aligned(8))) {
    uint16_t sweeps;  /* 0 ends the team's round */
    uint16_t members; /* those who joined later wait for the next order */
    uint8_t round;    /* counts launches, and `serial` orders, both modulo 256 */
    uint8_t serial;
    uint8_t field; /* the one to start from */
    bool measured; /* whether to take the stop rule's measure at the end */
} ChunkOrder;

/* How far a group has come; see chunks.h. Zeroed is the start. */
typedef struct {
    int32_t sweeps;
    int32_t field;    /* the one that holds the state after those sweeps */
    bool measured;    /* whether `measure` is known for that state */
    uint64_t measure; /* the bits of the last sweep's largest change, or the residual's sum */
    double decay;     /* of the logarithm of the change, per sweep; 0 if not known */
    int32_t caution;  /* the longest chunk to risk; 0 at the start */
    int64_t computed; /* sweeps, with those that were thrown away */
} GroupState;

typedef struct {
    int32_t first_patch, patches, block_slots;
    int32_t halo_depth; /* sweeps that a patch can make before its ghosts need renewing */
    int64_t cells;
    /* The rest starts as zeros. */
    GroupState state;
    ChunkOrder order;
    uint32_t joined;  /* block slots taken, over all rounds */
    uint32_t arrived; /* members that have finished a pass, over this chunk's passes */
    uint32_t effort;  /* sweeps of a patch that each member has made in this round */
    unsigned long long sum, measure;
} SubdomainGroup;

/* A building's sizes, and the places of its parts in bytes. */
typedef struct {
    size_t block_slots_at, slots_at, fields_at, field_bytes, bytes;
    int32_t groups,
        block_slots; /* cuda-simple has no groups, and a block slot for every patch's worth of cells */
    int32_t rows, cols;
    int64_t cells, largest_room;
    double magnitude, scale; /* see Plan and tally_scale() */
} Shape;

/* A building in a launch. It travels to the GPU and back. All after `keeps_field` starts as zeros. */
typedef struct {
    char *memory;
    Shape shape;
    bool keeps_field;         /* whether to leave its temperatures in field 0 once it is finished */
    int32_t first_block_slot; /* in this launch */
    uint32_t rounds;          /* that it has been through */
    uint32_t groups_done;     /* in this round */
    int32_t least;            /* the building is known to need this many sweeps */
    int32_t sweeps;           /* that all of it has made, once finished; cuda-simple counts as it goes */
    bool finished, held;      /* whether the sweeps are over, and whether the stop rule ended them */
    int64_t updates;
    unsigned long long sum, measure; /* for cuda-simple, which has no groups to keep them */
    Tally tally;                     /* once finished */
} BatchEntry;

HOST_DEVICE SubdomainGroup *entry_groups(const BatchEntry *entry) {
    return (SubdomainGroup *)entry->memory;
}

HOST_DEVICE double *entry_field(const BatchEntry *entry, int field) {
    return (double *)(entry->memory + entry->shape.fields_at + (size_t)field * entry->shape.field_bytes);
}
