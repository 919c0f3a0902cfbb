/* An empty folder for each test, which is its working directory and its home. */
#pragma once

#include "unit.h"

#define TEST_IN_SCRATCH(name) cmocka_unit_test_setup_teardown(name, scratch_enter, scratch_leave)

/* Also clears the environment of all but HOME. */
int scratch_enter(void **state);
int scratch_leave(void **state);

/* Makes the file for its owner only, with the folders that lead to it. */
void write_bytes(const char *path, const void *data, size_t size);
void write_text(const char *path, const char *text);
