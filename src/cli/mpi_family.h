/* The MPIs that Yonder builds for. The functions return NULL where none fits. */
#pragma once

struct family {
    const char *name, *title;
    const char *sonames[2];
    const char *launcher_variable; /* set by its own mpiexec, and not by srun, which starts either */
};

enum { FAMILIES = 2 };

extern const struct family families[FAMILIES];

const struct family *family_named(const char *name);
const struct family *family_of_library(const char *soname);
const struct family *family_of_launcher(void);
