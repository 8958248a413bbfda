// Makes raw calls on the device, as a program with no runtime would.
// Usage: probe version|fork|exec|bad-padding|wait-for-signal

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

// From linux/kfd_ioctl.h, which cannot be included without libdrm's headers.
struct version { uint32_t major, minor; };
struct create_event { uint64_t page; uint32_t trigger, type, auto_reset, node, id, slot; };
struct set_event { uint32_t id, pad; };
struct event_data { uint64_t payload[5]; uint32_t id, pad; };
struct wait_events { struct event_data *events; uint32_t count, all, timeout, result; };
#define GET_VERSION _IOR('K', 0x01, struct version)
#define CREATE_EVENT _IOWR('K', 0x08, struct create_event)
#define SET_EVENT _IOW('K', 0x0a, struct set_event)
#define WAIT_EVENTS _IOWR('K', 0x0c, struct wait_events)

static int minor_version(int kfd) {
    struct version version = {0};
    return ioctl(kfd, GET_VERSION, &version) ? -errno : (int)version.minor;
}

static uint32_t create_event(int kfd) {
    struct create_event event = {0};
    OK(ioctl(kfd, CREATE_EVENT, &event));
    return event.id;
}

static int count_nodes(void) {
    DIR *nodes = opendir("/sys/class/kfd/kfd/topology/nodes");
    EXPECT(nodes);
    int count = 0;
    for (struct dirent *entry; (entry = readdir(nodes));) count += entry->d_name[0] != '.';
    return count;
}

static void ignore(int signal) {}

int main(int argc, char **argv) {
    EXPECT(argc == 2);
    int kfd = open("/dev/kfd", O_RDWR | O_CLOEXEC);
    if (kfd < 0) return perror("/dev/kfd"), 2;
    // Ids start afresh in each address space.
    uint32_t event = create_event(kfd);
    EXPECT(event == 1);

    if (!strcmp(argv[1], "version")) {
        struct stat node;
        EXPECT(stat("/dev/dri/renderD128", &node) == 0 && S_ISCHR(node.st_mode));
        printf("interface 1.%d, %d nodes\n", minor_version(kfd), count_nodes());
    } else if (!strcmp(argv[1], "fork")) {
        if (fork() == 0) {
            EXPECT(minor_version(kfd) == -EBADF);
            EXPECT(create_event(open("/dev/kfd", O_RDWR)) == 1);
            return 0;
        }
        int status;
        EXPECT(wait(&status) > 0 && status == 0 && create_event(kfd) == 2);
    } else if (!strcmp(argv[1], "exec")) {
        EXPECT(execl(argv[0], argv[0], "version", NULL) == 0);
    } else if (!strcmp(argv[1], "bad-padding")) {
        ioctl(kfd, SET_EVENT, &(struct set_event){.id = event, .pad = 7});
        pause();
    } else {
        sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore}, NULL);
        ualarm(20000, 20000);
        struct event_data data = {.id = event};
        struct wait_events wait = {.events = &data, .count = 1, .timeout = -1};
        EXPECT(ioctl(kfd, WAIT_EVENTS, &wait) == -1 && errno == EINTR);
        ualarm(0, 0);
    }
    puts("right");
}
