/* The parts of the page that are the same in every report. */
#pragma once

#include "common/buffer.h"

void page_add_style(Buffer *page);
void page_add_glossary(Buffer *page);
