/* Numbers and sizes as the tables and the plots show them. */
#pragma once

struct label {
    char text[48];
};

/* Three digits, or the whole part with commas. */
struct label number_label(double value);
/* "4 KiB", and "" for 0. */
struct label size_label(long long bytes);
