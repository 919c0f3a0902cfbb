#pragma once

/* The failing_launch layer refuses a launch of this many work-items, and a write of this many bytes. */
enum { UNLUCKY_SIZE = 13 };
