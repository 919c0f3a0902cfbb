#pragma once

/* The failing_launch layer refuses a launch of this many work-items. */
enum { UNLUCKY_SIZE = 13 };
