/* Named ranges on this thread, for a profiler such as nsys. Without one they cost next to nothing. */
#pragma once

void trace_begin(const char *name);
void trace_end(void);
