#pragma once

#include "base/install.h"

/* As install_path, for this program's place in libexec/yonder/FAMILY. */
#define INSTALLED(part, problem) install_path("../../" part, problem)
