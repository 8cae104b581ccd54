/* Gives freed memory back to the system, so that it is no part of a later round's peak. */
#pragma once

/* Call it when `threads` threads that used much memory have ended, and before any new one allocates. It takes
 * a few milliseconds for each. */
void heap_release(int threads);
