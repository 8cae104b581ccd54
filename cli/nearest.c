#include "cli/nearest.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST = 32 };

static int least(int one, int other) {
    return one < other ? one : other;
}

/* Insertions, deletions, replacements and swaps of neighbours that turn one word into the other. */
static int edit_distance(const char *one, int ones, const char *other, int others) {
    int cost[LONGEST + 1][LONGEST + 1] = {{0}};
    for (int i = 0; i <= ones; i++) {
        for (int j = 0; j <= others; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            const int replace = cost[i - 1][j - 1] + (tolower((unsigned char)one[i - 1]) != other[j - 1]);
            cost[i][j] = least(replace, least(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && one[i - 1] == other[j - 2] && one[i - 2] == other[j - 1])
                cost[i][j] = least(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[ones][others];
}

void nearest_consider(Nearest *nearest, const char *candidate) {
    const int typed = (int)strnlen(nearest->typed, LONGEST), length = (int)strnlen(candidate, LONGEST);
    int distance = edit_distance(nearest->typed, typed, candidate, length);
    if (typed >= 3 && (strstr(candidate, nearest->typed) || strstr(nearest->typed, candidate)))
        distance = least(distance, 2);
    if (distance <= 1 + length / 3 && (!nearest->word || distance < nearest->distance)) {
        nearest->word = candidate;
        nearest->distance = distance;
    }
}
