#include "measure/repeat_input.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

static bool has_data(void)
{
    int bytes = 0;

    return ioctl(STDIN_FILENO, FIONREAD, &bytes) == 0 && bytes > 0;
}

static bool has_no_writer(void)
{
    struct pollfd input = {STDIN_FILENO, POLLRDHUP, 0};

    return poll(&input, 1, 0) > 0;
}

int repeat_input_check(struct context *context, bool is_known_to_be_read, struct repeat_input *input)
{
    struct stat status;

    if (input->kind == INPUT_REWOUND)
        return 0;
    *input = (struct repeat_input){INPUT_EMPTY, lseek(STDIN_FILENO, 0, SEEK_CUR)};
    if (fstat(STDIN_FILENO, &status) < 0)
        return 0;
    if (input->offset >= 0) {
        input->kind = INPUT_REWOUND;
        return 0;
    }
    if (isatty(STDIN_FILENO) && !is_known_to_be_read) {
        input->kind = INPUT_INHERITED;
        return 0;
    }
    if (!has_data() && (!is_known_to_be_read || has_no_writer()))
        return 0;
    return fail_as_usage(context->error,
                         "standard input is a %s, so the runs cannot all get the same input; save it to a file and add "
                         "\"< FILE\", or %s",
                         isatty(STDIN_FILENO) ? "terminal" : "pipe",
                         is_known_to_be_read ? "leave out -i" : "add \"< /dev/null\"");
}

int repeat_input_open(const struct repeat_input *input, struct error *error)
{
    if (input->kind == INPUT_REWOUND && lseek(STDIN_FILENO, input->offset, SEEK_SET) < 0)
        return fail_errno(error, "cannot rewind standard input");

    int fd = input->kind == INPUT_EMPTY ? -1 : fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    fd = fd < 0 ? open("/dev/null", O_RDONLY | O_CLOEXEC) : fd;
    return fd < 0 ? fail_errno(error, "/dev/null") : fd;
}
