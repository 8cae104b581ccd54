/* The finding about one factor in one run. Only findings.c calls this. */
#pragma once

#include "analysis/findings.h"

/* "the dynamic run on 16 workers", with the machine's name if the study has several. */
Sentence run_name(const Study *study, const Machine *machine, const Point *point);

Finding diagnose(const Study *study, const Machine *machine, const Point *point, Factor factor);
