/* What holds a run back, and what to change, in sentences that follow from the figures. */
#pragma once

#include "analysis/diagnosis.h"

/* Appends Findings to `findings`, the most important first. There is at least one. */
void findings_make(const Study *study, Buffer *findings);
