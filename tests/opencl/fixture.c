/* Runs the registered tests, and owns the objects that they make. */
#include "fixture.h"

#include <fnmatch.h>
#include <signal.h>
#include <unistd.h>

enum { MAX_TESTS = 128, MAX_OBJECTS = 16384, DEFAULT_TIMEOUT_S = 120 };

struct fixture cl;

static struct test {
    const char *name;
    void (*body)(void);
} tests[MAX_TESTS];
static size_t test_count;

static struct kept {
    void *object;
    enum kind kind;
} kept[MAX_OBJECTS];
static size_t kept_count;

static int wrong_error_codes;
static struct sigaction original_crash_action;

void register_test(const char *name, void (*body)(void))
{
    if (test_count == MAX_TESTS) abort();
    tests[test_count++] = (struct test){name, body};
}

void check_success(cl_int status, const char *call, const char *file, int line)
{
    if (status == CL_SUCCESS) return;
    print_error("%s gave %d\n", call, status);
    _fail(file, line);
    abort(); /* not reached, which cmocka does not declare */
}

void check_error(cl_int status, cl_int expected, const char *call, const char *file, int line)
{
    if (status == expected) return;
    print_error("%s:%d: %s gave %d, not %d\n", file, line, call, status, expected);
    wrong_error_codes++;
}

void assert_contains(const char *text, const char *part)
{
    if (!strstr(text, part)) fail_msg("\"%s\" is not in \"%s\"", part, text);
}

void require(bool condition, const char *what)
{
    if (condition) return;
    print_message("needs %s\n", what);
    skip();
    abort();
}

void require_version(int version)
{
    require(cl.version >= version, "a later OpenCL version");
}

bool has_extension(const char *name)
{
    char *rest = TEXT(clGetDeviceInfo, cl.device, CL_DEVICE_EXTENSIONS);
    while (rest)
        if (strcmp(strsep(&rest, " "), name) == 0) return true;
    return false;
}

void *require_extension_function(const char *name)
{
    void *function = clGetExtensionFunctionAddressForPlatform(cl.platform, name);
    require(function != NULL, name);
    return function;
}

void *keep(void *object, enum kind kind)
{
    assert_non_null(object);
    assert_true(kept_count < MAX_OBJECTS);
    kept[kept_count++] = (struct kept){object, kind};
    return object;
}

static cl_int release(struct kept *entry)
{
    void *object = entry->object;
    entry->object = NULL;
    if (!object) return CL_SUCCESS;
    switch (entry->kind) {
    case KIND_EVENT: return clReleaseEvent(object);
    case KIND_KERNEL: return clReleaseKernel(object);
    case KIND_PROGRAM: return clReleaseProgram(object);
    case KIND_MEM: return clReleaseMemObject(object);
    case KIND_SAMPLER: return clReleaseSampler(object);
    case KIND_SVM: clSVMFree(cl.context, object); break;
    case KIND_DEVICE_QUEUE:
    case KIND_QUEUE: return clReleaseCommandQueue(object);
    case KIND_CONTEXT: return clReleaseContext(object);
    case KIND_DEVICE: return clReleaseDevice(object);
    case KIND_HOST: free(object); break;
    }
    return CL_SUCCESS;
}

void release_now(void *object)
{
    for (size_t i = kept_count; i-- > 0;) {
        if (kept[i].object != object) continue;
        OK(release(&kept[i]));
        return;
    }
    fail_msg("the fixture does not own %p", object);
}

static bool is_closed_gate(cl_event event)
{
    return EVENT_INFO(cl_command_type, event, CL_EVENT_COMMAND_TYPE) == CL_COMMAND_USER &&
           status_of(event) > CL_COMPLETE;
}

/* A failed test may leave commands behind that still use its memory. */
static void drain(void)
{
    for (size_t i = 0; i < kept_count; i++)
        if (kept[i].object && kept[i].kind == KIND_EVENT && is_closed_gate(kept[i].object))
            open_gate(kept[i].object);
    for (size_t i = 0; i < kept_count; i++)
        if (kept[i].object && kept[i].kind == KIND_QUEUE) clFinish(kept[i].object);
}

static int tear_down(void **state)
{
    (void)state;
    drain();
    int failures = 0;
    for (enum kind kind = KIND_EVENT; kind <= KIND_HOST; kind++)
        for (size_t i = kept_count; i-- > 0;)
            if (kept[i].kind == kind) failures += release(&kept[i]) != CL_SUCCESS;
    kept_count = 0;
    return failures;
}

static int device_version(void)
{
    const char *text = TEXT(clGetDeviceInfo, cl.device, CL_DEVICE_VERSION);
    assert_int_equal(fnmatch("OpenCL [1-9].[0-9] *", text, 0), 0);
    const char *number = text + strlen("OpenCL ");
    return (number[0] - '0') * 100 + (number[2] - '0') * 10;
}

static void run_test_body(void **state)
{
    /* cmocka would jump out of a crash, hiding a sanitizer's report and leaving the driver's locks held. */
    sigaction(SIGSEGV, &original_crash_action, NULL);
    const char *timeout = getenv("TEST_TIMEOUT");
    alarm(timeout ? (unsigned)strtoul(timeout, NULL, 10) : DEFAULT_TIMEOUT_S);
    cl = (struct fixture){0};
    OK(clGetPlatformIDs(1, &cl.platform, NULL));
    OK(clGetDeviceIDs(cl.platform, CL_DEVICE_TYPE_ALL, 1, &cl.device, NULL));
    cl.version = device_version();
    cl.context = new_context();
    cl.queue = new_queue(0);
    wrong_error_codes = 0;
    ((const struct test *)*state)->body();
    assert_int_equal(wrong_error_codes, 0);
}

static bool is_selected(const char *name, char **patterns)
{
    bool wanted = false;
    bool want_all = true;
    for (; *patterns; patterns++) {
        const char *pattern = *patterns;
        if (pattern[0] == '-') {
            if (fnmatch(pattern + 1, name, 0) == 0) return false;
        } else {
            want_all = false;
            wanted |= fnmatch(pattern, name, 0) == 0;
        }
    }
    return wanted || want_all;
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "--list") == 0) {
        for (size_t i = 0; i < test_count; i++) puts(tests[i].name);
        return EXIT_SUCCESS;
    }
    static struct CMUnitTest selected[MAX_TESTS];
    size_t count = 0;
    for (size_t i = 0; i < test_count; i++)
        if (is_selected(tests[i].name, argv + 1))
            selected[count++] = (struct CMUnitTest){tests[i].name, run_test_body, NULL, tear_down, &tests[i]};
    if (count == 0) {
        print_error("no test matches\n");
        return EXIT_FAILURE;
    }
    sigaction(SIGSEGV, NULL, &original_crash_action);
    return _cmocka_run_group_tests(argv[0], selected, count, NULL, NULL) ? EXIT_FAILURE : EXIT_SUCCESS;
}
