/* What the master and the ranks write to each other. A round is one run; `scale` has many.
 *
 *     master                          each rank, rank 0 too
 *     BEGIN                 ------>   notes the time: the zero of its rows' timeline
 *     SOLVE task, ID, ...   ------>
 *                           <------   ROWS, as they finish
 *     RECALL count          ------>
 *                           <------   RETURNED task, ...
 *     CANCEL                ------>
 *                           <------   CANCELLED
 *                           <------   HALT reason, after a signal (no reason) or a fault
 *     END                   ------>   drops its work, and sends what is finished
 *                           <------   ENDED peak memory
 *     QUIT                  ------>
 *                           <------   GONE, its last letter
 *
 * Every rank runs the same build, so structures travel as their bytes. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "farm/post.h"

typedef enum {
    LETTER_BEGIN,
    LETTER_SOLVE,
    LETTER_RECALL,
    LETTER_CANCEL,
    LETTER_END,
    LETTER_QUIT,
    LETTER_ROWS,
    LETTER_RETURNED,
    LETTER_CANCELLED,
    LETTER_HALT,
    LETTER_ENDED,
    LETTER_GONE,
} LetterKind;

/* Every letter starts so. What follows is aligned for any integer. */
typedef struct {
    int32_t round;  /* a late letter of an earlier round is void */
    int32_t solver; /* its place in its rank's crew, if the letter concerns one */
} Heading;

static inline bool letter_is_for_master(const Letter *letter) {
    return letter->tag >= LETTER_ROWS;
}

static inline Buffer letter_begin(Heading heading) {
    Buffer body = {0};
    buffer_append(&body, &heading, sizeof heading);
    return body;
}

static inline void letter_send(Post *post, int to, LetterKind kind, Heading heading, const void *bytes,
                               size_t size) {
    Buffer body = letter_begin(heading);
    buffer_append(&body, bytes, size);
    post_send(post, to, (int)kind, &body);
}

static inline Heading letter_heading(const Letter *letter) {
    Heading heading;
    memcpy(&heading, letter->body.data, sizeof heading);
    return heading;
}

/* What follows the heading. A NUL comes after its end. */
static inline const void *letter_content(const Letter *letter) {
    return letter->body.data + sizeof(Heading);
}

static inline size_t letter_content_size(const Letter *letter) {
    return letter->body.size - sizeof(Heading);
}
