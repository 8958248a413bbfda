// The subjects' side of the protocol that subject.rs describes. It is pasted behind check.h.
// Usage: PROGRAM REPEATS '|CASE|...|' KERNELS_FILE LARGE_FILE FEATURES_FILE

#include <time.h>
#include <unistd.h>

#define BATCH 256
#define SIZES 64, 64 << 10, 1 << 20, 64 << 20, 1 << 30

static char **words, name[99];

static inline int wants(const char *prefix) { return strstr(words[2], prefix) != NULL; }
#define WANTS(...) (snprintf(name, sizeof name, __VA_ARGS__), ({ char whole[104]; sprintf(whole, "|%s|", name); wants(whole); }))

static inline long read_clock(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

__attribute__((noipa, used)) static void begin_count(void) {}
__attribute__((noipa, used)) static void end_count(void) {}

// Runs the case that was last asked about. Each repeat does `work` that many times, and `then` outside the count.
#define MEASURE(times, work, then) \
    for (int repeat = 0; repeat <= atoi(words[1]); repeat++) { \
        long busy = read_clock(CLOCK_PROCESS_CPUTIME_ID); \
        getppid(); \
        long start = read_clock(CLOCK_MONOTONIC); \
        begin_count(); \
        for (int turn = 0; turn < (times); turn++) { work; } \
        end_count(); \
        long time = read_clock(CLOCK_MONOTONIC) - start; \
        getppid(); \
        busy = read_clock(CLOCK_PROCESS_CPUTIME_ID) - busy; \
        then; \
        printf("\n@%s\t%d\t%ld\t%ld\n", name, (int)(times), time, busy); \
    }

// The same job as examples/bare has.
enum { FIRST_COUNT = 4096 };

static inline void fill_first(float *x, float *y) {
    for (int i = 0; i < FIRST_COUNT; i++) x[i] = i, y[i] = i % 7;
}

static inline void end_with_first(const float *y) {
    for (int i = 0; i < FIRST_COUNT; i++) EXPECT(y[i] == 3 * i + i % 7);
    _exit(0);
}
