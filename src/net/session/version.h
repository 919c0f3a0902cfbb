/* Ends with different protocols refuse each other. Both then name the versions, and which end to upgrade. */
#pragma once

#include "base/bytes.h"
#include "base/log.h"

enum { PROTOCOL_VERSION = 4, LONGEST_RELEASE = 32 };

/* `release` is the other end's version of Yonder as it has told it, or empty. */
void version_explain(struct problem *problem, bool this_is_server, uint32_t their_protocol,
                     struct blob release);
