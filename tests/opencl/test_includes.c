/* #include finds the program's files. Each test works in a folder of its own under TMPDIR. */
#include "fixture.h"

#include <ftw.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

static char root[PATH_MAX];

__attribute__((format(printf, 1, 2))) static char *format(const char *pattern, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, pattern);
    int length = vasprintf(&text, pattern, arguments);
    va_end(arguments);
    assert_true(length >= 0);
    return keep(text, KIND_HOST);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

__attribute__((destructor)) static void remove_root(void)
{
    if (root[0] && chdir("/") == 0) nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

/* Makes an empty folder the working directory. */
static void enter_new_root(void)
{
    remove_root();
    const char *temporary = getenv("TMPDIR");
    char *folder = format("%s/includes_XXXXXX", temporary ? temporary : "/tmp");
    assert_non_null(mkdtemp(folder));
    assert_int_equal(chdir(folder), 0);
    assert_non_null(getcwd(root, sizeof root));
}

static void write_file(const char *path, const char *text)
{
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/'))
        mkdir(format("%.*s", (int)(slash - path), path), S_IRWXU);
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    assert_true(fputs(text, file) >= 0);
    assert_int_equal(fclose(file), 0);
}

static void start_with_value_in(const char *path)
{
    enter_new_root();
    write_file(path, "#define VALUE 7\n");
}

static const char *including(const char *name)
{
    return format("#include %s\n" ANSWER_KERNEL("VALUE"), name);
}

static cl_uint value_from(const char *name, const char *options)
{
    return answer_of(built(including(name), options));
}

TEST(an_absolute_folder_is_searched_for_both_kinds_of_name)
{
    start_with_value_in("headers/value.h");
    assert_int_equal(value_from("\"value.h\"", format("-I %s/headers", root)), 7);
    assert_int_equal(value_from("<value.h>", format("-I%s/headers/", root)), 7);
}

TEST(a_folder_may_be_quoted)
{
    start_with_value_in("headers/value.h");
    assert_int_equal(value_from("\"value.h\"", format("-I\"%s/headers\"", root)), 7);
}

TEST(a_quoted_folder_may_have_a_space)
{
    start_with_value_in("my headers/value.h");
    assert_int_equal(value_from("\"value.h\"", format("-I \"%s/my headers\"", root)), 7);
}

TEST(a_folder_may_be_relative)
{
    start_with_value_in("headers/value.h");
    assert_int_equal(value_from("\"value.h\"", "-I headers"), 7);
    assert_int_equal(chdir("headers"), 0);
    assert_int_equal(value_from("\"value.h\"", "-I ../headers"), 7);
}

TEST(the_working_directory_is_searched)
{
    start_with_value_in("value.h");
    assert_int_equal(value_from("\"value.h\"", NULL), 7);
}

TEST(folders_are_searched_in_order)
{
    start_with_value_in("first/value.h");
    write_file("second/value.h", "#define VALUE 8\n");
    assert_int_equal(value_from("\"value.h\"", "-I missing -I first -I second"), 7);
    assert_int_equal(value_from("\"value.h\"", "-I second -I first"), 8);
}

TEST(nested_names_are_relative_to_the_including_file)
{
    start_with_value_in("headers/common/value.cl");
    write_file("headers/deep/outer.h", "#include \"inner.h\"\n");
    write_file("headers/deep/inner.h",
               "#ifndef ONCE\n#define ONCE\n#include \"outer.h\"\n#include \"../common/value.cl\"\n#endif\n");
    assert_int_equal(value_from("\"deep/outer.h\"", format("-I %s/headers", root)), 7);
}

TEST(a_name_may_climb_out_of_its_folder)
{
    start_with_value_in("common/value.h");
    write_file("kernels/unused.h", "");
    assert_int_equal(value_from("\"../common/value.h\"", format("-I %s/kernels", root)), 7);
}

TEST(a_name_may_be_absolute)
{
    start_with_value_in("headers/value.h");
    assert_int_equal(value_from(format("\"%s/headers/value.h\"", root), NULL), 7);
}

/* As hashcat does it. */
TEST(a_name_may_be_made_by_macros)
{
    start_with_value_in("headers/value.h");
    write_file("headers/outer.cl", "#include M2S(INCLUDE_PATH/value.h)\n");
    write_file("elsewhere/unused.h", "");
    assert_int_equal(chdir("elsewhere"), 0);
    const char *options = format("-D INCLUDE_PATH=%s/headers -D XM2S(x)=#x -D M2S(x)=XM2S(x)", root);
    assert_int_equal(value_from("M2S(INCLUDE_PATH/outer.cl)", options), 7);
}

TEST(an_edited_header_takes_effect_at_the_next_build)
{
    start_with_value_in("headers/value.h");
    assert_int_equal(value_from("\"value.h\"", "-I headers"), 7);
    write_file("headers/value.h", "#define VALUE 8\n");
    assert_int_equal(value_from("\"value.h\"", "-I headers"), 8);
}

TEST(an_edited_header_takes_effect_when_the_same_program_is_built_again)
{
    start_with_value_in("headers/value.h");
    cl_program program = built(including("\"value.h\""), "-I headers");
    write_file("headers/value.h", "#define VALUE 8\n");
    build(program, "-I headers");
    assert_int_equal(answer_of(program), 8);
}

TEST(a_deleted_header_fails_the_next_build_and_is_named_in_the_log)
{
    start_with_value_in("headers/value.h");
    assert_int_equal(value_from("\"value.h\"", "-I headers"), 7);
    assert_int_equal(remove("headers/value.h"), 0);
    cl_program program = source_program(including("\"value.h\""));
    FAILS(CL_BUILD_PROGRAM_FAILURE, clBuildProgram(program, 0, NULL, "-I headers", NULL, NULL));
    assert_contains(BUILD_TEXT(program, CL_PROGRAM_BUILD_LOG), "value.h");
}

TEST(a_missing_header_in_a_skipped_branch_does_no_harm)
{
    start_with_value_in("headers/value.h");
    write_file("headers/outer.h", "#if 0\n#include \"missing.h\"\n#endif\n  #  include \"value.h\"\n");
    assert_int_equal(value_from("\"outer.h\"", "-I headers"), 7);
}

TEST(compile_searches_folders_and_reports_the_options_as_given)
{
    start_with_value_in("headers/value.h");
    cl_program object = compiled(including("\"value.h\""), "-I headers");
    assert_string_equal(BUILD_TEXT(object, CL_PROGRAM_BUILD_OPTIONS), "-I headers");
    assert_int_equal(answer_of(linked(object, NULL, NULL)), 7);
}
