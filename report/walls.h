/* The wall temperatures, in the words of every summary and picture. */
#pragma once

#include "common/formats/sentence.h"
#include "common/model/settings.h"

static inline Sentence walls_describe(const Settings *settings) {
    return sentence("Warm walls at %.15g °C, cold walls at %.15g °C", settings->warm_wall,
                    settings->cold_wall);
}
