/* The tests that only one carrier needs. These return the number of failures. */
#pragma once

int run_shm_tests(void);
int run_fabric_tests(void);
/* The tests that need a process with settings of its own. */
int play_fabric_role(const char *role);
