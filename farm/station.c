#include "farm/station.h"

#include <stdlib.h>

#include "common/clock.h"
#include "common/machine.h"
#include "master/schedule.h"
#include "worker/outcome.h"

bool station_open(Station *station, Post *post, Crew *crew, Error *error) {
    *station = (Station){post, crew, calloc((size_t)crew->count + 1, sizeof(size_t))};
    return station->held || fail_memory(error);
}

static void answer(Station *station, LetterKind kind, int solver, const void *bytes, size_t size) {
    letter_send(station->post, 0, kind, (Heading){station->round, solver}, bytes, size);
}

void station_halt(Station *station, const char *reason) {
    if (!station->halted)
        answer(station, LETTER_HALT, 0, reason, strlen(reason));
    station->halted = true;
}

static void halt_on_fault(Station *station, Error *error) {
    if (station->crew->ranks > 1)
        error_set(error, "rank %d on %s: %s", station->crew->rank, station->crew->host, error->message);
    station_halt(station, error->message);
}

static bool report_solver(Station *station, int place) {
    Solver *solver = station->crew->solvers[place];
    Outcome *outcomes = NULL;
    Error error;
    const bool sound = solver->collect(solver, &outcomes, &error), any = outcomes != NULL;
    if (any) {
        Buffer body = letter_begin((Heading){station->round, place});
        for (Outcome *outcome = outcomes; outcome; outcome = outcome->next) {
            outcome->row.started -= station->zero;
            outcome->row.finished -= station->zero;
            row_pack(&body, outcome->task, &outcome->row);
            station->held[place]--;
        }
        post_send(station->post, 0, LETTER_ROWS, &body);
        outcomes_free(outcomes);
    }
    if (!sound)
        halt_on_fault(station, &error);
    return any;
}

bool station_report(Station *station) {
    bool any = false;
    for (int place = 0; place < station->crew->count; place++)
        any |= report_solver(station, place);
    return any;
}

static void submit(Station *station, int place, const char *at, size_t size) {
    Solver *solver = station->crew->solvers[place];
    for (const char *end = at + size; at < end; at += strlen(at) + 1) {
        uint32_t task;
        memcpy(&task, at, sizeof task);
        at += sizeof task;
        Error error;
        if (solver->submit(solver, task, at) || fail_memory(&error))
            station->held[place]++;
        else
            halt_on_fault(station, &error);
    }
}

static void recall(Station *station, int place, size_t most) {
    Solver *solver = station->crew->solvers[place];
    uint32_t tasks[PIECE_LIMIT];
    const size_t count = solver->recall(solver, tasks, most);
    station->held[place] -= count;
    answer(station, LETTER_RETURNED, place, tasks, count * sizeof *tasks);
}

static void cancel(Station *station, int place) {
    Solver *solver = station->crew->solvers[place];
    solver->cancel(solver);
    report_solver(station, place);
    station->held[place] = 0;
}

static void end_round(Station *station) {
    for (int place = 0; place < station->crew->count; place++)
        cancel(station, place);
    const int64_t peak_memory = machine_peak_memory();
    answer(station, LETTER_ENDED, 0, &peak_memory, sizeof peak_memory);
}

void station_obey(Station *station, const Letter *letter) {
    const Heading heading = letter_heading(letter);
    switch (letter->tag) {
    case LETTER_BEGIN:
        station->round = heading.round;
        station->zero = clock_now();
        break;
    case LETTER_SOLVE:
        submit(station, heading.solver, letter_content(letter), letter_content_size(letter));
        break;
    case LETTER_RECALL:
        recall(station, heading.solver, *(const size_t *)letter_content(letter));
        break;
    case LETTER_CANCEL:
        cancel(station, heading.solver);
        answer(station, LETTER_CANCELLED, heading.solver, NULL, 0);
        break;
    case LETTER_END:
        end_round(station);
        break;
    default:
        answer(station, LETTER_GONE, 0, NULL, 0);
        station->halted = station->dismissed = true;
    }
}

bool station_is_hungry(const Station *station) {
    for (int place = 0; place < station->crew->count; place++)
        if (station->held[place] == 0)
            return true;
    return false;
}

void station_close(Station *station) {
    free(station->held);
}
