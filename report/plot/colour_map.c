#include "report/plot/colour_map.h"

#include <math.h>
#include <stdlib.h>

const ColourMap colour_map_temperature = {{0x151048, 0x54238a, 0x9c3587, 0xd9555c, 0xf7913d, 0xf9dc5c}};
const ColourMap colour_map_rank = {{0x0b2545, 0x14527a, 0x1b8087, 0x3fab7c, 0x94cf6e, 0xe8f29a}};

Rgb colour_map_at(const ColourMap *map, double share) {
    const int last = (int)COUNT_OF(map->stops) - 1;
    const double place = fmin(fmax(share, 0), 1) * last;
    const int stop = (int)fmin(place, last - 1);
    return rgb_mix(map->stops[stop], map->stops[stop + 1], place - stop);
}

static double channel(Rgb colour, int shift) {
    return colour >> shift & 0xff;
}

Rgb rgb_mix(Rgb this, Rgb that, double share) {
    Rgb mixed = 0;
    for (int shift = 0; shift < 24; shift += 8)
        mixed |= (Rgb)lrint(channel(this, shift) + share * (channel(that, shift) - channel(this, shift)))
                 << shift;
    return mixed;
}

Rgb rgb_for_text(Rgb background) {
    const double luma =
        0.299 * channel(background, 16) + 0.587 * channel(background, 8) + 0.114 * channel(background, 0);
    return luma < 128 ? RGB_WHITE : RGB_BLACK;
}

Rgb rgb_named(const char *name) {
    return (Rgb)strtoul(name + 1, NULL, 16);
}
