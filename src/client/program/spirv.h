/* What the client reads in a SPIR-V module. */
#pragma once

#include "base/bytes.h"

/* Whether it may have a variable whose value one kernel leaves to the next. True of anything unreadable. */
bool spirv_may_keep_state(struct blob module);
