/* A worker: loads the drivers, waits for the listener to pass it a client, serves that one, and exits. */
#include "server/worker/binary.h"
#include "server/worker/devices.h"
#include "server/worker/door.h"
#include "server/worker/output.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

/* `yonder run` points the loader at Yonder alone, and keeps what the user had set under these longer names.
 */
static void restore_loader_settings(void)
{
    static const char *const saved_names[] = {"YONDER_SAVED_OCL_ICD_VENDORS",
                                              "YONDER_SAVED_OCL_ICD_FILENAMES"};
    for (size_t i = 0; i < COUNT(saved_names); i++) {
        const char *name = saved_names[i] + strlen("YONDER_SAVED_"), *saved = getenv(saved_names[i]);
        if (saved && *saved)
            setenv(name, saved, 1);
        else if (saved)
            unsetenv(name);
    }
    /* The loader may still find our own ICD, which then dials nobody. */
    setenv("YONDER_IN_WORKER", "1", 1);
}

int main(int argc, char **argv)
{
    static struct worker_setup setup;
    struct problem problem = {0};
    restore_loader_settings();
    if (argc == 4 && strcmp(argv[1], TRIAL_OPTION) == 0) _exit(binary_trial(argv[2], argv[3]));
    if (argc != 1 || recv(HANDOFF_FD, &setup, sizeof setup, 0) != sizeof setup) {
        log_error("this program is started by 'yonder serve'");
        return 2;
    }
    fcntl(HANDOFF_FD, F_SETFD, FD_CLOEXEC);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGTTOU, SIG_IGN); /* our process group is in the background */
    if (!output_capture()) return 1;
    devices_load(setup.platform, &problem);
    output_skip();
    door_serve(&setup, &problem);
    _exit(0); /* a driver's exit handlers may wait for a kernel that never ends */
}
