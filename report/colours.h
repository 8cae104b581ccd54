/* Okabe and Ito's palette, whose colours stay apart under the common kinds of colour blindness. Whatever
 * they tell apart also differs in marker, dash or lightness. */
#pragma once

#define COLOUR_BLUE "#0072b2"
#define COLOUR_VERMILION "#d55e00"
#define COLOUR_GREEN "#009e73"
#define COLOUR_PURPLE "#cc79a7"
#define COLOUR_ORANGE "#e69f00"
#define COLOUR_SKY "#56b4e9"
#define COLOUR_GREY "#777777"

enum { COLOUR_COUNT = 7 };

/* Any `place` from 0: the colours repeat. */
static inline const char *colour_at(int place) {
    static const char *const colours[COLOUR_COUNT] = {
        COLOUR_BLUE, COLOUR_VERMILION, COLOUR_GREEN, COLOUR_PURPLE, COLOUR_ORANGE, COLOUR_SKY, COLOUR_GREY};
    return colours[place % COLOUR_COUNT];
}
