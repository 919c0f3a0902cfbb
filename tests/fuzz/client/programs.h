/* OpenCL programs that go on whatever a call returns, as a careless one would. */
#pragma once

extern const unsigned program_count;

void program_run(unsigned number);
