// Runs a program, and prints its nanoseconds and its peak resident KiB. A child's peak starts at its parent's size,
// so this is small and static.

#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

int main(int count, char **words) {
    struct timespec start, end;
    struct rusage usage;
    int status;
    clock_gettime(CLOCK_MONOTONIC, &start);
    if (vfork() == 0) execvp(words[1], words + 1), _exit(127);
    wait3(&status, 0, &usage);
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("\n%ld %ld\n", (end.tv_sec - start.tv_sec) * 1000000000 + end.tv_nsec - start.tv_nsec, usage.ru_maxrss);
    return status != 0;
}
