/* Explains what one factor costs one run, and what to do about it. */
#pragma once

#include "analysis/factors.h"
#include "analysis/study.h"

typedef struct {
    const char *kind;          /* for scripts: a factor's name, or another of those in docs/report.md */
    const ScalingPoint *point; /* the run that it is about */
    Sentence headline, evidence, advice; /* the last may be empty */
} Finding;

/* With FACTOR_NONE, the finding says that little is lost. */
Finding diagnose(const Study *study, const Machine *machine, const ScalingPoint *point, Factor factor);
