#include "guest.h"

enum { MOST_SCENARIOS = 64, STATUS_CALL_FAILED = 1, STATUS_USAGE, STATUS_WRONG_RESULT };

unsigned long number;
cl_int made_status;

static struct scenario {
    const char *name;
    void (*body)(void);
} scenarios[MOST_SCENARIOS];
static size_t scenario_count;

void register_scenario(const char *name, void (*body)(void))
{
    if (scenario_count == MOST_SCENARIOS) abort();
    scenarios[scenario_count++] = (struct scenario){name, body};
}

void check_status(cl_int status, const char *call)
{
    if (status == CL_SUCCESS) return;
    printf("error %d from %s\n", status, call);
    exit(STATUS_CALL_FAILED);
}

void check_truth(bool holds, const char *condition)
{
    if (holds) return;
    printf("not true: %s\n", condition);
    exit(STATUS_WRONG_RESULT);
}

void *check_made(void *object, const char *call)
{
    check_status(made_status, call);
    EXPECT(object != NULL);
    return object;
}

void say_ready(void)
{
    puts("ready");
}

void await_test(void)
{
    say_ready();
    EXPECT(getchar() == '\n');
}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (argc > 2) number = strtoul(argv[2], NULL, 10);
    for (size_t i = 0; argc > 1 && i < scenario_count; i++) {
        if (strcmp(argv[1], scenarios[i].name) != 0) continue;
        scenarios[i].body();
        puts("ok");
        return EXIT_SUCCESS;
    }
    fputs("usage: guest SCENARIO [NUMBER]\n", stderr);
    return STATUS_USAGE;
}
