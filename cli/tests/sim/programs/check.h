// What the test programs share. It is pasted in front of each.

#define _GNU_SOURCE
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition) \
    do { \
        if (!(condition)) { \
            fprintf(stderr, "line %d: %s is false\n", __LINE__, #condition); \
            exit(1); \
        } \
    } while (0)
#define OK(call) EXPECT((call) == 0)
#define COUNT(array) (sizeof(array) / sizeof *(array))

static inline uint8_t pattern(size_t index, size_t seed) { return (index * 2654435761u >> 13) + seed; }

static inline void *read_file(const char *path, size_t *size) {
    FILE *file = fopen(path, "rb");
    EXPECT(file);
    void *bytes = malloc(1 << 20);
    *size = fread(bytes, 1, 1 << 20, file);
    fclose(file);
    return bytes;
}

