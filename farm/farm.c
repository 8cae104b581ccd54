/* A rank's life, from starting MPI to leaving it. */
#include <stdlib.h>

#include "common/clock.h"
#include "common/message.h"
#include "farm/launcher.h"
#include "farm/state.h"

/* With no other rank, the bell brings all news but signals and time-outs. */
static const double LONE_PAUSE = 0.02;

Farm *farm_open(const atomic_bool *stop, Error *error) {
    Farm *farm = calloc(1, sizeof *farm);
    if (!farm) {
        (void)fail_memory(error);
        return NULL;
    }
    farm->post = post_open(error);
    if (!farm->post) {
        free(farm);
        return NULL;
    }
    farm->stop = stop;
    farm->crew = (Crew){.rank = farm_rank(farm), .ranks = farm_ranks(farm), .launched = launcher_present()};
    crew_init(&farm->crew);
    return farm;
}

int farm_rank(const Farm *farm) {
    return post_rank(farm->post);
}

int farm_ranks(const Farm *farm) {
    return post_ranks(farm->post);
}

void farm_turn(Farm *farm) {
    bool news = station_report(&farm->station);
    if (*farm->stop)
        station_halt(&farm->station, "");
    for (Letter letter; post_receive(farm->post, &letter); news = true) {
        if (letter_is_for_master(&letter))
            farm_hear(farm, &letter);
        else
            station_obey(&farm->station, &letter);
        buffer_free(&letter.body);
    }
    if (news)
        farm->last_news = clock_now();
}

void farm_rest(Farm *farm) {
    if (post_has_own_letter(farm->post))
        return;
    /* A fed solver has its next building in hand, so haste would only take time from it. */
    const bool eager = post_busy(farm->post) || station_is_hungry(&farm->station) || farm->awaited > 0;
    const double pause = eager ? post_pause(clock_now() - farm->last_news) : POST_LONGEST_PAUSE;
    event_wait(&farm->crew.bell, farm_ranks(farm) == 1 ? LONE_PAUSE : pause);
}

void farm_serve(Farm *farm) {
    for (farm_turn(farm); !farm->station.dismissed && !post_broken(farm->post); farm_turn(farm))
        farm_rest(farm);
}

void farm_close(Farm *farm, int code) {
    const int silent = farm->hired && farm_rank(farm) == 0 ? farm_dismiss(farm) : -1;
    if (post_broken(farm->post) && farm_ranks(farm) > 1) {
        message("rank %d ran out of memory. Ask for more, and add --resume.", farm_rank(farm));
        post_abort(farm->post, EXIT_FAILURE);
    }
    if (silent > 0) {
        message("rank %d does not answer, so MPI is told to end the job. The result file is not affected.",
                silent);
        post_abort(farm->post, code);
    }
    station_close(&farm->station);
    crew_close(&farm->crew);
    post_close(farm->post);
    buffer_free(&farm->roster);
    free(farm->peak_memory);
    free(farm->peers);
    free(farm);
}
